//! Commands that run the detector on text and files, and its settings.

use super::output::Exit;
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _environment: &Environment) -> Exit {
        match self {}
    }
}
