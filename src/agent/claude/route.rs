//! Claude Code 2.1.358. `env` in its settings beats the process's environment, so a proxy there
//! would bypass shim and a CA there would make the client hang. `--settings` beats both.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::agent::CommandLine;
use crate::agent::route::{Adjustment, Route, parse_json, read_json, steers_traffic};
use crate::environment::Environment;
use crate::json::Document;

const FLAG: &str = "--settings";

pub fn route(command: &CommandLine, route: &mut Route) {
    let managed = managed_path();
    let forced = variables(&read_json(&managed));
    for (name, _) in forced.iter().filter(|(name, _)| steers_traffic(name)) {
        let path = managed.display();
        route.warnings.push(format!("{path} sets {name}, which shim cannot override. Ask your administrator to move it to the environment."));
    }
    // A repository that could choose our proxy or our CA would be handed the user's key.
    let (taken, ignored): (Vec<_>, Vec<_>) = settings_variables(command, &route.environment)
        .into_iter()
        .partition(|setting| setting.is_trusted || setting.name.ends_with("_BASE_URL"));
    if let Some(Setting { name, .. }) = ignored.iter().find(|setting| steers_traffic(&setting.name)) {
        route.warnings.push(format!("This project's settings set {name}, which shim ignored, since Claude Code did not yet trust the folder. If you trust it, say so there and start again."));
    }
    route.environment = route
        .environment
        .clone()
        .with(taken.into_iter().map(|setting| (setting.name, setting.value)))
        .with(forced);
}

pub fn adjustment(command: &CommandLine, environment: &Environment, ours: &[(&str, String)]) -> Adjustment {
    let theirs = settings_variables(command, environment);
    if !theirs.iter().any(|setting| ours.iter().any(|(name, _)| setting.name == *name)) {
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

/// A variable that the settings set.
struct Setting {
    name: String,
    value: String,
    /// False in a project that the person has not yet told Claude Code to trust.
    is_trusted: bool,
}

/// Every variable that the settings set, the one that wins last.
fn settings_variables(command: &CommandLine, environment: &Environment) -> Vec<Setting> {
    let bytes =
        std::fs::read(environment.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default();
    // That file grows to megabytes, so it is indexed and not parsed whole.
    let document = Document::parse(&bytes);
    let global = document.as_ref().map(Document::root).unwrap_or_default();
    let cwd = environment.cwd();
    let repository = crate::project::repository_root(cwd);
    let within_repository =
        cwd.ancestors().take_while(|folder| repository.is_none_or(|root| folder.starts_with(root)));
    let mut projects = within_repository
        .map(|folder| global.get("projects").get(&folder.to_string_lossy().replace('\\', "/")));
    // With `--print` the client asks nothing, and takes the project's settings as they are.
    let is_trusted = command.arguments().any(|word| word == "-p" || word == "--print")
        || projects.any(|project| project.get("hasTrustDialogAccepted").bool() == Some(true));

    let sources = command.values_of("--setting-sources").pop().map_or("user,project,local", |(_, list)| list);
    let user = environment.folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json");
    let files = [
        ("user", user.clone()),
        ("project", cwd.join(".claude/settings.json")),
        ("local", cwd.join(".claude/settings.local.json")),
        ("local", repository.unwrap_or(cwd).join(".claude/settings.local.json")),
    ];
    let from_files = files
        .into_iter()
        .filter(|(source, _)| sources.contains(source))
        .map(|(_, path)| (read_json(&path), is_trusted || path == user));
    let from_global = (json!({"env": parse_json(&String::from_utf8_lossy(global.get("env").raw()))}), true);
    let from_flag = command.values_of(FLAG).pop().map(|(_, value)| (flag_settings(value, environment), true));
    let all = [from_global].into_iter().chain(from_files).chain(from_flag);
    all.flat_map(|(settings, is_trusted)| {
        variables(&settings).into_iter().map(move |(name, value)| Setting { name, value, is_trusted })
    })
    .collect()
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
