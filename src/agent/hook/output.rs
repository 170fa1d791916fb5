//! The pieces from which each agent's answers are built.

use std::borrow::Cow;

use super::event::{Event, EventKind};
use crate::json::{Document, Value};

/// A refusal in the format that Claude Code began. After a tool, each client has a way of its own.
pub fn refusal(event: &Event, reason: &str) -> Object {
    match event.kind {
        EventKind::Call { .. } => object().specific(event, denial(reason)),
        _ => block(reason),
    }
}

pub fn denial(reason: &str) -> Object {
    object().text("permissionDecision", "deny").text("permissionDecisionReason", reason)
}

pub fn block(reason: &str) -> Object {
    object().text("decision", "block").text("reason", reason)
}

/// A rewritten result as plain text, with what the model is told of it.
pub fn as_text(json: &str, note: Option<&str>) -> String {
    let document = Document::parse(json.as_bytes());
    let root = document.as_ref().map(Document::root).unwrap_or_default();
    let blocks: Vec<_> = root.get("content").or(root).items().map(block_text).collect();
    let text = match root.text() {
        Some(text) => text,
        None if blocks.is_empty() => json.into(),
        None => blocks.join("\n").into(),
    };
    note.map_or_else(|| text.to_string(), |note| format!("{text}\n\n{note}"))
}

/// A picture cannot go where only text can, and as base64 it would cost a fortune in tokens.
fn block_text(block: Value<'_>) -> Cow<'_, str> {
    let is_media =
        block.get("data").or(block.get("inlineData")).or(block.get("resource").get("blob")).is_present();
    let other = || if is_media { "(media left out)".into() } else { String::from_utf8_lossy(block.raw()) };
    block.get("text").text().unwrap_or_else(other)
}

/// A JSON object that takes in JSON as it is: parsing it again would change numbers and lose equal keys.
pub struct Object(String);

/// An empty object.
pub fn object() -> Object {
    Object(String::new())
}

impl Object {
    pub fn raw(mut self, key: &str, json: &str) -> Self {
        let opening = if self.0.is_empty() { "{\"" } else { ",\"" };
        self.0.extend([opening, key, "\":", json]);
        self
    }

    pub fn text(self, key: &str, text: &str) -> Self {
        self.raw(key, &serde_json::Value::from(text).to_string())
    }

    pub fn maybe(self, key: &str, text: Option<impl AsRef<str>>) -> Self {
        match text {
            Some(text) => self.text(key, text.as_ref()),
            None => self,
        }
    }

    pub fn object(self, key: &str, inner: Self) -> Self {
        if inner.0.is_empty() { self } else { self.raw(key, &inner.json()) }
    }

    /// Adds `fields` as `hookSpecificOutput`, if there are any.
    pub fn specific(self, event: &Event, fields: Self) -> Self {
        let Some(rest) = fields.0.strip_prefix('{') else { return self };
        let mut named = object().text("hookEventName", &event.name);
        named.0.extend([",", rest]);
        self.object("hookSpecificOutput", named)
    }

    /// An object with no keys gives no text at all.
    pub fn json(self) -> String {
        if self.0.is_empty() { self.0 } else { self.0 + "}" }
    }
}
