//! Requests that were sent more than once.

use foldhash::HashMap;

use super::context::Context;
use crate::record::{Outcome, Purpose, Run};

/// A request with the same content as an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// The earlier one had failed, or was cancelled or cut off.
    Retry,
    /// The earlier one had succeeded, or was still running.
    Duplicate,
}

pub(super) fn of(run: &Run, contexts: &[Context<'_>]) -> Vec<Option<Repeat>> {
    let mut last_sent = HashMap::default();
    let repeat = |index: usize| {
        let (exchange, blocks) = (&run.exchanges[index], &*contexts[index].blocks);
        if blocks.is_empty() || exchange.purpose() == Purpose::Prewarm {
            return None;
        }
        let request = exchange.request.as_ref()?;
        let content =
            (blocks, exchange.requested_model(), &request.settings, request.chain.map(|chain| chain.after));
        let earlier = &run.exchanges[last_sent.insert(content, index)?];
        let had_failed =
            earlier.is_error() || matches!(earlier.outcome(), Some(Outcome::Cancelled | Outcome::CutOff));
        Some(if had_failed { Repeat::Retry } else { Repeat::Duplicate })
    };
    (0..contexts.len()).map(repeat).collect()
}
