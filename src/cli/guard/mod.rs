//! Commands that put the detector between an agent and its model.

mod change;
pub mod demo;
mod doctor;
mod hook;
mod install;
mod revert;
mod status;

use std::ffi::OsString;

use super::output::{Exit, finish};
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {
    Install(install::Arguments),
    Revert(revert::Arguments),
    Status(status::Arguments),
    Doctor(doctor::Arguments),
    Hook(hook::Arguments),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Exit {
        match self {
            Self::Install(arguments) => {
                finish("install", arguments.options.format, arguments.run(environment))
            }
            Self::Revert(arguments) => finish("revert", arguments.options.format, arguments.run(environment)),
            Self::Status(arguments) => finish("status", arguments.format, arguments.run(environment)),
            Self::Doctor(arguments) => finish("doctor", arguments.format, arguments.run(environment)),
            Self::Hook(arguments) => hook::run(arguments.client, environment),
        }
    }
}

/// Answers `shim hook CLIENT` without the argument parser.
pub fn before_parsing(words: &[OsString], environment: &Environment) -> Option<Exit> {
    let [_, command, client] = words else { return None };
    let client = crate::agent::HookedAgent::named(client.to_str()?)?;
    (command == "hook").then(|| hook::run(client, environment))
}
