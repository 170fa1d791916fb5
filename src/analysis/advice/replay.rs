//! Prices a trace again under a change. It works out the difference from what was recorded, so a change that
//! does nothing gives the recorded spend exactly.

use super::target::{Numbered, Target, TargetId};
use super::trace::{Layout, Request, Role, Trace};
use crate::agent::fixes::Waste;
use crate::record::{Rates, Tokens};

/// The size that a summary of a conversation is taken to have.
pub const SUMMARY_TOKENS: u64 = 5_000;

#[derive(Clone, Default)]
pub struct Scenario {
    pub without: Vec<TargetId>,
    /// Whether the cache lives an hour: for the conversation, and for all else.
    pub is_long_lived: [Option<bool>; 2],
    /// The lifetimes for which hits are figured, where those differ from the ones that are paid for.
    pub hits_as_if: Option<[Option<bool>; 2]>,
    pub compact_at: Option<u64>,
    /// Whether to use the rates of the model that was asked about.
    pub has_other_model: bool,
}

/// What is left out of one layout.
struct Removed(Vec<(u64, i64)>);

impl Scenario {
    pub fn add(&mut self, id: TargetId, targets: &Numbered<Target>) {
        match targets.get(id).waste() {
            Some(&Waste::Lifetime { is_for_subagents, is_long }) => {
                self.is_long_lived[usize::from(is_for_subagents)] = Some(is_long);
            }
            Some(&Waste::LateCompaction { at }) => self.compact_at = Some(at.into()),
            _ => self.without.push(id),
        }
    }

    pub fn spend(&self, trace: &Trace) -> f64 {
        let removed: Vec<_> = trace.layouts.iter().map(|layout| self.removed_from(layout)).collect();
        // For each request, the position up to which its history has been replaced by a summary.
        let mut summarised = vec![0; trace.requests.len()];
        let mut spend = trace.other_spend;
        for (index, request) in trace.requests.iter().enumerate() {
            if request.side_call.is_some_and(|call| self.without.contains(&call)) {
                continue;
            }
            let other_rates = request.other_rates.filter(|_| self.has_other_model);
            let rates = &trace.rates[other_rates.unwrap_or(request.rates) as usize];
            let (layout, removed) = (trace.layout(request), &removed[request.layout as usize]);
            let before = request.previous.map(|before| (before as usize, &trace.requests[before as usize]));
            // Where the client compacted by itself, the history begins anew.
            let before = before.filter(|(_, before)| before.tokens.input() <= request.tokens.input());
            summarised[index] = before.map_or(0, |(before, _)| summarised[before]);
            let mut read = self.read(request);
            if let (Some(limit), Some((_, before)), Role::Main | Role::Subagent) =
                (self.compact_at, before, request.role)
            {
                let size = position_after(before.tokens.input(), removed, layout, summarised[index]);
                let floor = removed.position(layout.setup_end) + 2 * SUMMARY_TOKENS;
                if size > limit.max(floor) && request.side_call.is_none() {
                    spend += cost(rates, Tokens { read: size, output: SUMMARY_TOKENS, ..Tokens::default() });
                    summarised[index] = before.tokens.input();
                    read = read.min(layout.tools_end);
                }
            }
            let tokens =
                self.tokens(request, read, |at| position_after(at, removed, layout, summarised[index]));
            spend += request.spend + (cost(rates, tokens) - cost(trace.rates(request), request.tokens));
        }
        spend
    }

    /// The position up to which it reads from the cache.
    fn read(&self, request: &Request) -> u64 {
        let by_lifetime =
            request.reads.zip(self.hits_as_if.unwrap_or(self.is_long_lived)[request.lifetime_setting()]);
        let read = by_lifetime.map_or(request.tokens.read, |(reads, is_long)| reads[usize::from(is_long)]);
        let healed = request.miss.as_ref().filter(|miss| {
            self.without.contains(&miss.target)
                || miss.culprit.is_some_and(|culprit| self.without.contains(&culprit))
        });
        // A miss stays one if the shorter lifetime would have caused it too.
        healed
            .filter(|_| read >= request.tokens.read)
            .map_or(read, |miss| read.max(request.tokens.read + miss.tokens))
    }

    /// `moved` gives the position that a recorded one comes to.
    fn tokens(&self, request: &Request, read: u64, moved: impl Fn(u64) -> u64) -> Tokens {
        let recorded = request.tokens;
        let cached_end = (recorded.read + recorded.written).max(read);
        let long_end =
            match self.is_long_lived[request.lifetime_setting()].filter(|_| request.reads.is_some()) {
                Some(true) => cached_end,
                Some(false) => read,
                None if recorded.written_long > 0 => (recorded.read + recorded.written_long).max(read),
                None => read,
            };
        // A cache that bills no writes takes all that it did not read as fresh.
        let cached_end = if recorded.written == 0 && request.reads.is_none() { read } else { cached_end };
        let [read, long_end, cached_end, end] = [read, long_end, cached_end, recorded.input()].map(moved);
        Tokens {
            read,
            written_long: long_end.saturating_sub(read),
            written: cached_end.saturating_sub(read),
            fresh: end.saturating_sub(cached_end),
            output: recorded.output,
        }
    }

    /// Two targets can take out the same tokens, which then count once.
    fn removed_from(&self, layout: &Layout) -> Removed {
        let wanted = layout.stretches.iter().filter(|stretch| self.without.contains(&stretch.target));
        let mut removed: Vec<_> = wanted.map(|stretch| (stretch.start, stretch.size)).collect();
        removed.dedup();
        Removed(removed)
    }
}

impl Removed {
    fn position(&self, recorded: u64) -> u64 {
        let before = self.0.iter().take_while(|(start, _)| *start < recorded);
        recorded.saturating_add_signed(
            -before.map(|(start, size)| (*size).min((recorded - start) as i64)).sum::<i64>(),
        )
    }
}

/// Where a recorded position stands once things are left out, and the history up to `summarised` is a summary.
fn position_after(recorded: u64, removed: &Removed, layout: &Layout, summarised: u64) -> u64 {
    if summarised == 0 || recorded <= layout.setup_end {
        return removed.position(recorded);
    }
    let since_summary = removed.position(recorded).saturating_sub(removed.position(summarised));
    removed.position(layout.setup_end) + SUMMARY_TOKENS + since_summary
}

fn cost(rates: &Rates, tokens: Tokens) -> f64 {
    rates.input(tokens) + rates.output * tokens.output as f64
}
