//! A scripted agent that talks as Claude Code does: a billing line that changes with each request, and a
//! breakpoint that moves to the last message.

use serde_json::{Value, json};

use crate::support::mock::{Client, Mock, Part, Turn};
use crate::traffic::samples::{CLAUDE, MESSAGES, prose};

/// Carries the turn that the model should take. shim reads no value from a header.
const SAY: &str = "X-Say";

/// A mock whose model says what a [`Conversation`] asks it to.
pub fn obedient_mock() -> Mock {
    Mock::start(|prompt| {
        Turn::of(serde_json::from_str::<Vec<Part>>(prompt.request.head.header(SAY).unwrap()).unwrap())
    })
}

#[derive(Clone)]
pub struct Conversation {
    pub model: &'static str,
    pub tools: Vec<Value>,
    pub system: String,
    /// The content of each is an array of blocks.
    pub messages: Vec<Value>,
    /// More top-level fields.
    pub settings: Value,
    pub headers: Vec<(&'static str, String)>,
    pub has_breakpoints: bool,
}

pub fn tool(name: &str) -> Value {
    let seed = name.bytes().map(u64::from).sum();
    let schema = json!({ "type": "object", "properties": { "file_path": { "type": "string" } } });
    json!({ "name": name, "description": prose(seed, 2_500), "input_schema": schema })
}

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// The block in which Claude Code sends a CLAUDE.md.
pub fn instructions(content: &str) -> Value {
    text(&format!(
        "<system-reminder>\nContents of /home/user/project/CLAUDE.md (project instructions, checked into the \
         codebase):\n\n{content}\n</system-reminder>"
    ))
}

pub fn call(name: &str, input: Value) -> Part {
    Part::Call { id: format!("toolu_{}", fastrand::u64(..)), name: name.to_owned(), input }
}

impl Conversation {
    pub fn new(prompt: &str) -> Self {
        Self {
            model: CLAUDE,
            tools: ["Read", "Write", "Bash", "mcp__jira__search", "mcp__jira__create"].map(tool).into(),
            system: prose(1, 8_000),
            messages: vec![
                json!({ "role": "user", "content": [instructions(&prose(2, 3_000)), text(prompt)] }),
            ],
            settings: json!({}),
            headers: vec![("x-claude-code-session-id", "one-session".to_owned())],
            has_breakpoints: true,
        }
    }

    /// One that the client knows as `id`.
    pub fn with_id(id: &str, prompt: &str) -> Self {
        Self { headers: vec![("x-claude-code-session-id", id.to_owned())], ..Self::new(prompt) }
    }

    pub fn user(&mut self, blocks: impl Into<Vec<Value>>) {
        self.messages.push(json!({ "role": "user", "content": blocks.into() }));
    }

    /// Sends the conversation, has the model answer with `said`, and adds that to the history.
    pub fn send(&mut self, client: &Client, said: &[Part]) {
        let say = serde_json::to_string(said).unwrap();
        let mut headers = vec![(SAY, say.as_str()), ("x-api-key", "made-up")];
        headers.extend(self.headers.iter().map(|(name, value)| (*name, value.as_str())));
        let response = client.open(MESSAGES).post_bytes(&headers, self.body().to_string().as_bytes());
        assert!(response.status() == 200 && response.is_whole, "{response:?}");
        let block = |part: &Part| match part {
            Part::Text(said) => text(said),
            Part::Thinking(thought) => {
                json!({ "type": "thinking", "thinking": thought, "signature": "c2ln".repeat(200) })
            }
            Part::Call { id, name, input } => {
                json!({ "type": "tool_use", "id": id, "name": name, "input": input })
            }
        };
        self.messages
            .push(json!({ "role": "assistant", "content": said.iter().map(block).collect::<Vec<_>>() }));
    }

    /// One request, in answer to which the model calls tools. Their results go with the next request.
    pub fn run_tools(&mut self, client: &Client, calls: &[(Part, &str)]) {
        self.send(client, &calls.iter().map(|(call, _)| call.clone()).collect::<Vec<_>>());
        self.results(calls);
    }

    pub fn results(&mut self, calls: &[(Part, &str)]) {
        let result = |(call, content): &(Part, &str)| {
            let Part::Call { id, .. } = call else { panic!("{call:?} is no call") };
            json!({ "type": "tool_result", "tool_use_id": id, "content": content })
        };
        self.user(calls.iter().map(result).collect::<Vec<_>>());
    }

    pub fn read(&mut self, client: &Client, name: &str, content: &str) {
        self.run_tools(client, &[(Self::read_call(name), content)]);
    }

    pub fn read_call(name: &str) -> Part {
        call("Read", json!({ "file_path": format!("/home/user/project/{name}") }))
    }

    /// `turns` requests, each of which reads a file of its own.
    pub fn work(&mut self, client: &Client, turns: usize) {
        for _ in 0..turns {
            let seed = self.messages.len() as u64 + self.system.len() as u64;
            self.read(client, &format!("file-{seed}.txt"), &prose(seed, 4_000));
        }
    }

    pub fn finish(&mut self, client: &Client) {
        self.send(client, &[Part::Text("Done.".to_owned())]);
    }

    fn body(&self) -> Value {
        let billing = text(&format!(
            "x-anthropic-billing-header: cc_version=2.1.358; cch={:05x};",
            fastrand::u32(..1 << 20)
        ));
        let mut body = json!({
            "model": self.model, "max_tokens": 32_000, "stream": true, "tools": self.tools,
            "system": [billing, text(&self.system)], "messages": self.messages,
        });
        if self.has_breakpoints {
            body["system"][1]["cache_control"] = json!({ "type": "ephemeral" });
            let last =
                body["messages"][self.messages.len() - 1]["content"].as_array_mut().unwrap().last_mut();
            last.unwrap()["cache_control"] = json!({ "type": "ephemeral" });
        }
        body.as_object_mut().unwrap().extend(self.settings.as_object().unwrap().clone());
        body
    }
}
