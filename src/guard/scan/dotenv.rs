//! The credentials that a project keeps in its .env files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::variables::Variables;
use crate::detect::Known;

/// Files with these in their names are meant to be committed, and hold stand-ins.
const TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];
/// Deep enough for `apps/web/.env`.
const MAX_DEPTH: usize = 2;
/// Listing folders delays the start of a run, and the folder may be somebody's home.
const MAX_FOLDERS: usize = 64;
const NOT_OURS: [&str; 6] = ["node_modules", "target", "vendor", "venv", "build", "dist"];

/// The credentials in the .env files of `folder`'s project, for [`crate::detect::Detector::with_known`].
/// A file that cannot be read is passed over: the agent cannot read it either.
pub fn credentials(folder: &Path) -> Vec<Known> {
    let files = env_files(folder).into_iter().filter_map(|path| Variables::read(&path).ok());
    let variables = files.flat_map(|file| file.variables).filter(|variable| variable.reference().is_none());
    let mut seen = HashSet::new();
    let known = variables.flat_map(|variable| Known::in_variable(&variable.name, &variable.value));
    known.filter(|known| seen.insert(known.value.clone())).collect()
}

/// Those in `folder` and a little below it, then those above it up to its repository's root.
fn env_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    if let Some(levels) = folder.ancestors().position(|above| above.join(".git").exists()) {
        folders.extend(folder.ancestors().skip(1).take(levels).map(|above| (above.to_owned(), MAX_DEPTH)));
    }
    for index in 0..MAX_FOLDERS {
        let Some((folder, depth)) = folders.get(index).cloned() else { break };
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend(is_env_file(&name).then(|| entry.path()));
            } else if depth < MAX_DEPTH && !name.starts_with('.') && !NOT_OURS.contains(&name.as_str()) {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
    files
}

fn is_env_file(name: &str) -> bool {
    let is_env =
        name.starts_with(".env.") || name.ends_with(".env") || name == ".envrc" || name == ".dev.vars";
    is_env && !name.split('.').any(|part| TEMPLATES.contains(&part))
}
