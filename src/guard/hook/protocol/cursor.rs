//! Cursor's hooks, from its published format. They have not been run against Cursor.

use std::borrow::Cow;

use super::{Object, as_text, tool};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::guard::hook::tool::Kind;
use crate::json::Value;

/// Most of its events name the project only this way.
pub fn workspace(root: Value<'_>) -> Cow<'_, str> {
    root.get("workspace_roots").items().next().unwrap_or_default().str()
}

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    let inbound = |origin, key, remedy| Moment::Inbound { origin, text: root.get(key), remedy };
    Some(match name {
        "beforeSubmitPrompt" => {
            Moment::Prompt { text: root.get("prompt"), attached_at: None, remedy: Remedy::Refuse }
        }
        "beforeReadFile" => inbound(Origin::File(root.get("file_path").str()), "content", Remedy::Refuse),
        "preToolUse" => Moment::Call { tool: tool(root), remedy: Remedy::Refuse, goes_unseen: false },
        "postToolUse" => {
            let remedy = if tool(root).kind == Kind::Mcp { Remedy::Rewrite } else { Remedy::Nothing };
            inbound(Origin::Tool(tool(root)), "tool_output", remedy)
        }
        "postToolUseFailure" => inbound(Origin::Tool(tool(root)), "error_message", Remedy::Nothing),
        "sessionEnd" => Moment::End,
        _ => return None,
    })
}

/// Only a refusal can carry words for the person. They hear the rest from `shim report`.
pub fn answer(event: &Event, answer: Answer) -> Object {
    let object = Object::default();
    // The output comes as JSON inside a string, and goes back as JSON.
    let replaced = |text: &str| match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Ok(_) => Object::default().raw("updated_mcp_tool_output", text),
        Err(_) => {
            let blocks = serde_json::json!({ "content": [{ "type": "text", "text": text }] });
            Object::default().raw("updated_mcp_tool_output", &blocks.to_string())
        }
    };
    match (answer.change, &*event.name) {
        (Change::None, "postToolUse") => object.maybe("additional_context", answer.to_model),
        (Change::None, _) => object,
        (Change::Rewrite(json), _) => {
            replaced(&as_text(&json, None)).maybe("additional_context", answer.to_model)
        }
        (Change::Refuse(reason), "postToolUse") => replaced(&reason),
        (Change::Refuse(reason), "beforeSubmitPrompt") => {
            object.raw("continue", "false").text("user_message", &reason)
        }
        (Change::Refuse(reason), _) => {
            object.text("permission", "deny").text("user_message", &reason).text("agent_message", &reason)
        }
    }
}
