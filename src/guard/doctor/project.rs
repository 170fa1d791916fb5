//! `shim doctor` with no client: credential files that git tracks or would pick up.

use std::path::Path;

use super::{Check, holds_a_credential};
use crate::failure::Result;
use crate::guard::hook::{Likelihood, credential_likelihood};
use crate::setup::git::Repository;
use crate::terminal::Level;

#[derive(serde::Serialize)]
pub struct CredentialFiles {
    pub checks: Vec<Check>,
    pub tracked: Vec<String>,
    pub unignored: Vec<String>,
    /// Those that `fix` added to .gitignore.
    added: Vec<String>,
}

pub fn examine(folder: &Path, fix: bool) -> Result<CredentialFiles> {
    let repository = Repository::around(folder)?;
    let (mut tracked, mut unignored) = (repository.tracked()?, repository.unignored()?);
    tracked.retain(|name| is_credential_file(&repository.root.join(name), true));
    unignored.retain(|name| is_credential_file(&repository.root.join(name), false));
    let mut added = Vec::new();
    if fix {
        let ignored = repository.tracked_yet_ignored()?;
        added = tracked.iter().filter(|name| !ignored.contains(name)).chain(&unignored).cloned().collect();
        repository.ignore(&added.iter().map(String::as_str).collect::<Vec<_>>())?.apply()?;
        // A `.gitignore` further down can still let a file in.
        let left = repository.unignored()?;
        unignored.retain(|name| left.contains(name));
    }
    Ok(CredentialFiles { checks: checks(&tracked, &unignored, &added), tracked, unignored, added })
}

fn checks(tracked: &[String], unignored: &[String], added: &[String]) -> Vec<Check> {
    let added =
        added.iter().map(|name| Check::new("ignored", Level::Pass, format!("Added {name} to .gitignore.")));
    let tracked = tracked.iter().map(|name| {
        let word = shlex::try_quote(name).unwrap_or_default();
        Check::new("tracked", Level::Fail, format!("git tracks {name}. Run `git rm --cached -- {word}` at the top of the repository, and rotate what was pushed."))
    });
    let unignored = unignored.iter().map(|name| {
        Check::new("unignored", Level::Warn, format!("git does not ignore {name}. Run `shim doctor --fix`."))
    });
    let mut problems: Vec<_> = tracked.chain(unignored).collect();
    if problems.is_empty() {
        problems.push(Check::new(
            "credential_files",
            Level::Pass,
            "git tracks no credential file, and would pick none up.",
        ));
    }
    added.chain(problems).collect()
}

/// Projects commit .env files of harmless defaults on purpose, so a tracked one is judged by its content.
fn is_credential_file(path: &Path, is_tracked: bool) -> bool {
    match credential_likelihood(path) {
        None => false,
        Some(Likelihood::Always) => true,
        // Keynote's files end in `.key` too, and most of direnv's only set paths.
        Some(Likelihood::Usually) if !is_tracked && !is_ambiguous(path) => true,
        Some(Likelihood::Usually | Likelihood::Sometimes) => holds_a_credential(path),
    }
}

fn is_ambiguous(path: &Path) -> bool {
    path.ends_with(".envrc")
        || path.ends_with("credentials.json")
        || path.extension().is_some_and(|extension| extension == "key" || extension == "pem")
}
