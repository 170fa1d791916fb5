//! The one marked block in a shell's start-up file. Taking it out gives back the same bytes.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use crate::failure::{Code, Failure, Result};

const START: &str = "# >>> shim >>>";
const END: &str = "# <<< shim <<<";

/// A file that holds the block, and what else was done to make room for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Block {
    pub file: PathBuf,
    made_the_file: bool,
    ended_the_last_line: bool,
}

impl Block {
    /// For a file of which nothing is remembered.
    pub fn in_file(file: &Path) -> Self {
        Self { file: file.to_owned(), ..Self::default() }
    }

    pub fn is_there(&self, draft: &mut Draft) -> Result<bool> {
        Ok(self.find(draft.text(&self.file)?.as_deref().unwrap_or_default())?.is_some())
    }

    /// Puts `line` in the block. One that is there stays where it is, and a new one goes last.
    pub fn put(&mut self, draft: &mut Draft, line: &str) -> Result<()> {
        let file = draft.text(&self.file)?;
        let is_new = file.is_none();
        let text = file.get_or_insert_default();
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let block = [START, line, END, ""].join(newline);
        match self.find(text)? {
            Some(old) if text[old.clone()].lines().eq(block.lines()) => {}
            Some(old) => text.replace_range(old, &block),
            None => {
                self.made_the_file = is_new;
                self.ended_the_last_line = !text.is_empty() && !text.ends_with('\n');
                text.extend([if self.ended_the_last_line { newline } else { "" }, &block]);
            }
        }
        Ok(())
    }

    pub fn take_out(&self, draft: &mut Draft) -> Result<()> {
        let file = draft.text(&self.file)?;
        let Some(text) = file else { return Ok(()) };
        let Some(mut block) = self.find(text)? else { return Ok(()) };
        if self.ended_the_last_line && block.end == text.len() {
            let before = &text[..block.start];
            block.start = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before).len();
        }
        text.replace_range(block, "");
        file.take_if(|text| text.is_empty() && self.made_the_file);
        Ok(())
    }

    fn find(&self, text: &str) -> Result<Option<Range<usize>>> {
        let mut marks = Vec::new();
        let mut start = 0;
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let mark = line.trim_start_matches('\u{feff}').trim();
            if [START, END].contains(&mark) {
                let byte_order_mark = line.len() - line.trim_start_matches('\u{feff}').len();
                marks.push((mark, index + 1, start + byte_order_mark..start + line.len()));
            }
            start += line.len();
        }
        match &marks[..] {
            [] => Ok(None),
            // A line that someone has added between the marks is not ours to delete.
            [(START, from, first), (END, to, last)] if to - from <= 2 => Ok(Some(first.start..last.end)),
            [(_, line, _), ..] => Err(Failure::new(
                Code::ClientSettingsInvalid,
                format!("{}, line {line}: shim's block is not as shim wrote it.", self.file.display()),
                format!(
                    "The file was left as it is. Delete shim's lines, from `{START}` to `{END}`, and try again."
                ),
            )),
        }
    }
}
