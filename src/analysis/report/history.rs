//! Totals over many runs. Each call counts on the local day that it began.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::{Exact, Totals, UsageStatus, dearest_first, rounded};
use crate::analysis::pricing::{Cost, Prices};
use crate::record::store::Skipped;
use crate::record::{Exchange, Run, Usage};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum By {
    Day,
    Project,
    Model,
    Client,
    Session,
}

#[derive(Serialize)]
pub struct History {
    pub since: Option<Timestamp>,
    pub by: By,
    pub rows: Vec<Row>,
    pub total: Row,
    pub unreadable_lines: u64,
    pub skipped: Vec<Skipped>,
}

#[derive(Serialize)]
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
}

#[derive(Default)]
struct Group {
    totals: Totals,
    sessions: u64,
    last_run: u64,
}

impl Group {
    /// Its totals, having counted the run of this number.
    fn in_run(&mut self, run: u64) -> &mut Totals {
        self.sessions += u64::from(std::mem::replace(&mut self.last_run, run) != run);
        &mut self.totals
    }

    /// `is_floor` says that requests may be missing from the record.
    fn row(&self, key: String, is_floor: bool) -> Row {
        let totals = &self.totals;
        Row {
            key,
            sessions: self.sessions,
            requests: totals.requests,
            errors: totals.errors,
            usage_status: match totals.usage_status() {
                UsageStatus::Known if is_floor => UsageStatus::Partial,
                status => status,
            },
            exact: totals.exact(),
            cache_hit_rate: totals.cache_hit_rate(),
            spend_usd: totals.spend.map(rounded),
            spend_complete: totals.is_spend_complete() && !is_floor,
            unpriced_models: totals.unpriced.iter().cloned().collect(),
        }
    }
}

/// Takes one run at a time, so that memory does not grow with their number.
pub struct Builder<'a> {
    since: Option<Timestamp>,
    by: By,
    zone: TimeZone,
    prices: &'a Prices,
    groups: BTreeMap<String, Group>,
    total: Group,
    runs: u64,
    /// The keys of the rows that have a run whose record is cut short or damaged.
    floors: BTreeSet<String>,
    unreadable_lines: u64,
}

impl<'a> Builder<'a> {
    pub fn new(since: Option<Timestamp>, by: By, zone: TimeZone, prices: &'a Prices) -> Self {
        Self {
            since,
            by,
            zone,
            prices,
            groups: BTreeMap::new(),
            total: Group::default(),
            runs: 0,
            floors: BTreeSet::new(),
            unreadable_lines: 0,
        }
    }

    pub fn add(&mut self, run: &Run, is_live: bool) {
        self.runs += 1;
        self.unreadable_lines += run.unreadable_lines;
        let is_floor = run.may_lack_requests(is_live);
        let since = self.since;
        let counts = |at: Timestamp, saved_by_inner_run: bool| {
            !saved_by_inner_run && since.is_none_or(|since| at >= since)
        };
        for side in run
            .side_requests
            .iter()
            .filter(|side| side.web_searches > 0 && counts(side.at, side.saved_by_inner_run))
        {
            let key = self.key(run, side.at, side.model.as_deref());
            for group in [&mut self.total, self.groups.entry(key).or_default()] {
                group.in_run(self.runs).add_searches(side, self.prices);
            }
        }
        for exchange in
            run.exchanges.iter().filter(|exchange| counts(exchange.call.at, exchange.call.saved_by_inner_run))
        {
            let cost = self.prices.cost(exchange);
            self.total.in_run(self.runs).add(exchange, cost.as_ref());
            let key = self.key(run, exchange.call.at, exchange.model().map(|model| &**model));
            match exchange.usage().zip(cost.as_ref()) {
                Some((usage, cost))
                    if self.by == By::Model && usage.passes.iter().any(|pass| pass.model.is_some()) =>
                {
                    self.add_by_pass(&key, exchange, usage, cost)
                }
                _ => self.groups.entry(key).or_default().in_run(self.runs).add(exchange, cost.as_ref()),
            }
        }
        if is_floor {
            let rows = self.groups.iter().filter(|(_, group)| group.last_run == self.runs);
            let first_key = self.key(run, run.start.at, None);
            self.floors.extend(rows.map(|(key, _)| key.clone()).chain([first_key]));
        }
    }

    fn key(&self, run: &Run, at: Timestamp, model: Option<&str>) -> String {
        match self.by {
            By::Day => self.zone.to_datetime(at).date().to_string(),
            By::Project => run.start.project.to_string(),
            By::Model => model.unwrap_or("unknown model").to_owned(),
            By::Client => run.start.client_name().to_string(),
            By::Session => run.id.clone(),
        }
    }

    /// A call that ran on several models counts once under each, with that model's tokens.
    fn add_by_pass(&mut self, own: &str, exchange: &Exchange, usage: &Usage, cost: &Cost) {
        let mut shares: BTreeMap<&str, (Usage, Cost)> = BTreeMap::new();
        for (pass, priced) in usage.passes.iter().zip(&cost.passes) {
            let model = pass.model.as_deref().unwrap_or(own);
            let (usage, share) = shares
                .entry(model)
                .or_insert_with(|| (Usage { partial: usage.partial, ..Usage::default() }, Cost::default()));
            usage.passes.push(pass.clone());
            share.passes.push(*priced);
            share.unpriced.extend(priced.is_none().then(|| model.into()));
            if model == own {
                share.web_searches = cost.web_searches;
                share.unreported = cost.unreported;
            }
        }
        for (model, (usage, cost)) in shares {
            let totals = self.groups.entry(model.to_owned()).or_default().in_run(self.runs);
            totals.errors += u64::from(model == own && exchange.is_error());
            totals.add_usage(&usage, &cost);
        }
    }

    /// Days and runs come in order of time, and the rest with the dearest first.
    pub fn finish(self, skipped: Vec<Skipped>) -> History {
        let mut rows: Vec<_> = self
            .groups
            .iter()
            .map(|(key, group)| group.row(key.clone(), self.floors.contains(key)))
            .collect();
        if !matches!(self.by, By::Day | By::Session) {
            rows.sort_by(|a, b| dearest_first(a.spend_usd, b.spend_usd));
        }
        History {
            since: self.since,
            by: self.by,
            rows,
            total: self.total.row("total".to_owned(), !self.floors.is_empty() || !skipped.is_empty()),
            unreadable_lines: self.unreadable_lines,
            skipped,
        }
    }
}

impl History {
    /// The columns are the JSON's fields. An unknown figure is an empty cell.
    pub fn to_csv(&self) -> String {
        const COUNTS: [&str; 8] = [
            "sessions",
            "requests",
            "errors",
            "input_tokens",
            "uncached_input_tokens",
            "cache_read_input_tokens",
            "cache_creation_input_tokens",
            "output_tokens",
        ];
        let header = [&[self.by.as_ref()], &COUNTS[..], &["spend_usd", "spend_complete"]].concat();
        let header = header.into_iter().map(str::to_owned).collect();
        let record = |row: &Row| {
            let fields = serde_json::json!(row);
            let counts =
                COUNTS.map(|name| fields[name].as_u64().map(|count| count.to_string()).unwrap_or_default());
            let spend = row.spend_usd.map(|dollars| format!("{dollars:.6}")).unwrap_or_default();
            [&[inert(&row.key)], &counts[..], &[spend, row.spend_complete.to_string()]].concat()
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [header].into_iter().chain(self.rows.iter().map(record)) {
            writer.write_record(record).expect("memory takes every write");
        }
        String::from_utf8_lossy(&writer.into_inner().expect("memory takes every write")).into_owned()
    }
}

/// A name that a spreadsheet will not take for a formula, nor a terminal for a command.
fn inert(name: &str) -> String {
    let name = crate::terminal::printable(name);
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}") } else { name }
}
