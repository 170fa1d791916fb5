//! Gives each distinct block and value of a run its id, and writes its entry once.
//! This is where text stops: what leaves here is a count, an ordinal or a scrubbed label.

pub mod finder;
pub mod memo;
pub mod origin;
pub mod spans;
pub mod splitter;
pub mod tokenizer;

use std::hash::{BuildHasher, Hash, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::agent::Client;
use crate::agent::tools::mcp_server;
use crate::detect::{Detector, Finding};
use crate::label::Scrubber;
use crate::project::{Credential, Project};
use crate::record::{Block, BlockId, Entry, Fingerprint, Label, PartKind, Pass, Usage, Value, ValueId};
use finder::{Finder, Found, Memory, ValueKey};
use memo::Memo;
use origin::Origin;
use splitter::{Content, PendingBlock};
use tokenizer::Effort;

/// Holds the table of values to about 5 MB.
const MAX_VALUES: usize = 100_000;

/// Whether the user's allowlist covers a finding in a text, which may have come from a file.
pub type Allows = dyn Fn(&Detector, &Finding, &[u8], Option<&Path>) -> bool + Send + Sync;

/// What inspection needs to know about a run.
pub struct Setup {
    pub detector: Detector,
    pub scrubber: Scrubber,
    pub allows: Box<Allows>,
    /// Those that the detector knows by value.
    pub credentials: Vec<Credential>,
    /// Those that were met in the run so far. Runs of one conversation may share it.
    pub memory: Arc<Memory>,
    pub client: Option<Client>,
    /// Where relative paths start.
    pub project: PathBuf,
    /// The folder that the run is counted under.
    pub main_folder: PathBuf,
}

impl Setup {
    pub fn new(project: Project, client: Option<Client>) -> Self {
        let project = project.with_own_tokens(crate::agent::own_tokens());
        Self {
            detector: project.detector(),
            scrubber: project.scrubber(),
            credentials: project.credentials().to_vec(),
            memory: Arc::default(),
            client,
            project: project.folder.clone(),
            main_folder: project.main_folder(),
            allows: Box::new(move |detector, finding, text, path| {
                project.settings.allows(detector, finding, text, path)
            }),
        }
    }
}

/// Where entries go. It is called on the workers' threads.
pub type Sink = dyn Fn(&Entry) + Send + Sync;

pub struct Catalog {
    setup: Setup,
    sink: Box<Sink>,
    /// Random for each run and never stored, since a plain hash of a phone number can be reversed.
    keys: [RandomState; 2],
    /// By a keyed hash of the value.
    value_ids: Arc<Mutex<HashMap<ValueKey, ValueId>>>,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    blocks: Memo<u128, BlockRef>,
    next_block: BlockId,
    /// Those whose entries have been written.
    values: HashMap<ValueId, Arc<Value>>,
    labels: Memo<Fingerprint, Label>,
    /// By the link between a call and its results.
    origins: Memo<Fingerprint, Arc<Origin>>,
}

/// A block that has its entry.
#[derive(Clone, Copy)]
pub struct BlockRef {
    pub id: BlockId,
    pub kind: PartKind,
    pub has_values: bool,
    /// It holds values that there was no room to count.
    pub overflowed: bool,
    /// How many credentials were remembered when it was last searched for them.
    remembered: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    AllValues,
    Credentials,
}

impl Catalog {
    pub fn new(setup: Setup, sink: Box<Sink>) -> Arc<Self> {
        let (keys, value_ids, tables) = Default::default();
        Arc::new(Self { setup, sink, keys, value_ids, tables })
    }

    /// The catalog of another run, in which each value has the same id as in this one.
    pub fn sibling(&self, setup: Setup, sink: Box<Sink>) -> Arc<Self> {
        let (keys, value_ids) = (self.keys.clone(), self.value_ids.clone());
        Arc::new(Self { setup, sink, keys, value_ids, tables: Mutex::default() })
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn record(&self, entry: Entry) {
        (self.sink)(&entry);
    }

    pub fn fingerprint(&self, thing: impl Hash) -> Fingerprint {
        // 48 bits stay exact in every JSON reader.
        self.keys[0].hash_one(thing) >> 16
    }

    /// Identifies `bytes` among things of the same `kind`, at memory's speed.
    pub fn key(&self, kind: impl Hash, bytes: &[u8]) -> u128 {
        xxh3_128_with_seed(bytes, self.keys[1].hash_one(kind))
    }

    /// `name` with each sensitive value replaced by its type, and cut to a sane length.
    pub fn label(&self, name: &str) -> Label {
        let key = self.fingerprint(name);
        if let Some(label) = self.tables.lock().labels.get(key) {
            return label;
        }
        let label = self.setup.scrubber.label(&self.setup.memory.scrub(name));
        self.tables.lock().labels.insert(key, label.clone());
        label
    }

    pub fn path_label(&self, path: &Path) -> Label {
        self.setup.scrubber.path(Path::new(&self.setup.memory.scrub(&path.to_string_lossy())))
    }

    /// The call that a result with this link answers, if it has been listed.
    pub fn origin(&self, link: Fingerprint) -> Option<Arc<Origin>> {
        self.tables.lock().origins.get(link)
    }

    /// `usage` with its names scrubbed. A pass of the call's own `model` does not repeat that name.
    pub fn usage(&self, usage: Usage<String>, model: Option<&Label>) -> Usage {
        let Usage { passes, partial, summed, free, tier, us_only, web_searches, stated_cost, cache_unknown } =
            usage;
        let passes = passes.into_iter().map(|pass| Pass {
            model: pass.model.map(|name| self.label(&name)).filter(|name| Some(name) != model),
            tokens: pass.tokens,
        });
        let tier = tier.map(|tier| self.label(&tier));
        let passes = passes.collect();
        Usage { passes, partial, summed, free, tier, us_only, web_searches, stated_cost, cache_unknown }
    }

    /// Weighs and scans `pending`, unless the same block has been seen.
    pub fn list(&self, pending: &PendingBlock<'_>, effort: Effort) -> BlockRef {
        let text = pending.content.text();

        let identity = (
            pending.section,
            pending.kind,
            &pending.name,
            &pending.file,
            &pending.skill,
            pending.link,
            pending.seal,
        );
        let key = self.key(identity, text.as_bytes());
        // An instruction file is named by its path, and any other block by its tool.
        let (instructions, tool) = match pending.name.as_deref() {
            Some(path) if pending.kind == PartKind::Instructions => (Some(Path::new(path)), None),
            name => (None, name),
        };
        let file =
            instructions.or(pending.file.as_deref().map(Path::new)).map(|file| self.setup.project.join(file));
        let own_origin = match (pending.kind, tool) {
            (PartKind::ToolCall, Some(tool)) => Some(Origin::of_call(tool, file, &text)),
            _ => file.map(Origin::of_file),
        };
        let origin = self.pass_on(own_origin.map(Arc::new), pending.link);
        let memory = &self.setup.memory;
        let known = self.tables.lock().blocks.get(key);
        if let Some(block_ref) = known {
            let remembered = memory.count();
            if block_ref.remembered == remembered {
                return block_ref;
            }
            if !memory.has_news_in(&text, block_ref.remembered) {
                self.tables.lock().blocks.insert(key, BlockRef { remembered, ..block_ref });
                return block_ref;
            }
        }
        let is_by_model = pending.kind.is_written_by_model();
        if !is_by_model {
            self.finder().remember_masked(&text, &|_| origin.clone());
        }
        let mut remembered = memory.count();
        let found = self.find(&pending.content, &origin);
        if !is_by_model {
            // Only the request worker adds any, and this block has been searched for its own.
            memory.remember(&found);
            remembered = memory.count();
        }
        let (weight, sizing) =
            pending.weight.unwrap_or_else(|| (tokenizer::weigh(&text, effort), pending.sizing));
        let server = pending.server.as_deref().or_else(|| mcp_server(self.setup.client, tool?));
        let label = |name: &Option<String>| name.as_deref().map(|name| self.label(name));
        let block = Block {
            section: pending.section,
            kind: pending.kind,
            name: instructions
                .map(|path| self.path_label(path))
                .or_else(|| tool.map(|name| self.label(name))),
            server: server.map(|server| self.label(server)),
            file: pending.file.as_deref().map(|file| self.path_label(Path::new(file))),
            files: pending.files.iter().map(|file| self.path_label(Path::new(file))).collect(),
            inner_tools: pending.inner_tools.iter().map(|tool| self.label(tool)).collect(),
            program: label(&pending.program),
            skill: label(&pending.skill),
            next_skill: label(&pending.next_skill),
            subagent: label(&pending.subagent),
            task: pending.task,
            range: pending.file.as_ref().map(|_| self.fingerprint(&text)),
            link: pending.link,
            weight,
            sizing,
            ..Block::default()
        };
        self.enter(key, block, &found, remembered)
    }

    /// Scans what no model reads, and gives it a block only if it holds a value.
    pub fn list_if_sensitive(&self, content: &Content<'_>, wanted: Wanted) -> Option<BlockRef> {
        let mut found = self.find(content, &Arc::default());
        found.retain(|found| wanted == Wanted::AllValues || found.value.entity.is_credential());
        let key = self.key(Vec::from_iter(found.iter().map(|found| found.key)), &[]);
        (!found.is_empty()).then(|| self.enter(key, Block::default(), &found, 0))
    }

    /// A call or an announcement gives its origin to the blocks that share its link.
    fn pass_on(&self, own: Option<Arc<Origin>>, link: Option<Fingerprint>) -> Arc<Origin> {
        if let (Some(own), Some(link)) = (&own, link) {
            self.tables.lock().origins.insert(link, own.clone());
        }
        own.or_else(|| self.origin(link?)).unwrap_or_default()
    }

    fn finder(&self) -> Finder<'_> {
        Finder { catalog: self, detector: &self.setup.detector, memory: &self.setup.memory }
    }

    fn find(&self, content: &Content<'_>, origin: &Arc<Origin>) -> Vec<Found> {
        let mut found = Vec::new();
        content.for_each_text(&mut |key, text| {
            found.extend(self.finder().find(key, text, origin.file.as_deref(), &|_| origin.clone()))
        });
        found
    }

    /// Entries are written under the lock, so each stands before any that refers to it.
    fn enter(&self, key: u128, mut block: Block, found: &[Found], remembered: usize) -> BlockRef {
        let tables = &mut *self.tables.lock();
        let known = tables.blocks.get(key);
        if let Some(block_ref) = known.filter(|known| known.remembered >= remembered) {
            return block_ref;
        }
        block.values = found.iter().filter_map(|found| self.enter_value(tables, found)).collect();
        let block_ref = BlockRef {
            id: known.map_or(tables.next_block, |known| known.id),
            kind: block.kind,
            remembered,
            has_values: !found.is_empty(),
            overflowed: block.values.len() < found.len(),
        };
        block.values.sort_unstable();
        block.values.dedup();
        self.record(Entry::Block(Block { id: block_ref.id, ..block }));
        tables.next_block += u32::from(known.is_none());
        tables.blocks.insert(key, block_ref);
        block_ref
    }

    /// `None` if there is no room for another.
    pub fn value_id(&self, Found { key, value, .. }: &Found) -> Option<ValueId> {
        // A flood of personal data must not hide a credential.
        let room = if value.entity.is_credential() { 2 * MAX_VALUES } else { MAX_VALUES };
        let mut ids = self.value_ids.lock();
        let next = ids.len();
        if next < room { Some(*ids.entry(*key).or_insert(next as ValueId)) } else { ids.get(key).copied() }
    }

    fn enter_value(&self, tables: &mut Tables, found: &Found) -> Option<ValueId> {
        let id = self.value_id(found)?;
        let is_new = !tables.values.contains_key(&id);
        let value = tables.values.entry(id).or_insert_with(|| found.value.clone());
        let says_more =
            !is_new && value.entity.is_credential() && Arc::make_mut(value).complete_from(&found.value);
        if is_new || says_more {
            self.record(Entry::Value(Value { id, ..Value::clone(value) }));
        }
        Some(id)
    }
}
