//! The files and keys on which shim's hooks depend: for self-protection, and for `shim doctor`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::entries::handlers;
use super::git;
use super::jsonc::Jsonc;
use super::layout::{AgentFolder, Scope};
use crate::agent::HookedAgent;
use crate::agent::hook::layout::Switches;
use crate::environment::Environment;
use crate::settings::Settings;

/// Set in a client's settings, these give the hook other settings or another program.
const VARIABLE_KEYS: [&str; 4] = ["/env/SHIM_CONFIG", "/env/XDG_CONFIG_HOME", "/env/HOME", "/env/PATH"];

/// Agents read each other's settings files, so each agent's switches count for all.
pub fn all_switches() -> impl Iterator<Item = &'static Switches> {
    HookedAgent::all().map(|agent| &agent.hooks.switches)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    /// All of it is shim's.
    Own,
    /// A client's file, of which [`shims_part`] matters.
    Shared,
}

pub fn guarded_paths(cwd: &Path, environment: &Environment) -> Vec<(PathBuf, Ownership)> {
    let project = crate::project::root(cwd);
    let mut own = vec![Settings::path(environment), environment.state_dir(), environment.scripts_dir()];
    own.extend(std::env::current_exe());
    own.push(
        crate::project::nearest_policy(cwd).unwrap_or_else(|| project.join(crate::project::POLICY_FILE)),
    );
    own.extend(environment.var("CLAUDE_PLUGIN_ROOT").map(PathBuf::from));
    own.extend(git::possible_hooks(project, environment).into_iter().filter(|hook| git::runs_shim(hook)));
    let mut shared = vec![project.join(".vscode/settings.json")];
    for scope in [Scope::User, Scope::Project] {
        for folder in HookedAgent::all().map(|agent| AgentFolder::new(agent, scope, cwd, environment)) {
            own.extend(folder.plugin_place());
            own.extend(folder.plugin_files("").into_iter().map(|(path, _)| path));
            if scope == Scope::User {
                // Where a marketplace keeps its copy of shim's plugin.
                own.push(folder.path.join("plugins/cache/shim"));
            }
            shared.extend(folder.switch_files());
        }
    }
    let own = own.into_iter().map(|path| (path, Ownership::Own));
    own.chain(shared.into_iter().map(|path| (path, Ownership::Shared))).collect()
}

/// Whatever in a client's file bears on shim's hooks, for comparing. `None` if the file is broken.
pub fn shims_part(path: &Path, text: &str) -> Option<Vec<String>> {
    let root = settings_in(path, text)?;
    let entries = handlers(&root).into_iter().filter(|handler| handler.is_ours());
    let mut part: Vec<_> =
        entries.map(|ours| format!("{} {} {}", ours.event, ours.entry["matcher"], ours.value)).collect();
    // A comment is enough to make some clients skip the file.
    part.extend(
        (!part.is_empty() && serde_json::from_str::<Value>(text).is_ok()).then(|| "plain JSON".into()),
    );
    part.extend(turned_off(&root).map(str::to_owned));
    let keys = all_switches().flat_map(|switches| switches.choices).chain(&VARIABLE_KEYS);
    part.extend(keys.filter_map(|key| Some(format!("{key} {}", root.pointer(key)?))));
    part.extend(plugins(&root).map(|(name, state)| format!("{name} {state}")));
    Some(part)
}

/// Whether `text` mentions something that can turn hooks off. It is for a change whose outcome is unknown.
pub fn names_a_switch(text: &str) -> bool {
    let off_keys =
        all_switches().flat_map(|switches| switches.off).filter_map(|(key, _)| key.rsplit('/').next());
    // A key such as `enabled` would be found in any settings.
    let distinct_keys = off_keys.filter(|key| key.to_ascii_lowercase().contains("hooks"));
    let variables =
        all_switches().flat_map(|switches| switches.choices).filter_map(|key| key.strip_prefix("/env/"));
    distinct_keys.chain(variables).chain(["SHIM_CONFIG", "shim@"]).any(|word| text.contains(word))
}

pub fn is_broken(path: &Path) -> bool {
    crate::files::read_text(path).is_ok_and(|text| settings_in(path, &text).is_none())
}

/// The key in the file that turns hooks off, if there is one.
pub fn switched_off_in(path: &Path) -> Option<String> {
    let root = read_settings(path)?;
    let module_off = plugins(&root).find(|(name, state)| name.starts_with("shim-hooks@") && **state == false);
    let key = turned_off(&root).next().map(|key| key[1..].replace('/', "."));
    key.or_else(|| module_off.map(|(name, _)| name.clone()))
}

/// The name of a marketplace plugin of shim's that the file enables.
pub fn plugin_enabled_in(path: &Path) -> Option<String> {
    let root = read_settings(path)?;
    let is_on = |state: &Value| *state == true || state["enabled"] == true;
    plugins(&root)
        .find(|(name, state)| !name.starts_with("shim-hooks@") && is_on(state))
        .map(|(name, _)| name.clone())
}

pub(super) fn read_settings(path: &Path) -> Option<Value> {
    settings_in(path, &crate::files::read_text(path).ok()?)
}

fn settings_in(path: &Path, text: &str) -> Option<Value> {
    if path.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(text).ok()
    } else {
        Some(Jsonc::parse(text).ok()?.value().unwrap_or_default())
    }
}

fn turned_off(root: &Value) -> impl Iterator<Item = &'static str> {
    all_switches()
        .flat_map(|switches| switches.off)
        .copied()
        .filter(|(key, off)| root.pointer(key).is_some_and(|value| value == off))
        .map(|(key, _)| key)
}

fn plugins(root: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let all = ["enabledPlugins", "plugins"].into_iter().filter_map(|key| root[key].as_object()).flatten();
    all.filter(|(name, _)| {
        matches!(name.split('@').next(), Some("shim" | "shim-hooks" | "shim-cli" | "shim-guard"))
    })
}
