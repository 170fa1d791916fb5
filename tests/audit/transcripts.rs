//! Lines in the clients' formats, and the audit of a sandbox.

use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;

pub const MODEL: &str = "claude-sonnet-4-5";

/// Writes Claude Code's `name.jsonl`. The session is the name's first part, and a line that has no
/// time or folder gets the next second of 1 March and the project.
pub fn claude(sandbox: &Sandbox, name: &str, lines: &[Value]) -> std::path::PathBuf {
    let session = name.split('/').next().unwrap();
    let shared = json!({ "sessionId": session, "cwd": sandbox.project() });
    sandbox.write(&format!("~/.claude/projects/slug/{name}.jsonl"), joined(&shared, lines))
}

/// The text of a Codex transcript of the thread `id`.
pub fn codex(sandbox: &Sandbox, id: &str, lines: &[Value]) -> String {
    let meta = json!({ "type": "session_meta", "payload": { "id": id, "cwd": sandbox.project() } });
    joined(&json!({}), &[&[meta], lines].concat())
}

fn joined(shared: &Value, lines: &[Value]) -> String {
    let whole = |(index, line): (usize, &Value)| {
        let timed = with(shared.clone(), json!({ "timestamp": format!("2026-03-01T10:00:{index:02}Z") }));
        format!("{}\n", with(timed, line.clone()))
    };
    lines.iter().enumerate().map(whole).collect()
}

pub fn with(mut line: Value, more: Value) -> Value {
    line.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    line
}

pub fn user(content: impl Into<Value>) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": content.into() } })
}

pub fn reply(id: &str, block: Value, output_tokens: u64) -> Value {
    let usage =
        json!({ "input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": output_tokens });
    let message =
        json!({ "id": id, "role": "assistant", "model": MODEL, "content": [block], "usage": usage });
    json!({ "type": "assistant", "message": message })
}

pub fn says(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn call(id: &str, tool: &str, input: Value) -> Value {
    reply(id, json!({ "type": "tool_use", "id": id, "name": tool, "input": input }), 1)
}

pub fn result(id: &str, text: &str, is_error: bool) -> Value {
    user(json!([{ "type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error }]))
}

/// The exit code and the JSON.
pub fn audit(sandbox: &Sandbox, arguments: &[&str]) -> (i32, Value) {
    let ran = sandbox.shim(&[&["audit", "--json"], arguments].concat());
    (ran.code, ran.json())
}

/// One field of each value.
pub fn each<'a>(document: &'a Value, field: &str) -> Vec<&'a str> {
    document["values"].as_array().unwrap().iter().map(|value| value[field].as_str().unwrap()).collect()
}
