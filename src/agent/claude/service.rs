//! The background service of Claude Code 2.1.358, which `--bg`, `/background` and the left arrow use.
//! It starts on demand and keeps the environment of whoever started it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::AGENT;
use super::route::managed_settings;
use crate::agent::CommandLine;
use crate::agent::route::read_json;
use crate::agent::service::{Handover, Role, Service, Visit};
use crate::environment::Environment;

pub const SERVICE: Service =
    Service { wrapper_variable: WRAPPER, users_wrapper, role, worker_folder, handover };

const WRAPPER: &str = "CLAUDE_CODE_PROCESS_WRAPPER";
/// Commands that work on conversations which are in the background already.
const SERVICE_COMMANDS: [&str; 3] = ["agents", "attach", "respawn"];

/// The variable beats the settings. Its value is a JSON array or a command line.
fn users_wrapper(environment: &Environment) -> Vec<String> {
    let from_settings = || {
        let files = [managed_settings(), (AGENT.home)(environment).join("settings.json")];
        files.iter().map(|path| read_json(path)).find_map(|settings| {
            settings["env"][WRAPPER].as_str().or(settings["processWrapper"].as_str()).map(str::to_owned)
        })
    };
    let text = environment.var(WRAPPER).map(str::to_owned).or_else(from_settings).unwrap_or_default();
    serde_json::from_str(&text).ok().or_else(|| shlex::split(&text)).unwrap_or_default()
}

fn role(command: &CommandLine, environment: &Environment) -> Role {
    let is_daemon = command.words.windows(2).any(|pair| pair == ["daemon", "run"]);
    if is_daemon || command.words.iter().any(|word| word == "--bg-pty-host") {
        Role::Supervisor
    } else if environment.var("CLAUDE_CODE_SESSION_KIND") == Some("bg") {
        Role::Worker
    } else {
        Role::Other
    }
}

/// A worker connects to its provider a moment before it writes this file.
fn worker_folder(environment: &Environment, process: u32) -> Option<PathBuf> {
    let path = (AGENT.home)(environment).join(format!("sessions/{process}.json"));
    (0..100).find_map(|attempt| {
        std::thread::sleep(Duration::from_millis(if attempt == 0 { 0 } else { 20 }));
        read_json(&path)["cwd"].as_str().map(Into::into)
    })
}

/// The client keeps one state file for each background conversation, which does not say what terminal
/// it came from. So one that began in this run's folder while the run lasted is taken for this run's.
fn handover(visit: &Visit<'_>) -> Option<Handover> {
    let environment = &visit.route.process_environment;
    let folder = (AGENT.home)(environment);
    let opens_any = visit.command.arguments().next().is_some_and(|word| SERVICE_COMMANDS.contains(&word));
    let is_ours = |job: &Value| {
        let is_recent = |key| {
            job[key].as_str().and_then(|at| at.parse::<Timestamp>().ok()).is_some_and(|at| at >= visit.since)
        };
        let began_here = job["originCwd"]
            .as_str()
            .or(job["cwd"].as_str())
            .is_some_and(|cwd| Path::new(cwd).starts_with(environment.cwd()));
        visit.conversations.iter().any(|id| job["movedFromSessionId"] == **id) && is_recent("createdAt")
            || began_here && is_recent("createdAt")
            || opens_any && is_recent("updatedAt")
    };
    let jobs =
        std::fs::read_dir(folder.join("jobs")).ok()?.flatten().map(|job| job.path().join("state.json"));
    let was_written = |path: &PathBuf| {
        let at =
            path.metadata().and_then(|file| file.modified()).ok().and_then(|at| Timestamp::try_from(at).ok());
        at.is_some_and(|at| at >= visit.since - CLOCK_SLACK)
    };
    jobs.filter(was_written).map(|path| read_json(&path)).find(is_ours)?;
    let lock = read_json(&folder.join("daemon.lock"));
    Some(Handover { wrapper: lock["processWrapper"].as_str().unwrap_or_default().to_owned() })
}

/// File systems round the time at which a file was written.
const CLOCK_SLACK: jiff::SignedDuration = jiff::SignedDuration::from_secs(2);
