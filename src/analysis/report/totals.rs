//! Running totals over any set of model calls.

use std::collections::BTreeSet;

use serde::Serialize;

use super::UsageStatus;
use crate::analysis::pricing::{Cost, Prices};
use crate::record::{Exchange, SideRequest, Tokens, Usage};

#[derive(Default)]
pub struct Totals {
    pub requests: u64,
    pub errors: u64,
    pub tokens: Tokens,
    pub spend: Option<f64>,
    /// The share of `spend` that rests on estimates of tokens.
    pub estimated_spend: f64,
    /// The share of `spend` that replies stated, if any did.
    pub stated_spend: Option<f64>,
    pub web_searches: u64,
    pub unpriced: BTreeSet<String>,
    with_usage: u64,
    /// Calls whose usage is missing or stops short.
    short: u64,
    /// A call did not say what it read from a cache.
    lacks_cache_count: bool,
}

/// The provider's own counts. All are null if it gave none for calls that it may have billed.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Exact {
    pub input_tokens: Option<u64>,
    pub uncached_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub web_searches: u64,
}

impl Totals {
    pub fn add(&mut self, exchange: &Exchange, cost: Option<&Cost>) {
        self.errors += u64::from(exchange.is_error());
        self.short += u64::from(exchange.lacks_usage());
        match exchange.usage().zip(cost) {
            Some((usage, cost)) => self.add_usage(usage, cost),
            None => {
                self.requests += 1;
                cost.into_iter().for_each(|cost| self.add_cost(cost));
            }
        }
    }

    /// Counts one call that has usage.
    pub fn add_usage(&mut self, usage: &Usage, cost: &Cost) {
        self.requests += 1;
        self.with_usage += 1;
        self.short += u64::from(usage.partial);
        self.lacks_cache_count |= usage.cache_unknown;
        self.tokens = self.tokens + usage.total();
        self.web_searches += usage.web_searches;
        self.add_cost(cost);
    }

    /// Counts the web searches of a request that called no model.
    pub fn add_searches(&mut self, side: &SideRequest, prices: &Prices) {
        if side.web_searches > 0 {
            self.web_searches += side.web_searches;
            self.add_spend(prices.searches(side));
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.requests += other.requests;
        self.errors += other.errors;
        self.tokens = self.tokens + other.tokens;
        self.add_spend(other.spend);
        self.estimated_spend += other.estimated_spend;
        self.stated_spend = self.stated_spend.into_iter().chain(other.stated_spend).reduce(|a, b| a + b);
        self.web_searches += other.web_searches;
        self.unpriced.extend(other.unpriced);
        self.with_usage += other.with_usage;
        self.short += other.short;
        self.lacks_cache_count |= other.lacks_cache_count;
    }

    fn add_cost(&mut self, cost: &Cost) {
        self.add_spend(cost.known());
        if cost.is_stated {
            *self.stated_spend.get_or_insert(0.0) += cost.total();
        }
        self.estimated_spend += cost.estimated();
        self.unpriced.extend(cost.unpriced.iter().cloned());
    }

    fn add_spend(&mut self, dollars: Option<f64>) {
        if let Some(dollars) = dollars {
            *self.spend.get_or_insert(0.0) += dollars;
        }
    }

    pub fn usage_status(&self) -> UsageStatus {
        match (self.with_usage, self.short) {
            (0, _) => UsageStatus::Unavailable,
            (_, 0) => UsageStatus::Known,
            _ => UsageStatus::Partial,
        }
    }

    pub fn is_spend_complete(&self) -> bool {
        self.unpriced.is_empty() && self.short == 0
    }

    pub fn exact(&self) -> Exact {
        let known = |tokens| Some(tokens).filter(|_| self.with_usage > 0 || self.short == 0);
        Exact {
            input_tokens: known(self.tokens.input()),
            uncached_input_tokens: known(self.tokens.fresh),
            cache_read_input_tokens: known(self.tokens.read).filter(|_| self.is_cache_known()),
            cache_creation_input_tokens: known(self.tokens.written),
            output_tokens: known(self.tokens.output),
            web_searches: self.web_searches,
        }
    }

    /// The share of all input that was read from the cache.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        (self.tokens.input() > 0 && self.is_cache_known())
            .then(|| self.tokens.read as f64 / self.tokens.input() as f64)
    }

    fn is_cache_known(&self) -> bool {
        !self.lacks_cache_count || self.tokens.read > 0
    }
}
