//! The files and keys on which shim's hooks depend: for self-protection, and for `shim doctor`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::Value;

use super::entries::handlers;
use super::git;
use super::jsonc::Jsonc;
use super::layout::{self, Layout, Scope};
use crate::agent::Client;
use crate::environment::Environment;
use crate::settings::Settings;

/// The clients' keys that stop hooks from running, with the value that does so.
const OFF: [(&str, bool); 6] = [
    ("/disableAllHooks", true),
    ("/allowManagedHooksOnly", true),
    ("/hooksConfig/enabled", false),
    ("/features/hooks", false),
    ("/features/codex_hooks", false),
    ("/chat.useHooks", false),
];
/// Other keys that choose which hooks run.
const CHOICES: [&str; 3] = ["/hooks/state", "/hooks/disabled", "/hooksConfig/disabled"];
/// Set in a client's settings, these give the hook other settings or another program.
const VARIABLES: [&str; 6] =
    ["SHIM_CONFIG", "XDG_CONFIG_HOME", "HOME", "PATH", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SHELL_PREFIX"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// All of it is shim's.
    Own,
    /// A client's file, of which [`shims_part`] matters.
    Shared,
}

pub fn guarded_paths(cwd: &Path, environment: &Environment) -> Vec<(PathBuf, Sharing)> {
    let project = layout::project(cwd);
    let mut own = vec![Settings::path(environment), environment.state_dir()];
    own.extend(std::env::current_exe());
    own.push(
        crate::project::nearest_policy(cwd).unwrap_or_else(|| project.join(crate::project::POLICY_FILE)),
    );
    own.extend(environment.var("CLAUDE_PLUGIN_ROOT").map(PathBuf::from));
    own.extend(git::possible_hooks(project, environment).into_iter().filter(|hook| git::runs_shim(hook)));
    let mut shared = vec![project.join(".vscode/settings.json")];
    for scope in [Scope::User, Scope::Project] {
        for layout in
            Client::value_variants().iter().map(|client| Layout::new(*client, scope, cwd, environment))
        {
            own.extend(layout.own_place());
            own.extend(layout.own_files("").into_iter().map(|(path, _)| path));
            if scope == Scope::User && matches!(layout.client, Client::Claude | Client::Codex) {
                own.push(layout.folder.join("plugins/cache/shim"));
            }
            shared.extend(layout.switch_files());
        }
    }
    let own = own.into_iter().map(|path| (path, Sharing::Own));
    own.chain(shared.into_iter().map(|path| (path, Sharing::Shared))).collect()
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
    let variables = VARIABLES.map(|name| format!("/env/{name}"));
    let keys = CHOICES.into_iter().chain(variables.iter().map(String::as_str));
    part.extend(keys.filter_map(|key| Some(format!("{key} {}", root.pointer(key)?))));
    part.extend(plugins(&root).map(|(name, state)| format!("{name} {state}")));
    Some(part)
}

/// For text that cannot be applied to a file and compared.
pub fn names_a_switch(text: &str) -> bool {
    let keys = OFF.iter().filter_map(|(key, _)| key.rsplit('/').next()).filter(|key| key.contains("ooks"));
    keys.chain(["hooksConfig", "SHIM_CONFIG", "CLAUDE_CODE_SIMPLE", "shim@", "shim-hooks@"])
        .any(|key| text.contains(key))
}

pub fn is_broken(path: &Path) -> bool {
    crate::files::read_text(path).is_ok_and(|text| settings_in(path, &text).is_none())
}

/// The key in the file that turns hooks off, if there is one.
pub fn switched_off_in(path: &Path) -> Option<String> {
    let root = settings_in(path, &crate::files::read_text(path).ok()?)?;
    let module_off = plugins(&root).find(|(name, state)| name.starts_with("shim-hooks@") && **state == false);
    let key = turned_off(&root).next().map(|key| key[1..].replace('/', "."));
    key.or_else(|| module_off.map(|(name, _)| name.clone()))
}

/// The name of a marketplace plugin of shim's that the file enables.
pub fn plugin_enabled_in(path: &Path) -> Option<String> {
    let root = settings_in(path, &crate::files::read_text(path).ok()?)?;
    let is_on = |state: &Value| *state == true || state["enabled"] == true;
    plugins(&root)
        .find(|(name, state)| !name.starts_with("shim-hooks@") && is_on(state))
        .map(|(name, _)| name.clone())
}

pub(super) fn settings_in(path: &Path, text: &str) -> Option<Value> {
    if path.extension().is_some_and(|extension| extension == "toml") {
        toml::from_str(text).ok()
    } else {
        Some(Jsonc::parse(text).ok()?.value().unwrap_or_default())
    }
}

fn turned_off(root: &Value) -> impl Iterator<Item = &'static str> {
    OFF.into_iter()
        .filter(|(key, off)| root.pointer(key).is_some_and(|value| value == off))
        .map(|(key, _)| key)
}

fn plugins(root: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let all = ["enabledPlugins", "plugins"].into_iter().filter_map(|key| root[key].as_object()).flatten();
    all.filter(|(name, _)| {
        matches!(name.split('@').next(), Some("shim" | "shim-hooks" | "shim-cli" | "shim-guard"))
    })
}
