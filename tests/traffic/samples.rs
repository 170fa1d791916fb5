//! Small requests, replies and texts that many tests share.

use serde_json::{Value, json};

use crate::support::mock::Reply;

pub const MESSAGES: &str = "https://api.anthropic.com/v1/messages";
pub const RESPONSES: &str = "https://api.openai.com/v1/responses";
pub const CHAT: &str = "https://api.openai.com/v1/chat/completions";
pub const CLAUDE: &str = "claude-opus-5-6";
pub const GPT: &str = "gpt-6.3-astra";

/// Seeded words, at least `bytes` long.
pub fn prose(seed: u64, bytes: usize) -> String {
    const WORDS: &str = "the a of and to in ledger harbour invoice quietly returns when every parcel northern \
        warehouse arrives before morning, clerk counts twice. unloading timetable between signature";
    let words: Vec<_> = WORDS.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut text = String::new();
    while text.len() < bytes {
        text += words[random.usize(..words.len())];
        text.push(' ');
    }
    text
}

/// A streamed Messages request with a tool and a system prompt.
pub fn ask(text: &str) -> Value {
    json!({
        "model": CLAUDE, "max_tokens": 1024, "stream": true, "system": prose(1, 600),
        "tools": [{ "name": "Read", "description": prose(2, 400), "input_schema": { "type": "object" } }],
        "messages": [{ "role": "user", "content": text }],
    })
}

pub fn ask_gpt(text: &str) -> Value {
    json!({
        "model": GPT, "stream": true, "instructions": prose(1, 600),
        "tools": [{ "type": "function", "name": "read_file", "description": prose(2, 400), "parameters": {} }],
        "input": [{ "role": "user", "content": [{ "type": "input_text", "text": text }] }],
    })
}

pub fn ask_chat(text: &str) -> Value {
    json!({
        "model": GPT, "stream": true, "stream_options": { "include_usage": true },
        "tools": [{ "type": "function", "function": { "name": "read_file", "description": prose(2, 400) } }],
        "messages": [{ "role": "system", "content": prose(1, 600) }, { "role": "user", "content": text }],
    })
}

/// The events of a Messages stream, with the given usage in the first and the last but one.
pub fn message_events(start: Value, delta: Value) -> Vec<Value> {
    let message = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": CLAUDE, "content": [], "usage": start });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "Done." } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": delta }),
        json!({ "type": "message_stop" }),
    ]
}

/// What [`plain_stream`] bills, as `Measured::tokens` gives it.
pub const PLAIN_TOKENS: [u64; 4] = [700, 0, 0, 40];

pub fn plain_stream() -> Reply {
    Reply::events(&message_events(
        json!({ "input_tokens": 700, "output_tokens": 1 }),
        json!({ "output_tokens": 40 }),
    ))
}

/// A whole Messages reply.
pub fn message(model: &str, usage: Value) -> Reply {
    let content = [json!({ "type": "text", "text": "Done." })];
    let message = json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": content,
        "stop_reason": "end_turn", "usage": usage,
    });
    Reply::json(200, &message)
}
