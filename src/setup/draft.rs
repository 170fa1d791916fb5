//! Files as they will be. Several edits to one file pile up here, and come out as one step of a plan.

use std::path::{Path, PathBuf};

use super::plan::{Step, read};
use crate::failure::Result;
use crate::files;

#[derive(Default)]
pub struct Draft {
    /// In the order in which they were first read.
    files: Vec<File>,
}

struct File {
    path: PathBuf,
    before: Option<String>,
    after: Option<String>,
    is_script: bool,
}

impl Draft {
    /// The text of a file, to read or to change. `None` is a file that is not there.
    pub fn text(&mut self, path: &Path) -> Result<&mut Option<String>> {
        Ok(&mut self.file(path)?.after)
    }

    pub fn write_script(&mut self, path: &Path, text: String) -> Result<()> {
        let file = self.file(path)?;
        (file.after, file.is_script) = (Some(text), true);
        Ok(())
    }

    /// Drops the changes to each file for which they are `same` before and after.
    pub fn forget_changes(&mut self, same: impl Fn(&str, &str) -> bool) {
        for file in &mut self.files {
            if file.before.as_deref().zip(file.after.as_deref()).is_some_and(|(old, new)| same(old, new)) {
                file.after.clone_from(&file.before);
            }
        }
    }

    pub fn steps(self) -> Vec<Step> {
        let step = |File { path, before, after, is_script }| {
            let needs_mode = is_script && !files::is_executable(&path);
            (before != after || needs_mode).then_some(Step::Write {
                path,
                before,
                after,
                executable: is_script,
            })
        };
        self.files.into_iter().filter_map(step).collect()
    }

    /// Two links to one file are one file.
    fn file(&mut self, path: &Path) -> Result<&mut File> {
        let real = path.canonicalize().ok();
        let is_same =
            |file: &File| file.path == path || real.is_some() && file.path.canonicalize().ok() == real;
        let index = self.files.iter().position(is_same).unwrap_or(self.files.len());
        if index == self.files.len() {
            let before = read(path)?;
            self.files.push(File { path: path.to_owned(), after: before.clone(), before, is_script: false });
        }
        Ok(&mut self.files[index])
    }
}
