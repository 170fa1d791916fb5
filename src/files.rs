//! Private files and folders, and text files as editors save them.
//! With `launch`, this is the only place for calls that only POSIX has.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

/// Creates `path` and its missing parents with mode 0700.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    builder.recursive(true);
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path)
}

/// Options under which a new file gets mode 0600.
pub fn private() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Writes a private file that must not exist yet, in a private folder.
pub fn create_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map(create_private_dir).transpose()?;
    private().write(true).create_new(true).open(path)?.write_all(bytes)
}

/// Writes `path` in one step, so that a reader sees the old bytes or the new.
/// A symlink stays a link and an existing file keeps its mode; a new file is private.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = match (fs::canonicalize(path), fs::read_link(path)) {
        (Ok(real), _) => real,
        (_, Ok(dangling)) => path.with_file_name(dangling),
        _ => std::path::absolute(path)?,
    };
    let folder = target.parent().ok_or(io::ErrorKind::IsADirectory)?;
    create_private_dir(folder)?;
    let mut draft = tempfile::Builder::new().prefix(".shim-").tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Ok(existing) = fs::metadata(&target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|failed| failed.error)
}

/// Lets `path` be run as a program.
pub fn make_executable(path: &Path) -> io::Result<()> {
    let permissions = fs::metadata(path)?.permissions();
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        fs::Permissions::from_mode(permissions.mode() | 0o100)
    };
    fs::set_permissions(path, permissions)
}

/// Whether `path` is a file that can be run, or on Windows any file.
pub fn is_executable(path: &Path) -> bool {
    if cfg!(unix) { which::which(path).is_ok() } else { path.is_file() }
}

/// Reads a text file: UTF-8, or what its byte order mark says.
pub fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

/// The text of a file of at most `limit` bytes. A device or a pipe has none.
pub fn read_small(path: &Path, limit: u64) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= limit)?;
    read_text(path).ok()
}

/// The last `limit` bytes of a file that is not empty.
pub fn tail(path: &Path, limit: u64) -> Option<Vec<u8>> {
    let length = path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?.len();
    let (mut file, mut bytes) = (fs::File::open(path).ok()?, Vec::new());
    file.seek(io::SeekFrom::Start(length.saturating_sub(limit))).ok()?;
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// `path` as seen from `cwd`, without `.` and `..`. Links are not followed.
pub fn resolve(cwd: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in cwd.join(path).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            part => resolved.push(part),
        }
    }
    resolved
}

/// False if the file was last written before `since`, and so can hold nothing from then on.
pub fn is_written_since(file: &fs::Metadata, since: Option<jiff::Timestamp>) -> bool {
    let written = file.modified().ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    since.zip(written).is_none_or(|(since, written)| written >= since)
}

/// The path at which a walk met `error`.
pub fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } | ignore::Error::Loop { child: path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
