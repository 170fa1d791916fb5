//! Commands that measure a run and read what was measured.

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
}

impl Command {
    pub fn run(self, environment: &Environment) -> Exit {
        match self {
            Self::Watch(arguments) => watch::run(arguments, environment),
            Self::Report(arguments) => finish("report", arguments.json, report::run(&arguments, environment)),
            Self::Compare(arguments) => {
                finish("compare", arguments.json, compare::run(&arguments, environment))
            }
            Self::Diff(arguments) => finish("diff", arguments.json, diff::run(&arguments, environment)),
            Self::Demo(arguments) => demo::run(&arguments, environment),
            Self::Ledger(arguments) => ledger::run(arguments, environment),
        }
    }
}
