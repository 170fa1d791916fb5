//! The request worker: a body in, the request's entry out. A history that was seen before costs
//! one pass to parse and one to hash.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};

use super::budget::{Budget, Slot};
use super::guarded;
use crate::catalog::memo::Memo;
use crate::catalog::spans::Recent;
use crate::catalog::splitter::{ItemBlocks, Splitter, fields};
use crate::catalog::tokenizer::{self, Effort};
use crate::catalog::{BlockRef, Catalog};
use crate::dialect::{Dialect, Item, Prompt};
use crate::json::{self, Document, Value};
use crate::meter::wire::encoding::Encoding;
use crate::meter::wire::{self, MAX_MESSAGE};
use crate::record::{BlockId, Chain, Entry, Gap, Request};

#[derive(Clone)]
pub(super) struct Queue {
    pub jobs: Sender<Job>,
    pub budget: Arc<Budget>,
}

pub(super) struct Job {
    /// `None` for a request that only counts tokens.
    pub number: Option<u32>,
    pub dialect: Dialect,
    /// The model that the path names.
    pub model: Option<String>,
    pub encoding: Encoding,
    pub bytes: u64,
    /// `Err(None)` if the body never left: there is nothing to inspect, and no gap.
    pub body: Result<Slot, Option<Gap>>,
    /// Messages sent earlier on a socket, whose input the server puts before this one's.
    pub queued: Vec<Slot>,
}

impl Job {
    pub fn new(number: Option<u32>, dialect: Dialect, body: Result<Slot, Option<Gap>>) -> Self {
        let bytes = body.as_ref().map_or(0, |slot| slot.bytes().len() as u64);
        Self { number, dialect, model: None, encoding: Encoding::Identity, bytes, body, queued: Vec::new() }
    }
}

pub(super) struct Worker {
    catalog: Arc<Catalog>,
    budget: Arc<Budget>,
    /// By a hash of the item's bytes as they are on the wire.
    items: Memo<u128, Rc<ItemBlocks>>,
    recent: Recent,
}

/// Inspects each job in turn, until there are no more senders.
pub(super) fn work(catalog: Arc<Catalog>, budget: Arc<Budget>, jobs: Receiver<Job>) {
    let mut worker = Worker { catalog, budget, items: Memo::default(), recent: Recent::default() };
    for job in jobs {
        let mut request = Request { number: job.number.unwrap_or(0), bytes: job.bytes, ..Request::default() };
        request.gap = match &job.body {
            Ok(slot) => guarded(|| worker.inspect(&job, slot, &mut request)).err(),
            Err(gap) => *gap,
        };
        match job.number {
            Some(_) => worker.catalog.record(Entry::Request(request)),
            None if request.aside.is_empty() => {}
            None => worker.catalog.record(Entry::Counted(request.aside)),
        }
    }
}

impl Worker {
    fn inspect(&mut self, job: &Job, slot: &Slot, request: &mut Request) -> Result<(), Gap> {
        let body = decoded(job.encoding, slot.bytes())?;
        let document = parse(&body)?;
        request.model = document.root().get("model").text().map(|model| self.catalog.label(&model));
        let mut prompt =
            job.dialect.prompt(document.root(), job.model.as_deref()).ok_or(Gap::UnknownShape)?;
        let queued: Vec<_> = job.queued.iter().map(|slot| parse(slot.bytes())).collect::<Result<_, _>>()?;
        let earlier = queued
            .iter()
            .filter_map(|document| job.dialect.prompt(document.root(), None))
            .flat_map(|prompt| prompt.items);
        prompt.items.splice(prompt.top..prompt.top, earlier);
        tokenizer::load();
        if job.number.is_none() {
            prompt.aside.append(&mut prompt.items);
            request.aside = self.with_values(&prompt.aside);
            return Ok(());
        }
        self.describe(prompt, request)
    }

    fn describe(&mut self, mut prompt: Prompt<'_>, request: &mut Request) -> Result<(), Gap> {
        let mut blocks: Vec<BlockRef> = Vec::new();
        // How many blocks the first n items came to.
        let mut counts = vec![0];
        let (mut is_announced, mut hinted) = (false, None);
        for item in &prompt.items {
            let cut = self.cut(item, is_announced);
            blocks.extend(&cut.blocks);
            counts.push(blocks.len() as u32);
            (is_announced, hinted) = (cut.announces_file, hinted.or(cut.purpose));
        }
        request.aside = self.with_values(&prompt.aside);
        prompt.caching.breakpoints.iter_mut().flatten().for_each(|at| *at = counts[*at as usize]);
        let has_tools = prompt.items.iter().any(|item| matches!(item, Item::Tool { .. }));
        request.purpose = prompt.purpose.or(hinted.filter(|_| !has_tools));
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

    fn with_values(&mut self, items: &[Item<'_>]) -> Vec<BlockId> {
        let blocks = items.iter().flat_map(|item| self.cut(item, false).blocks.clone());
        blocks.filter(|block| block.has_values).map(|block| block.id).collect()
    }

    fn cut(&mut self, item: &Item<'_>, is_announced: bool) -> Rc<ItemBlocks> {
        let key = self.key(item, is_announced);
        self.items.get(key).unwrap_or_else(|| {
            let effort = if self.budget.is_pressed() { Effort::Sampled } else { Effort::Full };
            let cut = Rc::new(Splitter { catalog: &self.catalog, effort }.item(item, is_announced));
            self.items.insert(key, cut.clone());
            cut
        })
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

fn decoded(encoding: Encoding, bytes: &[u8]) -> Result<Cow<'_, [u8]>, Gap> {
    if encoding == Encoding::Identity {
        return Ok(Cow::Borrowed(bytes));
    }
    let mut plain = Vec::new();
    encoding.decode(bytes, MAX_MESSAGE, &mut |chunk| plain.extend_from_slice(chunk)).map_err(gap_of)?;
    Ok(Cow::Owned(plain))
}

pub(super) fn parse(bytes: &[u8]) -> Result<Document<'_>, Gap> {
    Document::parse(bytes).map_err(|error| match error {
        json::Error::Syntax(_) => Gap::BrokenJson,
        json::Error::TooDeep | json::Error::TooMany => Gap::TooIntricate,
    })
}

pub(super) fn gap_of(error: wire::Error) -> Gap {
    match error {
        wire::Error::Unsupported => Gap::UnknownEncoding,
        wire::Error::Damaged => Gap::Damaged,
        wire::Error::TooLarge => Gap::ExpandsTooFar,
    }
}
