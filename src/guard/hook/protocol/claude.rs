//! Claude Code's command hooks, as of 2.1.358. The plugin module speaks `bridge`, and sees a prompt first.

use super::{Object, refusal, tool};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::guard::hook::payload::emptied;
use crate::guard::hook::tool::Kind;
use crate::json::Value;

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    let result =
        |key, remedy| Moment::Inbound { origin: Origin::Tool(tool(root)), text: root.get(key), remedy };
    Some(match name {
        "UserPromptSubmit" => {
            Moment::Prompt { text: root.get("prompt"), attached_at: None, remedy: Remedy::Refuse }
        }
        "PreToolUse" => Moment::Call { tool: tool(root), remedy: Remedy::Rewrite, goes_unseen: false },
        // The result of an edit holds the whole file, which the model never gets.
        "PostToolUse" if tool(root).kind == Kind::Write => return None,
        "PostToolUse" => result("tool_response", Remedy::Rewrite),
        "PostToolUseFailure" => result("error", Remedy::Module),
        "Stop" => Moment::Stop { reply: root.get("last_assistant_message") },
        "SessionEnd" => Moment::End,
        _ => return None,
    })
}

pub fn answer(event: &Event, answer: Answer) -> Object {
    let fields = Object::default();
    let (fields, to_person) = match (answer.change, &event.moment) {
        (Change::None, _) => (fields, answer.to_person),
        // No `permissionDecision` goes with it: "allow" would skip the user's permission rules.
        (Change::Rewrite(json), Moment::Call { .. }) => (fields.raw("updatedInput", &json), answer.to_person),
        (Change::Rewrite(json), _) => (fields.raw("updatedToolOutput", &json), answer.to_person),
        // A block after a tool withholds nothing, and neither does output in another shape.
        (Change::Refuse(reason), Moment::Inbound { text, .. }) if text.is_present() => {
            (fields.raw("updatedToolOutput", &emptied(*text, &reason)), Some(reason))
        }
        (Change::Refuse(reason), Moment::Inbound { .. }) => {
            return fields.raw("continue", "false").text("stopReason", &reason);
        }
        (Change::Refuse(reason), Moment::Prompt { .. }) => {
            return refusal(event, &reason).specific(event, fields.raw("suppressOriginalPrompt", "true"));
        }
        (Change::Refuse(reason), _) => return refusal(event, &reason),
    };
    Object::default()
        .specific(event, fields.maybe("additionalContext", answer.to_model))
        .maybe("systemMessage", to_person)
}
