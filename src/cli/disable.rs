//! `shim disable`

use super::consent::Consent;
use super::enable_change::Change;
use super::output::Exit;
use crate::agent::Client;
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::always_on::{self, Choice};
use crate::setup::target::Program;

/// Undo shim enable. The stored runs stay
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim disable\n  shim disable codex --dry-run")]
pub struct Arguments {
    /// With none named, all
    #[arg(value_name = "CLIENT", value_parser = super::enable::client())]
    clients: Vec<Client>,
    #[command(flatten)]
    pub consent: Consent,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let mut choice = Choice::current(environment);
        choice.clients.retain(|client| !self.clients.is_empty() && !self.clients.contains(client));
        if choice.clients.is_empty() {
            choice = Choice::default();
        }
        let proposal = always_on::propose(&choice, &Program::current(environment)?.name(false), environment)?;
        Change { command: "disable", choice, proposal }.carry_out(&self.consent, environment)
    }
}
