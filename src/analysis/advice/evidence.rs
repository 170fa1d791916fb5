//! What the runs of one client and place show of one target.

use std::collections::BTreeSet;

use super::target::{Target, TargetId};
use super::trace::{Request, Trace};
use crate::agent::fixes::Waste;

/// A read that differs by less than this is the same hit.
const LEAST_TOKENS: u64 = 1024;

#[derive(Clone, Default)]
pub struct Evidence {
    pub runs: u32,
    pub runs_that_used_it: u32,
    pub last_sent_ms: i64,
    /// The requests that carried it, or that it is about.
    pub requests: u64,
    /// Over all those requests: its tokens among the tools and the system prompt, and among the messages.
    pub tokens: [i64; 2],
    /// The sets of built-in tools of the requests that carried it.
    pub toolsets: BTreeSet<u32>,
    /// For a lifetime: the requests that it turns from a miss to a hit or back.
    pub turned: u64,
    /// The most results that one request carried past a limit, added up over the runs.
    pub results: u64,
    /// What those runs cost.
    pub spend: f64,
}

impl Evidence {
    pub fn add_run(&mut self, id: TargetId, target: &Target, trace: &Trace) {
        self.runs += 1;
        self.runs_that_used_it += u32::from(trace.used.contains(&id));
        self.last_sent_ms = self.last_sent_ms.max(trace.started_ms);
        self.spend += trace.spend();
        let share = |layout: &super::trace::Layout| {
            let (mut tokens, mut count) = ([0; 2], 0);
            for stretch in layout.stretches.iter().filter(|stretch| stretch.target == id) {
                tokens[usize::from(stretch.start >= layout.tools_end)] += stretch.size;
                count += 1;
            }
            (tokens, count)
        };
        let shares: Vec<_> = trace.layouts.iter().map(share).collect();
        self.results += shares.iter().map(|(_, count)| *count).max().unwrap_or(0);
        let waste = target.waste();
        for request in &trace.requests {
            let (tokens, count) = shares[request.layout as usize];
            let is_about = match waste {
                Some(&Waste::Lifetime { is_for_subagents, is_long }) => {
                    request.lifetime_setting() == usize::from(is_for_subagents)
                        && self.add_lifetime(request, is_long)
                }
                Some(&Waste::LateCompaction { at }) => request.tokens.input() > u64::from(at),
                _ => {
                    count > 0
                        || request.side_call == Some(id)
                        || request.miss.as_ref().is_some_and(|miss| miss.target == id)
                }
            };
            if is_about {
                self.requests += 1;
                self.tokens = [self.tokens[0] + tokens[0], self.tokens[1] + tokens[1]];
                self.toolsets.insert(trace.layout(request).toolset);
            }
        }
    }

    fn add_lifetime(&mut self, request: &Request, is_long: bool) -> bool {
        let Some(reads) = request.reads.filter(|_| request.is_long_lived() != Some(is_long)) else {
            return false;
        };
        self.turned += u64::from(reads[usize::from(is_long)].abs_diff(request.tokens.read) >= LEAST_TOKENS);
        true
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.runs += other.runs;
        self.runs_that_used_it += other.runs_that_used_it;
        self.last_sent_ms = self.last_sent_ms.max(other.last_sent_ms);
        self.requests += other.requests;
        self.tokens = [self.tokens[0] + other.tokens[0], self.tokens[1] + other.tokens[1]];
        self.toolsets.extend(&other.toolsets);
        self.turned += other.turned;
        self.results += other.results;
        self.spend += other.spend;
        self
    }

    /// Its size in one request: among the tools and the system prompt, and among the messages.
    pub fn size(&self) -> [u64; 2] {
        self.tokens.map(|tokens| tokens.max(0) as u64 / self.requests.max(1))
    }
}
