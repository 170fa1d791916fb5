//! Names that are safe to store and show. A path, a tool or a model id can hold a sensitive value,
//! so text from outside becomes a [`Label`] only by way of the [`Scrubber`].

use std::borrow::Borrow;
use std::fmt;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::detect::Detector;

/// Longer than any real path or name.
const MAX_BYTES: usize = 200;
/// How much of an overlong name is scanned, so that a value across the cut is still found.
const MAX_BYTES_SCANNED: usize = 8 << 10;

/// A name that holds no sensitive value: scrubbed, read back from a record, or constant text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Label(Arc<str>);

impl Label {
    /// A piece of a name holds no value that the whole does not.
    pub fn piece(&self, bytes: Range<usize>) -> Self {
        Self(self.0[bytes].into())
    }
}

impl From<&'static str> for Label {
    fn from(constant: &'static str) -> Self {
        Self(constant.into())
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Label {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Replaces each sensitive value in a name with its type, such as `<EMAIL>`.
#[derive(Clone, Default)]
pub struct Scrubber {
    detector: Detector,
    /// Paths are shown relative to these two.
    folder: PathBuf,
    home: PathBuf,
}

impl Scrubber {
    pub fn new(detector: Detector, folder: &Path, home: &Path) -> Self {
        Self { detector, folder: folder.to_owned(), home: home.to_owned() }
    }

    /// `name` without its values, for output that needs a long name whole.
    pub fn scrub(&self, name: &str) -> String {
        let mut text = name[..name.floor_char_boundary(MAX_BYTES_SCANNED)].to_owned();
        for finding in self.detector.scan(text.as_bytes()).iter().rev() {
            text.replace_range(finding.span.clone(), &format!("<{}>", finding.entity));
        }
        text
    }

    pub fn label(&self, name: &str) -> Label {
        let text = self.scrub(name);
        Label(text[..text.floor_char_boundary(MAX_BYTES)].into())
    }

    /// A path from the project's folder if it is inside it, and otherwise from `~`.
    pub fn path(&self, path: &Path) -> Label {
        let in_project = path.strip_prefix(&self.folder).or_else(|_| path.strip_prefix("."));
        match (in_project, path.strip_prefix(&self.home)) {
            (Ok(inside), _) if !inside.as_os_str().is_empty() => self.label(&inside.to_string_lossy()),
            (_, Ok(inside)) if self.home.parent().is_some() => {
                self.label(Path::new("~").join(inside).to_string_lossy().trim_end_matches(['/', '\\']))
            }
            _ => self.label(&path.to_string_lossy()),
        }
    }
}
