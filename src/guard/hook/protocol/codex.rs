//! Codex's hooks, as of 0.177.4. A field that it does not know fails the hook, and the raw text is sent.

use super::{Object, as_text, refusal, tool};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::json::Value;

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    Some(match name {
        "UserPromptSubmit" => {
            Moment::Prompt { text: root.get("prompt"), attached_at: None, remedy: Remedy::Refuse }
        }
        // Changed arguments must come with "allow", which is not shim's to give.
        "PreToolUse" => Moment::Call { tool: tool(root), remedy: Remedy::Refuse, goes_unseen: false },
        "PostToolUse" => Moment::Inbound {
            origin: Origin::Tool(tool(root)),
            text: root.get("tool_response"),
            remedy: Remedy::Replace,
        },
        "Stop" => Moment::Stop { reply: root.get("last_assistant_message") },
        "SessionEnd" => Moment::End,
        _ => return None,
    })
}

pub fn answer(event: &Event, answer: Answer) -> Object {
    let object = match answer.change {
        Change::None => {
            Object::default().specific(event, Object::default().maybe("additionalContext", answer.to_model))
        }
        // The reason of a block takes the result's place.
        Change::Rewrite(json) => refusal(event, &as_text(&json, answer.to_model.as_deref())),
        Change::Refuse(reason) => refusal(event, &reason),
    };
    object.maybe("systemMessage", answer.to_person)
}
