//! What shim remembers of its exports to a receiver: which runs wait, and how many spans of each have arrived.
//! A receiver may keep a span that it gets twice, so none is sent again.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::store::Store;

/// A run has no file until its first call. One that has none after this long was killed first, or purged.
const LONGEST_WAIT_FOR_A_FILE: Duration = Duration::from_hours(30 * 24);
/// Stands in a receipt for the count of a run's spans, once all have arrived.
const ALL: usize = usize::MAX;

pub struct Outbox {
    folder: PathBuf,
}

impl Outbox {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("export") }
    }

    fn mark(&self, id: &str) -> PathBuf {
        self.folder.join("waiting").join(id)
    }

    /// Called when a run begins, so that one that is killed goes with the next export.
    pub fn add(&self, id: &str) -> Result<()> {
        files::create_private(&self.mark(id), b"").map_err(|cause| unwritable(&self.mark(id), &cause))
    }

    /// A mark that stays costs one more look at the receipts.
    pub fn remove(&self, id: &str) {
        let _ = fs::remove_file(self.mark(id));
    }

    /// The stored runs that wait, oldest first.
    pub fn waiting(&self, store: &Store) -> Vec<String> {
        let mut ids = Vec::new();
        for mark in fs::read_dir(self.folder.join("waiting")).into_iter().flatten().flatten() {
            let id = mark.file_name().to_string_lossy().into_owned();
            let age = mark.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
            if store.metadata(&id).is_some() {
                ids.push(id);
            } else if age.is_some_and(|age| age > LONGEST_WAIT_FOR_A_FILE) {
                self.remove(&id);
            }
        }
        ids.sort_unstable();
        ids
    }

    /// Keeps why the last export failed, for the next run to say. Nobody sees an export in the background.
    pub fn note(&self, failure: Option<&Failure>) {
        let path = self.folder.join("failure.txt");
        let _ = match failure {
            Some(failure) => files::replace(&path, failure.to_string().as_bytes()),
            None => fs::remove_file(path),
        };
    }

    pub fn last_failure(&self) -> Option<String> {
        files::read_text(&self.folder.join("failure.txt")).ok()
    }

    fn receipts_path(&self, receiver: &str) -> PathBuf {
        self.folder.join(format!("{:016x}.sent", xxh3_64(receiver.as_bytes())))
    }

    /// Waits for any other export to the same place to end, and keeps the next one out until it is dropped.
    pub fn lock(&self, receiver: &str) -> Result<Receipts> {
        let path = self.receipts_path(receiver);
        let open = || {
            files::create_private_dir(&self.folder)?;
            let mut file = files::private().read(true).append(true).create(true).open(&path)?;
            let mut bytes = Vec::new();
            file.lock().and_then(|()| file.read_to_end(&mut bytes))?;
            Ok(Receipts::new(&bytes, Some((file, path.clone()))))
        };
        open().map_err(|cause| unwritable(&path, &cause))
    }

    /// The receipts as they are now, for a run that changes nothing.
    pub fn peek(&self, receiver: &str) -> Receipts {
        Receipts::new(&fs::read(self.receipts_path(receiver)).unwrap_or_default(), None)
    }
}

/// A line for each request that a receiver took: a run's id, and how many of its spans have arrived so far.
pub struct Receipts {
    arrived: HashMap<String, usize>,
    file: Option<(File, PathBuf)>,
}

impl Receipts {
    fn new(bytes: &[u8], file: Option<(File, PathBuf)>) -> Self {
        let receipt = |line: &str| {
            let (id, count) = line.rsplit_once(' ')?;
            Some((id.to_owned(), if count == "all" { ALL } else { count.parse().ok()? }))
        };
        Self { arrived: String::from_utf8_lossy(bytes).lines().filter_map(receipt).collect(), file }
    }

    pub fn forget(&mut self) {
        self.arrived.clear();
    }

    pub fn has_all(&self, id: &str) -> bool {
        self.arrived(id) == ALL
    }

    pub fn arrived(&self, id: &str) -> usize {
        self.arrived.get(id).copied().unwrap_or(0)
    }

    pub fn add(&mut self, id: &str, arrived: usize, of: usize) -> Result<()> {
        let Some((file, path)) = &mut self.file else { return Ok(()) };
        let count = if arrived == of { "all".to_owned() } else { arrived.to_string() };
        // The line break comes first, so that a line that a full disk cut short spoils no other.
        file.write_all(format!("\n{id} {count}").as_bytes()).map_err(|cause| unwritable(path, &cause))
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Failure {
    Failure::file(Code::RecordsUnwritable, "write", path, cause)
}
