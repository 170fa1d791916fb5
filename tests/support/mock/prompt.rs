//! A model call as a script sees it, whatever its dialect.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Request, tokens};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Converse,
}

#[derive(Debug, Clone, PartialEq, Hash)]
pub enum Kind {
    Tool { name: String },
    System,
    User,
    Assistant,
    Thinking,
    ToolCall { id: String, name: String },
    ToolResult { id: String },
    Image,
    Other,
}

#[derive(Debug, Clone)]
pub struct Block {
    pub kind: Kind,
    pub text: String,
    /// The block's true size, overhead included.
    pub tokens: u64,
    /// The lifetime that a `cache_control` on this block asks for.
    pub breakpoint: Option<Duration>,
}

impl Block {
    pub(super) fn new(kind: Kind, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { tokens: tokens::of_block(&kind, &text), kind, text, breakpoint: None }
    }

    pub(super) fn tool(name: &Value, definition: &Value) -> Self {
        Self::new(Kind::Tool { name: plain(name) }, definition.to_string())
    }

    pub(super) fn call(id: &Value, name: &Value, arguments: &Value) -> Self {
        Self::new(Kind::ToolCall { id: plain(id), name: plain(name) }, plain(arguments))
    }

    pub(super) fn result(id: &Value, content: &Value) -> Self {
        let texts: Vec<_> = parts(content).map(|part| plain(part.get("text").unwrap_or(part))).collect();
        Self::new(Kind::ToolResult { id: plain(id) }, texts.join("\n"))
    }

    pub(super) fn said(role: &Value, text: &Value) -> Self {
        let kind = match role.as_str() {
            Some("system" | "developer") => Kind::System,
            Some("assistant" | "model") => Kind::Assistant,
            _ => Kind::User,
        };
        Self::new(kind, plain(text))
    }

    pub fn is_result(&self) -> bool {
        matches!(self.kind, Kind::ToolResult { .. })
    }
}

/// A string as it is, null as nothing, and any other value as JSON.
pub(super) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The elements of an array; any other value but null stands for an array of one.
pub(super) fn parts(value: &Value) -> std::slice::Iter<'_, Value> {
    match value {
        Value::Array(all) => all.iter(),
        Value::Null => [].iter(),
        one => std::slice::from_ref(one).iter(),
    }
}

pub struct Prompt {
    pub request: Arc<Request>,
    pub json: Value,
    pub dialect: Dialect,
    pub model: String,
    /// The whole context in the order in which it is billed, also what an earlier response carried.
    pub blocks: Vec<Block>,
}

impl Prompt {
    pub fn tools(&self) -> Vec<&str> {
        fn name(block: &Block) -> Option<&str> {
            if let Kind::Tool { name } = &block.kind { Some(name) } else { None }
        }
        self.blocks.iter().filter_map(name).collect()
    }

    pub fn results(&self) -> Vec<&Block> {
        self.blocks.iter().filter(|block| block.is_result()).collect()
    }

    /// How many rounds of tool results the context holds.
    pub fn step(&self) -> usize {
        self.blocks.windows(2).filter(|pair| !pair[0].is_result() && pair[1].is_result()).count()
    }

    pub fn contains(&self, text: &str) -> bool {
        self.blocks.iter().any(|block| block.text.contains(text))
    }

    /// Whether `text` stands in a user's message. This tells a subagent, whose task it is, from its parent.
    pub fn user_said(&self, text: &str) -> bool {
        self.blocks.iter().any(|block| block.kind == Kind::User && block.text.contains(text))
    }

    /// Whether the client asks for itself, as for a title or a choice of model.
    pub fn is_side_request(&self) -> bool {
        let metadata = self.request.head.header("x-codex-turn-metadata").unwrap_or_default();
        self.tools().is_empty() || metadata.contains("thread_title")
    }

    pub(super) fn preamble_tokens(&self) -> u64 {
        if self.tools().is_empty() { 0 } else { tokens::TOOL_PREAMBLE }
    }

    pub fn input_tokens(&self) -> u64 {
        self.preamble_tokens()
            + self.blocks.iter().map(|block| block.tokens).sum::<u64>()
            + tokens::TURN_OPENING
    }
}
