//! Each block's size in the provider's own tokens.
//!
//! A block is sized once for each model, by the first request that carries it. That request's
//! exact input, less the blocks already sized, is the size of its new ones; cache counts and the
//! last reply's output cut that further. Weights divide only what is left between those anchors.

use foldhash::HashMap;

use super::context::Context;
use crate::record::{Block, BlockId, Exchange, PartKind, Run, Sizing};

/// How far a tokenizer is believed to stray from the scaled weights, on any one stretch.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 0.5..=2.5;
/// The same, for an anchor that we can do without.
const LIKELY: std::ops::RangeInclusive<f64> = 0.75..=1.35;
/// Framing that the estimates may miss, which swamps the ratio on a small stretch.
const LEEWAY: f64 = 60.0;
const UNSIZED: u32 = u32::MAX;

pub(super) struct Sizes {
    /// For each model, each block's size.
    tables: Vec<Vec<u32>>,
    table_of: Vec<usize>,
}

impl Sizes {
    pub fn of(run: &Run, contexts: &[Context<'_>], previous: &[Option<usize>]) -> Self {
        let mut models = HashMap::default();
        let mut index_of = |exchange: &Exchange| {
            let next = models.len();
            *models.entry(exchange.model().cloned()).or_insert(next)
        };
        let table_of: Vec<usize> = run.exchanges.iter().map(&mut index_of).collect();
        let mut tables = vec![vec![UNSIZED; run.blocks.len()]; models.len()];
        let previous: Vec<_> = previous
            .iter()
            .zip(&table_of)
            .map(|(earlier, table)| earlier.filter(|&earlier| table_of[earlier] == *table))
            .collect();
        let scales = scales(run, contexts, &previous, &table_of, models.len());
        // For each request, the tokens in it that no block accounts for. The next request has them too.
        let mut unexplained = vec![0.0; contexts.len()];
        for (index, context) in contexts.iter().enumerate() {
            let exchange = &run.exchanges[index];
            let inherited = previous[index].map(|earlier| unexplained[earlier]);
            let last_output = previous[index]
                .and_then(|earlier| run.exchanges[earlier].usage())
                .filter(|usage| !usage.partial)
                .map(|usage| usage.total().output as f64);
            let drops_thinking =
                exchange.request.as_ref().is_some_and(|request| request.caching.drops_thinking);
            let (mut table, scale) = (std::mem::take(&mut tables[table_of[index]]), scales[table_of[index]]);
            let ratios = scales.iter().map(|other| scale.zip(*other).map_or(1.0, |(own, other)| own / other));
            let mut sizer = Sizer {
                run,
                sizes: &mut table,
                other_models: tables.iter().map(Vec::as_slice).zip(ratios).collect(),
                scale: scale.unwrap_or(1.0),
                last_output,
                drops_thinking,
            };
            unexplained[index] = if exchange.usage().is_some() {
                sizer.request(exchange, context, inherited)
            } else {
                inherited.unwrap_or(0.0)
            };
            tables[table_of[index]] = table;
        }
        Self { tables, table_of }
    }

    /// The sizes for the exchanges from `start` on.
    pub fn starting_at(mut self, start: usize) -> Self {
        self.table_of.drain(..start);
        self
    }

    /// By block id. Every block of an exchange that has usage is sized.
    pub fn for_exchange(&self, index: usize) -> &[u32] {
        &self.tables[self.table_of[index]]
    }
}

/// The prompt's exact size, unless the provider added up a loop of its own.
fn exact_input(exchange: &Exchange) -> Option<f64> {
    exchange.usage().filter(|usage| !usage.summed).map(|usage| usage.first().input() as f64)
}

/// The tokens around a block's text. A call and its result took a median of 57 together in public
/// recordings of Claude; other providers take fewer.
fn framing(block: &Block) -> f64 {
    match block.kind {
        PartKind::ToolCall => 28.0,
        PartKind::ToolResult => 10.0,
        PartKind::Prompt | PartKind::ModelText | PartKind::Thinking => 2.0,
        _ => 0.0,
    }
}

/// For each model, its tokens for each o200k token, over all the text whose size is known exactly.
fn scales(
    run: &Run,
    contexts: &[Context<'_>],
    previous: &[Option<usize>],
    table_of: &[usize],
    models: usize,
) -> Vec<Option<f64>> {
    let mut sums = vec![(0.0, 0.0); models];
    for (index, context) in contexts.iter().enumerate() {
        let sample = || {
            let input = exact_input(&run.exchanges[index])?;
            let (added, mut tokens) = match previous[index] {
                Some(earlier) => (
                    context.blocks.strip_prefix(&*contexts[earlier].blocks)?,
                    input - exact_input(&run.exchanges[earlier])?,
                ),
                None if context.has_unseen_start => return None,
                None => (&*context.blocks, input),
            };
            let mut weight = 0.0;
            for block in added.iter().map(|&id| run.block(id)) {
                tokens -= framing(block);
                match block.sizing {
                    Sizing::Text => weight += f64::from(block.weight),
                    Sizing::Fixed => tokens -= f64::from(block.weight),
                    Sizing::Opaque => return None,
                }
            }
            PLAUSIBLE.contains(&(tokens / weight)).then_some((tokens, weight))
        };
        let (sum, (tokens, weight)) = (&mut sums[table_of[index]], sample().unwrap_or_default());
        *sum = (sum.0 + tokens, sum.1 + weight);
    }
    sums.into_iter().map(|(tokens, weight)| (weight > 0.0).then(|| tokens / weight)).collect()
}

struct Sizer<'a> {
    run: &'a Run,
    sizes: &'a mut [u32],
    /// Their sizes, and this model's tokens for each of theirs.
    other_models: Vec<(&'a [u32], f64)>,
    scale: f64,
    /// The output tokens of the reply that this request follows.
    last_output: Option<f64>,
    /// Then not all of that output may have come back.
    drops_thinking: bool,
}

impl Sizer<'_> {
    /// Sizes the request's new blocks, and gives the tokens that remain unexplained.
    fn request(&mut self, exchange: &Exchange, context: &Context<'_>, inherited: Option<f64>) -> f64 {
        let blocks = &*context.blocks;
        let input = exact_input(exchange);
        let first_new =
            blocks.iter().position(|&id| self.sizes[id as usize] == UNSIZED).unwrap_or(blocks.len());
        let (old, mut rest) = blocks.split_at(first_new);
        let mut placed = self.sized(old);
        if let Some(input) = input
            && (inherited.is_some() || !context.has_unseen_start)
        {
            for (position, tokens) in self.cache_anchors(exchange, context) {
                let Some((stretch, after)) = position
                    .checked_sub(blocks.len() - rest.len())
                    .and_then(|length| rest.split_at_checked(length))
                else {
                    continue;
                };
                let separates = !self.new_in(stretch).is_empty() && !self.new_in(after).is_empty();
                if separates && self.settle(stretch, tokens - placed - inherited.unwrap_or(0.0), &LIKELY) {
                    placed += self.sized(stretch);
                    rest = after;
                }
            }
            // Growth says little when the provider also took something out.
            let tolerance = if exchange.reply.as_ref().is_some_and(|reply| reply.history_edited) {
                LIKELY
            } else {
                PLAUSIBLE
            };
            if !inherited
                .is_some_and(|unexplained| self.settle(rest, input - placed - unexplained, &tolerance))
            {
                self.settle(rest, input - placed, &tolerance);
            }
        }
        for id in self.new_in(rest) {
            self.sizes[id as usize] = self.estimate(id).round() as u32;
        }
        input.map_or(inherited.unwrap_or(0.0), |input| input - placed - self.sized(rest))
    }

    /// Positions at which the provider's cache counts give the size of all that comes before.
    fn cache_anchors(&self, exchange: &Exchange, context: &Context<'_>) -> Vec<(usize, f64)> {
        let (Some(request), Some(usage), 0) = (&exchange.request, exchange.usage(), context.shift) else {
            return Vec::new();
        };
        let (tokens, breakpoints) =
            (usage.first(), request.caching.breakpoints.as_deref().unwrap_or_default());
        let positions = || breakpoints.iter().map(|&at| (at as usize).min(context.blocks.len()));
        let read_is_new = tokens.read as f64 > self.sized(&context.blocks) + LEEWAY;
        let distance = |at: &usize| {
            (context.blocks[..*at].iter().map(|&id| self.estimate(id)).sum::<f64>() - tokens.read as f64)
                .abs() as u64
        };
        let read = read_is_new
            .then(|| positions().min_by_key(distance))
            .flatten()
            .map(|at| (at, tokens.read as f64));
        let written = (tokens.written > 0)
            .then(|| positions().next_back())
            .flatten()
            .map(|at| (at, (tokens.read + tokens.written) as f64));
        read.into_iter().chain(written).collect()
    }

    /// Sizes the new blocks of `stretch` so that it comes to `tokens`, unless that is far from the
    /// tokenizer's estimate.
    fn settle(
        &mut self,
        stretch: &[BlockId],
        tokens: f64,
        tolerance: &std::ops::RangeInclusive<f64>,
    ) -> bool {
        let (new, tokens) = (self.new_in(stretch), tokens - self.sized(stretch));
        if !self.is_plausible(&new, tokens, tolerance) {
            return false;
        }
        // Blocks keep the sizes that they had under another model, if that leaves a likely size for the rest.
        let (carried, unseen): (Vec<_>, Vec<_>) =
            new.iter().partition(|&&id| self.by_other_model(id).is_some());
        let kept: f64 = carried.iter().map(|&id| self.estimate(id)).sum();
        if !carried.is_empty() && !unseen.is_empty() && self.is_plausible(&unseen, tokens - kept, &LIKELY) {
            self.divide(&carried, kept);
            self.divide(&unseen, tokens - kept.round());
            return true;
        }
        // What the model wrote comes back at the size that it was billed as output.
        let (answer, others): (Vec<_>, Vec<_>) =
            new.iter().partition(|&&id| self.run.block(id).kind.is_written_by_model());
        let fits = |&output: &f64| {
            !answer.is_empty()
                && !others.is_empty()
                && self.is_plausible(&answer, output, &LIKELY)
                && self.is_plausible(
                    &others,
                    tokens - output,
                    if self.drops_thinking { &LIKELY } else { &PLAUSIBLE },
                )
        };
        match self.last_output.filter(fits) {
            Some(output) => {
                self.divide(&answer, output);
                self.divide(&others, tokens - output);
            }
            None => self.divide(&new, tokens),
        }
        true
    }

    fn is_plausible(&self, new: &[BlockId], tokens: f64, tolerance: &std::ops::RangeInclusive<f64>) -> bool {
        let blocks = || new.iter().map(|&id| (self.run.block(id), self.estimate(id)));
        let text: f64 = blocks()
            .filter(|(block, _)| block.sizing == Sizing::Text)
            .map(|(block, size)| size - framing(block))
            .sum();
        let has_no_ceiling = blocks().any(|(block, _)| block.sizing == Sizing::Opaque);
        let ceiling = blocks().map(|(_, size)| size).sum::<f64>() * tolerance.end() + LEEWAY;
        tokens >= (text * tolerance.start()).max(new.len() as f64) && (has_no_ceiling || tokens <= ceiling)
    }

    /// The least certain blocks take up the difference from the estimates.
    fn divide(&mut self, new: &[BlockId], tokens: f64) {
        let estimates: Vec<_> = new.iter().map(|&id| (self.sizing(id), self.estimate(id).max(1.0))).collect();
        let total_of = |wanted: Sizing| {
            estimates.iter().filter(|(sizing, _)| *sizing == wanted).map(|(_, size)| size).sum::<f64>()
        };
        let (text, fixed, opaque) =
            (total_of(Sizing::Text), total_of(Sizing::Fixed), total_of(Sizing::Opaque));
        let elastic = match (opaque > 0.0, fixed > text) {
            (true, _) => Sizing::Opaque,
            (false, true) => Sizing::Fixed,
            (false, false) => Sizing::Text,
        };
        let elastic_total = total_of(elastic);
        let rigid = text + fixed + opaque - elastic_total;
        let (mut exact, mut given) = (0.0, 0);
        for (&id, &(sizing, estimate)) in new.iter().zip(&estimates) {
            exact += match (tokens > rigid, sizing == elastic) {
                (true, true) => estimate * (tokens - rigid) / elastic_total,
                (true, false) => estimate,
                (false, _) => estimate * tokens / (text + fixed + opaque),
            };
            let size = (exact.round() as u32).saturating_sub(given);
            self.sizes[id as usize] = size.min(UNSIZED - 1);
            given += size;
        }
    }

    fn estimate(&self, id: BlockId) -> f64 {
        let (block, size) = (self.run.block(id), self.sizes[id as usize]);
        match block.sizing {
            _ if size != UNSIZED => f64::from(size),
            Sizing::Fixed => f64::from(block.weight),
            Sizing::Text | Sizing::Opaque => self
                .by_other_model(id)
                .unwrap_or_else(|| f64::from(block.weight) * self.scale + framing(block)),
        }
    }

    /// Another model's size for a block says more than its weight does.
    fn by_other_model(&self, id: BlockId) -> Option<f64> {
        self.other_models.iter().find_map(|(sizes, ratio)| {
            sizes.get(id as usize).filter(|&&size| size != UNSIZED).map(|&size| f64::from(size) * ratio)
        })
    }

    /// An opaque block that another model has sized is as certain as text.
    fn sizing(&self, id: BlockId) -> Sizing {
        match self.run.block(id).sizing {
            Sizing::Opaque if self.by_other_model(id).is_some() => Sizing::Text,
            sizing => sizing,
        }
    }

    fn sized(&self, blocks: &[BlockId]) -> f64 {
        blocks
            .iter()
            .map(|&id| self.sizes[id as usize])
            .filter(|&size| size != UNSIZED)
            .map(u64::from)
            .sum::<u64>() as f64
    }

    fn new_in(&self, blocks: &[BlockId]) -> Vec<BlockId> {
        blocks.iter().copied().filter(|&id| self.sizes[id as usize] == UNSIZED).collect()
    }
}
