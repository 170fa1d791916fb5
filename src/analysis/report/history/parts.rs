//! The parts of many runs, added up in bounded memory.

use super::Row;
use crate::analysis::measure::{Part, PartShare};
use crate::analysis::report::{Exact, PartRow, dearest_first, part_rows, rounded};

/// There is no end of files. At four times this many parts, the cheapest are summed into one for each kind.
const KEPT_PARTS: usize = 10_000;

/// Each part, with the number of runs that carried it.
#[derive(Default)]
pub(super) struct PartSums(foldhash::HashMap<Part, (PartShare, u64)>);

impl PartSums {
    pub fn add(&mut self, shares: Vec<PartShare>) {
        shares.into_iter().for_each(|share| self.join(share, 1));
        if self.0.len() > 4 * KEPT_PARTS {
            let mut all = Vec::from_iter(self.0.drain().map(|(_, sum)| sum));
            all.select_nth_unstable_by(KEPT_PARTS, |(a, _), (b, _)| {
                dearest_first(a.dollars, b.dollars)
                    .then(b.tokens.cmp(&a.tokens))
                    .then(a.part.name.cmp(&b.part.name))
            });
            for (rank, (mut share, runs)) in all.into_iter().enumerate() {
                if rank >= KEPT_PARTS {
                    share.part.name = super::THE_REST.into();
                }
                self.join(share, runs);
            }
        }
    }

    fn join(&mut self, share: PartShare, runs: u64) {
        match self.0.get_mut(&share.part) {
            Some((sum, sum_of_runs)) => {
                sum.size = sum.size.max(share.size);
                sum.requests += share.requests;
                sum.tokens += share.tokens;
                sum.dollars = sum.dollars.into_iter().chain(share.dollars).reduce(|a, b| a + b);
                *sum_of_runs += runs;
            }
            None => drop(self.0.insert(share.part.clone(), (share, runs))),
        }
    }

    pub fn parts(&self) -> Vec<PartRow> {
        part_rows(self.0.values().map(|(share, _)| share))
    }

    /// A row for each of `parts`, and rows for what is no part of any input, so that they add up to `total`.
    /// `estimated` is the spend of requests that ended before their usage.
    pub fn rows(&self, parts: &[PartRow], total: &Row, estimated: f64) -> Vec<Row> {
        let row = |key: &str, input_tokens, spend_usd| Row {
            key: key.to_owned(),
            errors: 0,
            exact: Exact { input_tokens: Some(input_tokens), output_tokens: Some(0), ..Exact::default() },
            cache_hit_rate: None,
            spend_usd,
            time: None,
            ..total.clone()
        };
        let of_part = |part: &PartRow| {
            let runs =
                self.0.get(&Part { kind: part.kind, name: part.name.clone() }).map_or(0, |(_, runs)| *runs);
            Row {
                sessions: runs.min(total.sessions),
                requests: part.requests.min(total.requests),
                ..row(&part.label(), part.tokens, part.spend_usd)
            }
        };
        let mut rows = Vec::from_iter(parts.iter().map(of_part));
        if total.sessions > 0 {
            let input: f64 = parts.iter().filter_map(|part| part.spend_usd).sum();
            let mut output =
                row("output", 0, total.spend_usd.map(|all| rounded((all - input - estimated).max(0.0))));
            output.exact.output_tokens = total.exact.output_tokens;
            output.exact.web_searches = total.exact.web_searches;
            rows.push(output);
        }
        if estimated > 0.0 {
            rows.push(row("requests that ended early", 0, Some(rounded(estimated))));
        }
        rows
    }
}
