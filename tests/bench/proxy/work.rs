//! The text and the requests that every contestant gets.

use serde_json::{Value, json};

use crate::contestant::peer;
use crate::support::watch::files_under;

pub const TURNS: usize = 100;
const SYSTEM_BYTES: usize = 12_000;
const TOOLS: usize = 20;
const TOOL_BYTES: usize = 1_800;
/// With JSON's overhead, a conversation's last request is about 1 MB and all of them about 54 MB.
const RESULT_BYTES: usize = 9_000;

/// Real source code that no contestant was tuned on: the Python packages installed with the peers.
pub struct Source {
    text: String,
    taken: usize,
}

impl Source {
    pub fn read() -> Self {
        let mut files = files_under(&peer("lib"));
        files.retain(|file| file.extension().is_some_and(|extension| extension == "py"));
        files.sort();
        fastrand::Rng::with_seed(1).shuffle(&mut files);
        let texts = files.iter().filter_map(|file| std::fs::read_to_string(file).ok());
        // The largest files are generated tables, not code.
        Self { text: texts.filter(|text| text.len() < 100_000).collect(), taken: 0 }
    }

    /// The next `bytes` of text. None is given twice.
    pub fn take(&mut self, bytes: usize) -> &str {
        let start = self.taken;
        assert!(start + bytes < self.text.len(), "the peers' packages hold too little source");
        self.taken = self.text.floor_char_boundary(start + bytes);
        &self.text[start..self.taken]
    }
}

/// The request bodies of one conversation, in which the model reads a file on each turn.
pub fn conversation(source: &mut Source) -> Vec<Vec<u8>> {
    let tool = |index| json!({ "name": format!("tool_{index}"), "description": source.take(TOOL_BYTES), "input_schema": { "type": "object" } });
    let tools: Vec<Value> = (0..TOOLS).map(tool).collect();
    let mut request = json!({
        "model": "claude-opus-5-5", "max_tokens": 32_000, "stream": true, "tools": tools,
        "system": source.take(SYSTEM_BYTES), "messages": [{ "role": "user", "content": "Review the code" }],
    });
    let turn = |index| {
        let id = format!("toolu_{index}");
        let call = json!({ "type": "tool_use", "id": id, "name": "Read", "input": { "file_path": format!("src/module_{index}.py") } });
        let result =
            json!({ "type": "tool_result", "tool_use_id": id, "content": source.take(RESULT_BYTES) });
        let messages = [
            json!({ "role": "assistant", "content": [call] }),
            json!({ "role": "user", "content": [result] }),
        ];
        request["messages"].as_array_mut().unwrap().extend(messages);
        request.to_string().into_bytes()
    };
    (0..TURNS).map(turn).collect()
}

/// The events of a short streamed answer to a request of this size.
pub fn answer(request_bytes: usize) -> Vec<Value> {
    let usage = json!({ "input_tokens": request_bytes / 4, "output_tokens": 1 });
    let message = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": "claude-opus-5-5", "content": [], "usage": usage });
    let delta = json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "This part looks right. " } });
    let mut events = vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
    ];
    events.extend(std::iter::repeat_n(delta, 20));
    events.push(json!({ "type": "content_block_stop", "index": 0 }));
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": 100 } }));
    events.push(json!({ "type": "message_stop" }));
    events
}
