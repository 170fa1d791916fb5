//! Runs and hook events on disk: one append-only JSON Lines file for each run or conversation, private to
//! the user.

mod earlier;
mod glance;
pub mod hooks;
mod journal;
pub mod line;
mod names;

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

pub use earlier::{ByConversation, Earlier, last_holders};
pub use journal::Journal;
pub use names::{Named, find_among};

use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::{Entry, Run};

const EXTENSION: &str = "jsonl";

#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
}

/// A run that a listing had to leave out.
#[derive(Serialize)]
pub struct Skipped {
    pub session: String,
    #[serde(flatten)]
    pub failure: Failure,
}

impl Store {
    pub fn new(state_dir: &Path) -> Self {
        Self { folder: state_dir.join("runs") }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails if no run could be saved now. It leaves no file.
    pub fn check_writable(&self) -> Result<()> {
        let tried = crate::files::create_private_dir(&self.folder)
            .and_then(|()| io::Write::write_all(&mut tempfile::tempfile_in(&self.folder)?, b"\n"));
        tried.map_err(|cause| Failure::file(Code::RecordsUnwritable, "write in", &self.folder, &cause))
    }

    /// An id that sorts by time: the start in UTC, then in hex the fraction of the second and two random
    /// bytes, which keep apart the runs that a script starts at once.
    pub fn new_id(start: Timestamp) -> String {
        format!(
            "{}-{:03x}{:04x}",
            start.strftime("%Y%m%d-%H%M%S"),
            start.subsec_microsecond() / 250,
            fastrand::u16(..)
        )
    }

    pub fn path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.{EXTENSION}"))
    }

    /// Every run's id, oldest first.
    pub fn ids(&self) -> Result<Vec<String>> {
        let paths = list(&self.folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == EXTENSION));
        let mut ids: Vec<_> = paths.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn load(&self, id: &str) -> Result<Run> {
        self.entries(id).map(|(entries, unreadable)| Run::new(id.to_owned(), entries, unreadable))
    }

    /// A run's entries, and the count of its lines that could not be read.
    pub fn entries(&self, id: &str) -> Result<(Vec<Entry>, u64)> {
        let path = self.path(id);
        let bytes =
            fs::read(&path).map_err(|cause| Failure::file(Code::RecordsUnreadable, "read", &path, &cause))?;
        line::read_entries(id, &bytes)
    }

    /// The entries in the whole lines from `offset` on, and the offset after them.
    pub fn entries_from(&self, id: &str, offset: u64) -> io::Result<(Vec<Entry>, u64)> {
        let (mut file, mut bytes) = (File::open(self.path(id))?, Vec::new());
        file.seek(io::SeekFrom::Start(offset))?;
        file.read_to_end(&mut bytes)?;
        let whole = memchr::memrchr(b'\n', &bytes).map_or(0, |last| last + 1);
        let entries = String::from_utf8_lossy(&bytes[..whole]).lines().filter_map(line::read).collect();
        Ok((entries, offset + whole as u64))
    }

    /// Whether all that the run recorded was over before `moment`. One that cannot be read goes by its file.
    pub fn ended_before(&self, id: &str, moment: Timestamp) -> bool {
        self.metadata(id).is_some_and(|file| !files::is_written_since(&file, Some(moment)))
            || self.load(id).is_ok_and(|run| run.last_moment() < moment)
    }

    /// Whether a `shim watch` is still writing this run. The system frees its lock if it is killed.
    pub fn is_live(&self, id: &str) -> bool {
        File::open(self.lock_path(id))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    }

    /// The lock has a file of its own, since on Windows a lock on the run would keep its readers out.
    fn lock_path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.lock"))
    }

    pub fn metadata(&self, id: &str) -> Option<fs::Metadata> {
        fs::metadata(self.path(id)).ok()
    }

    pub fn remove(&self, id: &str) -> Result<()> {
        // The status line's index names the run too, and is made again when it is next needed.
        let derived = [self.digest_path(id), self.index_path(), self.hooks_path(id), self.lock_path(id)];
        for path in derived.into_iter().chain([self.path(id)]).filter(|path| path.exists()) {
            fs::remove_file(&path)
                .map_err(|cause| Failure::file(Code::RecordsUnwritable, "remove", &path, &cause))?;
        }
        Ok(())
    }

    fn hooks_path(&self, id: &str) -> PathBuf {
        self.folder.join(format!("{id}.hooks.json"))
    }
}

/// The paths in a folder that may not exist yet.
fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Ok(entries) => Ok(entries.flatten().map(|entry| entry.path()).collect()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(cause) => Err(Failure::file(Code::RecordsUnreadable, "list", folder, &cause)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_start_at_once_get_ids_of_their_own() {
        fastrand::seed(1);
        let ids =
            std::collections::HashSet::<_>::from_iter((0..64).map(|_| Store::new_id(Timestamp::UNIX_EPOCH)));
        assert_eq!(ids.len(), 64);
    }
}
