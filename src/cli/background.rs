//! `shim background`, which a watched agent puts before each process of its background service.
//! It prints nothing, and whatever goes wrong, the process still runs.

use std::ffi::OsString;
use std::sync::Arc;

use super::output::{Exit, Format, finish};
use super::runs::Runs;
use super::watch;
use crate::agent::service::Role;
use crate::agent::{Client, CommandLine, Route};
use crate::environment::{Environment, UNDER_WATCH};
use crate::failure::Result;
use crate::meter::launch;
use crate::meter::watch::variables::undoing;
use crate::meter::watch::{Launch, Meter, hosts_of};
use crate::project::Project;
use crate::record::store::{Journal, Store};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = |id: &str| Client::from_id(id).ok_or("no agent has this name"))]
    client: Client,
    #[arg(long)]
    no_save: bool,
    #[arg(long)]
    host: Vec<String>,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    let command = CommandLine::of_client(arguments.client, arguments.command.clone());
    let service = arguments.client.agent().routing.service.as_ref();
    let role = service.map_or(Role::Other, |service| (service.role)(&command, environment));
    let is_to_watch = role == Role::Worker && !arguments.no_save && environment.var(UNDER_WATCH).is_none();
    if is_to_watch && let Ok(exit) = watch_worker(&arguments, &command, environment) {
        return watch::exit_as(exit);
    }
    let changes = if role == Role::Supervisor { undoing(environment) } else { Vec::new() };
    finish("watch", Format::Text, launch::become_command(&command.words, &changes).map(watch::exit_as))
}

/// An error means that the worker was not started.
fn watch_worker(
    arguments: &Arguments,
    command: &CommandLine,
    environment: &Environment,
) -> Result<launch::Exit> {
    let (settings, runs) = (Settings::load(environment)?, Runs::open(environment)?);
    watch::open_log(&Project::bare(settings.clone(), environment.cwd(), environment.home()), environment)?;
    let launch = Launch {
        route: Route::of(command, environment),
        command: command.clone(),
        named_hosts: arguments.host.clone(),
        is_saved: true,
        is_gated: false,
        is_background: true,
        temp: std::env::temp_dir(),
    };
    let mut meter = Meter::open(hosts_of(&launch))?;
    let mut launched = meter.launch(launch)?;
    meter.begin_with_traffic(&mut launched);
    let folder = launched.follow_to_its_folder();
    let journal = Arc::new(Journal::from_first_call(&runs.store, Store::new_id(meter.began())));
    let recording = meter.recording(Project::open(settings, &folder, environment), command, journal);
    Ok(meter.watch(launched, recording).unwrap_or_default())
}
