//! Running totals over any set of model calls.

use std::collections::BTreeSet;

use serde::Serialize;

use super::UsageStatus;
use crate::analysis::pricing::Cost;
use crate::record::{Exchange, Tokens, Usage};

#[derive(Default)]
pub struct Totals {
    pub requests: u64,
    pub errors: u64,
    pub tokens: Tokens,
    pub spend: Option<f64>,
    pub unpriced: BTreeSet<String>,
    with_usage: u64,
    /// Calls whose usage is missing or stops short.
    short: u64,
}

/// The provider's own counts. All are null if it gave none for calls that it may have billed.
#[derive(Clone, Copy, Serialize)]
pub struct Exact {
    pub input_tokens: Option<u64>,
    pub uncached_input_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
}

impl Totals {
    pub fn add(&mut self, exchange: &Exchange, cost: Option<&Cost>) {
        self.errors += u64::from(exchange.is_error());
        self.short += u64::from(exchange.lacks_usage());
        match exchange.usage().zip(cost) {
            Some((usage, cost)) => self.add_usage(usage, cost),
            None => self.requests += 1,
        }
    }

    /// Counts one call that has usage.
    pub fn add_usage(&mut self, usage: &Usage, cost: &Cost) {
        self.requests += 1;
        self.with_usage += 1;
        self.short += u64::from(usage.partial);
        self.tokens = self.tokens + usage.total();
        self.spend = cost.known().map(|dollars| dollars + self.spend.unwrap_or(0.0)).or(self.spend);
        self.unpriced.extend(cost.unpriced.iter().cloned());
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
            cache_read_input_tokens: known(self.tokens.read),
            cache_creation_input_tokens: known(self.tokens.written),
            output_tokens: known(self.tokens.output),
        }
    }

    /// The share of all input that was read from the cache.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        (self.tokens.input() > 0).then(|| self.tokens.read as f64 / self.tokens.input() as f64)
    }
}
