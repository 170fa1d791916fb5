//! Divides each request's exact input, and its dollars, among the parts that it carried.
//! The shares always add up: what no block explains is the provider's overhead, or unmeasured.

use super::Profile;
use super::parts::{OVERHEAD, Part, UNMEASURED};
use crate::record::{BlockId, Fingerprint, PartKind, Rates, Section, Sizing, Tokens};

pub struct Attribution {
    pub parts: Vec<PartShare>,
    /// For each exchange, its input by [`Section`].
    pub sections: Vec<[u64; Section::ALL.len()]>,
    /// For each block, by id.
    pub blocks: Vec<BlockShare>,
}

pub struct PartShare {
    pub part: Part,
    /// The most that one request carried.
    pub size: u64,
    pub requests: u64,
    pub tokens: u64,
    /// `None` if no request that carried it is priced.
    pub dollars: Option<f64>,
    /// `None` if its size does not follow from text that shim saw.
    pub weight: Option<Weight>,
}

/// A part in the tokens of shim's own tokenizer. The same text has the same weight in every run, where its
/// inferred size also depends on what was sent with it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Weight {
    /// The most that one request carried.
    pub size: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Default)]
pub struct BlockShare {
    /// Its index in [`Attribution::parts`].
    pub part: usize,
    /// For the result of a read, which lines were asked for.
    pub range: Option<Fingerprint>,
    pub size: u64,
    pub tokens: u64,
    pub dollars: f64,
}

/// One request's share of each part, while it is being counted.
struct Tally {
    amounts: Vec<Option<(u64, Option<f64>)>>,
    touched: Vec<usize>,
    sections: [u64; Section::ALL.len()],
}

impl Tally {
    fn add(&mut self, part: usize, section: Section, tokens: u64, dollars: Option<f64>) {
        let (total, cost) = self.amounts[part].get_or_insert_with(|| {
            self.touched.push(part);
            (0, None)
        });
        *total += tokens;
        add_dollars(cost, dollars);
        self.sections[section as usize] += tokens;
    }
}

fn add_dollars(sum: &mut Option<f64>, more: Option<f64>) {
    if let Some(more) = more {
        *sum.get_or_insert(0.0) += more;
    }
}

pub(super) fn of(profile: &Profile<'_>, rates: &dyn Fn(usize, usize) -> Option<Rates>) -> Attribution {
    divide(profile, rates, &|_| true, weights(profile))
}

/// The parts of the exchanges whose index `counts`. They have no weights, which take as long again.
pub(super) fn parts_of(
    profile: &Profile<'_>,
    rates: &dyn Fn(usize, usize) -> Option<Rates>,
    counts: &dyn Fn(usize) -> bool,
) -> Vec<PartShare> {
    divide(profile, rates, counts, vec![None; profile.parts.all.len()]).parts
}

fn divide(
    profile: &Profile<'_>,
    rates: &dyn Fn(usize, usize) -> Option<Rates>,
    counts: &dyn Fn(usize) -> bool,
    weights: Vec<Option<Weight>>,
) -> Attribution {
    let share = |(part, weight): (&Part, _)| PartShare {
        part: part.clone(),
        size: 0,
        requests: 0,
        tokens: 0,
        dollars: None,
        weight,
    };
    let parts: Vec<_> = profile.parts.all.iter().zip(weights).map(share).collect();
    let mut tally =
        Tally { amounts: vec![None; parts.len()], touched: Vec::new(), sections: Default::default() };
    let unpaid = |id| BlockShare {
        range: profile.parts.call(profile.run, id).and_then(|call| call.range),
        ..BlockShare::default()
    };
    let mut attribution = Attribution {
        parts,
        sections: Vec::new(),
        blocks: (0..profile.run.blocks.len() as BlockId).map(unpaid).collect(),
    };
    for (index, exchange) in profile.run.exchanges.iter().enumerate().filter(|(index, _)| counts(*index)) {
        for (number, pass) in exchange.usage().iter().flat_map(|usage| usage.passes.iter().enumerate()) {
            let rates = rates(index, number);
            if number == 0 {
                divide_prompt(profile, index, pass.tokens, rates, &mut tally, &mut attribution.blocks);
            } else {
                // The provider built this pass's prompt, and we never saw it.
                tally.add(
                    OVERHEAD,
                    Section::Other,
                    pass.tokens.input(),
                    rates.map(|rates| rates.input(pass.tokens)),
                );
            }
        }
        for part in tally.touched.drain(..) {
            let (tokens, dollars) = tally.amounts[part].take().unwrap_or_default();
            let share = &mut attribution.parts[part];
            share.size = share.size.max(tokens);
            share.requests += 1;
            share.tokens += tokens;
            add_dollars(&mut share.dollars, dollars);
        }
        attribution.sections.push(std::mem::take(&mut tally.sections));
    }
    attribution
}

/// For each part, its weight in the requests that have usage.
fn weights(profile: &Profile<'_>) -> Vec<Option<Weight>> {
    let mut weights = vec![Some(Weight::default()); profile.parts.all.len()];
    weights[OVERHEAD] = None;
    weights[UNMEASURED] = None;
    // For each part, the last exchange that carried it and its weight there.
    let mut latest = vec![(0, 0); weights.len()];
    let exchanges = profile.run.exchanges.iter().enumerate();
    for (index, exchange) in exchanges.filter(|(_, exchange)| exchange.usage().is_some()) {
        let was_edited = exchange.reply.as_ref().is_some_and(|reply| reply.history_edited);
        for &id in profile.contexts[index].blocks.iter() {
            let (block, part) = (profile.run.block(id), profile.parts.index(id));
            let may_be_dropped =
                block.kind == PartKind::Thinking || was_edited && block.kind == PartKind::ToolResult;
            if may_be_dropped || block.sizing == Sizing::Opaque {
                weights[part] = None;
            }
            let Some(weight) = &mut weights[part] else { continue };
            let so_far = if latest[part].0 == index { latest[part].1 } else { 0 };
            latest[part] = (index, so_far + u64::from(block.weight));
            weight.size = weight.size.max(latest[part].1);
            weight.total += u64::from(block.weight);
        }
    }
    weights
}

/// Walks the prompt from its start, so that each block pays the rate of the place where it stands.
fn divide_prompt(
    profile: &Profile<'_>,
    index: usize,
    tokens: Tokens,
    rates: Option<Rates>,
    tally: &mut Tally,
    blocks: &mut [BlockShare],
) {
    let (mut position, mut paid) = (0, 0.0);
    let mut advance = |to: u64| {
        let cost = rates.map(|rates| rates.up_to(tokens, to));
        (
            to - std::mem::replace(&mut position, to),
            cost.map(|cost| cost - std::mem::replace(&mut paid, cost)),
        )
    };
    let input = tokens.input();
    let (unseen, ends) = block_ends(profile, index, input);
    if unseen > 0 {
        let (size, dollars) = advance(unseen);
        tally.add(UNMEASURED, Section::Unmeasured, size, dollars);
    }
    for (id, end) in ends {
        let (block, part) = (profile.run.block(id), profile.parts.index(id));
        let (size, dollars) = advance(end);
        tally.add(part, block.section, size, dollars);
        let share = &mut blocks[id as usize];
        share.part = part;
        share.size = share.size.max(size);
        share.tokens += size;
        share.dollars += dollars.unwrap_or(0.0);
    }
    if let (size @ 1.., dollars) = advance(input) {
        tally.add(OVERHEAD, Section::Other, size, dollars);
    }
}

/// The tokens before a request's first block that shim never saw, and each block with the position of its end.
pub(super) fn block_ends<'a>(
    profile: &'a Profile<'_>,
    index: usize,
    input: u64,
) -> (u64, impl Iterator<Item = (BlockId, u64)> + 'a) {
    let (context, sizes) = (&profile.contexts[index], profile.sizes.for_exchange(index));
    let total: u64 = context.blocks.iter().map(|&id| u64::from(sizes[id as usize])).sum();
    let unseen = if context.has_unseen_start { input.saturating_sub(total) } else { 0 };
    let (mut shrink, mut exact) = (Shrink::new(profile, index, total, input), unseen as f64);
    let with_end = move |&id: &BlockId| {
        exact += shrink.size(profile.run.block(id).kind, sizes[id as usize]);
        (id, ((exact + 0.5) as u64).min(input))
    };
    (unseen, context.blocks.iter().map(with_end))
}

/// Fits a request's blocks into an input that is smaller than they are. What providers drop goes
/// first: thinking, and then the oldest results if the provider says that it cleared some.
struct Shrink {
    thinking: f64,
    /// Tokens still to be taken from results.
    cleared: u64,
    others: f64,
}

impl Shrink {
    fn new(profile: &Profile<'_>, index: usize, total: u64, input: u64) -> Self {
        let Some(excess) = total.checked_sub(input).filter(|&excess| excess > 0) else {
            return Self { thinking: 1.0, cleared: 0, others: 1.0 };
        };
        let sizes = profile.sizes.for_exchange(index);
        let size_of =
            |kind| profile.blocks_of(index, &[kind]).map(|id| u64::from(sizes[id as usize])).sum::<u64>();
        let thinking = size_of(PartKind::Thinking);
        let dropped = thinking.min(excess);
        let was_edited =
            profile.run.exchanges[index].reply.as_ref().is_some_and(|reply| reply.history_edited);
        let cleared = if was_edited { size_of(PartKind::ToolResult).min(excess - dropped) } else { 0 };
        let left = total - dropped - cleared;
        Self {
            thinking: 1.0 - dropped as f64 / thinking.max(1) as f64,
            cleared,
            others: if left > input { input as f64 / left as f64 } else { 1.0 },
        }
    }

    /// Blocks are given in order.
    fn size(&mut self, kind: PartKind, size: u32) -> f64 {
        let taken = if kind == PartKind::ToolResult { self.cleared.min(size.into()) } else { 0 };
        self.cleared -= taken;
        (f64::from(size) - taken as f64)
            * if kind == PartKind::Thinking { self.thinking } else { self.others }
    }
}
