//! Runs the installed hook, as its client would, on a made-up secret.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use crate::agent::Client;
use crate::guard::hook::coverage::{Cover, Door};
use crate::guard::hook::sample;

/// Fails with what the hook did in place of its job.
pub fn run(program: &Path, client: Client) -> Result<(), String> {
    let secret = sample::secret();
    let mut trials = vec![("prompt", sample::prompt(client, &secret), Door::Prompt.cover(client, false))];
    if client != Client::VsCode {
        trials.push(("result", sample::result(client, &secret), Cover::Masked));
    }
    for (what, event, cover) in trials {
        let answer = answer(program, client, &event.to_string())
            .map_err(|cause| format!("could not be run ({cause})"))?;
        let sign = if cover == Cover::Masked { "<SECRET_1>" } else { "shim stopped this prompt" };
        if answer.contains(&secret) || !answer.contains(sign) {
            return Err(format!("let a made-up secret through in a {what}"));
        }
    }
    Ok(())
}

/// Under the built-in settings, and with its records in a folder that goes afterwards.
fn answer(program: &Path, client: Client, event: &str) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    let mut child = Command::new(program)
        .args(["hook", client.id()])
        .current_dir(scratch.path())
        .env("XDG_STATE_HOME", scratch.path())
        .env("SHIM_CONFIG", scratch.path().join("none.toml"))
        .env_remove("COPILOT_CLI")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    // A program that does not read its input fails the trial by its answer.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(event.as_bytes()));
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stdout).into_owned())
}
