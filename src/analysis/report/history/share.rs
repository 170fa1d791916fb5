//! One run's share of the totals. Making it touches nothing shared, so many runs can be read at once.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::keys::Keys;
use super::{By, Group};
use crate::analysis::measure::{PartShare, Profile, times, turns};
use crate::analysis::pricing::{Cost, Prices};
use crate::analysis::report::turns::Results;
use crate::analysis::report::{MissRow, TurnWork, quota};
use crate::record::{Exchange, Label, Run, Usage};

/// What is asked of each run.
pub struct Query<'a> {
    pub since: Option<Timestamp>,
    pub by: By,
    pub zone: TimeZone,
    pub prices: &'a Prices,
    /// One run or conversation is read. It then counts the calls that a run inside it saved too.
    pub is_one_run: bool,
}

#[derive(Default)]
pub struct RunShare {
    pub(super) groups: BTreeMap<String, Group>,
    pub(super) total: Group,
    /// The row in which a run that lacks requests began, though it may hold none of them.
    pub(super) floor: Option<String>,
    pub(super) parts: Vec<PartShare>,
    pub(super) misses: Vec<MissRow>,
    pub(super) trend: BTreeMap<(Date, Label), f64>,
    pub(super) unreadable_lines: u64,
}

impl Query<'_> {
    fn counts(&self, at: Timestamp, saved_by_inner_run: bool) -> bool {
        (self.is_one_run || !saved_by_inner_run) && self.since.is_none_or(|since| at >= since)
    }

    pub fn share_of(&self, profile: &Profile<'_>, is_live: bool) -> RunShare {
        let run = profile.run();
        let is_counted =
            |exchange: &Exchange| self.counts(exchange.call.at, exchange.call.saved_by_inner_run);
        let costs: Vec<_> = run.exchanges.iter().map(|exchange| self.prices.cost(exchange)).collect();
        let turns = turns(run);
        let (keys, times) = (Keys::new(self, run, &turns), times(run, &turns));
        let results = (self.by == By::Turn).then(|| Results::of(run));
        let mut share = RunShare { unreadable_lines: run.unreadable_lines, ..RunShare::default() };
        for (index, exchange) in run.exchanges.iter().enumerate().filter(|(_, exchange)| is_counted(exchange))
        {
            let cost = costs[index].as_ref();
            share.total.totals.add(exchange, cost);
            share.total.time += times[index];
            share.spent(
                self.zone.to_datetime(exchange.call.at).date(),
                exchange.model(),
                cost.and_then(Cost::known),
            );
            let key = keys.of(Some(index), exchange.call.at, exchange.model());
            let group = match exchange.usage().zip(cost) {
                Some((usage, cost))
                    if self.by == By::Model && usage.passes.iter().any(|pass| pass.model.is_some()) =>
                {
                    share.add_by_pass(&key, exchange, usage, cost)
                }
                _ => {
                    let group = share.groups.entry(key).or_default();
                    group.totals.add(exchange, cost);
                    group
                }
            };
            group.time += times[index];
            if let Some(results) = &results {
                let first = || Box::new(TurnWork::starting_with(turns[index], exchange));
                group.turn.get_or_insert_with(first).add(run, exchange, results);
            }
        }
        self.add_searches(&mut share, run, &keys);
        let is_floor = run.may_lack_requests(is_live);
        for group in share.groups.values_mut().chain([&mut share.total]) {
            group.sessions = u64::from(group.totals.requests + group.totals.web_searches > 0);
            group.is_floor = is_floor;
        }
        share.floor = is_floor.then(|| keys.of(None, run.start.at, None));
        if let Some(group) =
            share.groups.get_mut(&run.id).filter(|_| self.by == By::Session && run.whole.is_none())
        {
            group.quota_points = quota::points(run.exchanges.iter().filter(|exchange| is_counted(exchange)));
        }
        let counts = |index: usize| is_counted(&run.exchanges[index]);
        share.parts = profile.parts_of(&|index, pass| Some(costs[index].as_ref()?.passes[pass]?.1), &counts);
        share.parts.retain(|part| part.tokens > 0);
        let misses = profile.misses().into_iter().filter(|miss| counts(miss.exchange));
        share.misses =
            misses.map(|miss| MissRow::of(miss, run, &costs)).filter(MissRow::had_a_cache).collect();
        share
    }

    fn add_searches(&self, share: &mut RunShare, run: &Run, keys: &Keys<'_>) {
        let searches = run.side_requests.iter().filter(|side| side.web_searches > 0);
        for side in searches.filter(|side| self.counts(side.at, side.saved_by_inner_run)) {
            let key = keys.of(run.call_before(side.at), side.at, side.model.as_ref());
            for group in [&mut share.total, share.groups.entry(key).or_default()] {
                group.totals.add_searches(side, self.prices);
            }
            share.spent(
                self.zone.to_datetime(side.at).date(),
                side.model.as_ref(),
                self.prices.searches(side),
            );
        }
    }
}

impl RunShare {
    fn spent(&mut self, day: Date, model: Option<&Label>, dollars: Option<f64>) {
        if let Some(dollars) = dollars {
            *self
                .trend
                .entry((day, model.cloned().unwrap_or_else(|| "unknown model".into())))
                .or_default() += dollars;
        }
    }

    /// A call that ran on several models counts once under each, with that model's tokens. What belongs to
    /// no pass goes to the model of the first, whose group is given back.
    fn add_by_pass(&mut self, own: &str, exchange: &Exchange, usage: &Usage, cost: &Cost) -> &mut Group {
        let first = usage.passes.first().and_then(|pass| pass.model.as_deref()).unwrap_or(own);
        let mut shares: BTreeMap<&str, (Usage, Cost)> = BTreeMap::new();
        for (pass, priced) in usage.passes.iter().zip(&cost.passes) {
            let model = pass.model.as_deref().unwrap_or(own);
            let empty = || (Usage { partial: usage.partial, ..Usage::default() }, Cost::default());
            let (tokens, dollars) = shares.entry(model).or_insert_with(empty);
            tokens.passes.push(pass.clone());
            dollars.passes.push(*priced);
            dollars.unpriced.extend(priced.is_none().then(|| model.into()));
            if model == first {
                tokens.web_searches = usage.web_searches;
                dollars.web_searches = cost.web_searches;
                dollars.unreported = cost.unreported;
            }
        }
        for (model, (usage, cost)) in shares {
            self.groups.entry(model.to_owned()).or_default().totals.add_usage(&usage, &cost);
        }
        let group = self.groups.entry(first.to_owned()).or_default();
        group.totals.errors += u64::from(exchange.is_error());
        group
    }
}
