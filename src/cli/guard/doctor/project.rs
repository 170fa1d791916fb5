//! `shim doctor` with no client: credential files that git tracks or would pick up.

use std::path::Path;

use serde_json::json;

use super::{Check, holds_a_credential};
use crate::cli::output::{Exit, Level, document, print};

use crate::environment::Environment;
use crate::failure::Result;
use crate::hook::is_named_for_credentials;
use crate::install::git::Repository;

/// Files that hold a credential only sometimes, so their content decides.
const SOMETIMES: [&str; 5] = [".npmrc", ".pypirc", ".envrc", "credentials", "secrets"];
const SOMETIMES_EXTENSIONS: [&str; 4] = ["pem", "key", "tfvars", "kubeconfig"];

pub fn run(fix: bool, json: bool, environment: &Environment) -> Result<Exit> {
    let repository = Repository::around(environment.cwd())?;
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
    let checks = checks(&tracked, &unignored, &added);
    let clean = tracked.is_empty() && unignored.is_empty();
    print(&if json {
        let body = json!({ "checks": checks, "tracked": tracked, "unignored": unignored, "added": added });
        document("doctor", if clean { "ok" } else { "findings" }, &body)
    } else {
        checks.iter().map(Check::line).collect()
    })?;
    Ok(if clean { Exit::Fine } else { Exit::Notable })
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
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = (path.file_stem().unwrap_or_default(), path.extension().unwrap_or_default());
    let is_settings = ["", "json", "yml", "yaml", "toml"].iter().any(|known| extension == *known);
    let sometimes = SOMETIMES.iter().any(|known| stem == *known && is_settings)
        || SOMETIMES_EXTENSIONS.iter().any(|known| extension == *known);
    if !(sometimes || is_tracked && name.contains(".env")) {
        return is_named_for_credentials(path);
    }
    (sometimes || is_named_for_credentials(path)) && holds_a_credential(path)
}
