//! VS Code's agent hooks, from their published format. They have not been run against VS Code.
//! It lets a hook refuse a prompt or a call, and change nothing.

use super::{Object, refusal, tool};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::json::Value;

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    Some(match name {
        "UserPromptSubmit" => {
            Moment::Prompt { text: root.get("prompt"), attached_at: None, remedy: Remedy::Refuse }
        }
        // What `read_file` read reaches the next hook as an empty string.
        "PreToolUse" => Moment::Call { tool: tool(root), remedy: Remedy::Refuse, goes_unseen: true },
        "PostToolUse" => Moment::Inbound {
            origin: Origin::Tool(tool(root)),
            text: root.get("tool_response"),
            remedy: Remedy::Nothing,
        },
        "Stop" => Moment::Stop { reply: Value::default() },
        _ => return None,
    })
}

pub fn answer(event: &Event, answer: Answer) -> Object {
    match (answer.change, &event.moment) {
        (Change::Refuse(reason), Moment::Prompt { .. }) => {
            refusal(event, &reason).raw("continue", "false").text("stopReason", &reason)
        }
        (Change::Refuse(reason), _) => refusal(event, &reason),
        _ => Object::default()
            .specific(event, Object::default().maybe("additionalContext", answer.to_model))
            .maybe("systemMessage", answer.to_person),
    }
}
