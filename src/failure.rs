//! The error that reaches a person: a code for scripts, the cause and the fix.
//! It never holds text from the wire or a found value.

use std::io;
use std::path::Path;

/// Why a command could not do its work. It exits with code 2.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{error} {fix}")]
pub struct Failure {
    /// Stable and upper-case, such as `SETTINGS_INVALID`.
    pub code: &'static str,
    /// The cause, as a sentence.
    pub error: String,
    /// What to do about it, as a sentence.
    pub fix: String,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(code: &'static str, error: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, error: error.into(), fix: fix.into() }
    }

    /// A file operation that failed. `verb` completes "Could not …", such as `read`.
    pub fn file(code: &'static str, verb: &str, path: &Path, cause: &io::Error) -> Self {
        let fix = match cause.kind() {
            io::ErrorKind::NotFound => "Check the path.",
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some disk space.",
            io::ErrorKind::IsADirectory => "Name a file, not a folder.",
            _ => "Check the path and its permissions.",
        };
        Self::new(code, format!("Could not {verb} {}: {cause}.", path.display()), fix)
    }
}
