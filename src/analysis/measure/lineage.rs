//! Which request each one continues. It goes by content, so it needs no id header and
//! holds when agents interleave or the tools and the system prompt change.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::context::Context;
use crate::record::{BlockId, PartKind, Purpose, Run};

/// How many of a request's last blocks may each bring candidates, and how many each may bring.
const MAX_TAILS: usize = 4;
/// How far back to look when nothing ends where this request goes on.
const MAX_SEARCHED: usize = 64;
/// Fewer blocks of dialogue than this are not worth compacting.
const LEAST_COMPACTED: usize = 5;

/// Requests are numbered as they begin, so one that seems to begin this much earlier shows that the clock
/// was set back. Its time then says nothing.
const CLOCK_SET_BACK_MS: i64 = 1000;

/// Keys that match a request to the one that it continues: hashes of all of its dialogue, of
/// its last two blocks, and of its last.
type Ending = [u64; 3];

struct Search<'a> {
    run: &'a Run,
    contexts: &'a [Context<'a>],
    /// For each block.
    is_dialogue: Vec<bool>,
    /// For each block, one more than the last request that was seen to carry it.
    marks: Vec<u32>,
    /// For each block, the last comparison in which it was counted.
    counted: Vec<u64>,
    /// For each kind of key, the billed requests whose dialogue ends so.
    ended: [HashMap<u64, Vec<usize>>; 3],
    /// For each request, the last billed one that continued it.
    next: Vec<Option<usize>>,
}

/// An earlier request whose ending stands in this one.
struct Candidate {
    earlier: usize,
    /// How much of this request's dialogue goes up to there.
    length: usize,
    fit: Fit,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Only its last blocks are known to be here.
    Ending,
    /// All of its dialogue is the start of this one's.
    Prefix,
    /// And at most one answer follows that, so no other request can be nearer.
    Parent,
}

pub(super) fn predecessors(run: &Run, contexts: &[Context<'_>]) -> Vec<Option<usize>> {
    let mut search = Search {
        run,
        contexts,
        is_dialogue: run.blocks.iter().map(|block| block.kind.is_dialogue()).collect(),
        marks: vec![0; run.blocks.len()],
        counted: vec![0; run.blocks.len()],
        ended: Default::default(),
        next: vec![None; contexts.len()],
    };
    (0..contexts.len()).map(|index| search.visit(index)).collect()
}

/// A parent beats all others, and then the number of shared blocks decides.
fn rank(shared: usize, fit: Fit) -> (bool, usize, Fit) {
    (fit == Fit::Parent, shared, fit)
}

/// The ending of `dialogue` after each of its blocks.
fn endings(dialogue: &[BlockId]) -> Vec<Ending> {
    /// Odd, with its bits well mixed.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let step = |[all, _, last]: Ending, id: u64| {
        [(all.rotate_left(23) ^ id).wrapping_mul(MULTIPLIER), last << 32 | id, id]
    };
    let mut ending = [0; 3];
    let after = |&id: &BlockId| {
        ending = step(ending, u64::from(id) + 1);
        ending
    };
    dialogue.iter().map(after).collect()
}

impl Search<'_> {
    fn visit(&mut self, index: usize) -> Option<usize> {
        let context = &self.contexts[index];
        let has_new_summary = context
            .blocks
            .iter()
            .any(|&id| self.marks[id as usize] == 0 && self.run.block(id).kind == PartKind::Summary);
        context.blocks.iter().for_each(|&id| self.marks[id as usize] = index as u32 + 1);
        let dialogue = self.dialogue(index);
        let endings = endings(&dialogue);
        let found = context
            .parent
            // Some clients keep the first prompts beside the summary, which then look like an early request.
            .or_else(|| {
                self.follows_compaction(index, has_new_summary)
                    .then(|| self.by_likeness(index, &dialogue, has_new_summary))?
            })
            .or_else(|| self.by_ending(index, &dialogue, &endings))
            .or_else(|| self.by_likeness(index, &dialogue, has_new_summary));
        if self.run.exchanges[index].usage().is_some() {
            for (ended, key) in self.ended.iter_mut().zip(endings.last().into_iter().flatten()) {
                ended.entry(*key).or_default().push(index);
            }
            found.into_iter().for_each(|earlier| self.next[earlier] = Some(index));
        }
        found
    }

    fn follows_compaction(&self, index: usize, has_new_summary: bool) -> bool {
        let purpose = |index: usize| self.run.exchanges[index].purpose();
        let mut earlier = (index.saturating_sub(MAX_SEARCHED)..index).rev().filter(|&earlier| {
            self.is_same_agent(earlier, index)
                && [purpose(index), Purpose::Compaction].contains(&purpose(earlier))
        });
        let is_after_request = earlier.next().is_some_and(|earlier| purpose(earlier) == Purpose::Compaction);
        has_new_summary || is_after_request && self.answers_in(index) == 0
    }

    /// How many blocks of a request the model wrote.
    fn answers_in(&self, index: usize) -> usize {
        self.contexts[index]
            .blocks
            .iter()
            .filter(|&&id| self.run.block(id).kind.is_written_by_model())
            .count()
    }

    fn dialogue(&self, index: usize) -> Vec<BlockId> {
        self.contexts[index].blocks.iter().copied().filter(|&id| self.is_dialogue[id as usize]).collect()
    }

    /// The most promising first.
    fn candidates(&self, index: usize, dialogue: &[BlockId], endings: &[Ending]) -> Vec<Candidate> {
        let is_models = |id: &BlockId| self.run.block(*id).kind.is_written_by_model();
        let answer_end = |end: usize| dialogue[..end].iter().rposition(is_models).map_or(0, |at| at + 1);
        let last_answer_start =
            dialogue[..answer_end(dialogue.len())].iter().rposition(|id| !is_models(id)).unwrap_or(0);
        let earlier_answers = answer_end(last_answer_start);
        let mut candidates = Vec::new();
        for (kind_of_key, ended) in self.ended.iter().enumerate() {
            let hits = endings
                .iter()
                .enumerate()
                .rev()
                .filter_map(|(at, ending)| Some((at + 1, ended.get(&ending[kind_of_key])?)));
            for (length, requests) in hits.take(MAX_TAILS) {
                let fit = match kind_of_key {
                    0 if length > earlier_answers => Fit::Parent,
                    0 => Fit::Prefix,
                    _ => Fit::Ending,
                };
                candidates.extend(requests.iter().rev().take(MAX_TAILS).map(|&earlier| Candidate {
                    earlier,
                    length,
                    fit,
                }));
            }
        }
        candidates.sort_by_key(|one| {
            Reverse((
                rank(self.contexts[one.earlier].blocks.len(), one.fit),
                self.is_same_agent(one.earlier, index),
                one.earlier,
            ))
        });
        candidates
    }

    /// The usual case: the last thing said in an earlier request stands in this one.
    fn by_ending(&mut self, index: usize, dialogue: &[BlockId], endings: &[Ending]) -> Option<usize> {
        let mut best: Option<(usize, (bool, usize, Fit))> = None;
        for (comparison, Candidate { earlier, length, fit }) in
            (1..).zip(self.candidates(index, dialogue, endings))
        {
            let theirs = &self.contexts[earlier].blocks;
            if best.is_some_and(|(_, most)| most >= rank(theirs.len(), fit)) {
                break;
            }
            // Distinct blocks, since many conversations say "continue" many times.
            let (mark, stamp) = (index as u32 + 1, (index as u64) << 32 | comparison);
            let shared = theirs
                .iter()
                .filter(|&&id| {
                    self.marks[id as usize] == mark
                        && std::mem::replace(&mut self.counted[id as usize], stamp) != stamp
                })
                .count();
            // A title request holds the same prompt as the first real one, and nothing else of it.
            let is_answered =
                dialogue[length..].iter().any(|&id| self.run.block(id).kind.is_written_by_model());
            if best.is_none_or(|(_, most)| rank(shared, fit) > most)
                && self.could_read(earlier, index)
                // Calls made from one template end alike too, and none of them answers another.
                && (is_answered
                    || fit != Fit::Ending && self.is_same_work(earlier, index) && self.is_mostly_in(earlier, index, |_| true))
                && (fit != Fit::Ending || self.is_mostly_in(earlier, index, PartKind::is_dialogue))
            {
                best = Some((earlier, rank(shared, fit)));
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
    fn by_likeness(&self, index: usize, dialogue: &[BlockId], has_new_summary: bool) -> Option<usize> {
        let exchange = &self.run.exchanges[index];
        let is_open_end = |&earlier: &usize| {
            let other = &self.run.exchanges[earlier];
            let has_same_purpose =
                other.purpose() == exchange.purpose() || other.purpose() == Purpose::Compaction;
            self.next[earlier].is_none()
                && other.usage().is_some()
                && has_same_purpose
                && self.is_same_agent(earlier, index)
                && self.could_read(earlier, index)
        };
        let mut open_ends = (index.saturating_sub(MAX_SEARCHED)..index).rev().filter(is_open_end);
        let is_compaction = |earlier: usize| self.run.exchanges[earlier].purpose() == Purpose::Compaction;
        open_ends.find(|&earlier| {
            let has_id = exchange.call.conversation.is_some();
            let has_same_setup = || self.is_mostly_in(earlier, index, |kind| !kind.is_dialogue());
            if has_new_summary || is_compaction(earlier) {
                return has_id || has_same_setup();
            }
            let theirs = self.dialogue(earlier);
            let mut answer = self.run.exchanges[earlier].reply.iter().flat_map(|reply| &reply.blocks);
            let shares_words =
                theirs.iter().any(|&id| self.carries(index, id)) || answer.any(|&id| self.carries(index, id));
            // Calls made from one template are alike too, but none holds more answers than the last.
            let has_grown = self.answers_in(index) > self.answers_in(earlier);
            has_grown && (has_id || shares_words) && self.is_mostly_in(earlier, index, |_| true)
                || has_id && has_shrunk(self.run, &theirs, dialogue) && has_same_setup()
        })
    }

    fn carries(&self, index: usize, block: BlockId) -> bool {
        self.marks[block as usize] == index as u32 + 1
    }

    /// Whether `index` holds at least half of `earlier`'s blocks of these kinds, by count or by weight.
    fn is_mostly_in(&self, earlier: usize, index: usize, counts: impl Fn(PartKind) -> bool) -> bool {
        let (mut blocks, mut weight) = (0_i64, 0_i64);
        let distinct: HashSet<BlockId> = self.contexts[earlier].blocks.iter().copied().collect();
        for (id, block) in
            distinct.into_iter().map(|id| (id, self.run.block(id))).filter(|(_, block)| counts(block.kind))
        {
            let sign = if self.carries(index, id) { 1 } else { -1 };
            blocks += sign;
            weight += sign * i64::from(block.weight);
        }
        blocks > 0 || weight > 0
    }

    /// Whether a request that holds no answer to `earlier` can still be taken to follow it. With no id to
    /// go by, one prompt that is sent to several models or hosts is several calls.
    fn is_same_work(&self, earlier: usize, index: usize) -> bool {
        let setup = |index: usize| {
            let exchange = &self.run.exchanges[index];
            (
                &exchange.call.host,
                exchange.requested_model(),
                exchange.request.as_ref().map(|request| &request.settings),
            )
        };
        let has_id = self.run.exchanges[index].call.conversation.is_some();
        self.is_same_agent(earlier, index) && (has_id || setup(earlier) == setup(index))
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
        let pause = self.run.exchanges[index].began_ms() - earlier.began_ms();
        // Times are cut to milliseconds.
        pause + 1 >= i64::from(first_token) || pause < -CLOCK_SET_BACK_MS
    }
}

/// Whether a dialogue of several requests gave way to one under half its size that opens with something new.
pub(super) fn has_shrunk(run: &Run, old: &[BlockId], new: &[BlockId]) -> bool {
    let dialogue = |ids: &[BlockId]| {
        ids.iter().copied().filter(|&id| run.block(id).kind.is_dialogue()).collect::<Vec<_>>()
    };
    let weight = |ids: &[BlockId]| ids.iter().map(|&id| u64::from(run.block(id).weight)).sum::<u64>();
    let (old, new) = (dialogue(old), dialogue(new));
    old.len() >= LEAST_COMPACTED
        && new.len() < old.len()
        && 2 * weight(&new) < weight(&old)
        && new.first().is_some_and(|first| !old.contains(first))
}
