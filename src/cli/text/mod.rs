//! Commands that run the detector on text and files, and its settings.

mod config;
mod init;
mod keys;
mod piped;
mod redact;
mod scan;

use super::output::{Exit, finish};
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find secrets and personal data in files, staged changes or stdin
    Scan(scan::Arguments),
    /// Copy stdin to stdout with each secret and personal value masked
    Redact(redact::Arguments),
    /// List the variables of .env and INI files, never their values
    Keys(keys::Arguments),
    /// Show or change what is detected, revealed and allowed
    Config(Box<config::Arguments>),
    /// Write a shim.toml policy for this project
    Init(init::Arguments),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Exit {
        let (name, format, result) = match self {
            Self::Scan(arguments) => ("scan", arguments.format, scan::run(&arguments, environment)),
            Self::Redact(arguments) => ("redact", arguments.format, redact::run(&arguments, environment)),
            Self::Keys(arguments) => ("keys", arguments.format, keys::run(&arguments, environment)),
            Self::Config(arguments) => ("config", arguments.format, config::run(&arguments, environment)),
            Self::Init(arguments) => ("init", arguments.format, init::run(&arguments, environment)),
        };
        finish(name, format, result)
    }
}
