//! An agent's hook layout as paths on this machine, for the user or in one project.

use std::path::{Path, PathBuf};

use crate::agent::HookedAgent;
use crate::environment::Environment;

/// The first line of each code file that is shim's alone.
pub const MARK: &str = "// Written by `shim install`.";
/// The line of a plugin that names the program.
pub const PROGRAM_LINE: &str = "const SHIM = ";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
}

pub struct AgentFolder {
    pub agent: HookedAgent,
    pub path: PathBuf,
}

impl AgentFolder {
    pub fn new(agent: HookedAgent, scope: Scope, cwd: &Path, environment: &Environment) -> Self {
        let path = match scope {
            Scope::Project => crate::project::root(cwd).join(agent.hooks.layout.project_folder),
            Scope::User => (agent.client.agent().home)(environment),
        };
        Self { agent, path }
    }

    pub fn hook_file(&self) -> Option<PathBuf> {
        Some(self.path.join(self.agent.hooks.layout.hook_file.as_ref()?.path))
    }

    pub fn legacy_file(&self) -> Option<PathBuf> {
        Some(self.path.join(self.agent.hooks.layout.hook_file.as_ref()?.legacy_path?))
    }

    /// The files in which the agent's hooks can be switched off, or a plugin switched on.
    pub fn switch_files(&self) -> Vec<PathBuf> {
        let others = self.agent.hooks.switches.files.iter().map(|name| self.path.join(name));
        self.hook_file().into_iter().chain(others).collect()
    }

    pub fn plugin_place(&self) -> Option<PathBuf> {
        Some(self.path.join(self.agent.hooks.layout.plugin.as_ref()?.place))
    }

    /// The plugin's files with their text, the code first, made to call `program`.
    pub fn plugin_files(&self, program: &str) -> Vec<(PathBuf, String)> {
        let line = |program: &str| format!("{PROGRAM_LINE}{}", serde_json::Value::from(program));
        let files = self.agent.hooks.layout.plugin.iter().flat_map(|plugin| plugin.files);
        files
            .map(|(path, text)| (self.path.join(path), text.replacen(&line("shim"), &line(program), 1)))
            .collect()
    }
}
