//! The tokens that a request may be billed for and the provider never told: it was cancelled or reset
//! before its final usage, or it is still under way. They are inferred from the text that was seen.

use super::{BlockId, Exchange, Outcome, Request, Run, Tokens};

/// For a body that could not be inspected.
const BYTES_PER_TOKEN: u64 = 4;

/// What to add to the usage of the exchange at `index`. `None` if that is whole, or nothing was billed.
pub(super) fn unreported(run: &Run, index: usize) -> Option<Tokens> {
    let exchange = &run.exchanges[index];
    let written = exchange.reply.as_ref().map_or(0, |reply| weight(run, &reply.blocks));
    match exchange.usage() {
        Some(usage) if usage.partial => {
            Some(Tokens { output: written.saturating_sub(usage.total().output), ..Tokens::default() })
        }
        // A whole reply with no usage may hide any amount of reasoning, so it stays unknown.
        None if exchange.lacks_usage()
            && !matches!(exchange.outcome(), Some(Outcome::Complete | Outcome::CutOff)) =>
        {
            let request = exchange.request.as_ref().filter(|request| request.bytes > 0)?;
            Some(Tokens { output: written, ..input(run, index, request) })
        }
        _ => None,
    }
}

fn input(run: &Run, index: usize, request: &Request) -> Tokens {
    let (earlier, exchange) = (&run.exchanges[..index], &run.exchanges[index]);
    if exchange.blocks.is_empty() {
        return Tokens { fresh: request.bytes / BYTES_PER_TOKEN, ..Tokens::default() };
    }
    let held_by_provider = request.chain.and_then(|chain| {
        let is_continued =
            |other: &&Exchange| other.reply.as_ref().is_some_and(|reply| reply.id == Some(chain.after));
        let tokens = earlier.iter().rfind(is_continued)?.billed();
        Some(tokens.input() + tokens.output)
    });
    // What it shares with an earlier request counts as cached only if the cache was seen to work there.
    let base = earlier.iter().rfind(|other| Some(other.call.number) == request.base).filter(|base| {
        let tokens = base.billed();
        tokens.read + tokens.written > 0 && base.requested_model() == exchange.requested_model()
    });
    let shared = base.map_or(0, |base| {
        base.blocks.iter().zip(&exchange.blocks).take_while(|(theirs, ours)| theirs == ours).count()
    });
    let (cached, new) = exchange.blocks.split_at(shared);
    Tokens {
        fresh: weight(run, new),
        read: weight(run, cached) + held_by_provider.unwrap_or(0),
        ..Tokens::default()
    }
}

fn weight(run: &Run, blocks: &[BlockId]) -> u64 {
    blocks.iter().map(|&id| u64::from(run.block(id).weight)).sum()
}
