//! Turns a transcript's events into a [`Run`], through the catalog that `watch` uses for traffic.
//!
//! A transcript lists each message once, where traffic resends the whole history. So a line that
//! holds a value becomes an exchange of its own, and so does each billed reply.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::gaps::Reason;
use crate::catalog::splitter::{Content, PendingBlock, Splitter};
use crate::catalog::tokenizer::Effort;
use crate::catalog::{BlockRef, Catalog, Setup};
use crate::dialect::{self, Dialect, Link};
use crate::json::{Document, Value};
use crate::record::{Call, Entry, Fingerprint, Reply, Request, Run, Span};

/// What a run may grow to before it is measured and dropped. Only a vast transcript needs a second.
const MAX_HELD_BYTES: usize = 64 << 20;
/// About what an entry takes in memory.
const ENTRY_BYTES: usize = 300;

/// Where an event stands in its transcript.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub line: u64,
    pub time: Timestamp,
}

pub(super) struct Recorder {
    catalog: Arc<Catalog>,
    entries: Receiver<Entry>,
    /// The line behind each exchange, whose numbers start at 1.
    lines: Vec<u64>,
    /// The number of each billed reply, by a hash of its id.
    billed: HashMap<u64, u32>,
    failed_calls: HashSet<Fingerprint>,
    held_bytes: usize,
}

impl Recorder {
    /// A value gets the id that it has in every other sibling of `shared`.
    pub fn new(shared: &Catalog, setup: Setup) -> Self {
        let (sender, entries) = channel();
        let catalog = shared.sibling(setup, Box::new(move |entry| drop(sender.send(entry.clone()))));
        let (lines, billed, failed_calls) = Default::default();
        Self { catalog, entries, lines, billed, failed_calls, held_bytes: 0 }
    }

    pub fn is_full(&self) -> bool {
        self.held_bytes > MAX_HELD_BYTES
    }

    /// The run, and the line behind each of its exchanges.
    pub fn finish(self) -> (Run, Vec<u64>) {
        let mut run = Run::new(String::new(), self.entries.try_iter().collect(), 0);
        for block in &mut run.blocks {
            block.failed = block.link.is_some_and(|link| self.failed_calls.contains(&link));
        }
        (run, self.lines)
    }

    /// Returns whether the model wrote it.
    pub fn said(
        &mut self,
        dialect: Dialect,
        request: &[u8],
        failed: &[String],
        at: Position,
    ) -> Result<bool, Reason> {
        let document = Document::parse(request)?;
        let prompt = dialect.prompt(document.root(), None).unwrap_or_default();
        self.failed_calls.extend(failed.iter().map(|id| self.catalog.fingerprint(Link(id.into(), 0))));
        let splitter = Splitter { catalog: &self.catalog, effort: Effort::ByLength };
        let mut blocks = Vec::new();
        let mut is_announced = false;
        for item in prompt.items.iter().chain(&prompt.aside) {
            let listed = splitter.item(item, is_announced);
            is_announced = listed.announces_file;
            blocks.extend(listed.blocks);
        }
        self.add(&blocks, request.len(), at)?;
        Ok(blocks.iter().any(|block| block.kind.is_written_by_model()))
    }

    pub fn attached(&mut self, block: PendingBlock<'_>, text: Value<'_>, at: Position) -> Result<(), Reason> {
        let block =
            self.catalog.list(&PendingBlock { content: Content::Fields(text), ..block }, Effort::ByLength);
        self.add(&[block], text.raw().len(), at)
    }

    pub fn has_billed(&self, id: u64) -> bool {
        self.billed.contains_key(&id)
    }

    /// A later reply with the same `id` takes this one's place.
    pub fn billed(&mut self, id: u64, requested_model: Option<&str>, reply: dialect::Reply, at: Position) {
        let number = self.billed.get(&id).copied().unwrap_or_else(|| self.begin(requested_model, at));
        self.billed.insert(id, number);
        let model = reply.model.map(|model| self.catalog.label(&model));
        let usage = reply.usage.map(|usage| self.catalog.usage(usage, model.as_ref()));
        self.catalog.record(Entry::Reply(Reply { number, model, usage, ..Reply::default() }));
        self.held_bytes += ENTRY_BYTES;
    }

    /// `length` is that of the text behind `blocks`, which bounds their lists of values.
    fn add(&mut self, blocks: &[BlockRef], length: usize, at: Position) -> Result<(), Reason> {
        self.held_bytes += ENTRY_BYTES * blocks.len();
        let with_values = blocks.iter().filter(|block| block.has_values);
        let (written, sent): (Vec<&BlockRef>, Vec<_>) =
            with_values.partition(|block| block.kind.is_written_by_model());
        if written.is_empty() && sent.is_empty() {
            return Ok(());
        }
        let number = self.begin(None, at);
        let spans = sent.iter().map(|block| Span::New(block.id, 1)).collect();
        self.catalog.record(Entry::Request(Request { number, blocks: spans, ..Request::default() }));
        let written = written.iter().map(|block| block.id).collect();
        self.catalog.record(Entry::Reply(Reply { number, blocks: written, ..Reply::default() }));
        self.held_bytes += 2 * ENTRY_BYTES + length;
        if blocks.iter().any(|block| block.overflowed) { Err(Reason::TooMany) } else { Ok(()) }
    }

    fn begin(&mut self, model: Option<&str>, at: Position) -> u32 {
        self.lines.push(at.line);
        let number = self.lines.len() as u32;
        let model = model.filter(|model| !model.is_empty()).map(|model| self.catalog.label(model));
        self.catalog.record(Entry::Call(Call { number, at: at.time, model, ..Call::default() }));
        self.held_bytes += ENTRY_BYTES;
        number
    }
}
