//! What the clients' own transcripts say has reached a model, and what it cost. Each transcript
//! becomes a run, which is measured and priced as any other; this module adds the runs up.
//! It only reads, and keeps no found value.

mod files;
mod forks;
mod gaps;
mod recorder;
mod summary;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::agent::Client;
use crate::agent::transcript::Event;
use crate::analysis::measure::{self, Journey};
use crate::analysis::pricing::Prices;
use crate::analysis::report::Totals;
use crate::catalog::finder::Memory;
use crate::catalog::splitter::PendingBlock;
use crate::catalog::{Catalog, Setup};
use crate::detect::{Entity, placeholders};
use crate::dialect;
use crate::environment::Environment;
use crate::json::Document;
use crate::project::{self, Project};
use crate::record::{Label, Value, ValueId};
use crate::settings::Settings;
pub use files::{Found, find};
use files::{Line, Transcript};
use gaps::{Gaps, Reason};
use recorder::{Position, Recorder};
pub use summary::AuditReport;
pub use text::text;

/// Pairs of a value and a conversation. It holds the tables and the report to about 100 MB.
/// Credentials have as much again, so that a flood of personal data cannot hide one.
const MAX_JOURNEYS: usize = 50_000;
/// Years of heavy use, in 40 MB of ids.
const MAX_REQUESTS: usize = 2_000_000;
/// A fork writes the lines that it copies without a pause, and a model takes longer than this to reply.
const SHORTEST_REPLY: SignedDuration = SignedDuration::from_secs(1);

/// Which lines count.
pub struct Scope {
    pub since: Option<Timestamp>,
    /// Conversations that began in one of these folders or below it, or in a worktree of one. Empty means all.
    pub folders: Vec<PathBuf>,
}

impl Scope {
    fn has_time(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since)
    }

    fn has_folder(&self, folder: &Path) -> bool {
        self.folders.is_empty() || self.folders.iter().any(|wanted| folder.starts_with(wanted))
    }
}

struct Conversation {
    client: Client,
    id: Label,
    /// Where it began. It stays with that project wherever it or its subagents go.
    folder: PathBuf,
    main_folder: PathBuf,
    project: Label,
    /// The times of its first and last line within the scope, if it has any.
    times: Option<(Timestamp, Timestamp)>,
}

/// What the transcripts come to, so far.
#[derive(Default)]
struct Tables {
    conversations: Vec<Conversation>,
    values: HashMap<ValueId, Value>,
    /// By value and by index of conversation.
    journeys: BTreeMap<(ValueId, usize), Journey>,
    /// The distinct placeholders that each conversation was sent.
    masked: HashSet<(usize, Entity, u32)>,
    total: Totals,
    by_project: BTreeMap<Label, Totals>,
    gaps: Gaps,
    warnings: BTreeSet<String>,
    bytes: u64,
}

pub struct Audit<'a> {
    scope: Scope,
    prices: &'a Prices,
    settings: Settings,
    environment: &'a Environment,
    /// Labels what belongs to no project, and shares its ids of values with each run's catalog.
    catalog: Arc<Catalog>,
    conversation_indices: HashMap<(Client, Label), usize>,
    /// Hashes of the ids of the replies that are paid for. A fork copies its parent's lines.
    billed: HashSet<u64>,
    /// The credentials met in the last conversation that was read, whose subagents' files come next.
    memory: (usize, Arc<Memory>),
    tables: Tables,
}

/// What is known about the file that is being read.
#[derive(Default)]
struct Cursor {
    file: Label,
    /// A line with no time has that of the last one that had.
    at: Position,
    conversation_id: String,
    /// The lines so far were copied from a parent whose transcript is gone.
    is_copying: bool,
    /// The conversation's index and its run. `None` until a line names one that is in the scope.
    open: Option<(usize, Recorder)>,
}

impl<'a> Audit<'a> {
    pub fn new(scope: Scope, prices: &'a Prices, settings: Settings, environment: &'a Environment) -> Self {
        let nowhere = Project::bare(settings.clone(), Path::new("."), environment.home());
        let catalog = Catalog::new(Setup::new(nowhere, None), Box::new(|_| {}));
        let (conversation_indices, billed, memory, tables) = Default::default();
        Self { scope, prices, settings, environment, catalog, conversation_indices, billed, memory, tables }
    }

    /// Reads all that was found. `progress` is told of each further count of bytes on disk.
    pub fn run(mut self, found: &Found, progress: &dyn Fn(u64)) -> AuditReport {
        for (path, cause) in &found.unreadable {
            self.tables.gaps.note(&self.catalog.path_label(path), None, Reason::Unreadable(cause.clone()));
        }
        for transcript in &found.transcripts {
            self.read(transcript, progress);
        }
        // Earlier lines were searched only to learn where a later value came from.
        self.tables.journeys.retain(|_, journey| self.scope.has_time(journey.last_seen));
        AuditReport::of(self.tables, self.prices)
    }

    fn read(&mut self, transcript: &Transcript, progress: &dyn Fn(u64)) {
        let mut reader = (transcript.format.reader)();
        let mut cursor = Cursor {
            file: self.catalog.path_label(&transcript.path),
            is_copying: transcript.lacks_parent,
            ..Cursor::default()
        };
        let mut unread = transcript.size;
        let read = transcript.each_line(&mut |Line { number, length, bytes }| {
            self.tables.bytes += length;
            progress(length.min(unread));
            unread = unread.saturating_sub(length);
            cursor.at.line = number;
            let document = bytes.ok_or(Reason::LineTooLong).and_then(|bytes| Ok(Document::parse(bytes)?));
            let outcome = document.and_then(|document| {
                let line = document.root();
                let time = line.get("timestamp").str().parse().unwrap_or(cursor.at.time);
                cursor.is_copying &=
                    number == 1 || time.duration_since(cursor.at.time).abs() < SHORTEST_REPLY;
                cursor.at.time = time;
                let mut taken = Ok(());
                let mut emit =
                    |event: Event<'_>| taken = self.take(event, transcript, &mut cursor).and(taken.clone());
                reader.read(line, &mut emit).map_err(|_| Reason::UnknownFormat).and(taken)
            });
            let is_out_of_scope = !cursor.conversation_id.is_empty() && cursor.open.is_none();
            if let (Err(reason), false) = (outcome, is_out_of_scope) {
                self.tables.gaps.note(&cursor.file, Some(number), reason);
            }
            if let Some(&(index, _)) = cursor.open.as_ref().filter(|(_, recorder)| recorder.is_full()) {
                self.close(&mut cursor);
                self.open(index, &mut cursor);
            }
        });
        self.close(&mut cursor);
        if let Err(cause) = read {
            self.tables.gaps.note(&cursor.file, None, Reason::Unreadable(cause.kind().to_string()));
        }
    }

    fn take(&mut self, event: Event<'_>, transcript: &Transcript, cursor: &mut Cursor) -> Result<(), Reason> {
        if let Event::Conversation { id, folder } = event {
            self.enter(transcript.client, id, folder, cursor);
            return Ok(());
        }
        if let Event::Billed { id, .. } = event
            && (cursor.is_copying || !self.scope.has_time(cursor.at.time))
        {
            // It was paid for earlier, and a copy with a later time must not count.
            if self.billed.len() < MAX_REQUESTS {
                self.billed.insert(xxh3_64(id));
            }
            return Ok(());
        }
        let Some((index, recorder)) = &mut cursor.open else { return Ok(()) };
        let (at, dialect) = (cursor.at, transcript.format.dialect);
        let is_recent = self.scope.has_time(at.time);
        if is_recent {
            let times = &mut self.tables.conversations[*index].times;
            let (first, last) = times.unwrap_or((at.time, at.time));
            *times = Some((first.min(at.time), last.max(at.time)));
        }
        let mut sent: &[u8] = &[];
        match event {
            Event::Said { request, failed } => {
                let is_by_model = recorder.said(dialect, request, failed, at)?;
                if !is_by_model {
                    sent = request;
                }
            }
            Event::Attached { kind, name, file, text } => {
                let (name, file) = (name.map(Into::into), file.map(Into::into));
                recorder.attached(PendingBlock { kind, name, file, ..PendingBlock::default() }, text, at)?;
                sent = text.raw();
            }
            Event::Billed { id, requested_model, reply: body } => {
                let id = xxh3_64(id);
                let mut reply = dialect::Reply::default();
                dialect.read(body, &mut reply);
                if self.billed.len() == MAX_REQUESTS && !self.billed.contains(&id) {
                    return Err(Reason::TooMany);
                }
                if reply.usage.is_some() && (self.billed.insert(id) || recorder.has_billed(id)) {
                    recorder.billed(id, requested_model, reply, at);
                }
            }
            Event::Conversation { .. } => {}
        }
        if is_recent {
            let room = MAX_JOURNEYS.saturating_sub(self.tables.masked.len());
            self.tables
                .masked
                .extend(placeholders(sent).take(room).map(|mask| (*index, mask.entity, mask.number)));
        }
        Ok(())
    }

    fn enter(&mut self, client: Client, id: &str, folder: &Path, cursor: &mut Cursor) {
        if cursor.conversation_id == id {
            return;
        }
        self.close(cursor);
        id.clone_into(&mut cursor.conversation_id);
        let id = self.catalog.label(id);
        let conversations = &mut self.tables.conversations;
        let index = *self.conversation_indices.entry((client, id.clone())).or_insert_with(|| {
            let main_folder = project::main_folder(folder, self.environment.home());
            let project = self.catalog.path_label(&main_folder);
            conversations.push(Conversation {
                client,
                id,
                folder: folder.into(),
                main_folder,
                project,
                times: None,
            });
            conversations.len() - 1
        });
        let Conversation { folder, main_folder, .. } = &conversations[index];
        if self.scope.has_folder(folder) || self.scope.has_folder(main_folder) {
            self.open(index, cursor);
        }
    }

    /// Starts a run, which is searched as `watch` would search the conversation's project.
    fn open(&mut self, index: usize, cursor: &mut Cursor) {
        let Conversation { client, folder, .. } = &self.tables.conversations[index];
        let project = if folder.is_absolute() {
            Project::open(self.settings.clone(), folder, self.environment)
        } else {
            Project::bare(self.settings.clone(), Path::new("."), self.environment.home())
        };
        let warning =
            project.policy_failure.as_ref().map(|failure| project.scrubber().scrub(&failure.to_string()));
        self.tables.warnings.extend(warning);
        if self.memory.0 != index {
            self.memory = (index, Arc::default());
        }
        let setup = Setup { memory: self.memory.1.clone(), ..Setup::new(project, Some(*client)) };
        cursor.open = Some((index, Recorder::new(&self.catalog, setup)));
    }

    /// Prices and measures the open run, and adds it to the tables.
    fn close(&mut self, cursor: &mut Cursor) {
        let Some((index, recorder)) = cursor.open.take() else { return };
        let (run, lines) = recorder.finish();
        let tables = &mut self.tables;
        for exchange in &run.exchanges {
            let Some(cost) = self.prices.cost(exchange) else { continue };
            let project = tables.by_project.entry(tables.conversations[index].project.clone()).or_default();
            project.add(exchange, Some(&cost));
            tables.total.add(exchange, Some(&cost));
        }
        let mut uncounted_lines = BTreeSet::new();
        for journey in measure::journeys(&run) {
            let value = &run.values[&journey.value];
            let room = if value.entity.is_credential() { 2 * MAX_JOURNEYS } else { MAX_JOURNEYS };
            let has_room = tables.journeys.len() < room;
            match tables.journeys.get_mut(&(value.id, index)) {
                Some(earlier) => earlier.join(journey),
                None if has_room => drop(tables.journeys.insert((value.id, index), journey)),
                None => {
                    uncounted_lines.extend(journey.first_request.map(|number| lines[number as usize - 1]));
                    continue;
                }
            }
            // Only one of the projects that it turns up in may have it in a .env file.
            tables.values.entry(value.id).or_insert_with(|| value.clone()).complete_from(value);
        }
        for line in uncounted_lines {
            tables.gaps.note(&cursor.file, Some(line), Reason::TooMany);
        }
    }
}
