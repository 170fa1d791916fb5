//! Made-up events for `shim demo` and `shim doctor`.

use serde_json::{Value, json};

pub const CONVERSATION: &str = "shim-sample";

/// A token in GitHub's shape that opens nothing.
pub fn secret() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    "ghp_".chars().chain(std::iter::repeat_with(|| random.alphanumeric()).take(36)).collect()
}

/// An event in the format that Claude Code began.
pub(in crate::agent) fn prompt(event: &str, text: &str) -> Value {
    json!({ "session_id": CONVERSATION, "hook_event_name": event, "prompt": text })
}

pub(in crate::agent) fn result(event: &str, tool: &str, key: &str, response: Value) -> Value {
    json!({ "session_id": CONVERSATION, "hook_event_name": event, "tool_name": tool, key: response })
}

/// An event from shim's own plugin code.
pub fn from_plugin(kind: &str, text: &str) -> Value {
    json!({ "session_id": CONVERSATION, "hook_event_name": format!("shim.{kind}"), "tool_name": "bash", "texts": [text] })
}
