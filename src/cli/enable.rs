//! `shim enable`

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::consent::Consent;
use super::enable_change::Change;
use super::output::Exit;
use super::unattended::GateOptions;
use crate::agent::Client;
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::setup::always_on::{self, Choice, Shell};
use crate::setup::target::Program;

/// Watch every run of your agents from now on, however it is started
#[derive(clap::Args)]
#[command(
    after_help = "It adds to what is enabled. To drop a gate, run shim disable first.\n\nExamples:\n  shim enable\n  shim enable claude --statusline --dry-run\n  shim enable --block secret --max-spend 20"
)]
pub struct Arguments {
    /// With none named, each that is installed
    #[arg(value_name = "CLIENT", value_parser = client())]
    clients: Vec<Client>,
    /// Set up only these shells, not each that is installed
    #[arg(long, value_name = "SHELL", value_delimiter = ',')]
    shell: Vec<Shell>,
    /// Add shim's line to Claude Code's status line
    #[arg(long)]
    statusline: bool,
    #[command(flatten)]
    gates: GateOptions,
    #[command(flatten)]
    pub consent: Consent,
}

pub(super) fn client() -> impl TypedValueParser<Value = Client> {
    PossibleValuesParser::new(always_on::clients().map(|(client, _)| client.id()))
        .try_map(|id| Client::from_id(&id).ok_or("no agent has this name"))
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let before = Choice::current(environment);
        let is_installed = |client: &Client| always_on::is_installed(*client, environment);
        let all = || always_on::clients().map(|(client, _)| client);
        if let Some(missing) = self.clients.iter().find(|client| !is_installed(client)) {
            return Err(not_installed(&format!("{} is not on PATH.", missing.id())));
        }
        let is_chosen = |client: &Client| {
            before.clients.contains(client)
                || if self.clients.is_empty() { is_installed(client) } else { self.clients.contains(client) }
        };
        let clients: Vec<_> = all().filter(is_chosen).collect();
        if clients.is_empty() {
            let names = Vec::from_iter(all().map(Client::id)).join(", ");
            return Err(not_installed(&format!("None of these is on PATH: {names}.")));
        }
        let mut shells = before.shells;
        shells.extend(if self.shell.is_empty() {
            Shell::installed(environment)
        } else {
            self.shell.into_iter().collect()
        });
        let choice = Choice {
            clients,
            shells,
            gates: self.gates.gates().or(before.gates),
            status_line: self.statusline || before.status_line,
        };
        let mut proposal =
            always_on::propose(&choice, &Program::current(environment)?.name(false), environment)?;
        let has_status_line = always_on::clients()
            .any(|(client, launcher)| launcher.status_line.is_some() && choice.clients.contains(&client));
        if self.statusline && !has_status_line {
            proposal.warnings.push(
                "None of these clients has a status line that shim can join. Enable Claude Code for that."
                    .into(),
            );
        }
        Change { command: "enable", choice, proposal }.carry_out(&self.consent, environment)
    }
}

fn not_installed(error: &str) -> Failure {
    Failure::new(Code::ExecutableNotFound, error, "Install the agent, then run the command again.")
}
