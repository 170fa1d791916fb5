//! Totals over one run or many, cut in one of several ways. Each call counts on the local day that it began.
//! A [`Query`] makes each run's share, and a [`Builder`] adds those up.

mod csv;
mod keys;
mod parts;
mod share;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

pub use keys::By;
use parts::PartSums;
pub use share::{Query, RunShare};

use super::{Exact, PartRow, QuotaPoints, Totals, TurnWork, UsageStatus, dearest_first, rounded, sum_known};
use crate::analysis::measure::Time;
use crate::record::store::Skipped;
use crate::record::{Cause, Label};

/// Of many runs' turns only the dearest have a row each.
const KEPT_TURNS: usize = 1_000;
const THE_REST: &str = "(the rest)";

#[derive(Serialize)]
pub struct History {
    pub since: Option<Timestamp>,
    pub by: By,
    pub rows: Vec<Row>,
    pub total: Row,
    pub parts: Vec<PartRow>,
    pub cache_misses: Vec<CauseRow>,
    pub unreadable_lines: u64,
    pub skipped: Vec<Skipped>,
    /// Dollars by day and model.
    #[serde(skip)]
    pub trend: BTreeMap<(Date, Label), f64>,
    #[serde(skip)]
    pub is_one_run: bool,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub key: String,
    pub sessions: u64,
    pub requests: u64,
    pub errors: u64,
    pub usage_status: UsageStatus,
    #[serde(flatten)]
    pub exact: Exact,
    pub cache_hit_rate: Option<f64>,
    pub spend_usd: Option<f64>,
    pub spend_complete: bool,
    pub unpriced_models: Vec<String>,
    /// Null for a part.
    pub time: Option<Time>,
    /// Only for a run. Runs at the same time see the same points, so they are never added up.
    pub quota_points: Vec<QuotaPoints>,
    #[serde(flatten)]
    pub turn: Option<Box<TurnWork>>,
}

/// The cache misses of one cause.
#[derive(Serialize)]
pub struct CauseRow {
    pub cause: Cause,
    pub misses: u64,
    pub tokens: u64,
    pub spend_usd: Option<f64>,
}

#[derive(Default)]
struct Group {
    totals: Totals,
    sessions: u64,
    time: Time,
    /// Requests may be missing from the record.
    is_floor: bool,
    quota_points: Vec<QuotaPoints>,
    turn: Option<Box<TurnWork>>,
}

impl Group {
    fn merge(&mut self, other: Self) {
        self.totals.merge(other.totals);
        self.sessions += other.sessions;
        self.time += other.time;
        self.is_floor |= other.is_floor;
        self.quota_points.extend(other.quota_points);
        self.turn = self.turn.take().or(other.turn);
    }

    fn into_row(self, key: String) -> Row {
        let totals = self.totals;
        Row {
            key,
            sessions: self.sessions,
            requests: totals.requests,
            errors: totals.errors,
            usage_status: match totals.usage_status() {
                UsageStatus::Known if self.is_floor => UsageStatus::Partial,
                status => status,
            },
            exact: totals.exact(),
            cache_hit_rate: totals.cache_hit_rate(),
            spend_usd: totals.spend.map(rounded),
            spend_complete: totals.is_spend_complete() && !self.is_floor,
            unpriced_models: totals.unpriced.into_iter().collect(),
            time: Some(self.time),
            quota_points: self.quota_points,
            turn: self.turn,
        }
    }
}

pub struct Builder<'a> {
    query: &'a Query<'a>,
    groups: BTreeMap<String, Group>,
    /// The turns that have no row of their own.
    rest: Group,
    total: Group,
    floors: BTreeSet<String>,
    parts: PartSums,
    misses: Vec<CauseRow>,
    trend: BTreeMap<(Date, Label), f64>,
    unreadable_lines: u64,
}

impl<'a> Builder<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        Self {
            query,
            groups: BTreeMap::new(),
            rest: Group::default(),
            total: Group::default(),
            floors: BTreeSet::new(),
            parts: PartSums::default(),
            misses: Vec::new(),
            trend: BTreeMap::new(),
            unreadable_lines: 0,
        }
    }

    pub fn add(&mut self, share: RunShare) {
        for (key, group) in share.groups {
            self.groups.entry(key).or_default().merge(group);
        }
        self.sum_cheap_turns(4 * KEPT_TURNS);
        self.total.merge(share.total);
        self.floors.extend(share.floor);
        self.parts.add(share.parts);
        for miss in share.misses {
            let index = self.misses.iter().position(|row| row.cause == miss.cause).unwrap_or_else(|| {
                self.misses.push(CauseRow { cause: miss.cause, misses: 0, tokens: 0, spend_usd: None });
                self.misses.len() - 1
            });
            let row = &mut self.misses[index];
            row.misses += 1;
            row.tokens += miss.tokens;
            row.spend_usd = sum_known([row.spend_usd, miss.spend_usd].into_iter());
        }
        share.trend.into_iter().for_each(|(key, dollars)| *self.trend.entry(key).or_default() += dollars);
        self.unreadable_lines += share.unreadable_lines;
    }

    /// Keeps the dearest turns, if there are more than `most`.
    fn sum_cheap_turns(&mut self, most: usize) {
        if self.query.by == By::Turn && !self.query.is_one_run && self.groups.len() > most {
            let mut all = Vec::from_iter(std::mem::take(&mut self.groups));
            all.sort_by(|(_, a), (_, b)| dearest_first(a.totals.spend, b.totals.spend));
            all.drain(KEPT_TURNS..).for_each(|(_, group)| self.rest.merge(Group { turn: None, ..group }));
            self.groups.extend(all);
        }
    }

    /// Days, runs and one run's turns come in order of time, and the rest with the dearest first.
    pub fn finish(mut self, skipped: Vec<Skipped>) -> History {
        let Query { since, by, is_one_run, .. } = *self.query;
        self.sum_cheap_turns(KEPT_TURNS);
        self.total.is_floor |= !skipped.is_empty();
        let estimated = self.total.totals.estimated_spend;
        let (total, parts) = (self.total.into_row("total".to_owned()), self.parts.parts());
        let row = |(key, mut group): (String, Group)| {
            group.is_floor |= self.floors.contains(&key);
            group.into_row(key)
        };
        let mut rows = match by {
            By::Part => self.parts.rows(&parts, &total, estimated),
            _ => self.groups.into_iter().map(row).collect(),
        };
        match by {
            By::Day | By::Session => {}
            By::Turn if is_one_run => rows.sort_by_key(|row| row.turn.as_ref().map(|work| work.turn)),
            _ => rows.sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd)),
        }
        if self.rest.sessions > 0 {
            self.rest.sessions = self.rest.sessions.min(total.sessions);
            rows.push(self.rest.into_row(THE_REST.to_owned()));
        }
        self.misses.sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd).then(b.tokens.cmp(&a.tokens)));
        History {
            since,
            by,
            rows,
            total,
            parts,
            cache_misses: self.misses,
            unreadable_lines: self.unreadable_lines,
            skipped,
            trend: self.trend,
            is_one_run,
        }
    }
}
