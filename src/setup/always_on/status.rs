//! What is enabled now, and what has broken since.

use std::path::Path;

use serde::Serialize;

use super::scripts::{installed_programs, launcher_path};
use super::{Choice, Receipt, propose};
use crate::agent::Client;
use crate::environment::Environment;
use crate::files;
use crate::terminal::{shown, some_of};

/// How many files a problem names.
const MAX_NAMED: usize = 3;

#[derive(Serialize)]
pub struct Enabled {
    /// The clients, shells, gates and status line.
    #[serde(flatten)]
    pub choice: Choice,
    /// Such as "Claude Code in Zed".
    pub editors: Vec<String>,
    /// What is broken or left out. Each is a few sentences that end with what to do.
    pub problems: Vec<String>,
}

/// `None` if nothing is enabled.
pub fn enabled(environment: &Environment) -> Option<Enabled> {
    let Receipt { choice, shim, editors, .. } = Receipt::load(environment)?;
    let mut problems = Vec::new();
    if !files::is_executable(Path::new(&shim)) {
        let outcome = if choice.gates.any() { "no client starts" } else { "nothing is measured" };
        problems.push(format!("The launchers call {shim}, which is gone, so {outcome}. Run shim enable."));
    }
    match propose(&choice, &shim, environment) {
        Err(failure) => problems.push(failure.to_string()),
        Ok(proposal) => {
            let files: Vec<_> =
                proposal.plan.steps.iter().map(|step| shown(step.path(), environment)).collect();
            if !files.is_empty() {
                let files = some_of(files, MAX_NAMED);
                problems.push(format!("shim's part is missing or out of date in {files}. Run shim enable."));
            }
            problems.extend(proposal.warnings);
        }
    }
    for &client in &choice.clients {
        let id = client.id();
        if launcher_path(id, environment).exists() && !installed_programs(client, environment).contains(&id) {
            problems.push(format!("{id} has a launcher, and is not on PATH itself. If you have removed it, run shim disable {id}."));
        }
    }
    Some(Enabled { choice, editors, problems })
}

/// When the client's launcher was last written.
pub fn enabled_at(client: Client, environment: &Environment) -> Option<jiff::Timestamp> {
    launcher_path(client.id(), environment).metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Whether the shell that started us has the launchers.
pub fn is_on_path(environment: &Environment) -> bool {
    std::env::split_paths(environment.var("PATH").unwrap_or_default())
        .any(|folder| folder == environment.launchers_dir())
}
