//! Which request each one continues or repeats. It goes by content, so it needs no id header and
//! holds when agents interleave or the tools and the system prompt change.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::context::Context;
use crate::record::{BlockId, Outcome, PartKind, Purpose, Run};

/// How many of a request's last blocks may each bring candidates, and how many each may bring.
const MAX_TAILS: usize = 4;
/// How far back to look when nothing ends where this request goes on.
const MAX_SEARCHED: usize = 64;

/// A request with the same content as an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeat {
    /// The earlier one had failed.
    Retry,
    /// The earlier one had succeeded, or was still running.
    Duplicate,
}

struct Search<'a> {
    run: &'a Run,
    contexts: &'a [Context<'a>],
    /// For each block, one more than the last request that was seen to carry it.
    marks: Vec<u32>,
    /// For each block, the billed requests whose dialogue ends with it.
    ends_with: Vec<Vec<usize>>,
    /// For each request, the last billed one that continued it.
    next: Vec<Option<usize>>,
}

pub(super) fn predecessors(run: &Run, contexts: &[Context<'_>]) -> Vec<Option<usize>> {
    let blocks = run.blocks.len();
    let mut search = Search {
        run,
        contexts,
        marks: vec![0; blocks],
        ends_with: vec![Vec::new(); blocks],
        next: vec![None; contexts.len()],
    };
    (0..contexts.len()).map(|index| search.visit(index)).collect()
}

impl Search<'_> {
    fn visit(&mut self, index: usize) -> Option<usize> {
        let context = &self.contexts[index];
        let has_new_summary = context
            .blocks
            .iter()
            .any(|&id| self.marks[id as usize] == 0 && self.run.block(id).kind == PartKind::Summary);
        context.blocks.iter().for_each(|&id| self.marks[id as usize] = index as u32 + 1);
        let found = context
            .parent
            .or_else(|| self.by_tail(index))
            .or_else(|| self.by_likeness(index, has_new_summary));
        if self.run.exchanges[index].usage().is_some() {
            let tail = context.blocks.iter().rev().find(|&&id| self.run.block(id).kind.is_dialogue());
            tail.into_iter().for_each(|&id| self.ends_with[id as usize].push(index));
            found.into_iter().for_each(|earlier| self.next[earlier] = Some(index));
        }
        found
    }

    /// The usual case: the last thing said in an earlier request stands in this one.
    fn by_tail(&self, index: usize) -> Option<usize> {
        let blocks = &self.contexts[index].blocks;
        let tails = blocks
            .iter()
            .enumerate()
            .rev()
            .filter(|(_, id)| !self.ends_with[**id as usize].is_empty())
            .take(MAX_TAILS);
        let mut candidates: Vec<_> = tails
            .flat_map(|(at, &id)| {
                self.ends_with[id as usize].iter().rev().take(MAX_TAILS).map(move |&earlier| (earlier, at))
            })
            .collect();
        candidates.sort_by_key(|&(earlier, _)| {
            Reverse((self.contexts[earlier].blocks.len(), self.is_same_agent(earlier, index), earlier))
        });
        let mut best: Option<(usize, usize)> = None;
        for (earlier, at) in candidates {
            let theirs = &self.contexts[earlier].blocks;
            if best.is_some_and(|(_, shared)| shared >= theirs.len()) {
                break;
            }
            let shared = theirs.iter().filter(|&&id| self.carries(index, id)).count();
            // A title request holds the same prompt as the first real one, and nothing else of it.
            let is_answered =
                blocks[at + 1..].iter().any(|&id| self.run.block(id).kind.is_written_by_model());
            let goes_on = is_answered
                || self.is_same_agent(earlier, index) && self.is_mostly_in(earlier, index, |_| true);
            let is_same_talk =
                shared == theirs.len() || self.is_mostly_in(earlier, index, PartKind::is_dialogue);
            if goes_on
                && is_same_talk
                && self.could_read(earlier, index)
                && best.is_none_or(|(_, most)| shared > most)
            {
                best = Some((earlier, shared));
            }
        }
        best.map(|(earlier, _)| {
            self.next[earlier].filter(|&next| self.has_edited_result(next, index)).unwrap_or(earlier)
        })
    }

    /// Whether `index` holds the call whose result ends `earlier`, with another result.
    fn has_edited_result(&self, earlier: usize, index: usize) -> bool {
        let mut blocks = self.contexts[earlier].blocks.iter().rev().map(|&id| (id, self.run.block(id)));
        let result = blocks
            .find(|(_, block)| block.kind.is_dialogue())
            .filter(|(id, block)| block.kind == PartKind::ToolResult && !self.carries(index, *id));
        let call = result.and_then(|(_, result)| {
            blocks.find(|(_, block)| block.kind == PartKind::ToolCall && block.link == result.link)
        });
        call.is_some_and(|(id, _)| self.carries(index, id))
            && self.is_same_agent(earlier, index)
            && self.could_read(earlier, index)
    }

    /// The history was rewritten, up to its last block: the same agent's open end is the nearest thing.
    fn by_likeness(&self, index: usize, has_new_summary: bool) -> Option<usize> {
        let exchange = &self.run.exchanges[index];
        let has_history =
            self.contexts[index].blocks.iter().any(|&id| self.run.block(id).kind.is_written_by_model());
        let is_open_end = |&earlier: &usize| {
            let other = &self.run.exchanges[earlier];
            let is_same_work =
                other.purpose() == exchange.purpose() || other.purpose() == Purpose::Compaction;
            self.next[earlier].is_none()
                && other.usage().is_some()
                && is_same_work
                && self.is_same_agent(earlier, index)
                && self.could_read(earlier, index)
        };
        let mut open_ends = (index.saturating_sub(MAX_SEARCHED)..index).rev().filter(is_open_end);
        let is_compaction = |earlier: usize| self.run.exchanges[earlier].purpose() == Purpose::Compaction;
        open_ends.find(|&earlier| {
            let has_id = exchange.call.conversation.is_some();
            if has_new_summary || is_compaction(earlier) {
                return has_id || self.is_mostly_in(earlier, index, |kind| !kind.is_dialogue());
            }
            // Without an id, two conversations may share all but their dialogue.
            let answer = self.run.exchanges[earlier].reply.iter().flat_map(|reply| &reply.blocks);
            let mut said = answer
                .chain(self.contexts[earlier].blocks.iter())
                .filter(|&&id| self.run.block(id).kind.is_dialogue());
            has_history
                && (has_id
                    || said.any(|&id| self.carries(index, id)) && self.is_mostly_in(earlier, index, |_| true))
        })
    }

    fn carries(&self, index: usize, block: BlockId) -> bool {
        self.marks[block as usize] == index as u32 + 1
    }

    /// Whether `index` holds at least half of `earlier`'s blocks of these kinds, by count or by weight.
    fn is_mostly_in(&self, earlier: usize, index: usize, counts: impl Fn(PartKind) -> bool) -> bool {
        let (mut blocks, mut weight) = (0_i64, 0_i64);
        for (&id, block) in self.contexts[earlier]
            .blocks
            .iter()
            .map(|id| (id, self.run.block(*id)))
            .filter(|(_, block)| counts(block.kind))
        {
            let sign = if self.carries(index, id) { 1 } else { -1 };
            blocks += sign;
            weight += sign * i64::from(block.weight);
        }
        blocks > 0 || weight > 0
    }

    fn is_same_agent(&self, one: usize, other: usize) -> bool {
        let (one, other) = (&self.run.exchanges[one].call, &self.run.exchanges[other].call);
        (&one.conversation, &one.agent_id) == (&other.conversation, &other.agent_id)
    }

    /// A cache entry can be read once the reply that writes it has begun.
    fn could_read(&self, earlier: usize, index: usize) -> bool {
        let earlier = &self.run.exchanges[earlier];
        let first_token =
            earlier.reply.as_ref().map_or(0, |reply| reply.first_token_ms.unwrap_or(reply.milliseconds));
        // Times are cut to milliseconds.
        earlier.began_ms() + i64::from(first_token) <= self.run.exchanges[index].began_ms() + 1
    }
}

pub(super) fn repeats(run: &Run, contexts: &[Context<'_>]) -> Vec<Option<Repeat>> {
    let mut last_sent = HashMap::default();
    let repeat = |index: usize| {
        let (exchange, blocks) = (&run.exchanges[index], &*contexts[index].blocks);
        let request = exchange
            .request
            .as_ref()
            .filter(|_| !blocks.is_empty() && exchange.purpose() != Purpose::Prewarm)?;
        let content =
            (blocks, exchange.requested_model(), &request.settings, request.chain.map(|chain| chain.after));
        let earlier = &run.exchanges[last_sent.insert(content, index)?];
        let had_failed = earlier.is_error() || earlier.outcome() == Some(&Outcome::Cancelled);
        Some(if had_failed { Repeat::Retry } else { Repeat::Duplicate })
    };
    (0..contexts.len()).map(repeat).collect()
}
