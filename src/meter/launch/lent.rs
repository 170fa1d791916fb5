//! A settings file whose path the client may keep for later processes. It holds our settings until the
//! client has read it, and from then on only what the user gave.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::RunFolder;
use crate::agent::UsersSettings;
use crate::files;

pub struct LentFile {
    path: PathBuf,
    users: UsersSettings,
}

impl LentFile {
    /// `parent` must outlast the run.
    pub fn create(
        parent: &Path,
        folder: &mut RunFolder,
        ours: &str,
        users: UsersSettings,
    ) -> io::Result<Self> {
        files::create_private_dir(parent)?;
        let path = parent.join(format!("{:016x}.json", fastrand::u64(..)));
        // On Linux the link leads to a memfd under /proc, so our settings never reach the disk. The client
        // would resolve a link to an ordinary file, so elsewhere they are written in place.
        if cfg!(target_os = "linux") {
            link(&folder.write_secret("settings.json", ours)?, &path)?;
        } else {
            files::replace(&path, ours.as_bytes())?;
        }
        Ok(Self { path, users })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn give_back(&self) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        match &self.users {
            UsersSettings::File(path) => link(path, &draft)?,
            UsersSettings::Json(json) => files::replace(&draft, json.as_bytes())?,
        }
        fs::rename(draft, &self.path)
    }

    /// For when no other process was told of it.
    pub fn remove(self) {
        let _ = fs::remove_file(self.path);
    }
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(not(unix))]
    fs::copy(target, path).map(drop)
}
