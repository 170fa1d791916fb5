//! `shim install`

use super::change::{Change, Options};
use super::doctor::client::cautions;
use super::target::{Place, Program, Target};
use crate::agent::Client;
use crate::cli::output::Exit;
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::{Hooks, State};

/// Add shim's hooks to a client, or its pre-commit hook, workflow or skill
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim install claude\n  shim install codex --project --dry-run\n  shim install git"
)]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let (target, program) = (self.options.target, Program::current(environment)?);
        let place = target.place(self.options.project, environment)?;
        let (plan, shared) = match &place {
            Place::Hooks(hooks) => {
                (hooks.install(&program.name(self.options.project))?, self.options.project)
            }
            Place::Git(repository) => {
                let shared = repository.shares_hook()?;
                (repository.install_hook(&program.name(shared))?, shared)
            }
            Place::Files(files) => (files.install()?, false),
        };
        let mut warnings = Vec::new();
        if shared && !program.is_on_path {
            warnings.push("This shim is not on PATH, so the hook names a path of this machine. To share the hook, put shim on PATH and install again.".into());
        }
        if let (Target::Client(client), Place::Hooks(hooks)) = (target, &place) {
            warnings.extend(cautions(client, hooks, environment));
            warnings.extend(other_install(client, hooks, environment));
        }
        let (done, needless) =
            (format!("Installed {}.", target.title()), format!("{} is installed already.", target.title()));
        let change = Change {
            command: "install",
            target,
            place,
            plan,
            done,
            needless,
            warnings,
            next_step: next_step(target),
        };
        change.carry_out(&self.options, environment)
    }
}

fn other_install(client: Client, hooks: &Hooks, environment: &Environment) -> Option<String> {
    let in_force = Hooks::in_force(client, environment);
    let plugin =
        in_force.iter().flat_map(Hooks::switch_files).find_map(|file| crate::setup::plugin_enabled_in(&file));
    let is_installed = |other: &&Hooks| other.inspect().is_ok_and(|found| found.state != State::Absent);
    let other = in_force.iter().filter(|other| other.target() != hooks.target()).find(is_installed);
    let place = plugin
        .map(|name| format!("the plugin {name}"))
        .or(other.map(|other| super::target::shown(&other.target(), environment)))?;
    Some(format!(
        "shim's hooks also come from {place}, so each event is inspected twice. Remove one of the two."
    ))
}

fn next_step(target: Target) -> Option<String> {
    Some(match target {
        Target::Client(Client::Codex) => {
            "Start Codex and trust shim's hooks when it asks, or under /hooks: it skips them until then. Check with `shim doctor codex`.".into()
        }
        Target::Client(client) => format!("Restart {}. `shim doctor {}` shows what is covered.", client.title(), client.id()),
        Target::Github => "Set the repository variable SHIM_GIT_URL to the git URL of shim's source, from which the workflow builds it: `gh variable set SHIM_GIT_URL`. Then commit the workflow.".into(),
        Target::Git | Target::Skill => return None,
    })
}
