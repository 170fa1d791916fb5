//! `shim watch`. It prints nothing while the child runs, and nothing at all on stdout.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::export_automatic::AutomaticExport;
use super::output::{self, Exit, Level, Status};
use super::runs::{Report, Runs, open_output};
use crate::agent::{CommandLine, Route};
use crate::analysis::gates::{self, Block, Gate, Trip};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::log;
use crate::meter::hosts::Gateway;
use crate::meter::launch;
use crate::meter::watch::{Launch, Meter, Recording, SpendLimit, hosts_of};
use crate::project::Project;
use crate::record::store::Journal;
use crate::settings::Settings;
use crate::setup::always_on::Choice;

pub(super) const GATE_TRIPPED: u8 = 3;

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
    /// Name the run, for shim report --by tag
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    tag: Option<String>,
    /// Also measure this host, host:port or base URL
    #[arg(long, value_name = "NAME", value_parser = gateway)]
    host: Vec<String>,
    /// Exit 3 if this happened in the run
    #[arg(long, value_name = "GATE", value_delimiter = ',')]
    fail_on: Vec<Gate>,
    /// Refuse each request that holds a credential or cannot be inspected, and exit 3 if there was one
    #[arg(long, value_name = "WHAT")]
    block: Option<Block>,
    /// End the command and exit 3 once spend passes this many dollars
    #[arg(long, value_name = "USD", value_parser = gates::amount)]
    max_spend: Option<f64>,
    /// The command to run, and its arguments
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn gateway(text: &str) -> std::result::Result<String, &'static str> {
    Gateway::parse(text)
        .map(|_| text.to_owned())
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

pub fn run(mut arguments: Arguments, environment: &Environment) -> Exit {
    // This run takes the place of the launcher's, and so keeps its gates.
    let enabled = Choice::current(environment);
    if CommandLine::new(arguments.command.clone())
        .client
        .is_some_and(|client| enabled.clients.contains(&client))
    {
        arguments.max_spend = arguments.max_spend.or(enabled.gates.max_spend_usd);
        arguments.block = arguments.block.or(enabled.gates.block_secret.then_some(Block::Secret));
    }
    let mut out = None;
    watch(&arguments, environment, &mut out).unwrap_or_else(|failure| {
        let told = arguments.json && deliver(&mut out, &output::document("watch", Status::Error, &failure));
        if !told || out.is_some() {
            output::eprint(&output::status_line(Level::Fail, &failure.to_string()));
        }
        Exit::Failed
    })
}

fn watch(arguments: &Arguments, environment: &Environment, out: &mut Option<File>) -> Result<Exit> {
    if arguments.command.is_empty() {
        return Err(Failure::new(
            Code::NothingToRun,
            "No command was given.",
            "Put one after --, as in shim watch -- claude.",
        ));
    }
    let command = CommandLine::new(arguments.command.clone());
    if command.calls_no_model() {
        return launch::become_command(&command.words, &[]).map(exit_as);
    }
    // Whatever could refuse the run does so before the child starts.
    if let Some(path) = &arguments.out {
        *out = Some(
            open_output(path).map_err(|cause| Failure::file(Code::OutputFailed, "write", path, &cause))?,
        );
    }
    let settings = Settings::load(environment)?;
    let project = Project::open(settings.clone(), environment.cwd(), environment);
    let runs = Runs::open(environment)?;
    open_log(&project, environment)?;
    let launch = Launch {
        route: Route::of(&command, environment),
        command: command.clone(),
        named_hosts: arguments.host.clone(),
        is_saved: !arguments.no_save,
        is_gated: arguments.max_spend.is_some() || !arguments.fail_on.is_empty() || arguments.block.is_some(),
        blocks_secrets: arguments.block.is_some(),
        is_background: false,
        temp: std::env::temp_dir(),
    };
    let meter = Meter::open(hosts_of(&launch))?;
    let mut launched = meter.launch(launch)?;

    let mut warnings = std::mem::take(&mut launched.warnings);
    warnings.extend(project.policy_failure.as_ref().map(Failure::to_string));
    let id = meter.run_id();
    let export = if arguments.no_save { None } else { AutomaticExport::begin(&settings, &id, environment) };
    let journal =
        Arc::new(if arguments.no_save { Journal::in_memory(id) } else { Journal::create(&runs.store, id) });
    let limit = arguments.max_spend.map(|dollars| Arc::new(SpendLimit::new(dollars, runs.prices.clone())));
    let recording = Recording {
        limit: limit.clone(),
        tag: arguments.tag.clone(),
        ..meter.recording(project, &command, journal.clone())
    };
    let exit = meter.watch(launched, recording)?;
    warnings.extend(export.and_then(|export| export.end(&journal, environment)));

    let run = journal.read()?;
    let mut report = runs.report(&run);
    report.summary.is_saved = journal.is_saved();
    let hooks = report.hooks.as_ref().filter(|_| journal.is_saved());
    let unsaved = journal.failure().or_else(|| runs.store.save_hooks(&report.summary.session, hooks?).err());
    warnings.extend(unsaved.as_ref().map(Failure::to_string));
    let mut trips = gates::tripped(&arguments.fail_on, &run, &report.summary);
    trips.extend(arguments.block.and_then(|_| gates::blocked(&run)));
    trips.extend(limit.and_then(|limit| gates::over_limit(limit.reason(), &run)));
    tell(
        arguments.json,
        out,
        &Document { report: &report, saved: journal.is_saved(), gates: &trips, warnings: &warnings },
    );
    Ok(if trips.is_empty() { exit_as(exit) } else { Exit::Code(GATE_TRIPPED) })
}

/// Ends us as the child ended.
pub(super) fn exit_as(child: launch::Exit) -> Exit {
    if let Some(signal) = child.signal {
        launch::end_by(signal);
    }
    // Windows has wider codes than a byte, and none of them may come out as success.
    Exit::Code(u8::try_from(child.shell_code()).unwrap_or(u8::MAX))
}

pub(super) fn open_log(project: &Project, environment: &Environment) -> Result<()> {
    let Some(path) = environment.var("SHIM_LOG").map(PathBuf::from) else { return Ok(()) };
    let scrubber = project.scrubber();
    log::open(&path, Box::new(move |line| scrubber.scrub(line)))
        .map_err(|cause| Failure::file(Code::OutputFailed, "write SHIM_LOG's file", &path, &cause))
}

fn tell(json: bool, out: &mut Option<File>, document: &Document<'_>) {
    let warnings = document.warnings.iter().map(|warning| output::status_line(Level::Warn, warning));
    let alerts: String = warnings
        .chain(document.gates.iter().map(|trip| output::status_line(Level::Fail, &trip.reason)))
        .collect();
    let text = if json {
        output::document(
            "watch",
            if document.gates.is_empty() { Status::Ok } else { Status::GateTripped },
            document,
        )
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
