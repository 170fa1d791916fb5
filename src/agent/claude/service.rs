//! The background service of Claude Code 2.1.358, which `--bg`, `/background` and the left arrow use.
//! It starts on demand and keeps the environment of whoever started it.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::AGENT;
use super::route::managed_settings;
use crate::agent::CommandLine;
use crate::agent::route::read_json;
use crate::agent::service::{Handover, Role, Service, Visit, words_of};
use crate::environment::Environment;
use crate::files::is_written_since;

pub const SERVICE: Service = Service {
    wrapper_variable: WRAPPER,
    wrapper_file: SETTINGS,
    wrapper_key: WRAPPER_KEY,
    users_wrapper,
    role,
    handover,
};

const WRAPPER: &str = "CLAUDE_CODE_PROCESS_WRAPPER";
const WRAPPER_KEY: &str = "processWrapper";
const SETTINGS: &str = "settings.json";
/// Commands that work on conversations which are in the background already.
const SERVICE_COMMANDS: [&str; 3] = ["agents", "attach", "respawn"];

/// The variable beats the settings.
fn users_wrapper(environment: &Environment) -> Vec<String> {
    let from_settings = || {
        let files = managed_settings().into_iter().rev().chain([(AGENT.home)(environment).join(SETTINGS)]);
        files.map(|path| read_json(&path)).find_map(|settings| {
            settings["env"][WRAPPER].as_str().or(settings[WRAPPER_KEY].as_str()).map(str::to_owned)
        })
    };
    let text = environment.var(WRAPPER).map(str::to_owned).or_else(from_settings).unwrap_or_default();
    words_of(&text).unwrap_or_default()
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

/// The client keeps one state file for each background conversation, which does not say what terminal
/// it came from. So it is taken for this run's if one of the run's commands could have made it.
fn handover(visit: &Visit<'_>) -> Option<Handover> {
    let any = |test: fn(&CommandLine) -> bool| visit.commands.iter().any(test);
    let dispatches = any(|command| command.has_flag(&["--bg", "--background"]));
    let is_interactive = any(|command| !command.has_flag(&["-p", "--print"]));
    let opens_any =
        any(|command| command.arguments().next().is_some_and(|word| SERVICE_COMMANDS.contains(&word)));
    let is_ours = |job: &Value| {
        let cwd = job["originCwd"].as_str().or(job["cwd"].as_str());
        let began_here = cwd.is_some_and(|cwd| Path::new(cwd).starts_with(visit.environment.cwd()));
        let moved_from_here = visit.conversations.iter().any(|id| job["movedFromSessionId"] == **id);
        is_since(&job["createdAt"], visit.since)
            && (dispatches || moved_from_here || is_interactive && began_here)
    };
    let folder = (AGENT.home)(visit.environment);
    let active = active_jobs(&folder, visit.since);
    if !active.iter().any(|job| opens_any || is_ours(job)) {
        return None;
    }
    // Given a wrapper, the client restarts a service that has none, and keeps that one's workers as they are.
    let (lock, roster) =
        (read_json(&folder.join("daemon.lock")), read_json(&folder.join("daemon/roster.json")));
    let has_older_worker = |job: &Value| {
        let worker = &roster["workers"][job["daemonShort"].as_str().unwrap_or_default()];
        worker["startedAt"].as_u64().is_some_and(|at| Some(at) < lock["startedAt"].as_u64())
    };
    let wrapper = lock["processWrapper"].as_str().filter(|_| !active.iter().any(has_older_worker));
    Some(Handover { wrapper: wrapper.unwrap_or_default().to_owned() })
}

/// The state of each background conversation that has changed since then.
fn active_jobs(folder: &Path, since: Timestamp) -> Vec<Value> {
    /// File systems round the time at which a file was written.
    const SLACK: SignedDuration = SignedDuration::from_secs(2);
    let was_written =
        |path: &PathBuf| path.metadata().is_ok_and(|file| is_written_since(&file, Some(since - SLACK)));
    let jobs = std::fs::read_dir(folder.join("jobs")).into_iter().flatten().flatten();
    let states =
        jobs.map(|job| job.path().join("state.json")).filter(was_written).map(|path| read_json(&path));
    states.filter(|job| is_since(&job["updatedAt"], since)).collect()
}

fn is_since(time: &Value, since: Timestamp) -> bool {
    time.as_str().and_then(|at| at.parse::<Timestamp>().ok()).is_some_and(|at| at >= since)
}
