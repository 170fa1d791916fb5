//! Writes to files whose values are masked: what a call would make of each file, putting values back in
//! place of placeholders, and refusing what would lose one.

mod change;
mod leftover;
pub mod patch;
mod restore;
mod spellings;

pub use change::FileChange;
pub use leftover::placeholder_used;
pub use restore::{Obstacle, restored_arguments};

use std::path::Path;

use super::recall;
use super::state::Conversation;
use super::tool::text_on_disk;
use crate::detect::{Detector, Entity, Finding, Known};
use crate::failure::Result;

/// Finds in a file's text what a read of that file would have masked.
pub struct FileScanner<'a> {
    pub detector: &'a Detector,
    pub conversation: &'a Conversation,
}

impl FileScanner<'_> {
    /// The credentials of a file, which the error of a write to it may quote with no name beside them.
    pub fn credentials(&self, path: &Path) -> Result<Vec<Known>> {
        let text = text_on_disk(path).unwrap_or_default();
        let findings =
            self.findings(path, &text)?.into_iter().filter(|finding| finding.entity == Entity::Secret);
        let values = findings
            .map(|finding| &text[finding.span])
            .filter(|value| Known::is_distinctive(value.as_bytes()));
        Ok(values.map(|value| Known { name: String::new(), value: value.to_owned() }).collect())
    }

    /// It opens the conversation's values, so the caller must not hold them.
    fn findings(&self, path: &Path, text: &str) -> Result<Vec<Finding>> {
        let known = recall::masked_before([text], self.conversation)?;
        Ok(self.detector.clone().with_known(known).scan_file(path, text.as_bytes()))
    }
}
