//! The clients' hook formats, one file each: an event in, an answer out. They decide nothing.

mod bridge;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod vscode;

use std::borrow::Cow;

use super::event::{Answer, Event, Moment};
use super::tool::Tool;
use crate::agent::Client;
use crate::environment::Environment;
use crate::failure::Result;
use crate::json::{Document, Value};

/// The event, unless it is one that shim has no part in.
pub fn read<'a>(client: Client, root: Value<'a>, environment: &Environment) -> Result<Option<Event<'a>>> {
    let named = root.get("hook_event_name").or(root.get("hookEventName")).text();
    let name = match named {
        // VS Code runs Copilot CLI's hook files, and Copilot CLI runs VS Code's. Each has its own.
        Some(_) if client == Client::Copilot => return Ok(None),
        _ if client == Client::VsCode && environment.var("COPILOT_CLI").is_some() => return Ok(None),
        None if client == Client::Copilot => copilot::name(root).map(Cow::Borrowed),
        named => named,
    };
    let name = name.ok_or_else(|| super::malformed(&"it does not say what kind of event it is"))?;
    let bridged = name.starts_with(bridge::PREFIX);
    let moment = match client {
        _ if bridged => bridge::moment(&name, root),
        Client::Claude => claude::moment(&name, root),
        Client::Codex => codex::moment(&name, root),
        Client::Gemini => gemini::moment(&name, root),
        Client::Copilot => copilot::moment(&name, root),
        Client::Cursor => cursor::moment(&name, root),
        Client::VsCode => vscode::moment(&name, root),
        Client::OpenCode => None,
    };
    Ok(moment.map(|moment| Event {
        name: if bridged { root.get("stands_for").str() } else { name },
        conversation: root.get("conversation_id").or(root.get("session_id")).or(root.get("sessionId")).str(),
        cwd: root.get("cwd").text().filter(|cwd| !cwd.is_empty()).unwrap_or_else(|| cursor::workspace(root)),
        transcript: root.get("transcript_path").or(root.get("transcriptPath")).text(),
        bridged,
        moment,
    }))
}

pub fn write(client: Client, event: &Event, answer: Answer) -> String {
    let object = match client {
        Client::OpenCode => bridge::answer(answer),
        _ if event.bridged => bridge::answer(answer),
        Client::Claude => claude::answer(event, answer),
        Client::Codex => codex::answer(event, answer),
        Client::Gemini => gemini::answer(event, answer),
        Client::Copilot => return copilot::answer(event, answer),
        Client::Cursor => cursor::answer(event, answer),
        Client::VsCode => vscode::answer(event, answer),
    };
    object.json().unwrap_or_default()
}

/// The tool of an event in the format that Claude Code began.
fn tool(root: Value<'_>) -> Tool<'_> {
    Tool::new(root.get("tool_name").str(), root.get("tool_input"), |name| {
        name.starts_with("mcp_") || name.starts_with("MCP:")
    })
}

/// A refusal in that format. After a tool, each client has a way of its own.
fn refusal(event: &Event, reason: &str) -> Object {
    match event.moment {
        Moment::Call { .. } => Object::default().specific(
            event,
            Object::default().text("permissionDecision", "deny").text("permissionDecisionReason", reason),
        ),
        _ => Object::default().text("decision", "block").text("reason", reason),
    }
}

/// A rewritten result as plain text, with what the model is told of it.
fn as_text(json: &str, note: Option<&str>) -> String {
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
#[derive(Default)]
struct Object(String);

impl Object {
    fn raw(mut self, key: &str, json: &str) -> Self {
        let opening = if self.0.is_empty() { "{\"" } else { ",\"" };
        self.0.extend([opening, key, "\":", json]);
        self
    }

    fn text(self, key: &str, text: &str) -> Self {
        self.raw(key, &serde_json::Value::from(text).to_string())
    }

    fn maybe(self, key: &str, text: Option<impl AsRef<str>>) -> Self {
        text.into_iter().fold(self, |object, text| object.text(key, text.as_ref()))
    }

    fn object(self, key: &str, inner: Self) -> Self {
        inner.json().into_iter().fold(self, |object, json| object.raw(key, &json))
    }

    /// Adds `fields` as `hookSpecificOutput`, if there are any.
    fn specific(self, event: &Event, fields: Self) -> Self {
        let Some(rest) = fields.0.strip_prefix('{') else { return self };
        let mut named = Self::default().text("hookEventName", &event.name);
        named.0.extend([",", rest]);
        self.object("hookSpecificOutput", named)
    }

    fn json(self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0 + "}")
    }
}
