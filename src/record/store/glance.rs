//! The files behind the status line: a digest of each of today's runs, and an index of those runs.
//! All can be made again from the runs, so none is synced, and one that cannot be read or written is no error.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Store;
use crate::files;

/// A status line rewrites the index each day that it is shown. This outlasts a long weekend.
const SHOWN_WITHIN: Duration = Duration::from_hours(4 * 24);

impl Store {
    /// It is apart from the runs, so that their folder changes only when a run comes, ends or goes.
    fn glance_folder(&self) -> PathBuf {
        self.folder.with_file_name("statusline")
    }

    pub fn digest_path(&self, id: &str) -> PathBuf {
        self.glance_folder().join(format!("{id}.json"))
    }

    pub fn index_path(&self) -> PathBuf {
        self.glance_folder().join("today.jsonl")
    }

    /// Whether anyone has shown a status line lately.
    pub fn has_status_line(&self) -> bool {
        let written = fs::metadata(self.index_path()).and_then(|file| file.modified());
        written.is_ok_and(|time| time.elapsed().unwrap_or_default() < SHOWN_WITHIN)
    }

    /// Writes a digest or the index in one step. A digest that cannot be replaced is deleted, since readers
    /// trust a live run's to be its latest.
    pub fn save_glance(&self, path: &Path, bytes: &[u8]) {
        let write = || -> io::Result<()> {
            files::create_private_dir(&self.glance_folder())?;
            let mut draft = tempfile::NamedTempFile::new_in(self.glance_folder())?;
            draft.write_all(bytes)?;
            draft.persist(path)?;
            Ok(())
        };
        if write().is_err() && path != self.index_path() {
            let _ = fs::remove_file(path);
        }
    }

    /// Deletes the digests of all other runs, and what a writer left when it was killed.
    pub fn keep_digests(&self, ids: &[&String]) {
        let kept: foldhash::HashSet<_> =
            ids.iter().map(|id| self.digest_path(id)).chain([self.index_path()]).collect();
        let paths = super::list(&self.glance_folder()).unwrap_or_default();
        paths.iter().filter(|path| !kept.contains(*path)).for_each(|path| drop(fs::remove_file(path)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_never_left_stale_by_a_line_that_tidies_while_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let (store, id) = (Store::new(folder.path()), "live".to_owned());
        let path = store.digest_path(&id);
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| {
                for digest in (0..2_000).map(|number| number.to_string()) {
                    store.save_glance(&path, digest.as_bytes());
                    assert!(fs::read_to_string(&path).ok().is_none_or(|stored| stored == digest));
                }
            });
            while !writer.is_finished() {
                store.keep_digests(&[&id]);
            }
        });
    }
}
