//! Joins a run to the earlier runs whose conversations it resumes or forks.
//!
//! A stored hash of a text would let its reader confirm a guess at that text, so runs share none. Blocks are
//! matched by their shape, which is on record already: their kind, their names and their count of tokens.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::context::{self, Context};
use super::lineage;
use crate::record::store::Earlier;
use crate::record::{Block, BlockId, Exchange, Label, PartKind, Purpose, Run};

/// With no id in common, a history must agree in this many blocks, to be the same. For an agent that gives
/// its conversations ids, and so makes no one-off calls, this many tokens will do.
const LEAST_BLOCKS: usize = 4;
const LEAST_TOKENS: u64 = 200;

/// One run made of several: the earlier runs' requests, and then the last run's. The last run's blocks
/// keep their ids.
pub(super) struct Joined {
    pub run: Run,
    /// For each request, the one that it continues.
    pub previous: Vec<Option<usize>>,
    /// For each request of an earlier run, that run's id.
    pub origins: Vec<String>,
}

/// A request with a history that its own run did not see being made.
struct Opening {
    /// Counted from the end, which stays the same as earlier runs are put in front.
    from_end: usize,
    context: Vec<BlockId>,
}

type Shape<'a> = (PartKind, u32, [&'a Option<Label>; 3]);

/// What the model wrote may have been weighed by its length in a run that shim 2.0.0 stored, so that weight is no part of its shape.
pub fn shape(block: &Block) -> Shape<'_> {
    let weight = if block.kind.is_written_by_model() { 0 } else { block.weight };
    (block.kind, weight, [&block.name, &block.server, &block.file])
}

/// What was said. Thinking is left out, since a client may drop it when it resumes.
fn dialogue<'a>(run: &'a Run, blocks: &[BlockId]) -> Vec<&'a Block> {
    let blocks = blocks.iter().map(|&id| run.block(id));
    blocks.filter(|block| block.kind.is_dialogue() && block.kind != PartKind::Thinking).collect()
}

fn begins_with(history: &[&Block], start: &[&Block]) -> bool {
    let is_alike = |(one, other): (&&Block, &&Block)| {
        shape(one) == shape(other) && one.weight.abs_diff(other.weight) <= one.weight.max(other.weight) / 2
    };
    (1..=history.len()).contains(&start.len()) && history.iter().zip(start).all(is_alike)
}

pub(super) fn answer(exchange: &Exchange) -> &[BlockId] {
    exchange.reply.as_ref().map_or(&[], |reply| &reply.blocks)
}

/// Whether it is a billed part of a conversation, and no side request.
pub(super) fn is_in_conversation(exchange: &Exchange) -> bool {
    exchange.usage().is_some()
        && !matches!(exchange.purpose(), Purpose::Title | Purpose::Classifier | Purpose::Auxiliary)
}

/// Pairs each of `theirs`, which are blocks of `earlier`, with the first of `ours` in `later` that has its shape.
pub(super) fn pairs(
    earlier: &Run,
    theirs: &[BlockId],
    later: &Run,
    ours: &[BlockId],
) -> Vec<(BlockId, BlockId)> {
    let distinct = |ids: &[BlockId]| {
        let mut seen = HashSet::default();
        Vec::from_iter(ids.iter().copied().filter(|&id| seen.insert(id)))
    };
    let mut unpaired: HashMap<Shape<'_>, VecDeque<BlockId>> = HashMap::default();
    for id in distinct(ours) {
        unpaired.entry(shape(later.block(id))).or_default().push_back(id);
    }
    let pair = |id| Some((id, unpaired.get_mut(&shape(earlier.block(id)))?.pop_front()?));
    distinct(theirs).into_iter().filter_map(pair).collect()
}

fn openings(run: &Run, contexts: &[Context<'_>], previous: &[Option<usize>]) -> Vec<Opening> {
    let has_history = |index: usize| {
        let mut kinds = contexts[index].blocks.iter().map(|&id| run.block(id).kind);
        kinds.any(|kind| kind.is_written_by_model() || kind == PartKind::Summary)
    };
    // A warm-up that holds only the tools may stand before it.
    let follows_nothing = |index: usize| {
        previous[index].is_none_or(|earlier| {
            !contexts[earlier].blocks.iter().any(|&id| run.block(id).kind.is_dialogue())
        })
    };
    (0..contexts.len())
        .filter(|&index| {
            is_in_conversation(&run.exchanges[index]) && follows_nothing(index) && has_history(index)
        })
        .map(|index| Opening { from_end: contexts.len() - index, context: contexts[index].blocks.to_vec() })
        .collect()
}

/// `None` if `run` continues no stored run.
pub(super) fn join(
    run: &Run,
    contexts: &[Context<'_>],
    previous: &[Option<usize>],
    runs: &dyn Earlier,
) -> Option<Joined> {
    let mut open = Some(openings(run, contexts, previous)).filter(|open| !open.is_empty())?;
    let mut joined = Joined { run: run.clone(), previous: previous.to_vec(), origins: Vec::new() };
    for earlier in runs.before(run) {
        if earlier.start.client_name() == run.start.client_name() {
            open = joined.extend(earlier, open);
        }
        if open.is_empty() {
            break;
        }
    }
    Some(joined).filter(|joined| !joined.origins.is_empty())
}

impl Joined {
    /// Puts `earlier` in front if one of `open` continues it, and gives the openings that are left.
    fn extend(&mut self, earlier: Run, open: Vec<Opening>) -> Vec<Opening> {
        let contexts = context::resolve(&earlier);
        let (mut links, mut left, mut same_blocks) = (Vec::new(), Vec::new(), HashMap::default());
        for opening in open {
            let Some(index) = self.continued(&opening, &earlier, &contexts) else {
                left.push(opening);
                continue;
            };
            let theirs = [&contexts[index].blocks, answer(&earlier.exchanges[index])].concat();
            same_blocks.extend(pairs(&earlier, &theirs, &self.run, &opening.context));
            links.push((self.run.exchanges.len() - opening.from_end, index));
        }
        if links.is_empty() {
            return left;
        }
        let ids = self.add_blocks(&earlier, &same_blocks);
        let renumber = |blocks: &mut Vec<BlockId>| blocks.iter_mut().for_each(|id| *id = ids[*id as usize]);
        let mut previous = lineage::predecessors(&earlier, &contexts);
        for mut opening in openings(&earlier, &contexts, &previous) {
            renumber(&mut opening.context);
            left.push(Opening { from_end: opening.from_end + self.run.exchanges.len(), ..opening });
        }
        let (mut exchanges, count) = (earlier.exchanges.clone(), earlier.exchanges.len());
        for exchange in &mut exchanges {
            renumber(&mut exchange.blocks);
            exchange.reply.iter_mut().for_each(|reply| renumber(&mut reply.blocks));
        }
        previous.extend(self.previous.iter().map(|before| before.map(|before| before + count)));
        links.into_iter().for_each(|(later, index)| previous[later + count] = Some(index));
        self.previous = previous;
        self.run.exchanges.splice(..0, exchanges);
        self.origins.splice(..0, vec![earlier.id.clone(); count]);
        left
    }

    /// The request of `earlier` that `opening` continues.
    fn continued(&self, opening: &Opening, earlier: &Run, contexts: &[Context<'_>]) -> Option<usize> {
        let call = &self.run.exchanges[self.run.exchanges.len() - opening.from_end].call;
        let history = dialogue(&self.run, &opening.context);
        let candidates = || {
            let all = earlier.exchanges.iter().enumerate().rev();
            all.filter(|(_, exchange)| is_in_conversation(exchange) && exchange.call.at <= call.at)
        };
        let has_same_id = |exchange: &Exchange| {
            call.conversation.is_some()
                && (&exchange.call.conversation, &exchange.call.agent_id)
                    == (&call.conversation, &call.agent_id)
        };
        let leads_here = |&(index, exchange): &(usize, &Exchange)| {
            let mut said = dialogue(earlier, &contexts[index].blocks);
            if has_same_id(exchange) {
                return begins_with(&history, &said);
            }
            said.extend(dialogue(earlier, answer(exchange)));
            let tokens: u64 = said.iter().map(|block| u64::from(block.weight)).sum();
            (said.len() >= LEAST_BLOCKS || tokens >= LEAST_TOKENS && call.conversation.is_some())
                && said.last().is_some_and(|block| block.kind.is_written_by_model())
                && begins_with(&history, &said)
        };
        let is_same_project = earlier.start.project == self.run.start.project;
        let last_of_conversation = candidates().find(|(_, exchange)| has_same_id(exchange));
        let by_content =
            candidates().filter(|(_, exchange)| is_same_project || has_same_id(exchange)).find(leads_here);
        // Where the history was rewritten, the conversation's last request is the nearest thing.
        by_content.or(last_of_conversation).map(|(index, _)| index)
    }

    /// Adds the blocks of `earlier` that have no pair, and gives the id that each of its blocks has here.
    fn add_blocks(&mut self, earlier: &Run, same_blocks: &HashMap<BlockId, BlockId>) -> Vec<BlockId> {
        let id_here = |(id, block): (BlockId, &Block)| {
            same_blocks.get(&id).copied().unwrap_or_else(|| {
                let id = self.run.blocks.len() as BlockId;
                self.run.blocks.push(Block { id, values: Vec::new(), ..block.clone() });
                id
            })
        };
        (0..).zip(&earlier.blocks).map(id_here).collect()
    }
}
