//! All that the model read for a request, including what the provider held from earlier ones.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::record::{BlockId, Run};

#[derive(Default)]
pub(super) struct Context<'a> {
    pub blocks: Cow<'a, [BlockId]>,
    /// How many of the first blocks came from outside the list of messages.
    top: usize,
    /// The exchange that it is chained to.
    pub parent: Option<usize>,
    /// It begins with something that we never saw.
    pub has_unseen_start: bool,
    /// Where its own messages begin, and so how far its breakpoints have moved.
    pub shift: usize,
}

pub(super) fn resolve(run: &Run) -> Vec<Context<'_>> {
    let mut contexts: Vec<Context<'_>> = Vec::with_capacity(run.exchanges.len());
    let mut by_reply = HashMap::default();
    for (index, exchange) in run.exchanges.iter().enumerate() {
        let top =
            exchange.request.as_ref().map_or(0, |request| request.top as usize).min(exchange.blocks.len());
        let is_inspected = exchange.request.as_ref().is_some_and(|request| request.gap.is_none())
            || !exchange.blocks.is_empty();
        let mut context = Context {
            blocks: Cow::Borrowed(&exchange.blocks),
            top,
            has_unseen_start: !is_inspected,
            ..Context::default()
        };
        if let Some(chain) = exchange.request.as_ref().and_then(|request| request.chain) {
            context.parent = by_reply.get(&chain.after).copied();
            context.has_unseen_start = context.parent.is_none_or(|parent| contexts[parent].has_unseen_start);
            if let Some(parent) = context.parent {
                let (earlier, (own_top, own_messages)) = (&contexts[parent], exchange.blocks.split_at(top));
                let (earlier_top, history) = earlier.blocks.split_at(earlier.top);
                let top = if chain.keeps_top { earlier_top } else { own_top };
                let answer = run.exchanges[parent].reply.as_ref().map_or(&[][..], |reply| &reply.blocks);
                context.top = top.len();
                context.blocks = Cow::Owned([top, history, answer, own_messages].concat());
                context.shift = context.blocks.len().saturating_sub(exchange.blocks.len());
            }
        }
        by_reply.extend(exchange.reply.as_ref().and_then(|reply| reply.id).map(|id| (id, index)));
        contexts.push(context);
    }
    contexts
}
