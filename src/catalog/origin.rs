//! Which call a result answers, and so which files its text may have come from.

use std::path::{Path, PathBuf};

/// Room for the few paths of a usual command. One is kept for each call of a run.
const MAX_MENTIONS: usize = 256;
/// Longer than the path and the line number that `grep` puts before a match.
const MAX_LINE_START: usize = 512;

/// Has no `Debug`: its names have not been scrubbed.
#[derive(Clone, Default)]
pub struct Origin {
    pub tool: Option<String>,
    /// The one file that the text shows.
    pub file: Option<PathBuf>,
    /// The words of the call that could be paths, with spaces between.
    mentions: String,
}

impl Origin {
    pub fn of_file(file: PathBuf) -> Self {
        Self { file: Some(file), ..Self::default() }
    }

    pub fn of_call(tool: &str, file: Option<PathBuf>, arguments: &str) -> Self {
        let words = arguments.split(|character| !is_in_path(character));
        let mut mentions = String::new();
        for word in words.filter(|word| word.contains(['.', '/'])) {
            if mentions.len() + word.len() >= MAX_MENTIONS {
                break;
            }
            mentions.extend([word, " "]);
        }
        Self { tool: Some(tool.to_owned()), file, mentions }
    }

    /// The file that it shows, or else all that the call may have named.
    pub fn likely_files(&self, project: &Path) -> Vec<PathBuf> {
        match &self.file {
            Some(file) => vec![file.clone()],
            None => self.mentions.split_whitespace().map(|word| project.join(word)).collect(),
        }
    }
}

/// The file that a search names at the start of the line in which `at` lies, as in `app/keys.py:12:…`.
pub fn file_of_line(text: &str, at: usize, project: &Path) -> Option<PathBuf> {
    let before = text.get(text.floor_char_boundary(at.saturating_sub(MAX_LINE_START))..at)?;
    let (path, _) = before.rsplit('\n').next()?.split_once(':')?;
    let path = path.chars().all(is_in_path).then(|| project.join(path.trim_start_matches("./")))?;
    path.is_file().then_some(path)
}

fn is_in_path(character: char) -> bool {
    character.is_alphanumeric() || "./_-@+".contains(character)
}
