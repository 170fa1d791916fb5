//! What a run's records imply: what each request's context was, how large each block is, why the
//! cache missed and where each value went. docs/method.md explains the methods and their errors.

mod added;
mod attribution;
mod cache;
mod context;
mod culprit;
mod lineage;
mod parts;
mod repeats;
mod resumed;
mod sizes;
mod skills;
mod time;
mod turns;
mod values;
mod whole;

pub use attribution::{Attribution, BlockShare, PartShare, Weight};
pub use cache::Miss;
pub use culprit::Culprit;
pub use parts::Part;
pub use repeats::Repeat;
pub use resumed::shape;
pub use skills::skills;
pub use time::{Time, times};
pub use turns::turns;
pub use values::{Channel, Journey, Verdict};
pub use whole::whole_conversation;

use std::ops::Range;

use context::Context;
use parts::Parts;
use sizes::Sizes;

use crate::record::store::Earlier;
use crate::record::{Block, BlockId, PartKind, Rates, Run};

/// As [`Profile::journeys`], without the work of sizing blocks.
pub fn journeys(run: &Run) -> Vec<Journey> {
    let contexts = context::resolve(run);
    values::journeys(run, &contexts, &Parts::of(run, &contexts))
}

/// Each list has one item for each of the run's exchanges.
pub struct Profile<'a> {
    run: &'a Run,
    contexts: Vec<Context<'a>>,
    /// The exchange that each continues.
    previous: Vec<Option<usize>>,
    parts: Parts,
    sizes: Sizes,
    /// Those of the requests that continue an earlier run.
    resumed_misses: Vec<Miss>,
}

impl<'a> Profile<'a> {
    /// With `earlier`, conversations that the run resumes are followed into the runs before it.
    pub fn of(run: &'a Run, earlier: Option<&dyn Earlier>) -> Self {
        let contexts = context::resolve(run);
        let mut previous = lineage::predecessors(run, &contexts);
        let Some(joined) = earlier.and_then(|runs| resumed::join(run, &contexts, &previous, runs)) else {
            return Self::linked(run, contexts, previous);
        };
        let (whole, start) = (
            Profile::linked(&joined.run, context::resolve(&joined.run), joined.previous),
            joined.origins.len(),
        );
        let mut resumed_misses = Vec::new();
        for (index, before) in whole.previous[start..].iter().enumerate() {
            if let Some(earlier_run) = before.and_then(|before| joined.origins.get(before)) {
                previous[index] = None;
                let miss = cache::across_runs(&whole, start + index, earlier_run);
                resumed_misses.extend(miss.map(|miss| Miss { exchange: index, ..miss }));
            }
        }
        let (parts, sizes) = (Parts::of(run, &contexts), whole.sizes.starting_at(start));
        Self { run, contexts, previous, parts, sizes, resumed_misses }
    }

    fn linked(run: &'a Run, contexts: Vec<Context<'a>>, previous: Vec<Option<usize>>) -> Self {
        let (parts, sizes) = (Parts::of(run, &contexts), Sizes::of(run, &contexts, &previous));
        Self { run, contexts, previous, parts, sizes, resumed_misses: Vec::new() }
    }

    /// `rates` gives the rates of a pass of an exchange, by their indices.
    pub fn attribution(&self, rates: &dyn Fn(usize, usize) -> Option<Rates>) -> Attribution {
        attribution::of(self, rates)
    }

    /// As [`Attribution::parts`], for only the exchanges whose index `counts`.
    pub fn parts_of(
        &self,
        rates: &dyn Fn(usize, usize) -> Option<Rates>,
        counts: &dyn Fn(usize) -> bool,
    ) -> Vec<PartShare> {
        attribution::parts_of(self, rates, counts)
    }

    pub fn run(&self) -> &'a Run {
        self.run
    }

    /// The exchange that one continues.
    pub fn previous(&self, exchange: usize) -> Option<usize> {
        self.previous[exchange]
    }

    /// All that the model read for an exchange, in order.
    pub fn context(&self, exchange: usize) -> &[BlockId] {
        &self.contexts[exchange].blocks
    }

    /// Where each block of an exchange's context stands among the `input` tokens of its prompt.
    pub fn places(&self, exchange: usize, input: u64) -> impl Iterator<Item = (BlockId, Range<u64>)> {
        let (mut start, ends) = attribution::block_ends(self, exchange, input);
        ends.map(move |(id, end)| (id, std::mem::replace(&mut start, end)..end))
    }

    /// The counts of blocks in its context after which an exchange asks for a cache entry.
    pub fn breakpoints(&self, exchange: usize) -> impl Iterator<Item = usize> {
        let (request, context) = (self.run.exchanges[exchange].request.as_ref(), &self.contexts[exchange]);
        let asked = request.and_then(|request| request.caching.breakpoints.as_deref()).unwrap_or_default();
        asked.iter().map(|&at| (at as usize + context.shift).min(context.blocks.len()))
    }

    /// The part of a block that some request carried.
    pub fn part(&self, block: BlockId) -> Option<&Part> {
        self.parts.all.get(self.parts.index(block))
    }

    /// The call that a result answers.
    pub fn call(&self, result: BlockId) -> Option<&'a Block> {
        self.parts.call(self.run, result)
    }

    /// The blocks of these kinds in an exchange's context.
    fn blocks_of(&self, exchange: usize, kinds: &[PartKind]) -> impl Iterator<Item = BlockId> {
        self.contexts[exchange].blocks.iter().copied().filter(|&id| kinds.contains(&self.run.block(id).kind))
    }

    pub fn misses(&self) -> Vec<Miss> {
        let mut misses = [cache::misses(self), self.resumed_misses.clone()].concat();
        misses.sort_by_key(|miss| miss.exchange);
        misses
    }

    pub fn uncached_history(&self) -> Vec<Miss> {
        cache::uncached_history(self)
    }

    pub fn journeys(&self) -> Vec<Journey> {
        values::journeys(self.run, &self.contexts, &self.parts)
    }

    pub fn repeats(&self) -> Vec<Option<Repeat>> {
        repeats::of(self.run, &self.contexts)
    }
}
