//! One run, as far as its price depends on it. It holds only numbers, so it is small and quick to read again.
//! A position is a count of tokens from the start of a prompt, as it was recorded.

use serde::{Deserialize, Serialize};

use super::target::TargetId;
use crate::agent::Client;
use crate::record::{Rates, Tokens};

#[derive(Default, Serialize, Deserialize)]
pub struct Trace {
    pub client: Option<Client>,
    /// Whose settings govern it: its project's, or in a team's runs its person's.
    pub place: u32,
    pub started_ms: i64,
    pub requests: Vec<Request>,
    /// Consecutive requests mostly share one.
    pub layouts: Vec<Layout>,
    pub rates: Vec<Rates>,
    /// What web searches cost outside any model call.
    pub other_spend: f64,
    /// What it carried that a change could take out, and what the model made use of.
    pub sent: Vec<TargetId>,
    pub used: Vec<TargetId>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Request {
    /// All that it cost, as recorded.
    pub spend: f64,
    /// Those of the pass that read the prompt.
    pub tokens: Tokens,
    pub rates: u32,
    /// Those of the model that `--what-if` asks about.
    pub other_rates: Option<u32>,
    pub layout: u32,
    pub role: Role,
    /// The index of the request that it continues.
    pub previous: Option<u32>,
    /// What it would have read from a cache that lives five minutes, and an hour. `None` if it has no breakpoint.
    pub reads: Option<[u64; 2]>,
    /// The side call that it is.
    pub side_call: Option<TargetId>,
    pub miss: Option<Miss>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The conversation itself, and the side calls that share its cache.
    #[default]
    Main,
    Subagent,
    Other,
}

#[derive(Serialize, Deserialize)]
pub struct Miss {
    pub tokens: u64,
    pub target: TargetId,
    /// The server or the tool whose change was the cause. Without it there is no miss.
    pub culprit: Option<TargetId>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub stretches: Vec<Stretch>,
    /// Where the tools end, and where the dialogue begins.
    pub tools_end: u64,
    pub setup_end: u64,
    /// The host and the built-in tools on offer, which tell an interactive run from a headless one.
    pub toolset: u32,
}

/// Tokens that a target would take out of a prompt. A negative size is what it would put in.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub target: TargetId,
    pub start: u64,
    pub size: i64,
}

impl Trace {
    pub fn spend(&self) -> f64 {
        self.requests.iter().map(|request| request.spend).sum::<f64>() + self.other_spend
    }

    pub fn layout(&self, request: &Request) -> &Layout {
        &self.layouts[request.layout as usize]
    }

    pub fn rates(&self, request: &Request) -> &Rates {
        &self.rates[request.rates as usize]
    }
}

impl Request {
    /// Which of an agent's two settings for the cache's lifetime applies to it.
    pub fn lifetime_setting(&self) -> usize {
        usize::from(self.role != Role::Main)
    }

    /// Whether it wrote to the cache for an hour. `None` if it does not show.
    pub fn is_long_lived(&self) -> Option<bool> {
        (self.reads.is_some() && self.tokens.written > 0).then_some(self.tokens.written_long > 0)
    }
}
