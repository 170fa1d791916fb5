//! Where an agent keeps its hooks, and what turns them off.

use std::path::Path;

use serde_json::{Value, json};

use super::coverage::Coverage;

/// How long an agent is told to wait for a hook.
pub const TIMEOUT_SECONDS: u64 = 30;

/// Paths are relative to the agent's home folder, or to its folder in a project.
pub struct Layout {
    pub project_folder: &'static str,
    pub hook_file: Option<HookFile>,
    pub plugin: Option<Plugin>,
    /// It loads a project's hooks only once the user has trusted the folder.
    pub needs_trusted_folder: bool,
    pub review: Option<Review>,
    /// It reads skills from its own folder, and not from `.agents`.
    pub has_own_skills: bool,
}

/// The JSON file that lists command hooks.
pub struct HookFile {
    pub path: &'static str,
    /// What stands in the list of an event, given the event's name and the command.
    pub entry: fn(&str, &str) -> Value,
    /// It must say `"version": 1`.
    pub is_versioned: bool,
    /// If not, the agent may skip a file that has a comment or a trailing comma.
    pub allows_comments: bool,
    /// Has the agent, given by its program, say for which of these settings it would skip the whole file.
    pub faults: Option<fn(&Path, Value) -> Vec<String>>,
    /// On Windows the agent runs a command in PowerShell, and not in a POSIX shell.
    pub uses_powershell: bool,
    /// Where early versions of the Python tool put their entries.
    pub legacy_path: Option<&'static str>,
}

/// shim's code that runs inside the agent.
pub struct Plugin {
    /// The folder or file that is shim's alone.
    pub place: &'static str,
    /// Each file's path and text, the code first.
    pub files: &'static [(&'static str, &'static str)],
    pub optional: Option<OptionalPlugin>,
}

/// For an agent whose older versions ignore the plugin, and run only the command hooks.
pub struct OptionalPlugin {
    pub first_version: [u32; 3],
    pub coverage_without: Coverage,
    /// The tool that is called so often that the plugin judges its calls, which spares a process for each.
    pub judges_calls_of: &'static str,
}

/// For an agent that skips each hook until the user has reviewed it. shim only reads that record.
pub struct Review {
    /// The agent's command under which hooks are reviewed.
    pub command: &'static str,
    /// The settings file, in the home folder, that holds the record.
    pub file: &'static str,
    pub is_trusted: fn(settings: &Value, hook_file: &Path, handler: &Handler) -> bool,
}

/// One command in a hook file, and the way to it below `hooks`.
pub struct Handler<'a> {
    pub event: &'a str,
    pub index: usize,
    /// Its place in its group, for the agents that group them.
    pub inner: Option<usize>,
    /// The item in the event's list: the group, or the handler itself.
    pub entry: &'a Value,
    pub value: &'a Value,
}

/// What makes an agent run without shim's hooks, or under other settings. An agent may not use these itself.
pub struct Switches {
    /// The program that takes `options` and reads `variables`.
    pub program: Option<&'static str>,
    pub options: &'static [&'static str],
    pub variables: &'static [&'static str],
    /// The settings files besides the hook file.
    pub files: &'static [&'static str],
    /// JSON pointers to the keys that stop all hooks, each with the value that does so.
    pub off: &'static [(&'static str, bool)],
    /// JSON pointers to other keys that choose which hooks run.
    pub choices: &'static [&'static str],
}

/// The command is one string: an agent that knows no `args`, or another that reads the same file, would
/// run a bare `shim` and take its exit code for a refusal.
pub(in crate::agent) fn handler(command: &str, timeout_key: &str, timeout: u64) -> Value {
    json!({ "type": "command", "command": command, timeout_key: timeout })
}

pub(in crate::agent) fn group(command: &str, timeout: u64) -> Value {
    json!({ "hooks": [handler(command, "timeout", timeout)] })
}
