//! Commands that measure a run and read what was measured.

mod background;
mod compare;
mod demo;
mod diff;
mod follow;
mod gates;
mod history;
mod ledger;
mod report;
mod sessions;
mod watch;

use super::output::{Exit, finish};
use crate::environment::Environment;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a command behind the proxy, and report on its model calls
    Watch(watch::Arguments),
    /// Show a run's tokens, spend, cache misses and gaps, or totals over many runs
    Report(report::Arguments),
    /// List the sensitive values that a run sent, and which came back
    Compare(compare::Arguments),
    /// Show what changed between two runs, by part
    Diff(diff::Arguments),
    /// See a report on made-up traffic, with no account or network
    Demo(demo::Arguments),
    /// List or delete what is stored
    Ledger(ledger::Arguments),
    #[command(hide = true, name = crate::meter::watch::background::COMMAND)]
    Background(background::Arguments),
    #[cfg(unix)]
    #[command(hide = true, name = crate::meter::relay::COMMAND)]
    Relay,
}

impl Command {
    pub fn run(self, environment: &Environment) -> Exit {
        match self {
            Self::Watch(arguments) => watch::run(arguments, environment),
            Self::Report(arguments) => {
                finish("report", arguments.format, report::run(&arguments, environment))
            }
            Self::Compare(arguments) => {
                finish("compare", arguments.format, compare::run(&arguments, environment))
            }
            Self::Diff(arguments) => finish("diff", arguments.format, diff::run(&arguments, environment)),
            Self::Demo(arguments) => demo::run(&arguments, environment),
            Self::Background(arguments) => background::run(arguments, environment),
            #[cfg(unix)]
            Self::Relay => crate::meter::relay::serve(environment).map_or(Exit::Failed, |()| Exit::Fine),
            Self::Ledger(arguments) => ledger::run(arguments, environment),
        }
    }
}
