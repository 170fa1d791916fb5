//! Arguments and output, one file a command. Only this module reads the settings and the environment.

mod audit;
mod completions;
mod guard;
mod meter;
pub mod output;
mod since;
mod text;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::environment::Environment;

/// Shows what a coding agent sends to its model: tokens, cost, cache misses and secrets.
#[derive(Parser)]
#[command(name = "shim", version, max_term_width = 80)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Meter(meter::Command),
    /// List the sensitive values that past sessions of Claude Code and Codex sent
    Audit(audit::Arguments),
    #[command(flatten)]
    Text(text::Command),
    #[command(flatten)]
    Guard(guard::Command),
    /// Print a completion script for a shell
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let environment = Environment::current();
    let words: Vec<_> = std::env::args_os().collect();
    // A client takes clap's exit code 2 for "block", and a hook has no time to spare.
    if let Some(exit) = guard::before_parsing(&words, &environment) {
        return exit.into();
    }
    match Arguments::parse_from(words).command {
        Command::Meter(command) => command.run(&environment),
        Command::Audit(arguments) => {
            output::finish("audit", arguments.format, audit::run(&arguments, &environment))
        }
        Command::Text(command) => command.run(&environment),
        Command::Guard(command) => command.run(&environment),
        Command::Completions(arguments) => completions::run(&arguments),
    }
    .into()
}
