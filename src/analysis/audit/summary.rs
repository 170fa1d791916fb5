//! The outcome of an audit, in the shape of its JSON. Every count of values is of distinct ones.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Audit;
use super::gaps::Gap;
use super::sightings::{MAX_DOORS, Session, Sighting, widened};
use crate::agent::Client;
use crate::analysis::measure::Verdict;
use crate::analysis::report::{Exact, Totals, UsageStatus};
use crate::detect::Entity;
use crate::record::{Label, Value};

type Counts = BTreeMap<Entity, u64>;

#[derive(Serialize)]
pub struct Summary {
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
    by_session: BTreeMap<Label, SessionRow>,
    pub(super) values: Vec<ValueRow>,
    rotate: Vec<String>,
    pub(super) scanned: Scanned,
    pub(super) gaps: Vec<Gap>,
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
struct SessionRow {
    client: Client,
    project: Label,
    reached: Counts,
}

#[derive(Serialize)]
pub(super) struct ValueRow {
    pub id: String,
    pub entity: Entity,
    pub rule: Label,
    pub vendor: Option<Label>,
    pub name: Option<Label>,
    source: String,
    pub sources: Vec<String>,
    pub projects: BTreeSet<Label>,
    pub sessions: u64,
    first: Date,
    pub last: Date,
    pub verdict: Verdict,
}

#[derive(Serialize)]
pub(super) struct Scanned {
    sessions: u64,
    bytes: u64,
    pub skipped_lines: u64,
    pub skipped_files: u64,
}

/// One value's sightings, the earliest first.
struct Trail<'a> {
    value: &'a Value,
    times: (Timestamp, Timestamp),
    verdict: Verdict,
    /// Those in which it reached a model, or else those in which a model wrote it.
    sightings: Vec<(&'a Session, &'a Sighting)>,
}

impl<'a> Trail<'a> {
    fn of(value: &'a Value, mut sightings: Vec<(&'a Session, &'a Sighting)>) -> Option<Self> {
        let reached = || sightings.iter().filter(|(_, sighting)| sighting.reached().is_some());
        let verdict = match (reached().next(), reached().find(|(_, sighting)| sighting.written.is_some())) {
            (None, _) => Verdict::ModelOnly,
            (_, None) => Verdict::Sent,
            _ => Verdict::RoundTrip,
        };
        sightings.retain(|(_, sighting)| verdict == Verdict::ModelOnly || sighting.reached().is_some());
        let span = |sighting: &Sighting| sighting.reached().or(sighting.written.map(|time| (time, time)));
        sightings.sort_by_key(|(session, sighting)| (span(sighting), &session.id));
        let moments = sightings.iter().filter_map(|(_, sighting)| span(sighting));
        Some(Self { value, times: extent(moments)?, verdict, sightings })
    }

    fn row(&self, ordinal: u64, date: &dyn Fn(Timestamp) -> Date) -> ValueRow {
        let Value { entity, rule, vendor, name, .. } = self.value.clone();
        let mut sources = Vec::from_iter((self.verdict == Verdict::ModelOnly).then(|| "model".to_owned()));
        for door in self.sightings.iter().flat_map(|(_, sighting)| &sighting.doors) {
            if sources.len() < MAX_DOORS && !sources.contains(&door.source) {
                sources.push(door.source.clone());
            }
        }
        ValueRow {
            id: format!("{entity}#{ordinal}"),
            entity,
            rule,
            vendor,
            name,
            source: sources.first().cloned().unwrap_or_default(),
            sources,
            projects: self.sightings.iter().map(|(session, _)| session.project.clone()).collect(),
            sessions: self.sightings.len() as u64,
            first: date(self.times.0),
            last: date(self.times.1),
            verdict: self.verdict,
        }
    }
}

fn extent(spans: impl Iterator<Item = (Timestamp, Timestamp)>) -> Option<(Timestamp, Timestamp)> {
    spans.flat_map(<[_; 2]>::from).fold(None, |times, time| Some(widened(times, time)))
}

impl ValueRow {
    /// A credential that a model wrote first is made up, unless it is one of the project's own.
    pub fn should_be_rotated(&self) -> bool {
        self.entity.is_credential() && (self.verdict != Verdict::ModelOnly || self.name.is_some())
    }
}

impl Summary {
    pub(super) fn of(audit: Audit<'_>) -> Self {
        let Audit { sightings, spending, gaps, bytes, .. } = audit;
        let zone = TimeZone::system();
        let date = |time| zone.to_datetime(time).date();
        let sessions: Vec<_> = sightings.sessions.iter().filter(|session| session.times.is_some()).collect();
        let times = extent(sessions.iter().filter_map(|session| session.times));
        let by_project = project_rows(&sessions, &spending.by_project);
        let masked_sessions: BTreeSet<_> = sightings.masked.iter().map(|(session, ..)| session).collect();
        let mut summary = Self {
            sessions: sessions.len() as u64,
            projects: by_project.len() as u64,
            first: times.map(|(first, _)| date(first)),
            last: times.map(|(_, last)| date(last)),
            requests: spending.total.requests,
            usage_status: match spending.total.usage_status() {
                UsageStatus::Known if gaps.lines + gaps.files > 0 => UsageStatus::Partial,
                status => status,
            },
            exact: spending.total.exact(),
            approximate: Approximate {
                spend_usd: spending.total.spend,
                unpriced_models: spending.total.unpriced,
                priced_on: spending.prices.read_on(),
            },
            reached: BTreeMap::new(),
            model_output: Counts::new(),
            masked: Masked { values: sightings.masked.len() as u64, sessions: masked_sessions.len() as u64 },
            by_project,
            by_session: BTreeMap::new(),
            values: Vec::new(),
            rotate: Vec::new(),
            scanned: Scanned {
                sessions: sessions.len() as u64,
                bytes,
                skipped_lines: gaps.lines,
                skipped_files: gaps.files,
            },
            gaps: gaps.listed,
        };
        let mut of_value = vec![Vec::new(); sightings.values.len()];
        for (&(value, session), sighting) in &sightings.by_value_and_session {
            of_value[value as usize].push((&sightings.sessions[session], sighting));
        }
        let mut trails: Vec<_> =
            sightings.values.iter().zip(of_value).filter_map(|(value, all)| Trail::of(value, all)).collect();
        trails.sort_by_key(|trail| trail.times.0);
        let mut ordinals = Counts::new();
        for trail in &trails {
            let ordinal = ordinals.entry(trail.value.entity).and_modify(|last| *last += 1).or_insert(1);
            summary.add(trail, trail.row(*ordinal, &date), &date);
        }
        summary
    }

    fn add(&mut self, trail: &Trail<'_>, row: ValueRow, date: &dyn Fn(Timestamp) -> Date) {
        self.rotate.extend(row.should_be_rotated().then(|| row.id.clone()));
        if trail.verdict == Verdict::ModelOnly {
            *self.model_output.entry(row.entity).or_default() += 1;
            return self.values.push(row);
        }
        let reached = self.reached.entry(row.entity).or_default();
        reached.distinct += 1;
        let doors = trail.sightings.iter().flat_map(|(_, sighting)| &sighting.doors);
        for kind in doors.map(|door| &door.kind).collect::<BTreeSet<_>>() {
            *reached.doors.entry(kind.clone()).or_default() += 1;
        }
        for (session, sighting) in &trail.sightings {
            let (client, project) = (session.client, session.project.clone());
            let new = SessionRow { client, project: project.clone(), reached: Counts::new() };
            let count = self
                .by_session
                .entry(session.id.clone())
                .or_insert(new)
                .reached
                .entry(row.entity)
                .or_default();
            reached.sessions += u64::from(*count == 0);
            *count += 1;
            let last = &mut self.by_project.entry(project).or_default().last;
            *last = sighting.reached().map(|(_, time)| date(time)).max(*last);
        }
        for project in &row.projects {
            *self.by_project.entry(project.clone()).or_default().counts.entry(row.entity).or_default() += 1;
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

fn project_rows(sessions: &[&Session], totals: &BTreeMap<Label, Totals>) -> BTreeMap<Label, ProjectRow> {
    let mut rows = BTreeMap::<_, ProjectRow>::new();
    for session in sessions {
        rows.entry(session.project.clone()).or_default().sessions += 1;
    }
    for (project, totals) in totals {
        let row = rows.entry(project.clone()).or_default();
        (row.requests, row.spend_usd) = (totals.requests, totals.spend);
    }
    rows
}
