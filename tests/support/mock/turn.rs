//! What a script has the model say, whatever the dialect.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Block, DONE, Kind, Prompt, Reply};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Text(String),
    Thinking(String),
    /// A string for `input` makes this a call to a freeform tool, such as Codex's `exec`.
    Call {
        id: String,
        name: String,
        input: Value,
    },
}

impl Part {
    /// The part as it will stand in the next prompt.
    pub(super) fn block(&self) -> Block {
        match self {
            Self::Text(text) => Block::new(Kind::Assistant, text),
            Self::Thinking(text) => Block::new(Kind::Thinking, text),
            Self::Call { id, name, input } => Block::call(&json!(id), &json!(name), input),
        }
    }

    pub(super) fn tokens(&self) -> u64 {
        self.block().tokens
    }
}

type Delivery = dyn FnOnce(Reply) -> Reply;

#[derive(Default)]
pub struct Turn {
    pub(super) parts: Vec<Part>,
    pub(super) is_cut_off: bool,
    pub(super) delivery: Option<Box<Delivery>>,
}

pub(super) fn fresh_id(prefix: &str) -> String {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    format!("{prefix}_mock{:06}", NEXT.fetch_add(1, Ordering::Relaxed))
}

impl Turn {
    pub fn of(parts: impl Into<Vec<Part>>) -> Self {
        Self { parts: parts.into(), ..Self::default() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::of([Part::Text(text.into())])
    }

    pub fn thinking(text: impl Into<String>) -> Self {
        Self::of([Part::Thinking(text.into())])
    }

    pub fn call(name: &str, input: Value) -> Self {
        Self::of([Part::Call { id: fresh_id("toolu"), name: name.to_owned(), input }])
    }

    /// Reads a file with whichever tool the client offers for that.
    pub fn read(prompt: &Prompt, path: &Path) -> Self {
        let readers =
            [("Read", "file_path"), ("read_file", "file_path"), ("view", "path"), ("read", "filePath")];
        match readers.into_iter().find(|(name, _)| prompt.tools().contains(name)) {
            Some((name, argument)) => Self::call(name, json!({ argument: path })),
            None => {
                Self::shell(prompt, &format!("cat {}", shlex::try_quote(&path.to_string_lossy()).unwrap()))
            }
        }
    }

    /// Runs a command with whichever tool the client offers for that.
    pub fn shell(prompt: &Prompt, command: &str) -> Self {
        let tools = prompt.tools();
        if let Some(name) =
            ["Bash", "bash", "run_shell_command"].into_iter().find(|name| tools.contains(name))
        {
            return Self::call(name, json!({ "command": command, "description": "Run a command" }));
        }
        let arguments = json!({ "cmd": command });
        if tools.contains(&"exec_command") {
            return Self::call("exec_command", arguments);
        }
        assert!(tools.contains(&"exec"), "no shell among {tools:?}");
        Self::call("exec", json!(format!("text((await tools.exec_command({arguments})).output);")))
    }

    /// The one of `turns` that is due, going by the tool results in the prompt. After the last, and for a
    /// side request, it is [`DONE`].
    pub fn step(prompt: &Prompt, turns: impl FnOnce() -> Vec<Self>) -> Self {
        let due = (!prompt.is_side_request()).then(|| turns().into_iter().nth(prompt.step()));
        due.flatten().unwrap_or_else(|| Self::text(DONE))
    }

    /// Says both in one turn.
    pub fn and(mut self, more: Self) -> Self {
        self.parts.extend(more.parts);
        self
    }

    /// Ends at the output limit.
    pub fn cut_off(self) -> Self {
        Self { is_cut_off: true, ..self }
    }

    /// Changes how the turn goes over HTTP. A streamed reply has one piece for each event.
    pub fn delivered(self, delivery: impl FnOnce(Reply) -> Reply + 'static) -> Self {
        Self { delivery: Some(Box::new(delivery)), ..self }
    }

    pub(super) fn has_calls(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Call { .. }))
    }

    pub(super) fn thinking_tokens(&self) -> u64 {
        self.parts.iter().filter(|part| matches!(part, Part::Thinking(_))).map(Part::tokens).sum()
    }
}
