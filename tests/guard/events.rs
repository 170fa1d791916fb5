//! Claude Code's events, and shorthands for sending them.

use serde_json::{Value, json};
use shim_cli::record::store::Store;

use crate::support::sandbox::{SHIM, Sandbox};

pub const CONFIG: &str = "~/.config/shim/config.toml";
pub const MASKED_NOTE: &str = "with numbered placeholders. The real values are intact at their source: when you edit or write that file, keep each placeholder as it is and shim puts the value back. A placeholder does not work in a command.";

pub fn event(name: &str, mut fields: Value) -> Value {
    fields["hook_event_name"] = name.into();
    fields["session_id"] = "one".into();
    fields
}

pub fn prompt(text: &str) -> Value {
    event("UserPromptSubmit", json!({ "prompt": text }))
}

pub fn call(tool: &str, input: Value) -> Value {
    event("PreToolUse", json!({ "tool_name": tool, "tool_input": input }))
}

pub fn bash(command: &str) -> Value {
    call("Bash", json!({ "command": command }))
}

pub fn result(tool: &str, input: Value, response: Value) -> Value {
    event("PostToolUse", json!({ "tool_name": tool, "tool_input": input, "tool_response": response }))
}

pub fn printed(stdout: &str) -> Value {
    result("Bash", json!({ "command": "./report" }), json!({ "stdout": stdout }))
}

impl Sandbox {
    /// The hook's exact answer. It must exit with 0 and leave stderr empty.
    #[track_caller]
    pub fn hook(&self, client: &str, event: &Value) -> String {
        let ran = self.shim_with_input(&["hook", client], event.to_string());
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        ran.stdout
    }

    /// Claude Code's answer, or null for none.
    #[track_caller]
    pub fn claude(&self, event: &Value) -> Value {
        let answer = self.hook("claude", event);
        if answer.is_empty() { Value::Null } else { serde_json::from_str(&answer).unwrap() }
    }

    /// What the model gets of a command's output.
    #[track_caller]
    pub fn seen(&self, stdout: &str) -> String {
        let answer = self.claude(&printed(stdout));
        answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap_or(stdout).to_owned()
    }

    /// Why a call is refused, if it is.
    #[track_caller]
    pub fn refusal(&self, call: &Value) -> Option<String> {
        self.claude(call)["hookSpecificOutput"]["permissionDecisionReason"].as_str().map(str::to_owned)
    }

    /// The rows of the summary at the end of a turn, without the heading and the overhead.
    pub fn summary(&self) -> Vec<String> {
        let answer = self.claude(&event("Stop", json!({})));
        let rows = answer["systemMessage"].as_str().unwrap_or_default().lines().skip(1);
        rows.filter(|row| !row.contains("overhead")).map(str::to_owned).collect()
    }

    pub fn store(&self) -> Store {
        Store::new(&self.path("~/.local/state/shim"))
    }

    /// The files under the hooks' state folder.
    pub fn state_files(&self) -> Vec<std::path::PathBuf> {
        let entries = std::fs::read_dir(self.path("~/.local/state/shim/hooks")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    #[track_caller]
    pub fn install(&self, arguments: &[&str]) {
        let ran = self.shim(&[&["install", "--yes"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> crate::support::sandbox::Ran {
        let mut git = self.command("git");
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(arguments);
        crate::support::sandbox::run(&mut git, b"")
    }
}

/// PATH with the binary under test first.
pub fn path_with_shim() -> String {
    format!("{}:{}", std::path::Path::new(SHIM).parent().unwrap().display(), std::env::var("PATH").unwrap())
}
