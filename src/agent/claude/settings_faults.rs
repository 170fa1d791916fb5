//! Claude Code 2.1.358 skips a whole settings file, hooks and all, for one value of the wrong type. Only it
//! knows the types, so its own `doctor` is asked about a copy of the file.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// Nothing listens here, so the client's check of its connection goes nowhere.
const NO_PROXY_THERE: &str = "http://127.0.0.1:0";

pub fn ask_client(program: &Path, settings: Value) -> Vec<String> {
    let said = doctor_on(program, &without_programs(settings)).unwrap_or_default();
    let faults = said.lines().filter_map(|line| Some(line.split_once("settings.json › ")?.1));
    // The client drops such a value alone.
    faults
        .filter(|fault| !fault.contains("skipped") && !fault.contains("ignored"))
        .map(str::to_owned)
        .collect()
}

/// A project's file must not get a program of its choice run by a check, nor a key copied.
fn without_programs(mut settings: Value) -> Value {
    if let Some(keys) = settings.as_object_mut() {
        let runs = |key: &str| ["Helper", "Refresh", "Export"].iter().any(|end| key.ends_with(end));
        keys.retain(|key, value| !(key == "env" && value.is_object() || runs(key) && value.is_string()));
    }
    settings
}

fn doctor_on(program: &Path, settings: &Value) -> io::Result<String> {
    let scratch = tempfile::tempdir()?;
    crate::files::create_private(&scratch.path().join("settings.json"), settings.to_string().as_bytes())?;
    let output = Command::new(program)
        .arg("doctor")
        .current_dir(scratch.path())
        .env(super::HOME_VARIABLE, scratch.path())
        .envs(["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"].map(|name| (name, NO_PROXY_THERE)))
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .stdin(Stdio::null())
        .output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
