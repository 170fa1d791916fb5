//! `shim launch`, which the scripts of `shim enable` call. Whatever goes wrong, the client still runs,
//! unless a gate must hold. Only a person at a terminal is told anything.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use super::output::{self, Exit};
use super::unattended::{Finished, GateOptions, Unattended};
use super::watch::{GATE_TRIPPED, exit_as};
use crate::agent::{Client, CommandLine};
use crate::analysis::advice::LEAST_RUNS;
use crate::analysis::report::text;
use crate::environment::Environment;
use crate::failure::{Code, Failure};
use crate::meter::launch::become_command;
use crate::meter::watch::variables::past_the_launchers;
use crate::terminal::printable;

/// What a shell exits with for a program that is not there, and for one that it cannot run.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = |id: &str| Client::from_id(id).ok_or("no agent has this name"))]
    client: Client,
    #[command(flatten)]
    gates: GateOptions,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    let (client, gates) = (arguments.client, arguments.gates.gates());
    let command = CommandLine::of_client(client, arguments.command);
    if !command.calls_no_model() {
        match (Unattended {
            command: &command,
            named_hosts: &[],
            gates,
            is_saved: true,
            is_background: false,
        })
        .run(environment)
        {
            Ok(finished) => {
                close(&finished);
                return end(finished);
            }
            Err(failure) if matches!(failure.code, Code::ExecutableNotFound | Code::ClientStartFailed) => {
                return not_started(&failure);
            }
            Err(failure) if gates.any() => return refuse(client, &failure),
            Err(failure) if is_for_a_person() => {
                say(&format!("{} runs unwatched. {failure}", client.title()))
            }
            Err(_) => {}
        }
    }
    let path = past_the_launchers(environment).map(|(name, path)| (name.to_owned(), path));
    become_command(&command.words, path.as_slice()).map_or_else(|failure| not_started(&failure), exit_as)
}

/// Keeps what the hooks did beside the run, and tells a person how it went.
fn close(Finished { runs, journal, export_warning, .. }: &Finished) {
    let Ok(run) = journal.read() else { return };
    if let Some(hooks) = runs.store.hooks_of(&run).filter(|_| journal.is_saved()) {
        // The events themselves stay for days, so a report still finds them.
        let _ = runs.store.save_hooks(&run.id, &hooks);
    }
    if is_for_a_person() {
        let has_history = runs.store.ids().is_ok_and(|ids| ids.len() >= LEAST_RUNS as usize);
        output::eprint(&text::brief(&runs.report(&run).summary, has_history));
        journal.failure().inspect(|failure| say(&failure.to_string()));
        export_warning.as_deref().inspect(|warning| say(warning));
    }
}

/// Ends us as the client ended, or says which gate tripped.
pub(super) fn end(finished: Finished) -> Exit {
    if finished.trips.is_empty() {
        return exit_as(finished.exit);
    }
    finished.trips.iter().for_each(|reason| say(reason));
    Exit::Code(GATE_TRIPPED)
}

/// An editor is told too: it has no other way to learn why its agent is missing.
pub(super) fn refuse(client: Client, failure: &Failure) -> Exit {
    say(&format!(
        "{} was not started, since its gate cannot hold. {failure} Or run shim disable.",
        client.title()
    ));
    Exit::Failed
}

fn not_started(failure: &Failure) -> Exit {
    say(&failure.to_string());
    Exit::Code(if failure.code == Code::ExecutableNotFound { NOT_FOUND } else { NOT_RUNNABLE })
}

fn say(sentence: &str) {
    output::eprint(&format!("shim: {}\n", printable(sentence)));
}

fn is_for_a_person() -> bool {
    io::stdout().is_terminal() && io::stderr().is_terminal()
}
