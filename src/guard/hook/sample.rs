//! Made-up events in each client's format, for `shim demo` and `shim doctor`.

use serde_json::{Value, json};

use crate::agent::Client;

const CONVERSATION: &str = "shim-sample";

/// A token in GitHub's shape that opens nothing.
pub fn secret() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    "ghp_".chars().chain(std::iter::repeat_with(|| random.alphanumeric()).take(36)).collect()
}

/// A typed prompt. For Claude Code it is the command hook's event.
pub fn prompt(client: Client, text: &str) -> Value {
    let name = match client {
        Client::Copilot => return json!({ "sessionId": CONVERSATION, "prompt": text }),
        Client::OpenCode => return bridged("prompt", text),
        Client::Gemini => "BeforeAgent",
        Client::Cursor => "beforeSubmitPrompt",
        Client::Claude | Client::Codex | Client::VsCode => "UserPromptSubmit",
    };
    json!({ "session_id": CONVERSATION, "hook_event_name": name, "prompt": text })
}

/// An event from shim's own plugin code.
pub fn bridged(kind: &str, text: &str) -> Value {
    json!({ "session_id": CONVERSATION, "hook_event_name": format!("shim.{kind}"), "tool_name": "bash", "texts": [text] })
}

/// The result of a command. Cursor lets a hook change only an MCP tool's.
pub fn result(client: Client, output: &str) -> Value {
    let (name, tool, key, response) = match client {
        Client::Copilot => {
            let result = json!({ "resultType": "success", "textResultForLlm": output });
            return json!({ "sessionId": CONVERSATION, "toolName": "bash", "toolResult": result });
        }
        Client::OpenCode => return bridged("result", output),
        Client::Claude => ("PostToolUse", "Bash", "tool_response", json!({ "stdout": output, "stderr": "" })),
        Client::Codex => ("PostToolUse", "Bash", "tool_response", json!(output)),
        Client::Gemini => {
            ("AfterTool", "run_shell_command", "tool_response", json!({ "llmContent": output }))
        }
        Client::Cursor => ("postToolUse", "MCP:vault", "tool_output", json!(output)),
        Client::VsCode => ("PostToolUse", "run_in_terminal", "tool_response", json!(output)),
    };
    json!({ "session_id": CONVERSATION, "hook_event_name": name, "tool_name": tool, key: response })
}
