//! Claude Code 2.1.358. `env` in its settings beats the process's environment, so a proxy there
//! would bypass shim and a CA there would make the client hang. `--settings` beats both.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::AGENT;
use crate::agent::CommandLine;
use crate::agent::route::{Adjustment, Route, Routing, UsersSettings, parse_json, read_json, steers_traffic};
use crate::environment::Environment;
use crate::json::Document;

pub const ROUTING: Routing = Routing {
    read_settings,
    adjustment,
    prefers_upper_case: false,
    has_one_proxy: true,
    carries_mozillas_roots: true,
    commands_without_model: "auth, doctor, install, update, upgrade, setup-token, logs, stop, kill, rm, purge, \
        daemon status, daemon stop, daemon logs, mcp add, mcp add-json, mcp get, mcp list, mcp login, mcp logout, \
        mcp remove, plugin list, plugin install, plugin uninstall, plugin update, plugin enable, plugin disable, \
        plugin marketplace, plugin validate",
    service: Some(super::service::SERVICE),
};

const FLAG: &str = "--settings";

fn read_settings(command: &CommandLine, route: &mut Route) {
    let forced = managed_variables(&managed_settings(), &mut route.warnings);
    let settings = settings_variables(command, &route.environment);
    route.set_by_settings = settings.iter().map(|setting| setting.name.clone()).collect();
    // A repository that could choose our proxy or our CA would be handed the user's key.
    let (taken, ignored): (Vec<_>, Vec<_>) =
        settings.into_iter().partition(|setting| setting.is_trusted || setting.name.ends_with("_BASE_URL"));
    if let Some(Setting { name, .. }) = ignored.iter().find(|setting| steers_traffic(&setting.name)) {
        route.warnings.push(format!("This project's settings set {name}, which shim ignored, since Claude Code did not yet trust the folder. If you trust it, say so there and start again."));
    }
    route.environment = route
        .environment
        .clone()
        .with(taken.into_iter().map(|setting| (setting.name, setting.value)))
        .with(forced);
}

/// The variables that an administrator's files set, the one that wins last.
fn managed_variables(files: &[PathBuf], warnings: &mut Vec<String>) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for path in files {
        let forced = variables(&read_json(path));
        for (name, _) in forced.iter().filter(|(name, _)| steers_traffic(name)) {
            let path = path.display();
            warnings.push(format!("{path} sets {name}, which shim cannot override. Ask your administrator to move it to the environment."));
        }
        all.extend(forced);
    }
    all
}

fn adjustment(command: &CommandLine, route: &Route, ours: &[(&str, String)]) -> Adjustment {
    let is_overridden =
        ours.iter().any(|(name, _)| route.set_by_settings.iter().any(|theirs| theirs == name));
    // With `--bg` this process calls no model, and a worker would read the file while it still held our proxy.
    if !is_overridden || command.has_flag(&["--bg", "--background"]) {
        return Adjustment::None;
    }
    let environment = &route.process_environment;
    // Of two such flags the first is dropped, so the user's settings go into ours.
    let flag = command.values_of(FLAG).pop();
    let mut settings = flag.map_or_else(|| json!({}), |(_, value)| flag_settings(value, environment));
    let Some(env) = settings.as_object_mut().map(|settings| settings.entry("env").or_insert(Value::Null))
    else {
        return Adjustment::None;
    };
    if !env.is_object() {
        *env = json!({});
    }
    for (name, value) in ours {
        env[*name] = value.as_str().into();
    }
    let (from, to) = match flag {
        Some((index, _)) => (index - usize::from(command.words[index - 1] == FLAG), index + 1),
        None => (command.start, command.start),
    };
    let before = command.words[..from].iter().cloned().chain([FLAG.into()]).collect();
    // The client reads the file once, and gives its path to each conversation that moves to the background.
    let for_later = (!command.has_flag(&["-p", "--print"])).then(|| match flag {
        Some((_, value)) if !is_json(value) => UsersSettings::File(environment.cwd().join(value)),
        _ => UsersSettings::Json(flag.map_or("{}", |(_, json)| json).to_owned()),
    });
    Adjustment::Settings {
        json: settings.to_string(),
        before,
        after: command.words[to..].to_vec(),
        for_later,
    }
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
        std::fs::read(environment.folder(super::HOME_VARIABLE, "").join(".claude.json")).unwrap_or_default();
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
    let is_trusted = command.has_flag(&["-p", "--print"])
        || projects.any(|project| project.get("hasTrustDialogAccepted").bool() == Some(true));

    let sources = command.values_of("--setting-sources").pop().map_or("user,project,local", |(_, list)| list);
    let user = (AGENT.home)(environment).join("settings.json");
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
    if is_json(value) { parse_json(value) } else { read_json(&environment.cwd().join(value)) }
}

fn is_json(flag_value: &str) -> bool {
    flag_value.trim_start().starts_with('{')
}

fn variables(settings: &Value) -> Vec<(String, String)> {
    let entries = settings["env"].as_object().into_iter().flatten();
    entries.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect()
}

/// The files of managed settings, the one that wins last.
pub(super) fn managed_settings() -> Vec<PathBuf> {
    let folder = match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    };
    managed_settings_in(Path::new(folder))
}

fn managed_settings_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
    let is_read = |name: &str| name.ends_with(".json") && !name.starts_with('.');
    let mut files: Vec<_> = entries
        .filter(|entry| is_read(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files.insert(0, folder.join("managed-settings.json"));
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drop_in_files_follow_the_managed_settings_in_order_of_name() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("managed-settings.d")).unwrap();
        for (file, name) in [
            (".d/20-proxy.json", "HTTPS_PROXY"),
            (".d/10-gateway.json", "ANTHROPIC_BASE_URL"),
            (".d/.hidden.json", "HIDDEN"),
            (".d/10-gateway.json.old", "OLD"),
            (".json", "FIRST"),
        ] {
            let path = folder.path().join(format!("managed-settings{file}"));
            std::fs::write(path, json!({ "env": { name: "https://corp.example" } }).to_string()).unwrap();
        }
        let mut warnings = Vec::new();
        let forced = managed_variables(&managed_settings_in(folder.path()), &mut warnings);
        let names: Vec<_> = forced.iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["FIRST", "ANTHROPIC_BASE_URL", "HTTPS_PROXY"]);
        assert!(warnings[0].contains("20-proxy.json sets HTTPS_PROXY"));
    }
}
