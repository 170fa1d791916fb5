//! `shim watch`. It prints nothing while the child runs, and nothing at all on stdout.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::gates::{self, Gate, Trip};
use super::sessions::{Report, Sessions, open_output};
use crate::agent::{CommandLine, Route};
use crate::catalog::Setup;
use crate::cli::output::{self, Exit, Level};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::meter::hosts::{Gateway, Hosts};
use crate::meter::watch::{Recording, Session, SpendLimit};
use crate::project::Project;
use crate::record::store::{Journal, Store};
use crate::settings::Settings;

const GATE_TRIPPED: u8 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim watch -- claude\n  shim watch --max-spend 5 --fail-on secret -- codex exec \"fix the build\""
)]
pub struct Arguments {
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
    /// Write the report to FILE, not to stderr
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Keep no record of this run
    #[arg(long)]
    no_save: bool,
    /// Also measure this host, host:port or base URL
    #[arg(long, value_name = "NAME", value_parser = gateway)]
    host: Vec<Gateway>,
    /// Exit 3 if this happened in the run
    #[arg(long, value_name = "GATE", value_delimiter = ',')]
    fail_on: Vec<Gate>,
    /// End the command and exit 3 once spend passes this many dollars
    #[arg(long, value_name = "USD", value_parser = gates::amount)]
    max_spend: Option<f64>,
    /// The command to run, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn gateway(text: &str) -> std::result::Result<Gateway, &'static str> {
    Gateway::parse(text)
        .ok_or("write a host such as llm.corp.example, localhost:4000 or http://10.0.0.5:8000")
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    saved: bool,
    gates: &'a [Trip],
    warnings: &'a [String],
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    let mut out = None;
    watch(&arguments, environment, &mut out).unwrap_or_else(|failure| {
        let told = arguments.json && deliver(&mut out, &output::document("watch", "error", &failure));
        if !told || out.is_some() {
            output::eprint(&output::status_line(Level::Fail, &failure.to_string()));
        }
        Exit::Failed
    })
}

fn watch(arguments: &Arguments, environment: &Environment, out: &mut Option<File>) -> Result<Exit> {
    if arguments.command.is_empty() {
        return Err(Failure::new(
            "NOTHING_TO_RUN",
            "No command was given.",
            "Put one after --, as in shim watch -- claude.",
        ));
    }
    // Whatever could refuse the run does so before the child starts.
    if let Some(path) = &arguments.out {
        *out =
            Some(open_output(path).map_err(|cause| Failure::file("OUTPUT_FAILED", "write", path, &cause))?);
    }
    let project = Project::open(Settings::load(environment)?, environment.cwd(), environment);
    let sessions = Sessions::open(environment)?;
    let command = CommandLine::new(arguments.command.clone());
    let route = Route::of(&command, environment);
    let session = Session::open(Hosts::new([&route.gateways[..], &arguments.host].concat()))?;
    let mut launched = session.launch(&command, &route, environment, &std::env::temp_dir())?;

    let mut warnings = [route.warnings, std::mem::take(&mut launched.warnings)].concat();
    warnings.extend(project.policy_failure.as_ref().map(Failure::to_string));
    let id = Store::new_id(session.began());
    let journal = Arc::new(if arguments.no_save {
        Journal::in_memory(id)
    } else {
        Journal::create(&sessions.store, id)
    });
    let limit =
        arguments.max_spend.map(|dollars| Arc::new(SpendLimit::new(dollars, sessions.prices.clone())));
    let mut setup = Setup::new(project, command.client);
    setup.detector = setup.detector.with_exempt(session.listener().token());
    let exit = session.watch(
        launched,
        Recording { setup, program: command.program(), journal: journal.clone(), limit: limit.clone() },
    )?;

    let report = sessions.report(&journal.read()?);
    let hooks = report.hooks.as_ref().filter(|_| journal.is_saved());
    let unsaved =
        journal.failure().or_else(|| sessions.store.save_hooks(&report.summary.session, hooks?).err());
    warnings.extend(unsaved.as_ref().map(Failure::to_string));
    let trips = gates::tripped(&arguments.fail_on, limit.and_then(|limit| limit.reason()), &report.summary);
    tell(
        arguments.json,
        out,
        &Document { report: &report, saved: journal.is_saved(), gates: &trips, warnings: &warnings },
    );
    // Windows has wider codes than a byte, and none of them may come out as success.
    Ok(Exit::Code(if trips.is_empty() {
        u8::try_from(exit.shell_code()).unwrap_or(u8::MAX)
    } else {
        GATE_TRIPPED
    }))
}

fn tell(json: bool, out: &mut Option<File>, document: &Document<'_>) {
    let warnings = document.warnings.iter().map(|warning| output::status_line(Level::Warn, warning));
    let alerts: String = warnings
        .chain(document.gates.iter().map(|trip| output::status_line(Level::Fail, &trip.reason)))
        .collect();
    let text = if json {
        output::document("watch", if document.gates.is_empty() { "ok" } else { "gate_tripped" }, document)
    } else {
        let saved = document.saved.then(|| {
            format!("\nSaved as {}. See shim report and shim compare.\n", document.report.summary.session)
        });
        format!(
            "{}{}{}{alerts}",
            if out.is_some() { "" } else { "\n" },
            document.report.text(),
            saved.unwrap_or_default()
        )
    };
    if !deliver(out, &text) {
        output::eprint(
            &(output::status_line(
                Level::Warn,
                "The report could not be written to its file, so here it is.",
            ) + &text),
        );
    } else if out.is_some() {
        output::eprint(&alerts);
    }
}

/// False if the file would not take it.
fn deliver(out: &mut Option<File>, text: &str) -> bool {
    let Some(file) = out else {
        output::eprint(text);
        return true;
    };
    file.write_all(anstream::adapter::strip_str(text).to_string().as_bytes()).is_ok()
}
