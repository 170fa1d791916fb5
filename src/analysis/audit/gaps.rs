//! What could not be read, so that a short list is never taken for a clean one.

use serde::Serialize;

use super::files::MAX_LINE;
use crate::json;
use crate::record::Label;

/// Gaps past this many are counted and not listed.
const MAX_LISTED: usize = 1_000;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize)]
#[serde(rename_all = "snake_case", tag = "reason", content = "cause")]
pub(super) enum Reason {
    #[error("could not be read ({0}). Check it and its permissions.")]
    Unreadable(String),
    #[error("is not whole JSON, as after a crash. Look through it with shim scan.")]
    Torn,
    #[error("is longer than {} MB. Look through it with shim scan.", MAX_LINE >> 20)]
    LineTooLong,
    #[error("nests too deeply or holds too many fields. Look through it with shim scan.")]
    TooComplex,
    #[error("is in a format that shim does not know. Look through it with shim scan.")]
    UnknownFormat,
    #[error("holds more than one audit can count. Narrow it with --since or --project.")]
    TooMany,
}

impl From<json::Error> for Reason {
    fn from(error: json::Error) -> Self {
        if matches!(error, json::Error::Syntax(_)) { Self::Torn } else { Self::TooComplex }
    }
}

#[derive(Serialize)]
pub(super) struct Gap {
    pub file: Label,
    /// The first line with this reason, or `None` for the file as a whole.
    pub line: Option<u64>,
    pub count: u64,
    #[serde(flatten)]
    pub reason: Reason,
}

#[derive(Default)]
pub(super) struct Gaps {
    pub listed: Vec<Gap>,
    pub lines: u64,
    pub files: u64,
}

impl Gaps {
    pub fn note(&mut self, file: &Label, line: Option<u64>, reason: Reason) {
        *(if line.is_some() { &mut self.lines } else { &mut self.files }) += 1;
        let mut of_file = self.listed.iter_mut().rev().take_while(|gap| gap.file == *file);
        if let Some(gap) = of_file.find(|gap| gap.reason == reason) {
            gap.count += 1;
        } else if self.listed.len() < MAX_LISTED {
            self.listed.push(Gap { file: file.clone(), line, count: 1, reason });
        }
    }
}
