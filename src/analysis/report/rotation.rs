//! The credentials that many runs sent. Runs share no hash, so a credential is known again only by what
//! it is and where it is kept.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::ValueRow;
use crate::analysis::measure::journeys;
use crate::record::{Label, Run};

/// Far more than anyone rotates by hand. The rest are counted.
const MAX_ROWS: usize = 10_000;

#[derive(Serialize)]
pub struct OverRuns {
    pub project: Label,
    /// Null in one's own runs.
    pub user: Option<Label>,
    pub sessions: u64,
    pub last_session: String,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
}

/// What a credential is, whose and where, and its place among those of one run that are alike in all that.
type Likeness = (Option<Label>, Label, Label, String, u32);

/// What one run sent, or many.
#[derive(Default)]
pub struct Sent {
    rows: BTreeMap<Likeness, ValueRow<OverRuns>>,
    requests: u64,
    uninspected: u64,
    not_listed: u64,
}

#[derive(Serialize)]
pub struct Rotation {
    pub since: Option<Timestamp>,
    pub requests: u64,
    /// The gaps in which a credential could have passed unseen.
    pub inspection_incomplete: u64,
    /// The last to be sent comes first.
    pub values: Vec<ValueRow<OverRuns>>,
    pub rotate: Vec<String>,
    pub not_listed: u64,
}

impl Sent {
    pub fn of(run: &Run, since: Option<Timestamp>, is_live: bool) -> Self {
        let is_recent = |at: Timestamp| since.is_none_or(|since| at >= since);
        let mut sent = Self::default();
        if !is_recent(run.last_moment()) {
            return sent;
        }
        for exchange in
            run.exchanges.iter().filter(|one| is_recent(one.call.at) && !one.call.saved_by_inner_run)
        {
            sent.requests += 1;
            sent.uninspected += u64::from(exchange.gaps().iter().any(|gap| gap.hides_text()));
        }
        sent.uninspected += run.gaps.iter().filter(|placed| placed.gap.hides_text()).count() as u64;
        sent.uninspected += u64::from(run.unreadable_lines > u64::from(is_live));
        if !run.values.values().any(|value| value.entity.is_credential()) {
            return sent;
        }
        let mut alike = BTreeMap::new();
        for journey in journeys(run) {
            let Some(value) = run.values.get(&journey.value) else { continue };
            // A value that no model call carried has no time of its own.
            let (first_seen, last_seen) = match journey.first_request {
                Some(_) => (journey.first_seen, journey.last_seen),
                None => (run.start.at, run.last_moment()),
            };
            let (project, user) = (run.start.project.clone(), run.start.user.clone());
            let extent =
                OverRuns { project, user, sessions: 1, last_session: run.id.clone(), first_seen, last_seen };
            let row = ValueRow::new(value, &journey, &mut BTreeMap::new(), extent);
            if row.should_be_rotated() && is_recent(last_seen) {
                let way_in = if row.name.is_some() || row.file.is_some() { "" } else { &row.source };
                let what = format!("{}\n{way_in}", value.what_and_where(""));
                let place = alike
                    .entry((row.rule.clone(), what.clone()))
                    .and_modify(|place| *place += 1)
                    .or_insert(0);
                sent.rows.insert(
                    (row.extent.user.clone(), row.extent.project.clone(), row.rule.clone(), what, *place),
                    row,
                );
            }
        }
        sent
    }

    pub fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.uninspected += other.uninspected;
        for (likeness, row) in other.rows {
            let has_room = self.rows.len() < MAX_ROWS;
            match self.rows.get_mut(&likeness).map(|known| &mut known.extent) {
                Some(known) => {
                    known.sessions += 1;
                    known.first_seen = known.first_seen.min(row.extent.first_seen);
                    if row.extent.last_seen >= known.last_seen {
                        (known.last_seen, known.last_session) =
                            (row.extent.last_seen, row.extent.last_session);
                    }
                }
                None if has_room => drop(self.rows.insert(likeness, row)),
                None => self.not_listed += 1,
            }
        }
    }

    pub fn finish(self, since: Option<Timestamp>) -> Rotation {
        let mut values = Vec::from_iter(self.rows.into_values());
        values.sort_by_key(|row| std::cmp::Reverse(row.extent.last_seen));
        let mut ordinals = BTreeMap::new();
        for row in &mut values {
            row.id = format!(
                "{}#{}",
                row.entity,
                ordinals.entry(row.entity).and_modify(|last| *last += 1).or_insert(1)
            );
        }
        Rotation {
            since,
            requests: self.requests,
            inspection_incomplete: self.uninspected,
            rotate: values.iter().map(|row| row.id.clone()).collect(),
            values,
            not_listed: self.not_listed,
        }
    }
}
