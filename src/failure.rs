//! The error that reaches a person: a code for scripts, the cause and the fix.
//! It never holds text from the wire or a found value.

use std::io;
use std::path::Path;

/// Why a command could not do its work. It exits with code 2.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{error} {fix}")]
pub struct Failure {
    pub code: Code,
    /// The cause, as a sentence.
    pub error: String,
    /// What to do about it, as a sentence.
    pub fix: String,
}

/// What kind of failure it is, for scripts. The names are stable, and docs/commands.md says what each means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr, strum::VariantNames)]
#[serde(into = "&'static str")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    AdviceNotFound,
    AllowlistInvalid,
    ClientSettingsChanged,
    ClientSettingsConflict,
    ClientSettingsInvalid,
    ClientSettingsUnreadable,
    ClientSettingsUnwritable,
    ClientStartFailed,
    ConfirmationRequired,
    CustomPatternInvalid,
    Deadline,
    DemoFailed,
    EntityUnknown,
    EventUnreadable,
    ExecutableNotFound,
    ExportFailed,
    ExportInvalid,
    FileEdited,
    FileUnreadable,
    FileUnsupported,
    GitFailed,
    GitUnavailable,
    InvalidDate,
    ModelUnpriced,
    NotAProject,
    NotARepository,
    NothingToRun,
    NoEvent,
    OptionsConflict,
    OutputFailed,
    Panic,
    PartNotFound,
    PathUnreadable,
    PolicyMissing,
    PricesInvalid,
    PricesUnreadable,
    ProjectInvalid,
    ProxyFailed,
    ProxyInvalid,
    RecordsTooNew,
    RecordsUnreadable,
    RecordsUnwritable,
    RevealInvalid,
    SessionAmbiguous,
    SessionNotFound,
    SettingsChanged,
    SettingsInvalid,
    SettingsUnreadable,
    SettingsUnwritable,
    StdinUnprocessable,
    SymlinkLoop,
    TooLarge,
    TooManyValues,
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn new(code: Code, error: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code, error: error.into(), fix: fix.into() }
    }

    /// A file operation that failed. `verb` completes "Could not …", such as `read`.
    pub fn file(code: Code, verb: &str, path: &Path, cause: &io::Error) -> Self {
        let fix = match cause.kind() {
            io::ErrorKind::NotFound => "Check the path.",
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "Free some disk space.",
            io::ErrorKind::IsADirectory => "Name a file, not a folder.",
            _ => "Check the path and its permissions.",
        };
        Self::new(code, format!("Could not {verb} {}: {cause}.", path.display()), fix)
    }
}
