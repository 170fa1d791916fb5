//! What hook processes share, under `hooks/` in the state folder. For each conversation:
//!
//! - `.jsonl`: a record of each event, with counts and labels only;
//! - `.values`: a key and keyed hashes, until the conversation ends;
//! - `.numbers`: after that, the highest placeholder numbers, since it may be resumed;
//! - `.module`: the folder of the first prompt, while Claude Code's plugin module is at work.
//!
//! Each `.txt` is the redacted copy of a stopped prompt.

mod inherited;
mod record;
mod values;

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use record::{Action, Record};
pub use values::{Hash, Values};

use super::Summary;
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::files;

/// The version of every stored line.
const FORMAT: u32 = 1;
const DAY: Duration = Duration::from_hours(24);
/// A client that crashes sends no last event. Three days let a conversation rest over a weekend.
const STALE: Duration = DAY.saturating_mul(3);
/// The ledger's span, and how long Claude Code keeps a conversation to resume.
const RETAINED: Duration = DAY.saturating_mul(30);
/// Some 40,000 events. The end of each turn reads the whole file.
const MAX_JOURNAL_BYTES: u64 = 8 << 20;

/// The hook records of all conversations.
pub struct Records {
    folder: PathBuf,
}

impl Records {
    pub fn new(environment: &Environment) -> Self {
        Self { folder: environment.state_dir().join("hooks") }
    }

    /// What the hooks did in the conversation that a client calls `id`.
    pub fn summary(&self, id: &str) -> Result<Option<Summary>> {
        summarise(&self.conversation(id).file("jsonl"))
    }

    /// The conversation in which a hook ran last.
    pub fn newest(&self) -> Result<Option<Summary>> {
        self.journals()?.iter().rev().find_map(|path| summarise(path).transpose()).transpose()
    }

    /// Every conversation on record, the oldest first.
    pub fn all(&self) -> Result<Vec<Summary>> {
        self.journals()?.iter().filter_map(|path| summarise(path).transpose()).collect()
    }

    /// Deletes all records, keys and copies, and gives the number of conversations. Only the highest
    /// placeholder numbers stay, so that a conversation that goes on does not use one twice.
    pub fn purge(&self) -> Result<u64> {
        let conversations = self.journals()?.len() as u64;
        for (path, _) in self.files()?.iter().filter(|(path, _)| !has_extension(path, "numbers")) {
            discard(path)?;
        }
        Ok(conversations)
    }

    pub(super) fn conversation(&self, id: &str) -> Conversation {
        // An id comes from outside, and must not choose a path.
        Conversation {
            stem: self.folder.join(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(id.as_bytes()))),
            transcript: None,
        }
    }

    /// Drops what has outlived its use. What cannot go now is tried again next time.
    pub(super) fn sweep(&self, ledger: bool) {
        for (path, age) in self.files().unwrap_or_default() {
            let lifetime = match path.extension().and_then(|extension| extension.to_str()) {
                Some("txt") => DAY,
                Some("numbers") => RETAINED,
                Some("jsonl") if ledger => RETAINED,
                _ => STALE,
            };
            if age > lifetime {
                let _ = discard(&path);
            }
        }
    }

    /// Saves the redacted copy of a stopped prompt.
    pub(super) fn keep_copy(&self, text: &str) -> Result<PathBuf> {
        let path = self.folder.join(format!("prompt-{:08x}.txt", fastrand::u32(..)));
        files::create_private_dir(&self.folder)
            .and_then(|()| files::private().write(true).create_new(true).open(&path))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|cause| unwritable(&path, &cause))?;
        Ok(path)
    }

    fn journals(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.files()?;
        files.retain(|(path, _)| has_extension(path, "jsonl"));
        files.sort_by_key(|(_, age)| std::cmp::Reverse(*age));
        Ok(files.into_iter().map(|(path, _)| path).collect())
    }

    /// Each file, and how long ago it changed.
    fn files(&self) -> Result<Vec<(PathBuf, Duration)>> {
        let now = std::time::SystemTime::now();
        let aged = |entry: fs::DirEntry| {
            let changed = entry.metadata().and_then(|file| file.modified()).ok()?;
            Some((entry.path(), now.duration_since(changed).unwrap_or_default()))
        };
        match fs::read_dir(&self.folder) {
            Ok(entries) => Ok(entries.flatten().filter_map(aged).collect()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(unreadable(&self.folder, &cause)),
        }
    }
}

/// The files of one conversation.
pub struct Conversation {
    stem: PathBuf,
    transcript: Option<PathBuf>,
}

impl Conversation {
    /// The client's transcript is read once, when placeholders are first needed.
    pub fn with_transcript(self, transcript: Option<PathBuf>) -> Self {
        Self { transcript, ..self }
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.stem.with_extension(extension)
    }

    /// Waits for its turn: the table stays locked until it is dropped.
    pub fn values(&self) -> Result<Values> {
        Values::open(&self.file("values"), self.transcript.as_deref())
    }

    pub fn is_new(&self) -> bool {
        !self.file("jsonl").exists()
    }

    pub fn has_module(&self) -> bool {
        self.file("module").exists()
    }

    /// Like [`Self::append`], this must not cost the answer when it fails.
    pub fn note_module(&self, cwd: &Path) {
        let _ = open_shared(&self.file("module")).and_then(|mut file| match file.metadata()?.len() {
            0 => file.write_all(cwd.to_string_lossy().as_bytes()),
            _ => Ok(()),
        });
    }

    /// Where the module saw the first prompt.
    pub fn first_folder(&self) -> Option<PathBuf> {
        fs::read_to_string(self.file("module")).ok().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    pub fn append(&self, record: &Record) {
        let _ = open_shared(&self.file("jsonl")).and_then(|mut file| {
            if file.metadata()?.len() >= MAX_JOURNAL_BYTES {
                return Ok(());
            }
            file.write_all(&line(record))
        });
    }

    /// The summary, if something has happened since it was last shown.
    pub fn news(&self, latest: &Record) -> Option<Summary> {
        let mut journal = Journal::read(&self.file("jsonl")).ok()?;
        journal.records.push(latest.clone());
        let mut unshown = journal.records.iter().rev().take_while(|record| !record.shown);
        unshown.any(|record| !record.notes.is_empty()).then(|| Summary::of(&journal))?
    }

    pub fn end(&self, keep_records: bool) {
        let kinds = ["values", "module"].into_iter().chain((!keep_records).then_some("jsonl"));
        for path in kinds.map(|kind| self.file(kind)).filter(|path| path.exists()) {
            let _ = discard(&path);
        }
    }
}

pub struct Journal {
    pub records: Vec<Record>,
    /// Lines that are torn or of another format.
    pub damaged: u64,
    pub capped: bool,
}

impl Journal {
    fn read(path: &Path) -> Result<Self> {
        let bytes = read_or_empty(path)?;
        let lines = || bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        let parsed = lines().filter_map(|line| serde_json::from_slice::<Record>(line).ok());
        let records: Vec<_> = parsed.filter(|record| record.v == FORMAT).collect();
        let damaged = (lines().count() - records.len()) as u64;
        Ok(Self { records, damaged, capped: bytes.len() as u64 >= MAX_JOURNAL_BYTES })
    }
}

fn summarise(path: &Path) -> Result<Option<Summary>> {
    Ok(Summary::of(&Journal::read(path)?))
}

fn discard(path: &Path) -> Result<()> {
    if has_extension(path, "values") {
        Values::open(path, None)?.keep_numbers()?;
    }
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unwritable(path, &cause)),
        _ => Ok(()),
    }
}

/// Opens a private file that parallel processes append to.
fn open_shared(path: &Path) -> io::Result<File> {
    let open = || files::private().read(true).append(true).create(true).open(path);
    open().or_else(|_| files::create_private_dir(path.parent().unwrap_or(path)).and_then(|()| open()))
}

fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unreadable(path, &cause)),
        _ => Ok(bytes),
    }
}

/// It also begins with a line break, which closes a line that a crash left torn.
fn line(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = vec![b'\n'];
    serde_json::to_writer(&mut bytes, value).expect("a stored line has string keys");
    bytes.push(b'\n');
    bytes
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}

fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    Failure::file("RECORDS_UNREADABLE", "read", path, cause)
}

fn unwritable(path: &Path, cause: &io::Error) -> Failure {
    Failure::file("RECORDS_UNWRITABLE", "write", path, cause)
}
