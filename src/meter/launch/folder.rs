//! The private folder of files that the child reads during one run.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;

const PREFIX: &str = "shim-run-";
/// Locked while the run lives. It has a byte in it once it is locked.
const LOCK: &str = "lock";

/// Removed on drop. One that a killed run left is removed by the next [`RunFolder::sweep`].
pub struct RunFolder {
    /// Before the folder, since Windows removes no open file.
    held: Vec<File>,
    path: PathBuf,
    is_kept: bool,
}

impl RunFolder {
    pub fn create(parent: &Path) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut folder = Self {
            held: Vec::new(),
            path: builder.prefix(PREFIX).tempdir_in(parent)?.keep(),
            is_kept: false,
        };
        let mut lock = files::private().write(true).create_new(true).open(folder.path.join(LOCK))?;
        // Where locks do not work the byte stays unwritten, and nobody sweeps the folder.
        if lock.lock().is_ok() {
            lock.write_all(b"\n")?;
        }
        folder.held.push(lock);
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Another handle to the lock, which holds for as long as any handle is open.
    pub fn lock(&self) -> io::Result<File> {
        self.held[0].try_clone()
    }

    /// Leaves the folder to whoever was given its lock.
    pub fn keep(mut self) {
        self.is_kept = true;
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        files::create_private(&path, text.as_bytes()).map(|()| path)
    }

    /// For text that holds credentials. On Linux the path leads to a memfd, and nothing is on disk.
    pub fn write_secret(&mut self, name: &str, text: &str) -> io::Result<PathBuf> {
        #[cfg(target_os = "linux")]
        {
            use std::os::fd::AsRawFd;
            let mut file = File::from(rustix::fs::memfd_create(name, rustix::fs::MemfdFlags::CLOEXEC)?);
            file.write_all(text.as_bytes())?;
            let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
            self.held.push(file);
            Ok(path.into())
        }
        #[cfg(not(target_os = "linux"))]
        self.write(name, text)
    }

    /// Removes the folders beside this one whose runs are dead.
    pub fn sweep(&self) {
        let neighbours =
            self.path.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten().flatten();
        for entry in neighbours.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            let lock = entry.path().join(LOCK);
            let was_locked = fs::symlink_metadata(&lock).is_ok_and(|file| file.is_file() && file.len() > 0);
            if was_locked && File::open(lock).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        self.held.clear();
        if !self.is_kept {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
