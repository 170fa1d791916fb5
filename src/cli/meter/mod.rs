//! Commands that measure a run and read what was measured.

use super::output::Exit;
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _environment: &Environment) -> Exit {
        match self {}
    }
}
