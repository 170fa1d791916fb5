//! Where an agent keeps its conversations, as far as is needed to count them: names, times and first lines.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::environment::Environment;
use crate::json::{Document, Value};

/// A first line may hold a system prompt, and a conversation that is longer than this has had an answer.
const HEAD_BYTES: u64 = 256 << 10;

/// Gives the conversation that the client in this folder wrote to last, if that was since a moment.
pub type Current = fn(&Environment, Timestamp) -> Option<String>;

pub struct Conversations {
    /// Those that were written to since a moment. One may come several times. An error is a sentence.
    pub list: fn(&Environment, Timestamp) -> Result<Vec<Kept>, String>,
    /// What a conversation's file holds once a model has been called. Empty if it has no file.
    pub model_called: &'static str,
    /// For a client whose requests name no conversation.
    pub current: Option<Current>,
}

/// A conversation, as the client's own files have it.
pub struct Kept {
    pub id: String,
    pub written: Timestamp,
    pub file: Option<PathBuf>,
}

impl Conversations {
    /// Whether the client was opened and left, with no model called.
    pub fn is_empty(&self, kept: &Kept) -> bool {
        let mut head = Vec::new();
        let file = kept.file.as_ref().and_then(|path| File::open(path).ok());
        let length = file.and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head).ok());
        length.is_some_and(|length| (length as u64) < HEAD_BYTES)
            && memchr::memmem::find(&head, self.model_called.as_bytes()).is_none()
    }
}

/// The files `depth` levels under `folder` that were written since `since`, and to which `id` gives one.
pub fn files(
    folder: &Path,
    depth: usize,
    since: Timestamp,
    id: impl Fn(&Path) -> Option<String>,
) -> Vec<Kept> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).min_depth(Some(depth)).max_depth(Some(depth));
    let kept = |entry: ignore::DirEntry| {
        let file = entry.metadata().ok().filter(|file| file.is_file())?;
        let written = Timestamp::try_from(file.modified().ok()?).ok().filter(|written| *written >= since)?;
        Some(Kept { id: id(entry.path())?, written, file: Some(entry.into_path()) })
    };
    walk.build().flatten().filter_map(kept).collect()
}

/// The name of a `.jsonl` file, without that ending.
pub fn jsonl_stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")
}

/// What `pick` finds in a file's first line, if that is JSON.
pub fn in_first_line<T>(path: &Path, pick: impl FnOnce(Value<'_>) -> Option<T>) -> Option<T> {
    let line = BufReader::new(File::open(path).ok()?.take(HEAD_BYTES)).lines().next()?.ok()?;
    pick(Document::parse(line.trim_start_matches('\u{feff}').as_bytes()).ok()?.root())
}
