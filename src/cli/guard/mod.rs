//! Commands that put the detector between an agent and its model.

use super::output::Exit;
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _environment: &Environment) -> Exit {
        match self {}
    }
}

/// Answers `shim hook CLIENT` without the argument parser.
pub fn before_parsing(_words: &[std::ffi::OsString], _environment: &Environment) -> Option<Exit> {
    None
}
