//! The git branch that a folder is on, read from the repository's files with no process started.

use std::path::Path;

use super::{MAX_POINTER_BYTES, linked_git_folder, repository_root};
use crate::files;

/// No branch can have this name, since it holds a space.
const DETACHED: &str = "detached HEAD";
/// What HEAD names in a repository that keeps its references in a reftable.
const REFTABLE: &str = ".invalid";

/// Empty outside a repository, and `None` if it cannot be told.
pub fn of(folder: &Path, home: &Path) -> Option<String> {
    let Some(root) = repository_root(folder).filter(|root| *root == folder || !home.starts_with(root)) else {
        return Some(String::new());
    };
    let git = linked_git_folder(root).unwrap_or_else(|| root.join(".git"));
    let head = files::read_small(&git.join("HEAD"), MAX_POINTER_BYTES)?;
    let name = match head.trim().strip_prefix("ref:") {
        Some(reference) => reference.trim().strip_prefix("refs/heads/").filter(|name| *name != REFTABLE),
        None => head.starts_with(|first: char| first.is_ascii_hexdigit()).then_some(DETACHED),
    };
    name.map(String::from)
}
