//! The request worker: a body in, the request's entry out. A history that was seen before costs
//! one pass to parse and one to hash.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use super::budget::{Budget, MAX_REQUEST, Slot};
use super::gaps::Gaps;
use super::guarded;
use super::side::SideBody;
use crate::catalog::memo::Memo;
use crate::catalog::spans::Recent;
use crate::catalog::splitter::{Content, ItemBlocks, Splitter, fields};
use crate::catalog::tokenizer::Effort;
use crate::catalog::{BlockRef, Catalog, Wanted};
use crate::dialect::{self, Dialect, Item, Prompt};
use crate::json::{self, Document, Value};
use crate::meter::wire;
use crate::meter::wire::body::Body;
use crate::meter::wire::encoding::Encoding;
use crate::record::{BlockId, Chain, Entry, Gap, Purpose, Request};

/// What a model call may carry beside its prompt, in words of the caller's choosing.
const FREE_TEXT_KEYS: [&str; 13] = [
    "metadata",
    "labels",
    "user",
    "stop",
    "stop_sequences",
    "prediction",
    "response_format",
    "text",
    "output_config",
    "requestMetadata",
    "promptVariables",
    "inferenceConfig",
    "format",
];

#[derive(Clone)]
pub(super) struct Queue {
    pub jobs: Sender<Job>,
    pub budget: Arc<Budget>,
}

pub(super) struct Job {
    pub subject: Subject,
    pub encoding: Encoding,
    pub bytes: u64,
    pub body: BodyCopy,
}

pub(super) enum BodyCopy {
    Kept(Slot),
    Lost(Gap),
    /// The body never left, so there is nothing to inspect and no gap.
    NeverSent,
}

impl From<Result<Slot, Gap>> for BodyCopy {
    fn from(copy: Result<Slot, Gap>) -> Self {
        copy.map_or_else(Self::Lost, Self::Kept)
    }
}

pub(super) enum Subject {
    Call(CallBody),
    Side(SideBody),
}

pub(super) struct CallBody {
    pub number: u32,
    pub dialect: Dialect,
    /// The model that the path names.
    pub model: Option<String>,
    /// Messages sent earlier on a socket, whose input the server puts before this one's.
    pub queued: Vec<Slot>,
}

pub(super) struct Worker {
    pub catalog: Arc<Catalog>,
    budget: Arc<Budget>,
    /// By a hash of the item's bytes as they are on the wire, with how many credentials were remembered then.
    items: Memo<u128, (usize, Rc<ItemBlocks>)>,
    recent: Recent,
}

/// Inspects each job in turn, until there are no more senders.
pub(super) fn work(catalog: Arc<Catalog>, gaps: &Gaps, budget: Arc<Budget>, jobs: Receiver<Job>) {
    let mut worker = Worker { catalog, budget, items: Memo::default(), recent: Recent::default() };
    for job in jobs {
        match &job.subject {
            Subject::Call(call) => {
                let mut request = Request { number: call.number, bytes: job.bytes, ..Request::default() };
                request.gap = job.read(|body| worker.inspect(call, body, &mut request));
                worker.catalog.record(Entry::Request(request));
            }
            Subject::Side(side) => match job.read(|body| side.inspect(body, &mut worker)) {
                Some(gap) => gaps.record(gap, &side.place),
                None => side.counter.note_scanned(),
            },
        }
    }
}

impl Job {
    /// Gives `inspect` the decoded body. The result is what kept it from being inspected whole.
    fn read(&self, inspect: impl FnOnce(&[u8]) -> Result<(), Gap>) -> Option<Gap> {
        match &self.body {
            BodyCopy::Kept(slot) if self.encoding == Encoding::Identity => {
                guarded(|| inspect(slot.bytes())).err()
            }
            BodyCopy::Kept(slot) => {
                guarded(|| inspect(decompressed(self.encoding, slot.bytes())?.bytes())).err()
            }
            BodyCopy::Lost(gap) => Some(*gap),
            BodyCopy::NeverSent => None,
        }
    }
}

impl Worker {
    fn inspect(&mut self, call: &CallBody, body: &[u8], request: &mut Request) -> Result<(), Gap> {
        let document = parse(body)?;
        request.model = document.root().get("model").text().map(|model| self.catalog.label(&model));
        request.tier =
            dialect::tier(document.root().get("service_tier")).map(|tier| self.catalog.label(&tier));
        let mut prompt =
            call.dialect.prompt(document.root(), call.model.as_deref()).ok_or(Gap::UnknownShape)?;
        let queued: Vec<_> = call.queued.iter().map(|slot| parse(slot.bytes())).collect::<Result<_, _>>()?;
        let earlier = queued
            .iter()
            .filter_map(|document| call.dialect.prompt(document.root(), None))
            .flat_map(|prompt| prompt.items);
        prompt.items.splice(prompt.top..prompt.top, earlier);
        let described = self.describe(prompt, request);
        for value in FREE_TEXT_KEYS.map(|key| document.root().get(key)) {
            let block = self.catalog.list_if_sensitive(&Content::Fields(value), Wanted::Credentials);
            request.aside.extend(block.map(|block| block.id));
        }
        described
    }

    fn describe(&mut self, mut prompt: Prompt<'_>, request: &mut Request) -> Result<(), Gap> {
        let mut blocks: Vec<BlockRef> = Vec::new();
        // How many blocks the first n items came to.
        let mut counts = vec![0];
        let (mut is_announced, mut hinted, mut compaction) = (false, None, None);
        let remembered = self.remembered();
        for item in &prompt.items {
            let cut = self.cut(item, is_announced);
            blocks.extend(&cut.blocks);
            counts.push(blocks.len() as u32);
            is_announced = cut.announces_file;
            match (cut.purpose, cut.blocks.iter().any(|block| block.kind.is_written_by_model())) {
                (Some(Purpose::Compaction), _) => compaction = cut.purpose,
                // That was asked earlier, and has been answered.
                (_, true) => compaction = None,
                (purpose, false) => hinted = hinted.or(purpose),
            }
        }
        if self.remembered() != remembered {
            // A credential that was named late in this request may stand bare earlier in it.
            prompt.items.iter().fold(false, |is_announced, item| self.cut(item, is_announced).announces_file);
        }
        request.aside = self.with_values(&prompt.aside);
        prompt.caching.breakpoints.iter_mut().flatten().for_each(|at| *at = counts[*at as usize]);
        let has_tools = prompt.items.iter().any(|item| matches!(item, Item::Tool { .. }));
        request.purpose = prompt.purpose.or(compaction).or(hinted.filter(|_| !has_tools));
        request.top = counts[prompt.top];
        request.caching = prompt.caching;
        request.chain = prompt
            .after
            .map(|id| Chain { after: self.catalog.fingerprint(&*id), keeps_top: prompt.keeps_top });
        request.settings = prompt
            .settings
            .iter()
            .map(|(name, value)| ((*name).into(), self.catalog.fingerprint(value.raw())))
            .collect();
        (request.base, request.blocks) =
            self.recent.encode(request.number, blocks.iter().map(|block| block.id).collect());
        if blocks.iter().any(|block| block.overflowed) { Err(Gap::TooManyValues) } else { Ok(()) }
    }

    pub fn with_values(&mut self, items: &[Item<'_>]) -> Vec<BlockId> {
        let blocks = items.iter().flat_map(|item| self.cut(item, false).blocks.clone());
        blocks.filter(|block| block.has_values).map(|block| block.id).collect()
    }

    fn cut(&mut self, item: &Item<'_>, is_announced: bool) -> Rc<ItemBlocks> {
        let key = self.key(item, is_announced);
        let current = self.items.get(key).filter(|(remembered, _)| *remembered == self.remembered());
        current.map(|(_, cut)| cut).unwrap_or_else(|| {
            let effort = if self.budget.is_pressed() { Effort::Sampled } else { Effort::Full };
            let cut = Rc::new(Splitter { catalog: &self.catalog, effort }.item(item, is_announced));
            self.items.insert(key, (self.remembered(), cut.clone()));
            cut
        })
    }

    fn remembered(&self) -> usize {
        self.catalog.setup().memory.count()
    }

    fn key(&self, item: &Item<'_>, is_announced: bool) -> u128 {
        let (catalog, kind) = (&self.catalog, std::mem::discriminant(item));
        let of_fields = |object: Value<'_>| {
            fields(object).fold(0, |key, (name, value)| catalog.key((key, name.raw()), value.raw()))
        };
        match item {
            Item::Tool { name, definition } => catalog.key((kind, name, of_fields(*definition)), &[]),
            Item::Preamble(tokens) => catalog.key((kind, tokens), &[]),
            Item::Text { role, text } => catalog.key((kind, role, is_announced), text.raw()),
            Item::Thinking { text, seal } | Item::Summary { text, seal } => {
                catalog.key((kind, catalog.key((), seal.raw())), text.raw())
            }
            Item::Call { link, name, arguments } => catalog.key((kind, link, name), arguments.raw()),
            Item::Result { link, content } => catalog.key((kind, link), content.raw()),
            Item::Media { link, rule, data } => catalog.key((kind, link, rule), data.raw()),
            Item::Other(value) => catalog.key(kind, value.raw()),
        }
    }
}

/// The body without its encoding and, if it is large, without its media.
pub fn decompressed(encoding: Encoding, bytes: &[u8]) -> Result<Body, Gap> {
    let (mut body, mut pushed) = (Body::default(), Ok(()));
    encoding
        .decode(bytes, MAX_REQUEST, &mut |chunk| pushed = pushed.and_then(|()| body.push(chunk)))
        .map_err(gap_of)?;
    pushed.and_then(|()| body.finish()).map_err(gap_of)?;
    Ok(body)
}

pub fn parse(bytes: &[u8]) -> Result<Document<'_>, Gap> {
    Document::parse(bytes).map_err(|error| match error {
        json::Error::Syntax(_) => Gap::BrokenJson,
        json::Error::TooDeep | json::Error::TooMany => Gap::TooIntricate,
    })
}

pub fn gap_of(error: wire::Error) -> Gap {
    match error {
        wire::Error::Unsupported => Gap::UnknownEncoding,
        wire::Error::Damaged => Gap::Damaged,
        wire::Error::TooLarge => Gap::ExpandsTooFar,
    }
}
