//! A run's entries put back together, one [`Exchange`] for each model call.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{
    Block, BlockId, Blocked, Call, End, Entry, Gap, Label, Outcome, Place, PlacedGap, Purpose, Reply,
    Request, SideRequest, Span, Start, Tokens, Usage, Value, ValueId, Whole, estimate,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Run {
    pub id: String,
    pub start: Start,
    /// In the order of their first calls. A run in format 1 has none.
    pub places: Vec<Place>,
    /// In the order that they began.
    pub exchanges: Vec<Exchange>,
    /// Indexed by id. One whose line was lost is a default.
    pub blocks: Vec<Block>,
    pub values: BTreeMap<ValueId, Value>,
    /// Blocks with values, once for each time that they were sent only to be counted.
    pub counted: Vec<BlockId>,
    /// For each of those, when the last call before it began.
    pub counted_at: Vec<Timestamp>,
    pub side_requests: Vec<SideRequest>,
    /// Those that belong to no model call.
    pub gaps: Vec<PlacedGap>,
    pub blocked: Vec<Blocked>,
    /// `None` while the run goes on, and if shim was killed.
    pub end: Option<End>,
    pub unreadable_lines: u64,
    /// Set if this is no stored run, but one conversation that was put together from its runs.
    pub whole: Option<Whole>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Exchange {
    pub call: Call,
    pub request: Option<Request>,
    pub reply: Option<Reply>,
    /// The request's own blocks, spelled out.
    pub blocks: Vec<BlockId>,
    /// An estimate of what the usage lacks, if the call did not run to its end.
    pub unreported: Option<Tokens>,
}

impl Run {
    pub fn new(id: String, entries: Vec<Entry>, unreadable_lines: u64) -> Self {
        let mut run = Self { id, unreadable_lines, ..Self::default() };
        // Ids are given out in order, one a line, so a larger one is damage.
        let id_limit = entries.len() + unreadable_lines as usize;
        for entry in entries {
            match entry {
                Entry::Block(block) if block.id as usize >= id_limit => run.unreadable_lines += 1,
                entry => drop(run.add(entry)),
            }
        }
        (0..run.exchanges.len()).for_each(|index| run.estimate(index));
        run
    }

    /// Takes in one more entry, and gives the index of the exchange that it is about.
    pub fn add(&mut self, entry: Entry) -> Option<usize> {
        let known_blocks = self.blocks.len();
        let is_known = |id: &BlockId| (*id as usize) < known_blocks;
        match entry {
            Entry::Start(start) => self.start = start,
            Entry::End(end) => self.end = Some(end),
            Entry::Place(place) => self.places.push(place),
            Entry::Counted(ids) => {
                self.counted.extend(ids.into_iter().filter(is_known));
                let at = self.exchanges.last().map_or(self.start.at, |exchange| exchange.call.at);
                self.counted_at.resize(self.counted.len(), at);
            }
            Entry::Side(mut side) => {
                side.blocks.retain(is_known);
                self.side_requests.push(side);
            }
            Entry::Gap(gap) => self.gaps.push(gap),
            Entry::Blocked(blocked) => self.blocked.push(blocked),
            Entry::Value(value) => drop(self.values.insert(value.id, value)),
            Entry::Block(block) => {
                let index = block.id as usize;
                self.blocks.resize_with(known_blocks.max(index + 1), Block::default);
                self.blocks[index] = block;
            }
            Entry::Call(call) => {
                let index = self.index_for(call.number);
                self.exchanges[index].call = call;
                return Some(index);
            }
            Entry::Request(mut request) => {
                request.aside.retain(is_known);
                return Some(self.add_request(request));
            }
            Entry::Reply(mut reply) => {
                reply.blocks.retain(is_known);
                let index = self.index_for(reply.number);
                self.exchanges[index].reply = Some(reply);
                return Some(index);
            }
        }
        None
    }

    fn add_request(&mut self, mut request: Request) -> usize {
        let base = request.base.and_then(|number| self.position(number).ok());
        let base = base.map_or(&[][..], |base| &self.exchanges[base].blocks);
        let blocks = spell_out(&request.blocks, base, self.blocks.len());
        if blocks.is_none() {
            let Request { number, model, .. } = request;
            request = Request { number, model, gap: Some(Gap::Unrecorded), ..Request::default() };
        }
        let index = self.index_for(request.number);
        self.exchanges[index].blocks = blocks.unwrap_or_default();
        self.exchanges[index].request = Some(request);
        index
    }

    fn position(&self, number: u32) -> Result<usize, usize> {
        self.exchanges.binary_search_by_key(&number, |exchange| exchange.call.number)
    }

    /// The index of the exchange with this number, which is made if it is new.
    fn index_for(&mut self, number: u32) -> usize {
        self.position(number).unwrap_or_else(|index| {
            let call = Call { number, at: self.start.at, ..Call::default() };
            self.exchanges.insert(index, Exchange { call, ..Exchange::default() });
            index
        })
    }

    /// Works out [`Exchange::unreported`] from the entries so far.
    pub fn estimate(&mut self, index: usize) {
        self.exchanges[index].unreported = estimate::unreported(self, index);
    }

    /// Where the call of this number was made.
    pub fn place_of(&self, number: u32) -> Option<&Place> {
        self.places.iter().rfind(|place| place.from <= number)
    }

    /// The git branch at the last call. `None` if it is unknown.
    pub fn branch(&self) -> Option<&Label> {
        self.place_of(self.exchanges.last().map_or(0, |exchange| exchange.call.number))?.branch.as_ref()
    }

    /// When the run ended, or else the last moment that it recorded.
    pub fn last_moment(&self) -> Timestamp {
        let length = self.end.as_ref().and_then(|end| SignedDuration::try_from_secs_f64(end.seconds).ok());
        let end = length.and_then(|length| self.start.at.checked_add(length).ok());
        self.exchanges.iter().map(Exchange::last_moment).fold(end.unwrap_or(self.start.at), Timestamp::max)
    }

    /// Whether requests may be missing from the record, and from every other run's too.
    pub fn may_lack_requests(&self, is_live: bool) -> bool {
        // A live run has no end yet, and its last line may be half written.
        self.unreadable_lines > u64::from(is_live)
            || (self.end.is_none() && !is_live)
            || self.gaps.iter().any(|placed| placed.gap.hides_requests() && placed.gap != Gap::BackgroundRun)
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

    /// No prompt takes no tokens, so counts that say so are not believed, unless the call may be free.
    pub fn usage(&self) -> Option<&Usage> {
        let may_be_free = |usage: &Usage| {
            usage.free
                || usage.stated_cost.is_some()
                || self.request.as_ref().is_none_or(|request| request.bytes == 0)
                || self.purpose() == Purpose::Prewarm
        };
        let usage = self.reply.as_ref()?.usage.as_ref()?;
        (usage.passes.iter().any(|pass| pass.tokens.input() > 0) || may_be_free(usage)).then_some(usage)
    }

    /// The provider's counts, and our estimate of what they lack.
    pub fn billed(&self) -> Tokens {
        self.usage().map(Usage::total).unwrap_or_default() + self.unreported.unwrap_or_default()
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

    /// When its reply ended, or when it began if it has none.
    pub fn last_moment(&self) -> Timestamp {
        let milliseconds = self.reply.as_ref().map_or(0, |reply| reply.milliseconds);
        self.call.at.checked_add(SignedDuration::from_millis(milliseconds.into())).unwrap_or(self.call.at)
    }

    /// Milliseconds since 1970.
    pub fn began_ms(&self) -> i64 {
        self.call.at.as_millisecond()
    }

    pub fn ended_ms(&self) -> i64 {
        self.reply.as_ref().map_or(i64::MAX, |reply| self.began_ms() + i64::from(reply.milliseconds))
    }
}
