//! Arguments and printing, one file a command. Only this module reads the settings and the environment.

mod advise;
mod advise_change;
mod advise_settings;
mod audit;
mod background;
mod compare;
mod completions;
mod config;
mod config_changes;
mod config_summary;
mod consent;
mod demo;
mod demo_hooks;
mod diff;
mod disable;
mod doctor;
mod enable;
mod enable_change;
mod export;
mod export_automatic;
mod export_spans;
mod hook;
mod hook_change;
mod init;
mod install;
mod keys;
mod launch;
mod ledger;
pub mod output;
mod piped;
mod redact;
mod report;
mod report_follow;
mod report_history;
mod revert;
mod runs;
mod scan;
mod scan_listing;
mod since;
mod status;
mod status_overview;
mod statusline;
mod unattended;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::agent::HookedAgent;
use crate::environment::Environment;
use crate::terminal::{WIDTH, wrapped};
use output::{Exit, finish};

/// The headings of `shim --help`, each with the first command under it.
const GROUPS: [(&str, &str); 4] = [
    ("Measure what an agent sends", "watch"),
    ("Keep secrets from the model", "install"),
    ("Find secrets in files and text", "scan"),
    ("Settings", "config"),
];

/// Shows what a coding agent sends to its model: tokens, cost, cache misses and secrets.
#[derive(Parser)]
#[command(name = "shim", version, max_term_width = WIDTH)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a command behind the proxy, and report on its model calls
    Watch(watch::Arguments),
    Enable(enable::Arguments),
    Disable(disable::Arguments),
    /// Show the tokens, spend and cache misses of a run, a conversation or a period
    Report(report::Arguments),
    Advise(advise::Arguments),
    /// List the sensitive values that a run or a conversation sent, and which came back
    Compare(compare::Arguments),
    /// Show what changed between two runs, by part
    Diff(diff::Arguments),
    /// List the sensitive values that past conversations of Claude Code and Codex sent
    Audit(audit::Arguments),
    /// Send runs to an OpenTelemetry receiver, or write them as files for a team
    Export(export::Arguments),
    /// List or delete what is stored
    Ledger(ledger::Arguments),
    Statusline(statusline::Arguments),
    /// See a report on made-up traffic, with no account or network
    Demo(demo::Arguments),
    Install(install::Arguments),
    Revert(revert::Arguments),
    Status(status::Arguments),
    Doctor(doctor::Arguments),
    Hook(hook::Arguments),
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
    /// Print a completion script for a shell
    Completions(completions::Arguments),
    #[command(hide = true, name = crate::meter::watch::background::COMMAND)]
    Background(background::Arguments),
    #[command(hide = true)]
    Launch(launch::Arguments),
    #[cfg(unix)]
    #[command(hide = true, name = crate::meter::relay::COMMAND)]
    Relay,
}

pub fn main() -> ExitCode {
    let environment = &Environment::current();
    let words: Vec<_> = std::env::args_os().collect();
    // A client takes clap's exit code 2 for "block", and a hook has no time to spare.
    if let Some(agent) = hooked_agent(&words) {
        return hook::run(&hook::Arguments { client: agent, lines: false }, environment).into();
    }
    let parser = Arguments::command();
    let help = grouped_help(&parser);
    let matches = parser.help_template(help).get_matches_from(words);
    Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command.run(environment).into()
}

/// The agent of `shim hook AGENT`.
fn hooked_agent(words: &[OsString]) -> Option<HookedAgent> {
    match words {
        [_, command, agent] if command == "hook" => HookedAgent::named(agent.to_str()?),
        _ => None,
    }
}

/// clap lists commands under one heading, so the list is made here.
fn grouped_help(parser: &clap::Command) -> String {
    let mut help = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    let bold = *parser.get_styles().get_header();
    for command in parser.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default().to_string());
        if let Some((heading, _)) = GROUPS.iter().find(|(_, first)| *first == name) {
            help += &format!("\n{bold}{heading}:{bold:#}\n");
        }
        help += &format!("  {name:<12} {}\n", wrapped(&about, 15));
    }
    help + &format!("\n{bold}Options:{bold:#}\n{{options}}\n\nStart with shim demo, and then shim enable.")
}

impl Command {
    fn run(self, environment: &Environment) -> Exit {
        match self {
            Self::Watch(given) => watch::run(given, environment),
            Self::Enable(given) => finish("enable", given.consent.format, given.run(environment)),
            Self::Disable(given) => finish("disable", given.consent.format, given.run(environment)),
            Self::Report(given) => finish("report", given.format, report::run(&given, environment)),
            Self::Advise(given) => finish("advise", given.consent.format, given.run(environment)),
            Self::Compare(given) => finish("compare", given.format, compare::run(&given, environment)),
            Self::Diff(given) => finish("diff", given.format, diff::run(&given, environment)),
            Self::Audit(given) => finish("audit", given.format, audit::run(&given, environment)),
            Self::Export(given) => finish("export", given.format, export::run(&given, environment)),
            Self::Ledger(given) => ledger::run(given, environment),
            Self::Statusline(given) => statusline::run(&given, environment),
            Self::Demo(given) => finish("demo", given.format, demo::run(&given, environment)),
            Self::Install(given) => finish("install", given.options.consent.format, given.run(environment)),
            Self::Revert(given) => finish("revert", given.options.consent.format, given.run(environment)),
            Self::Status(given) => finish("status", given.format, given.run(environment)),
            Self::Doctor(given) => finish("doctor", given.format, given.run(environment)),
            Self::Hook(given) => hook::run(&given, environment),
            Self::Scan(given) => finish("scan", given.format, scan::run(&given, environment)),
            Self::Redact(given) => finish("redact", given.format, redact::run(&given, environment)),
            Self::Keys(given) => finish("keys", given.format, keys::run(&given, environment)),
            Self::Config(given) => finish("config", given.format, config::run(&given, environment)),
            Self::Init(given) => finish("init", given.format, init::run(&given, environment)),
            Self::Completions(given) => completions::run(&given),
            Self::Background(given) => background::run(given, environment),
            Self::Launch(given) => launch::run(given, environment),
            #[cfg(unix)]
            Self::Relay => crate::meter::relay::serve(environment).map_or(Exit::Failed, |()| Exit::Fine),
        }
    }
}
