//! Keeps what shim writes for one person out of git: it changes no tracked file, and has git ignore a new one.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::git::git;
use crate::failure::Result;
use crate::project::repository_root;

const TRACKED: &str = "git tracks that file";
/// Where yadm keeps the repository of a home folder. Others keep it directly in that folder.
const YADM: &str = ".local/share/yadm/repo.git";

/// Why the file at `path`, or the one that a link there leads to, may belong to a repository.
pub fn objection(path: &Path, home: &Path) -> Option<&'static str> {
    [Some(path.to_owned()), path.canonicalize().ok()].into_iter().flatten().find_map(|path| {
        let list = |root: &Path, options: &[&str]| {
            git(
                root,
                &[options, &["--literal-pathspecs", "ls-files", "--", &path.to_string_lossy()]].concat(),
            )
        };
        match path.parent().and_then(repository_root).map(|root| list(root, &[])) {
            Some(Ok(listed)) if !listed.is_empty() => return Some(TRACKED),
            Some(Err(_)) if path.exists() => return Some("git could not say whether it tracks that file"),
            _ => {}
        }
        // Dotfiles are often kept in a bare repository whose working tree is the home folder.
        let folders = home.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut bare = folders.chain([home.join(YADM)]).filter(|folder| folder.join("HEAD").is_file());
        let tracks = |folder: PathBuf| {
            list(home, &["--git-dir", &folder.to_string_lossy(), "--work-tree=."])
                .is_ok_and(|listed| !listed.is_empty())
        };
        bare.any(tracks).then_some(TRACKED)
    })
}

/// A line in a repository's `info/exclude`, which is private to that clone.
#[derive(Serialize, Deserialize)]
pub struct Exclusion {
    pub file: PathBuf,
    list: PathBuf,
    added: String,
    is_new_list: bool,
}

impl Exclusion {
    /// `None` if git would not pick the file up anyway.
    pub fn add(draft: &mut Draft, file: &Path) -> Result<Option<Self>> {
        let Some(root) = file.parent().and_then(repository_root) else { return Ok(None) };
        let inside = file.strip_prefix(root).unwrap_or(file).to_string_lossy().replace('\\', "/");
        let list = git(root, &["rev-parse", "--git-path", "info/exclude"]).ok();
        let Some(list) = list.filter(|_| git(root, &["check-ignore", "-q", "--", &inside]).is_err()) else {
            return Ok(None);
        };
        let list = root.join(list.trim_end_matches(['\r', '\n']));
        let text = draft.text(&list)?;
        let (is_new_list, text) = (text.is_none(), text.get_or_insert_default());
        let added = format!("{}/{inside}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
        text.push_str(&added);
        Ok(Some(Self { file: file.to_owned(), list, added, is_new_list }))
    }

    pub fn undo(&self, draft: &mut Draft) -> Result<()> {
        let text = draft.text(&self.list)?;
        if let Some((before, after)) = text.as_deref().and_then(|text| text.rsplit_once(&self.added)) {
            let line_end = if after.is_empty() || !self.added.starts_with('\n') { "" } else { "\n" };
            *text =
                Some([before, line_end, after].concat()).filter(|rest| !rest.is_empty() || !self.is_new_list);
        }
        Ok(())
    }
}
