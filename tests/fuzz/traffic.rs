//! Model calls to start from: the real clients' captured requests, cut short, and the mock's replies.

use std::sync::LazyLock;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::fuzz::mutate::Mutator;
use crate::support::mock::{Mock, Turn};
use crate::support::{captures, fakes};

const CAPTURES: [&str; 7] = [
    "claude-subagents",
    "claude-mcp-deferred",
    "codex-http",
    "gemini",
    "gemini-code-assist",
    "copilot-chat",
    "opencode",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub url: String,
    pub request: Value,
    pub events: Vec<Value>,
}

pub static MUTATOR: LazyLock<Mutator> = LazyLock::new(|| {
    Mutator::reading(&[
        include_str!("../../src/dialect/anthropic.rs"),
        include_str!("../../src/dialect/responses.rs"),
        include_str!("../../src/dialect/chat.rs"),
        include_str!("../../src/dialect/gemini.rs"),
        include_str!("../../src/dialect/quota.rs"),
    ])
});

/// One list of calls for each capture.
pub static RUNS: LazyLock<Vec<Vec<Call>>> = LazyLock::new(|| {
    let mock = Mock::start(|_| {
        let call = Turn::call("Read", json!({ "file_path": "a.txt" }));
        Turn::thinking("So.").and(Turn::text(fakes::iban(1))).and(call)
    });
    let answered = |captured: captures::Captured| {
        let reply = mock.client().post(&captured.url, &captured.body).text();
        let data = reply.lines().map(|line| line.trim_start_matches("data: "));
        let events = data.filter_map(|data| serde_json::from_str(data).ok()).collect();
        let mut request = captured.body;
        shorten("", &mut request);
        Call { url: captured.url, request, events }
    };
    CAPTURES.map(|name| captures::load(name).into_iter().map(answered).collect()).into()
});

/// Tool schemas and long prose would draw nearly every change.
fn shorten(key: &str, value: &mut Value) {
    match value {
        _ if key == "properties" => *value = json!({}),
        Value::String(text) => text.truncate(text.floor_char_boundary(200)),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| shorten(key, field)),
        Value::Array(items) => {
            items.truncate(if matches!(key, "tools" | "functionDeclarations") { 2 } else { items.len() });
            items.iter_mut().for_each(|item| shorten("", item));
        }
        _ => {}
    }
}

impl Call {
    pub fn mutated(&self, random: &mut Rng, most: usize) -> Value {
        let mut call = self.clone();
        MUTATOR.tree(random, &mut call.request, most);
        let mut events = Value::Array(call.events);
        MUTATOR.tree(random, &mut events, most);
        call.events = events.as_array().cloned().unwrap_or_default();
        serde_json::to_value(call).unwrap()
    }

    pub fn all_in(input: &[u8]) -> Vec<Self> {
        input.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}
