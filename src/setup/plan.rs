//! Changes to files, worked out in full before any is made.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::failure::{Code, Failure, Result};
use crate::files;

/// No settings file comes near this, and a link to a device would never end.
const MAX_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Other people's hooks in the same file.
    pub preserved_hooks: usize,
    /// Entries of the Python tool go.
    pub replaced_legacy: bool,
    /// Writes to shim's own state, which the preview leaves out.
    pub(super) receipts: Vec<Step>,
    /// Folders below this one go when the plan leaves them empty.
    pub(super) remove_empty_below: Option<PathBuf>,
    /// So do these, which an earlier plan made. A folder stands after those inside it.
    pub(super) remove_if_empty: Vec<PathBuf>,
}

pub enum Step {
    /// `None` is a file that is not there.
    Write {
        path: PathBuf,
        before: Option<String>,
        after: Option<String>,
        executable: bool,
    },
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
}

impl Step {
    pub fn write(path: &Path, before: Option<String>, after: Option<String>) -> Option<Self> {
        (before != after).then(|| Self::Write { path: path.to_owned(), before, after, executable: false })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Write { path, .. } | Self::Rename { to: path, .. } => path,
        }
    }

    pub fn verb(&self) -> &'static str {
        match self {
            Self::Write { before: None, .. } => "create",
            Self::Write { after: None, .. } => "delete",
            Self::Write { .. } => "edit",
            Self::Rename { .. } => "move",
        }
    }

    /// Refuses a file that has changed since the plan was made, or that its owner made read-only.
    fn check(&self) -> Result<()> {
        let Self::Write { path, before, .. } = self else { return Ok(()) };
        if read(path)? != *before {
            let error = format!("{} changed while shim was working on it.", path.display());
            return Err(Failure::new(
                Code::ClientSettingsChanged,
                error,
                "It was left as it is. Run the command again.",
            ));
        }
        if fs::metadata(path).is_ok_and(|file| file.permissions().readonly()) {
            let error = format!("{} is read-only.", path.display());
            let fix = "Make it writable, or make the change by hand: --dry-run shows it.";
            return Err(Failure::new(Code::ClientSettingsUnwritable, error, fix));
        }
        Ok(())
    }

    fn apply(&self) -> io::Result<()> {
        match self {
            Self::Rename { from, to } => fs::rename(from, to),
            // A link into a dotfiles repository stays, and points nowhere as it did before.
            Self::Write { path, after: None, .. } => fs::remove_file(fs::canonicalize(path)?),
            Self::Write { path, after: Some(text), executable, .. } => {
                files::replace(path, text.as_bytes())?;
                if *executable { files::make_executable(path) } else { Ok(()) }
            }
        }
    }
}

impl Plan {
    pub fn of(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), ..Self::default() }
    }

    /// Whether even shim's own state would stay as it is.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.receipts.is_empty()
    }

    pub fn apply(&self) -> Result<()> {
        let is_vacated = |step: &&Step| {
            self.steps.iter().any(|other| matches!(other, Step::Rename { from, .. } if from == step.path()))
        };
        self.steps.iter().filter(|step| !is_vacated(step)).try_for_each(Step::check)?;
        for step in self.receipts.iter().chain(&self.steps) {
            step.check()?;
            step.apply().map_err(|cause| {
                Failure::file(Code::ClientSettingsUnwritable, step.verb(), step.path(), &cause)
            })?;
        }
        for step in self.steps.iter().filter(|step| matches!(step, Step::Write { after: None, .. })) {
            let is_below = |folder: &&Path| {
                self.remove_empty_below.as_ref().is_some_and(|top| folder.starts_with(top) && folder != top)
            };
            // This stops at the first folder that is not empty.
            let _ = step.path().ancestors().skip(1).take_while(is_below).try_for_each(fs::remove_dir);
        }
        for folder in &self.remove_if_empty {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

/// A file's exact text, since it must be written back byte for byte.
pub fn read(path: &Path) -> Result<Option<String>> {
    let refused = |problem: &str, fix: &str| {
        Failure::new(Code::ClientSettingsInvalid, format!("{} {problem}.", path.display()), fix)
    };
    if fs::metadata(path).is_ok_and(|file| !file.is_file() || file.len() > MAX_BYTES) {
        return Err(refused(&format!("is not a file of at most {} MB", MAX_BYTES >> 20), "Move it away."));
    }
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Err(refused("is not UTF-8", "Save it as UTF-8."))
        }
        Err(cause) => Err(Failure::file(Code::ClientSettingsUnreadable, "read", path, &cause)),
    }
}
