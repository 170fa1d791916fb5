//! The outcome of an audit, in the shape of its JSON. Every count of values is of distinct ones.
//! The JSON calls a conversation a session, and a kind of source a door.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::gaps::Gap;
use super::{Conversation, Tables};
use crate::agent::Client;
use crate::analysis::measure::{Journey, Verdict};
use crate::analysis::pricing::Prices;
use crate::analysis::report::{Exact, UsageStatus, ValueRow};
use crate::detect::Entity;
use crate::record::{Label, Value};

type Counts = BTreeMap<Entity, u64>;

#[derive(Serialize)]
pub struct AuditReport {
    pub(super) sessions: u64,
    pub(super) projects: u64,
    pub(super) first: Option<Date>,
    pub(super) last: Option<Date>,
    pub(super) requests: u64,
    usage_status: UsageStatus,
    pub(super) exact: Exact,
    pub(super) approximate: Approximate,
    pub(super) reached: BTreeMap<Entity, Reached>,
    /// Values that a model wrote before anything gave them to it.
    pub(super) model_output: Counts,
    pub(super) masked: Masked,
    pub(super) by_project: BTreeMap<Label, ProjectRow>,
    /// Only those in which a value reached a model.
    by_session: BTreeMap<Label, ConversationRow>,
    pub(super) values: Vec<ValueRow<Spread>>,
    rotate: Vec<String>,
    pub(super) scanned: Scanned,
    pub(super) gaps: Vec<Gap>,
    pub(super) warnings: BTreeSet<String>,
}

#[derive(Serialize)]
pub(super) struct Approximate {
    pub spend_usd: Option<f64>,
    pub unpriced_models: BTreeSet<String>,
    priced_on: Date,
}

#[derive(Default, Serialize)]
pub(super) struct Reached {
    pub distinct: u64,
    pub sessions: u64,
    pub doors: BTreeMap<String, u64>,
}

#[derive(Serialize)]
pub(super) struct Masked {
    pub values: u64,
    pub sessions: u64,
}

#[derive(Default, Serialize)]
pub(super) struct ProjectRow {
    pub sessions: u64,
    pub counts: Counts,
    /// When a value last came in.
    last: Option<Date>,
    pub requests: u64,
    pub spend_usd: Option<f64>,
}

#[derive(Serialize)]
struct ConversationRow {
    client: Client,
    project: Label,
    reached: Counts,
}

/// Where and when a value was seen.
#[derive(Serialize)]
pub(super) struct Spread {
    pub projects: BTreeSet<Label>,
    sessions: u64,
    first: Date,
    pub last: Date,
}

#[derive(Serialize)]
pub(super) struct Scanned {
    sessions: u64,
    bytes: u64,
    pub skipped_lines: u64,
    pub skipped_files: u64,
}

fn local_date(time: Timestamp) -> Date {
    TimeZone::system().to_datetime(time).date()
}

impl AuditReport {
    pub(super) fn of(tables: Tables, prices: &Prices) -> Self {
        let Tables { conversations, values, journeys, masked, total, by_project, gaps, warnings, bytes } =
            tables;
        let times = || conversations.iter().filter_map(|conversation| conversation.times);
        let mut projects = BTreeMap::<_, ProjectRow>::new();
        for conversation in conversations.iter().filter(|conversation| conversation.times.is_some()) {
            projects.entry(conversation.project.clone()).or_default().sessions += 1;
        }
        for (project, totals) in by_project {
            let row = projects.entry(project).or_default();
            row.requests = totals.requests;
            row.spend_usd = totals.spend;
        }
        let with_masks: BTreeSet<_> = masked.iter().map(|(conversation, ..)| conversation).collect();
        let sessions = times().count() as u64;
        let mut report = Self {
            sessions,
            projects: projects.len() as u64,
            first: times().map(|(first, _)| first).min().map(local_date),
            last: times().map(|(_, last)| last).max().map(local_date),
            requests: total.requests,
            usage_status: match total.usage_status() {
                UsageStatus::Known if gaps.lines + gaps.files > 0 => UsageStatus::Partial,
                status => status,
            },
            exact: total.exact(),
            approximate: Approximate {
                spend_usd: total.spend,
                unpriced_models: total.unpriced,
                priced_on: prices.read_on(),
            },
            reached: BTreeMap::new(),
            model_output: Counts::new(),
            masked: Masked { values: masked.len() as u64, sessions: with_masks.len() as u64 },
            by_project: projects,
            by_session: BTreeMap::new(),
            values: Vec::new(),
            rotate: Vec::new(),
            scanned: Scanned { sessions, bytes, skipped_lines: gaps.lines, skipped_files: gaps.files },
            gaps: gaps.listed,
            warnings,
        };
        let mut by_value = BTreeMap::<_, Vec<_>>::new();
        for ((value, conversation), journey) in journeys {
            by_value.entry(value).or_default().push((&conversations[conversation], journey));
        }
        for seen in by_value.values_mut() {
            // Once a value has reached a model anywhere, it no longer matters who else made it up.
            if seen.iter().any(|(_, journey)| journey.verdict != Verdict::ModelOnly) {
                seen.retain(|(_, journey)| journey.verdict != Verdict::ModelOnly);
            }
            seen.sort_by_key(|(conversation, journey)| (journey.first_seen, &conversation.id));
        }
        let mut in_order: Vec<_> = by_value.into_iter().collect();
        in_order.sort_by_key(|(_, seen)| seen[0].1.first_seen);
        let mut ordinals = Counts::new();
        for (value, seen) in in_order {
            report.add(&values[&value], &seen, &mut ordinals);
        }
        report
    }

    /// `seen` has the value's journey in each conversation, the earliest first.
    fn add(&mut self, value: &Value, seen: &[(&Conversation, Journey)], ordinals: &mut Counts) {
        let mut whole = seen[0].1.clone();
        seen.iter().for_each(|(_, journey)| whole.join(journey.clone()));
        let spread = Spread {
            projects: seen.iter().map(|(conversation, _)| conversation.project.clone()).collect(),
            sessions: seen.len() as u64,
            first: local_date(whole.first_seen),
            last: local_date(whole.last_came_in.unwrap_or(whole.last_seen)),
        };
        let row = ValueRow::new(value, &whole, ordinals, spread);
        self.rotate.extend(row.should_be_rotated().then(|| row.id.clone()));
        if row.verdict == Verdict::ModelOnly {
            *self.model_output.entry(value.entity).or_default() += 1;
            return self.values.push(row);
        }
        let reached = self.reached.entry(value.entity).or_default();
        reached.distinct += 1;
        let sources = seen.iter().flat_map(|(_, journey)| &journey.sources);
        for kind in sources.map(|source| &source.kind).collect::<BTreeSet<_>>() {
            *reached.doors.entry(kind.clone()).or_default() += 1;
        }
        for (Conversation { client, id, project, .. }, journey) in seen {
            let new = ConversationRow { client: *client, project: project.clone(), reached: Counts::new() };
            let count =
                self.by_session.entry(id.clone()).or_insert(new).reached.entry(value.entity).or_default();
            reached.sessions += u64::from(*count == 0);
            *count += 1;
            let last = &mut self.by_project.entry(project.clone()).or_default().last;
            *last = journey.last_came_in.map(local_date).max(*last);
        }
        for project in &row.extent.projects {
            *self.by_project.entry(project.clone()).or_default().counts.entry(value.entity).or_default() += 1;
        }
        self.values.push(row);
    }

    pub fn is_empty(&self) -> bool {
        self.sessions == 0
    }

    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    pub fn has_findings(&self) -> bool {
        !self.reached.is_empty() || !self.rotate.is_empty()
    }
}
