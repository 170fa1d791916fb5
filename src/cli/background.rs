//! `shim background`, which a watched agent puts before each process of its background service.
//! Whatever goes wrong, the process still runs and nothing is printed, unless a gate must hold.

use std::ffi::OsString;

use super::output::{Exit, Format, finish};
use super::unattended::{GateOptions, Unattended};
use super::{launch as launcher, watch};
use crate::agent::service::Role;
use crate::agent::{Client, CommandLine};
use crate::environment::{Environment, UNDER_WATCH};
use crate::meter::launch;
use crate::meter::watch::variables::undoing;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = |id: &str| Client::from_id(id).ok_or("no agent has this name"))]
    client: Client,
    #[arg(long)]
    no_save: bool,
    #[arg(long)]
    host: Vec<String>,
    #[command(flatten)]
    gates: GateOptions,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: Arguments, environment: &Environment) -> Exit {
    let command = CommandLine::of_client(arguments.client, arguments.command.clone());
    let service = arguments.client.agent().routing.service.as_ref();
    let role = service.map_or(Role::Other, |service| (service.role)(&command, environment));
    let (gates, is_saved) = (arguments.gates.gates(), !arguments.no_save);
    let is_to_watch =
        role == Role::Worker && (is_saved || gates.block_secret) && environment.var(UNDER_WATCH).is_none();
    if is_to_watch {
        let run = Unattended {
            command: &command,
            named_hosts: &arguments.host,
            gates,
            is_saved,
            is_background: true,
        };
        match run.run(environment) {
            Ok(finished) => return launcher::end(finished),
            Err(failure) if gates.any() => return launcher::refuse(arguments.client, &failure),
            Err(_) => {}
        }
    }
    let changes = if role == Role::Supervisor { undoing(environment) } else { Vec::new() };
    finish("watch", Format::Text, launch::become_command(&command.words, &changes).map(watch::exit_as))
}
