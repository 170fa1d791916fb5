//! Which files are .env files, and the credentials that a project keeps in them.

use std::fs;
use std::path::{Path, PathBuf};

use super::Credential;
use super::variables::Variables;
use crate::detect::Known;

/// Files with these in their names are meant to be committed, and hold stand-ins.
const TEMPLATES: [&str; 6] = ["example", "sample", "template", "dist", "defaults", "schema"];
/// Deep enough for `apps/web/.env`.
const MAX_DEPTH: usize = 2;
/// Listing folders delays the start of a run, and the folder may be somebody's home.
const MAX_FOLDERS: usize = 64;
const NOT_OURS: [&str; 6] = ["node_modules", "target", "vendor", "venv", "build", "dist"];

/// Whether a file's name marks it as a template, such as `.env.example`.
pub fn is_template(name: &str) -> bool {
    let separators: &[char] = if name.starts_with(".env") { &['.', '-', '_'] } else { &['.'] };
    name.split(separators).any(|part| TEMPLATES.contains(&part))
}

/// Whether `path` is a .env file with real values. The shell pattern `.env*` counts as one.
pub fn is_dotenv(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let has_prefix = [".env.", ".env-", ".env_", ".dev.vars"].iter().any(|start| name.starts_with(start));
    let is_named_so = has_prefix || name.ends_with(".env") || name == ".envrc" || name == ".env*";
    is_named_so && !is_template(&name) && !path.is_dir()
}

/// The name and value of each variable that a .env file sets. An unreadable file sets none.
pub fn assignments(path: &Path) -> Vec<(String, String)> {
    let variables = Variables::read(path).unwrap_or_default().variables.into_iter();
    variables.filter(|set| !set.value.is_empty()).map(|set| (set.name, set.value)).collect()
}

/// The credentials in the .env files around `folders`.
/// A file that cannot be read is passed over: the agent cannot read it either.
pub(super) fn credentials(folders: &[PathBuf]) -> Vec<Credential> {
    let mut credentials = Vec::new();
    for path in folders.iter().flat_map(|folder| env_files(folder)) {
        let variables = Variables::read(&path).unwrap_or_default().variables;
        let literal = variables.iter().filter(|variable| variable.reference().is_none());
        let known = literal.flat_map(|variable| Known::in_variable(&variable.name, &variable.value));
        credentials.extend(known.map(|known| Credential { known, file: Some(path.clone()) }));
    }
    credentials
}

/// Those in `folder` and a little below it, then those above it up to its repository's root.
pub(super) fn env_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    let root = super::root(folder);
    let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(root));
    folders.extend(above.map(|above| (above.to_owned(), MAX_DEPTH)));
    for index in 0..MAX_FOLDERS {
        let Some((folder, depth)) = folders.get(index).cloned() else { break };
        let mut entries: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().collect();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend(Some(entry.path()).filter(|path| is_dotenv(path)));
            } else if depth < MAX_DEPTH && !name.starts_with('.') && !NOT_OURS.contains(&name.as_str()) {
                folders.push((entry.path(), depth + 1));
            }
        }
    }
    files
}
