//! `shim enable` and `shim disable`: every way of starting an agent is made to pass through shim.
//!
//! The receipt holds what the user asked for and how to undo each edit. Every plan is made the same way:
//! undo those edits in a draft, make the ones that are wanted now, and keep what differs.

mod agents_settings;
mod editors;
mod scripts;
mod shells;
mod status;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use shells::Shell;
pub use status::{Enabled, enabled, enabled_at, is_on_path};

use super::block::Block;
use super::draft::Draft;
use super::keys::{self, SetKey};
use super::plan::{Plan, Step, read};
use crate::agent::Client;
use crate::agent::launcher::Launcher;
use crate::environment::Environment;
use crate::failure::Result;
use scripts::Scripts;

/// What the user has asked for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Choice {
    pub clients: Vec<Client>,
    pub shells: BTreeSet<Shell>,
    pub gates: Gates,
    pub status_line: bool,
}

/// With any of these, a client that cannot be watched is not started.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Gates {
    pub block_secret: bool,
    pub max_spend_usd: Option<f64>,
}

impl Gates {
    pub fn any(self) -> bool {
        self != Self::default()
    }

    /// As words of shim's command line.
    pub fn options(self) -> Vec<String> {
        let block = self.block_secret.then(|| "--block=secret".to_owned());
        block.into_iter().chain(self.max_spend_usd.map(|dollars| format!("--max-spend={dollars}"))).collect()
    }

    /// These gates, and those of `others` that these leave open.
    pub fn or(self, others: Self) -> Self {
        Self {
            block_secret: self.block_secret || others.block_secret,
            max_spend_usd: self.max_spend_usd.or(others.max_spend_usd),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Receipt {
    choice: Choice,
    shim: String,
    blocks: Vec<Block>,
    keys: Vec<SetKey>,
    /// Such as "Claude Code in Zed".
    editors: Vec<String>,
    /// The folders that were made for these files.
    folders: BTreeSet<PathBuf>,
}

impl Receipt {
    fn path(environment: &Environment) -> PathBuf {
        environment.scripts_dir().join("enabled.json")
    }

    /// A damaged one counts as none: each edit can also be known by its own text.
    fn load(environment: &Environment) -> Option<Self> {
        serde_json::from_str(&read(&Self::path(environment)).ok()??).ok()
    }
}

impl Choice {
    /// Empty if nothing is enabled.
    pub fn current(environment: &Environment) -> Self {
        Receipt::load(environment).unwrap_or_default().choice
    }
}

/// A plan, and what will be so once it is applied.
pub struct Proposal {
    pub plan: Plan,
    pub editors: Vec<String>,
    /// What is left out. Each ends with what to do.
    pub warnings: Vec<String>,
}

/// The work in hand, which each kind of edit adds to.
struct Edits<'a> {
    environment: &'a Environment,
    scripts: Scripts<'a>,
    draft: Draft,
    receipt: Receipt,
    warnings: Vec<String>,
}

impl Edits<'_> {
    fn set(&mut self, file: &Path, key: &[&str], value: impl Into<serde_json::Value>) -> Result<()> {
        self.receipt.keys.push(keys::set(&mut self.draft, file, key, value.into())?);
        Ok(())
    }
}

/// Each client that can be enabled.
pub fn clients() -> impl Iterator<Item = (Client, &'static Launcher)> {
    Client::ALL.iter().filter_map(|&client| Some((client, client.agent().launcher.as_ref()?)))
}

/// Whether the client is here in any form: as a program, an adapter, or in an editor.
pub fn is_installed(client: Client, environment: &Environment) -> bool {
    !scripts::installed_programs(client, environment).is_empty() || editors::have(client, environment)
}

/// The plan that makes things as `choice` says. With no client in it, that is as they were before shim.
/// `shim` is the path of the program.
pub fn propose(choice: &Choice, shim: &str, environment: &Environment) -> Result<Proposal> {
    let old = Receipt::load(environment).unwrap_or_default();
    let mut edits = Edits {
        environment,
        scripts: Scripts { shim, gates: choice.gates, environment },
        draft: Draft::default(),
        receipt: Receipt { choice: choice.clone(), shim: shim.to_owned(), ..Receipt::default() },
        warnings: Vec::new(),
    };
    old.keys.iter().rev().try_for_each(|key| key.undo(&mut edits.draft))?;
    agents_settings::remove_leftovers(&mut edits)?;
    editors::remove_leftovers(&mut edits)?;
    for script in scripts::existing(environment) {
        *edits.draft.text(&script)? = None;
    }
    for (client, launcher) in clients().filter(|(client, _)| choice.clients.contains(client)) {
        scripts::write_launchers(client, &mut edits)?;
        agents_settings::edit(client, launcher, &mut edits)?;
        if cfg!(unix) {
            editors::wrap(client, launcher, &mut edits)?;
        }
    }
    shells::edit(&old.blocks, &mut edits)?;
    edits.draft.forget_changes(keys::are_same);

    let Edits { draft, mut receipt, warnings, .. } = edits;
    let mut plan = Plan::of(draft.steps());
    // Nothing may name a script that is not there, at any moment.
    let scripts_dir = environment.scripts_dir();
    plan.steps.sort_by_key(|step| match (step.path().starts_with(&scripts_dir), step) {
        (true, Step::Write { after: None, .. }) => 2,
        (true, _) => 0,
        (false, _) => 1,
    });
    let path = Receipt::path(environment);
    receipt.folders = old.folders;
    if choice.clients.is_empty() {
        plan.steps.extend(Step::write(&path, read(&path)?, None));
        receipt.folders.extend(scripts::folders(environment));
        plan.remove_if_empty = receipt.folders.into_iter().rev().collect();
    } else {
        let folders = plan.steps.iter().flat_map(|step| step.path().ancestors().skip(1));
        receipt.folders.extend(folders.filter(|folder| !folder.exists()).map(Path::to_owned));
        plan.receipts.extend(Step::write(&path, read(&path)?, serde_json::to_string(&receipt).ok()));
    }
    Ok(Proposal { plan, editors: receipt.editors, warnings })
}
