//! Where each client keeps its hooks, and what shim puts there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agent::Client;
use crate::environment::Environment;

/// How long a client is told to wait for a hook.
pub const TIMEOUT_SECONDS: u64 = 30;
/// The most that Codex 0.177.4 gives its last event.
const CODEX_END_SECONDS: u64 = 3;

/// The first line of each code file that is shim's alone.
pub const MARK: &str = "// Written by `shim install`.";
/// The line of a plugin that names the program.
pub const PROGRAM_LINE: &str = "const SHIM = ";
const MODULE: &str = include_str!("../../plugins/claude/hooks/register.ts");
const OPENCODE_PLUGIN: &str = include_str!("../../plugins/opencode/shim.js");

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    User,
    Project,
}

/// The events that shim hooks. OpenCode has a plugin in their place.
pub fn events(client: Client) -> &'static [&'static str] {
    match client {
        Client::Claude => {
            &["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd"]
        }
        Client::Codex => &["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"],
        Client::Gemini => &["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"],
        Client::Copilot => &[
            "userPromptSubmitted",
            "userPromptTransformed",
            "preToolUse",
            "postToolUse",
            "postToolUseFailure",
            "agentStop",
            "sessionEnd",
        ],
        Client::OpenCode => &[],
        Client::Cursor => &[
            "beforeSubmitPrompt",
            "beforeReadFile",
            "preToolUse",
            "postToolUse",
            "postToolUseFailure",
            "sessionEnd",
        ],
        Client::VsCode => &["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
    }
}

/// What stands in the list of `event`. The command is one string: a client that knows no `args`, or
/// another that reads the same file, would run a bare `shim` and take its exit code for a block.
pub fn entry(client: Client, event: &str, command: &str) -> Value {
    let handler = |key: &str, timeout: u64| json!({ "type": "command", "command": command, key: timeout });
    let group = |handler| json!({ "hooks": [handler] });
    match client {
        Client::Codex if event == "SessionEnd" => group(handler("timeout", CODEX_END_SECONDS)),
        Client::Claude | Client::Codex => group(handler("timeout", TIMEOUT_SECONDS)),
        Client::Gemini => group(handler("timeout", TIMEOUT_SECONDS * 1000)),
        Client::Copilot => handler("timeoutSec", TIMEOUT_SECONDS),
        Client::Cursor | Client::VsCode | Client::OpenCode => handler("timeout", TIMEOUT_SECONDS),
    }
}

/// Whether the file must say `"version": 1`.
pub fn is_versioned(client: Client) -> bool {
    matches!(client, Client::Copilot | Client::Cursor)
}

/// One client's folder, for the user or in one project.
pub struct Layout {
    pub client: Client,
    pub folder: PathBuf,
}

impl Layout {
    pub fn new(client: Client, scope: Scope, cwd: &Path, environment: &Environment) -> Self {
        let folder = match (scope, client) {
            (Scope::Project, Client::Copilot | Client::VsCode) => project(cwd).join(".github"),
            (Scope::Project, _) => project(cwd).join(format!(".{}", client.id())),
            (_, Client::Claude) => environment.folder("CLAUDE_CONFIG_DIR", ".claude"),
            (_, Client::Codex) => environment.folder("CODEX_HOME", ".codex"),
            (_, Client::Gemini) => environment.folder("GEMINI_CLI_HOME", "").join(".gemini"),
            (_, Client::Copilot) => environment.folder("COPILOT_HOME", ".copilot"),
            (_, Client::OpenCode) => environment.folder("XDG_CONFIG_HOME", ".config").join("opencode"),
            (_, Client::Cursor) => environment.home().join(".cursor"),
            (_, Client::VsCode) => environment.home().join(".copilot"),
        };
        Self { client, folder }
    }

    /// The JSON file that holds the entries.
    pub fn hook_file(&self) -> Option<PathBuf> {
        Some(self.folder.join(match self.client {
            Client::Claude | Client::Gemini => "settings.json",
            Client::Codex | Client::Cursor => "hooks.json",
            Client::Copilot => "hooks/shim.json",
            Client::VsCode => "hooks/shim-vscode.json",
            Client::OpenCode => return None,
        }))
    }

    /// Where early versions of the Python tool put theirs.
    pub fn legacy_file(&self) -> Option<PathBuf> {
        (self.client == Client::Copilot).then(|| self.folder.join("hooks/shim-guard.json"))
    }

    /// The files in which the client's hooks can be switched off, or a plugin switched on.
    pub fn switch_files(&self) -> Vec<PathBuf> {
        let others: &[_] = match self.client {
            Client::Claude => &["settings.local.json"],
            Client::Codex => &["config.toml"],
            Client::Copilot => &["settings.json", "config.json"],
            _ => &[],
        };
        self.hook_file().into_iter().chain(others.iter().map(|name| self.folder.join(name))).collect()
    }

    /// The folder or file that is shim's alone. Claude Code loads a plugin from `skills` with no setting.
    pub fn own_place(&self) -> Option<PathBuf> {
        match self.client {
            Client::Claude => Some(self.folder.join("skills/shim-hooks")),
            Client::OpenCode => Some(self.folder.join("plugins/shim.js")),
            _ => None,
        }
    }

    /// The files in that place with their text, the code first.
    pub fn own_files(&self, program: &str) -> Vec<(PathBuf, String)> {
        let Some(place) = self.own_place() else { return Vec::new() };
        let code = |text: &str| {
            text.replacen(&format!("{PROGRAM_LINE}\"shim\""), &format!("{PROGRAM_LINE}{}", json!(program)), 1)
        };
        if self.client == Client::OpenCode {
            return vec![(place, code(OPENCODE_PLUGIN))];
        }
        let manifest =
            json!({ "name": "shim-hooks", "description": "Masks what shim's command hooks cannot." });
        // A client that knows no modules demands `hooks`.
        let hooks = json!({ "modules": ["./register.ts"], "hooks": {} });
        vec![
            (place.join("hooks/register.ts"), code(MODULE)),
            (place.join("hooks/hooks.json"), format!("{hooks:#}\n")),
            (place.join(".claude-plugin/plugin.json"), format!("{manifest:#}\n")),
        ]
    }
}

pub fn project(cwd: &Path) -> &Path {
    crate::project::root(cwd)
}
