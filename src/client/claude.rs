//! Claude Code 2.1.358. `env` in its settings beats the process's environment, so a proxy there
//! would bypass shim and a CA there would make the client hang. `--settings` beats both.

use std::path::PathBuf;

use serde_json::Value;

use super::CommandLine;
use super::route::{Adjustment, Route, parse_json, read_json, steers_traffic};
use crate::environment::Environment;
use crate::json::Document;

const FLAG: &str = "--settings";

pub(super) fn route(command: &CommandLine, route: &mut Route) {
    let managed = managed_path();
    let forced = variables(&read_json(&managed));
    for (name, _) in forced.iter().filter(|(name, _)| steers_traffic(name)) {
        let path = managed.display();
        route.warnings.push(format!("{path} sets {name}, which shim cannot override. Ask your administrator to move it to the environment."));
    }
    route.environment =
        route.environment.clone().with(settings_variables(command, &route.environment)).with(forced);
}

pub(super) fn adjustment(
    command: &CommandLine,
    environment: &Environment,
    ours: &[(&str, String)],
) -> Adjustment {
    let theirs = settings_variables(command, environment);
    if !theirs.iter().any(|(name, _)| ours.iter().any(|(our_name, _)| name == our_name)) {
        return Adjustment::None;
    }
    // Of two such flags the first is dropped, so the user's settings go into ours.
    let flag = command.values_of(FLAG).pop();
    let mut settings = flag
        .map_or_else(|| Value::Object(Default::default()), |(_, value)| flag_settings(value, environment));
    let Some(env) = settings.as_object_mut().map(|settings| settings.entry("env").or_insert(Value::Null))
    else {
        return Adjustment::None;
    };
    if !env.is_object() {
        *env = Value::Object(Default::default());
    }
    for (name, value) in ours {
        env[*name] = value.as_str().into();
    }
    let (from, to) = match flag {
        Some((index, _)) => (index - usize::from(command.words[index - 1] == FLAG), index + 1),
        None => (command.start, command.start),
    };
    let before = command.words[..from].iter().cloned().chain([FLAG.into()]).collect();
    Adjustment::Settings { json: settings.to_string(), before, after: command.words[to..].to_vec() }
}

/// Every variable that the settings set, the one that wins last.
fn settings_variables(command: &CommandLine, environment: &Environment) -> Vec<(String, String)> {
    let sources = command.values_of("--setting-sources").pop().map_or("user,project,local", |(_, list)| list);
    let files = [
        ("user", environment.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")),
        ("project", environment.cwd().join(".claude/settings.json")),
        ("local", environment.cwd().join(".claude/settings.local.json")),
    ];
    let from_files =
        files.into_iter().filter(|(source, _)| sources.contains(source)).map(|(_, path)| read_json(&path));
    let from_flag = command.values_of(FLAG).pop().map(|(_, value)| flag_settings(value, environment));
    [global_config(environment)]
        .into_iter()
        .chain(from_files)
        .chain(from_flag)
        .flat_map(|settings| variables(&settings))
        .collect()
}

/// Only the `env` of `.claude.json`, a file that grows to megabytes.
fn global_config(environment: &Environment) -> Value {
    let bytes =
        std::fs::read(environment.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default();
    let env = Document::parse(&bytes)
        .ok()
        .and_then(|document| serde_json::from_slice::<Value>(document.root().get("env").raw()).ok());
    serde_json::json!({ "env": env })
}

/// The flag takes JSON, or the path of a file.
fn flag_settings(value: &str, environment: &Environment) -> Value {
    if value.trim_start().starts_with('{') {
        parse_json(value)
    } else {
        read_json(&environment.cwd().join(value))
    }
}

fn variables(settings: &Value) -> Vec<(String, String)> {
    let entries = settings["env"].as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
}

fn managed_path() -> PathBuf {
    let folder = match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    };
    PathBuf::from(folder).join("managed-settings.json")
}
