//! The working files that hook processes share. They stand beside a conversation's events in the store,
//! under the same name:
//!
//! - `.values`: a key and keyed hashes, until the conversation ends;
//! - `.lengths`: a byte for the length of each credential that was masked, for as long;
//! - `.sources`: the files in which personal data was masked, one to a line, for as long;
//! - `.numbers`: after that, the highest placeholder numbers, since it may be resumed;
//! - `.folder`: the folder in which the conversation began;
//! - `.module`: an empty file, which says that shim's plugin is at work.
//!
//! Each `.txt` is the redacted copy of a stopped prompt.

mod inherited;
mod values;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use values::{Hash, Values};

use crate::detect::{Detector, Entities};
use crate::failure::Result;
use crate::files;
use crate::label::Scrubber;
use crate::record::store::Store;
use crate::record::store::hooks::{open_shared, unwritable};

const DAY: Duration = Duration::from_hours(24);
/// A client that crashes sends no last event. Three days let a conversation rest over a weekend.
const STALE: Duration = DAY.saturating_mul(3);
/// The ledger's span, and how long Claude Code keeps a conversation to resume.
const RETAINED: Duration = DAY.saturating_mul(30);

/// Each is read again when a write holds personal data that its own file lacks.
const MAX_SOURCES: usize = 64;

/// Deletes all events, keys and copies, and gives the number of conversations. Only the highest
/// placeholder numbers stay, so that a conversation that goes on does not use one twice.
/// With `before`, a conversation that has a newer file keeps them all.
pub fn purge(store: &Store, before: Option<jiff::Timestamp>) -> Result<u64> {
    let (files, mut conversations) = (store.hook_files()?, 0);
    let newer = files
        .iter()
        .filter(|(changed, _)| before.is_some() && jiff::Timestamp::try_from(*changed).ok() >= before);
    let kept: BTreeSet<_> = newer.map(|(_, path)| path.file_stem()).collect();
    for (_, path) in
        files.iter().filter(|(_, path)| extension(path) != "numbers" && !kept.contains(&path.file_stem()))
    {
        conversations += u64::from(extension(path) == "jsonl");
        discard(path)?;
    }
    Ok(conversations)
}

/// Deletes the files that have expired. One that cannot be deleted now is tried again next time.
pub fn sweep(store: &Store, ledger: bool) {
    for (changed, path) in store.hook_files().unwrap_or_default() {
        let lifetime = match extension(&path) {
            "txt" => DAY,
            "numbers" => RETAINED,
            "jsonl" if ledger => RETAINED,
            _ => STALE,
        };
        if changed.elapsed().is_ok_and(|age| age > lifetime) {
            let _ = discard(&path);
        }
    }
}

/// The files of one conversation.
pub struct Conversation {
    log: PathBuf,
    /// The client's own file. It is read once, when placeholders are first needed.
    transcript: Option<PathBuf>,
}

impl Conversation {
    pub fn new(store: &Store, id: &str, transcript: Option<&str>) -> Self {
        Self { log: store.hook_log_path(id), transcript: transcript.map(PathBuf::from) }
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.log.with_extension(extension)
    }

    /// Waits for the table's lock, which is held until the table is dropped.
    pub fn values(&self) -> Result<Values> {
        Values::open(&self.file("values"), self.transcript.as_deref())
    }

    pub fn lengths(&self) -> BTreeSet<u8> {
        fs::read(self.file("lengths")).unwrap_or_default().into_iter().collect()
    }

    pub fn note_lengths(&self, lengths: &BTreeSet<u8>) -> Result<()> {
        let (path, new) = (self.file("lengths"), Vec::from_iter(lengths - &self.lengths()));
        if new.is_empty() {
            return Ok(());
        }
        open_shared(&path)
            .and_then(|mut file| file.write_all(&new))
            .map_err(|cause| unwritable(&path, &cause))
    }

    /// The files in which personal data was masked, the latest first.
    pub fn sources(&self) -> Vec<PathBuf> {
        let listed = fs::read_to_string(self.file("sources")).unwrap_or_default();
        listed.lines().rev().take(MAX_SOURCES).map(PathBuf::from).collect()
    }

    /// A path that holds a value is not kept. A failure only means that a later write is refused.
    pub fn note_source(&self, path: &Path, scrubber: &Scrubber) {
        let line = format!("{}\n", path.display());
        if *scrubber.label(line.trim_end()) == *line.trim_end()
            && !self.sources().iter().any(|known| known == path)
        {
            let _ = open_shared(&self.file("sources")).and_then(|mut file| file.write_all(line.as_bytes()));
        }
    }

    pub fn is_new(&self) -> bool {
        !self.log.exists()
    }

    pub fn has_plugin(&self) -> bool {
        self.file("module").exists()
    }

    /// A failure is ignored, so that it does not cost the answer.
    pub fn note_plugin(&self) {
        let _ = open_shared(&self.file("module"));
    }

    pub fn first_folder(&self) -> Option<PathBuf> {
        fs::read_to_string(self.file("folder")).ok().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// A path is useless once scrubbed, so one that holds a credential is not kept at all.
    pub fn note_first_folder(&self, folder: &Path) {
        let name = folder.as_os_str().as_encoded_bytes();
        if Detector::new(Entities::CREDENTIALS).scan(name).is_empty() {
            let _ = files::create_private(&self.file("folder"), name);
        }
    }

    /// Saves the redacted copy of a stopped prompt.
    pub fn keep_copy(&self, text: &str) -> Result<PathBuf> {
        let path = self.log.with_file_name(format!("prompt-{:08x}.txt", fastrand::u32(..)));
        files::create_private(&path, text.as_bytes()).map_err(|cause| unwritable(&path, &cause))?;
        Ok(path)
    }

    pub fn end(&self, keep_events: bool) {
        let kinds = ["values", "lengths", "sources", "folder", "module"]
            .into_iter()
            .chain((!keep_events).then_some("jsonl"));
        for path in kinds.map(|kind| self.file(kind)).filter(|path| path.exists()) {
            let _ = discard(&path);
        }
    }
}

fn discard(path: &Path) -> Result<()> {
    if extension(path) == "values" {
        Values::open(path, None)?.keep_numbers()?;
    }
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(unwritable(path, &cause)),
        _ => Ok(()),
    }
}

fn extension(path: &Path) -> &str {
    path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
}
