//! A row for each turn. A turn is known by its number, its time and what it read and ran, never by its text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::{Exact, Totals, rounded};
use crate::analysis::measure::Time;
use crate::analysis::pricing::{Cost, Prices};
use crate::record::{Exchange, Fingerprint, Label, PartKind, Purpose, Run};

/// More than one turn reads or runs. `parts[]` has every file.
const MAX_NAMES: usize = 200;

#[derive(Clone, Serialize)]
pub struct TurnWork {
    pub turn: u32,
    pub started_at: Timestamp,
    pub first_request: u32,
    pub read: Names,
    /// Programs, skills, subagents and other tools.
    pub ran: Names,
    /// A client may warm the cache long before the prompt is typed.
    #[serde(skip)]
    has_only_warmed: bool,
}

/// Each with the weight of its results, the heaviest first.
#[derive(Clone, Default)]
pub struct Names(Vec<(Label, u64)>);

impl Names {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Label> {
        self.0.iter().map(|(name, _)| name)
    }

    fn add(&mut self, name: &Label, weight: u64) {
        let known = self.0.iter().position(|(known, _)| known == name);
        let weight = weight + known.map_or(0, |index| self.0.remove(index).1);
        self.0.insert(self.0.partition_point(|(_, other)| *other >= weight), (name.clone(), weight));
        self.0.truncate(MAX_NAMES);
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

/// The weight of each call's results, by the link that they share.
pub(super) struct Results(foldhash::HashMap<Fingerprint, u64>);

impl Results {
    pub fn of(run: &Run) -> Self {
        let mut weights = foldhash::HashMap::default();
        for block in run.blocks.iter().filter(|block| block.kind != PartKind::ToolCall) {
            block.link.inspect(|&link| *weights.entry(link).or_default() += u64::from(block.weight));
        }
        Self(weights)
    }
}

#[derive(Serialize)]
pub struct TurnRow {
    #[serde(flatten)]
    pub work: TurnWork,
    pub requests: u64,
    #[serde(flatten)]
    pub exact: Exact,
    pub spend_usd: Option<f64>,
    pub spend_complete: bool,
    pub time: Time,
}

impl TurnWork {
    pub(super) fn starting_with(turn: u32, exchange: &Exchange) -> Self {
        let (started_at, first_request) = (exchange.call.at, exchange.call.number);
        Self {
            turn,
            started_at,
            first_request,
            read: Names::default(),
            ran: Names::default(),
            has_only_warmed: true,
        }
    }

    /// Notes the calls in the exchange's reply.
    pub(super) fn add(&mut self, run: &Run, exchange: &Exchange, results: &Results) {
        if self.has_only_warmed && exchange.purpose() != Purpose::Prewarm {
            self.started_at = exchange.call.at;
            self.has_only_warmed = false;
        }
        let answer = exchange.reply.iter().flat_map(|reply| &reply.blocks).map(|&id| run.block(id));
        for call in answer.filter(|block| block.kind == PartKind::ToolCall) {
            let weight = call.link.and_then(|link| results.0.get(&link).copied()).unwrap_or(0);
            let files = Vec::from_iter(call.file.iter().chain(&call.files));
            files.iter().for_each(|file| self.read.add(file, weight / files.len() as u64));
            if files.is_empty() {
                let names = [&call.program, &call.skill, &call.subagent, &call.name];
                names.into_iter().flatten().take(1).for_each(|name| self.ran.add(name, weight));
            }
        }
    }
}

/// `turns`, `times` and `costs` have one item for each exchange.
pub(super) fn rows(
    run: &Run,
    turns: &[u32],
    times: &[Time],
    costs: &[Option<Cost>],
    prices: &Prices,
) -> Vec<TurnRow> {
    let results = Results::of(run);
    let mut sums = BTreeMap::<u32, (TurnWork, Totals, Time)>::new();
    for (index, exchange) in run.exchanges.iter().enumerate() {
        let empty = || (TurnWork::starting_with(turns[index], exchange), Totals::default(), Time::default());
        let (work, totals, time) = sums.entry(turns[index]).or_insert_with(empty);
        work.add(run, exchange, &results);
        totals.add(exchange, costs[index].as_ref());
        *time += times[index];
    }
    for side in &run.side_requests {
        if let Some((_, totals, _)) = run.call_before(side.at).and_then(|index| sums.get_mut(&turns[index])) {
            totals.add_searches(side, prices);
        }
    }
    let row = |(work, totals, time): (TurnWork, Totals, Time)| TurnRow {
        work,
        requests: totals.requests,
        exact: totals.exact(),
        spend_usd: totals.spend.map(rounded),
        spend_complete: totals.is_spend_complete(),
        time,
    };
    sums.into_values().map(row).collect()
}
