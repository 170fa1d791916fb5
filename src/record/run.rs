//! A run's entries put back together, one [`Exchange`] for each model call.

use std::collections::BTreeMap;

use super::{
    Block, BlockId, Call, End, Entry, Gap, Label, Outcome, Purpose, Reply, Request, Span, Start, Usage,
    Value, ValueId,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    pub id: String,
    pub start: Start,
    /// In the order that they began.
    pub exchanges: Vec<Exchange>,
    /// Indexed by id. One whose line was lost is a default.
    pub blocks: Vec<Block>,
    pub values: BTreeMap<ValueId, Value>,
    /// Blocks with values, once for each time that they were sent only to be counted.
    pub counted: Vec<BlockId>,
    /// `None` while the run goes on, and if shim was killed.
    pub end: Option<End>,
    pub unreadable_lines: u64,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exchange {
    pub call: Call,
    pub request: Option<Request>,
    pub reply: Option<Reply>,
    /// The request's own blocks, spelled out.
    pub blocks: Vec<BlockId>,
}

impl Run {
    pub fn new(id: String, entries: Vec<Entry>, unreadable_lines: u64) -> Self {
        let mut run = Self { id, unreadable_lines, ..Self::default() };
        // Ids are given out in order, one a line, so a larger one is damage.
        let id_limit = entries.len() + unreadable_lines as usize;
        let mut exchanges: BTreeMap<u32, Exchange> = BTreeMap::new();
        for entry in entries {
            match entry {
                Entry::Start(start) => run.start = start,
                Entry::End(end) => run.end = Some(end),
                Entry::Counted(ids) => {
                    run.counted.extend(ids.into_iter().filter(|&id| (id as usize) < run.blocks.len()))
                }
                Entry::Value(value) => drop(run.values.insert(value.id, value)),
                Entry::Block(block) if block.id as usize >= id_limit => run.unreadable_lines += 1,
                Entry::Block(block) => {
                    let index = block.id as usize;
                    run.blocks.resize_with(run.blocks.len().max(index + 1), Block::default);
                    run.blocks[index] = block;
                }
                Entry::Call(call) => {
                    let exchange = exchanges.entry(call.number).or_default();
                    exchange.call = call;
                }
                Entry::Request(mut request) => {
                    let base = request
                        .base
                        .and_then(|number| exchanges.get(&number))
                        .map_or(&[][..], |base| &base.blocks);
                    let blocks = spell_out(&request.blocks, base, run.blocks.len());
                    if blocks.is_none() {
                        request = Request {
                            number: request.number,
                            model: request.model,
                            gap: Some(Gap::Unrecorded),
                            ..Request::default()
                        };
                    }
                    request.aside.retain(|&id| (id as usize) < run.blocks.len());
                    let exchange = exchanges.entry(request.number).or_default();
                    (exchange.blocks, exchange.request) = (blocks.unwrap_or_default(), Some(request));
                }
                Entry::Reply(mut reply) => {
                    reply.blocks.retain(|&id| (id as usize) < run.blocks.len());
                    let exchange = exchanges.entry(reply.number).or_default();
                    exchange.reply = Some(reply);
                }
            }
        }
        for (number, mut exchange) in exchanges {
            if exchange.call.number != number {
                exchange.call = Call { number, at: run.start.at, ..Call::default() };
            }
            run.exchanges.push(exchange);
        }
        run
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }
}

/// `None` if a line that the spans depend on was lost.
fn spell_out(spans: &[Span], base: &[BlockId], known_blocks: usize) -> Option<Vec<BlockId>> {
    let mut blocks = Vec::with_capacity(base.len() + 8);
    for span in spans {
        match *span {
            Span::Kept(from, count) => {
                blocks.extend_from_slice(base.get(from as usize..)?.get(..count as usize)?)
            }
            Span::New(first, count) => {
                blocks.extend(first..first.checked_add(count).filter(|&end| end as usize <= known_blocks)?)
            }
        }
    }
    Some(blocks)
}

impl Exchange {
    /// The model that was asked for.
    pub fn requested_model(&self) -> Option<&Label> {
        self.call.model.as_ref().or_else(|| self.request.as_ref()?.model.as_ref())
    }

    /// The model that answered, or else the one that was asked for.
    pub fn model(&self) -> Option<&Label> {
        self.reply.as_ref().and_then(|reply| reply.model.as_ref()).or_else(|| self.requested_model())
    }

    pub fn usage(&self) -> Option<&Usage> {
        self.reply.as_ref()?.usage.as_ref()
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.reply.as_ref().map(|reply| &reply.outcome)
    }

    pub fn is_error(&self) -> bool {
        !matches!(self.outcome(), None | Some(Outcome::Complete | Outcome::CutOff | Outcome::Cancelled))
    }

    /// It may have been billed for tokens that we cannot count. A refused request is not billed.
    pub fn lacks_usage(&self) -> bool {
        let refused = self.is_error()
            && self.reply.as_ref().is_some_and(|reply| reply.status.is_some_and(|status| status >= 300));
        self.usage().is_none() && !refused
    }

    pub fn purpose(&self) -> Purpose {
        let from_body = self.request.as_ref().and_then(|request| request.purpose);
        match (self.call.purpose, from_body) {
            (None | Some(Purpose::Auxiliary), Some(purpose))
            | (_, Some(purpose @ (Purpose::Prewarm | Purpose::Compaction))) => purpose,
            (Some(purpose), _) => purpose,
            (None, None) if self.call.agent_id.is_some() => Purpose::Subagent,
            (None, None) => Purpose::Main,
        }
    }

    /// What was not inspected or not counted. Empty if all was.
    pub fn gaps(&self) -> Vec<Gap> {
        let request = self.request.as_ref().map_or(Some(Gap::Unrecorded), |request| request.gap);
        let reply = self.reply.as_ref().map_or(Some(Gap::Unrecorded), |reply| reply.gap);
        let mut gaps: Vec<_> =
            request.into_iter().chain(reply.or(self.lacks_usage().then_some(Gap::NoUsage))).collect();
        gaps.dedup();
        gaps
    }

    /// Milliseconds since 1970.
    pub fn began_ms(&self) -> i64 {
        self.call.at.as_millisecond()
    }

    pub fn ended_ms(&self) -> i64 {
        self.reply.as_ref().map_or(i64::MAX, |reply| self.began_ms() + i64::from(reply.milliseconds))
    }
}
