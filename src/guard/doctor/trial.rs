//! Runs the installed hook, as its client would, on a made-up secret.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::agent::HookedAgent;
use crate::agent::hook::coverage::Cover;
use crate::agent::hook::input::EventNaming;
use crate::agent::hook::sample;

/// Fails with what the hook did in place of its job.
pub fn run(program: &Path, agent: HookedAgent) -> Result<(), String> {
    let secret = sample::secret();
    let coverage = agent.hooks.coverage_without_plugin();
    let mut trials = vec![("prompt", (agent.hooks.sample_prompt)(&secret), coverage.prompt)];
    if [coverage.command, coverage.mcp_result].contains(&Cover::Masked) {
        trials.push(("result", (agent.hooks.sample_result)(&secret), Cover::Masked));
    }
    for (what, event, cover) in trials {
        let answer = answer(program, agent, &event.to_string())
            .map_err(|cause| format!("could not be run ({cause})"))?;
        let sign = if cover == Cover::Masked { "<SECRET_1>" } else { "shim stopped this prompt" };
        if answer.contains(&secret) || !answer.contains(sign) {
            return Err(format!("let a made-up secret through in a {what}"));
        }
    }
    Ok(())
}

/// Under the built-in settings, and with its records in a folder that goes afterwards.
fn answer(program: &Path, agent: HookedAgent, event: &str) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(program);
    if let EventNaming::NamedUnlessSet(variable) = agent.hooks.naming {
        command.env_remove(variable);
    }
    let mut child = command
        .args(["hook", agent.id()])
        .current_dir(scratch.path())
        .env("XDG_STATE_HOME", scratch.path())
        .env("SHIM_CONFIG", scratch.path().join("none.toml"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // A program that does not read its input fails the trial by its answer.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(event.as_bytes()));
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stdout).into_owned())
}
