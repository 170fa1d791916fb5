//! A row for each turn. A turn is known by its number, its time and what it read and ran, never by its text.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{Exact, Totals, rounded};
use crate::analysis::measure::Time;
use crate::analysis::pricing::{Cost, Prices};
use crate::record::{Exchange, Label, PartKind, Run};

/// Enough to know a turn again. `parts[]` has every file.
const MAX_NAMES: usize = 20;

#[derive(Clone, Serialize)]
pub struct TurnWork {
    pub turn: u32,
    pub started_at: Timestamp,
    pub first_request: u32,
    /// The first files that it read.
    pub read: Vec<Label>,
    /// The first programs, skills, subagents and other tools that it ran.
    pub ran: Vec<Label>,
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
        Self { turn, started_at, first_request, read: Vec::new(), ran: Vec::new() }
    }

    /// Notes the calls in the exchange's reply.
    pub(super) fn add(&mut self, run: &Run, exchange: &Exchange) {
        let note = |names: &mut Vec<Label>, name: &Label| {
            if names.len() < MAX_NAMES && !names.contains(name) {
                names.push(name.clone());
            }
        };
        let answer = exchange.reply.iter().flat_map(|reply| &reply.blocks).map(|&id| run.block(id));
        for call in answer.filter(|block| block.kind == PartKind::ToolCall) {
            call.file.iter().chain(&call.files).for_each(|file| note(&mut self.read, file));
            if call.file.is_none() && call.files.is_empty() {
                let names = [&call.program, &call.skill, &call.subagent, &call.name];
                names.into_iter().flatten().take(1).for_each(|name| note(&mut self.ran, name));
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
    let mut sums = BTreeMap::<u32, (TurnWork, Totals, Time)>::new();
    for (index, exchange) in run.exchanges.iter().enumerate() {
        let empty = || (TurnWork::starting_with(turns[index], exchange), Totals::default(), Time::default());
        let (work, totals, time) = sums.entry(turns[index]).or_insert_with(empty);
        work.add(run, exchange);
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
