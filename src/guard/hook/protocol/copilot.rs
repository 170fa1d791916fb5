//! Copilot CLI's hooks, as of 1.0.102.

use super::{Object, as_text};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::guard::hook::tool::Tool;
use crate::json::{Kind, Value};

/// Its events carry no name, so each is known by the first of these keys that it has.
const NAMES: [(&str, &str); 7] = [
    ("transformedPrompt", "userPromptTransformed"),
    ("prompt", "userPromptSubmitted"),
    ("toolResult", "postToolUse"),
    ("error", "postToolUseFailure"),
    ("toolName", "preToolUse"),
    ("stopReason", "agentStop"),
    ("reason", "sessionEnd"),
];

pub fn name(root: Value) -> Option<&'static str> {
    NAMES.iter().find(|(key, _)| root.get(key).kind() != Kind::Missing).map(|(_, name)| *name)
}

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    // An MCP tool is named `server-tool`.
    let tool = || Tool::new(root.get("toolName").str(), root.get("toolArgs"), |name| name.contains('-'));
    let inbound = |origin, text, remedy| Moment::Inbound { origin, text, remedy };
    Some(match name {
        "userPromptSubmitted" => {
            Moment::Prompt { text: root.get("prompt"), attached_at: None, remedy: Remedy::Rewrite }
        }
        // The prompt again, with whatever the client has added to it.
        "userPromptTransformed" => {
            inbound(Origin::Other("prompt".into()), root.get("transformedPrompt"), Remedy::Rewrite)
        }
        "preToolUse" => Moment::Call { tool: tool(), remedy: Remedy::Rewrite, goes_unseen: false },
        "postToolUse" => {
            inbound(Origin::Tool(tool()), root.get("toolResult").get("textResultForLlm"), Remedy::Rewrite)
        }
        "postToolUseFailure" => inbound(Origin::Tool(tool()), root.get("error"), Remedy::Nothing),
        "agentStop" => Moment::Stop { reply: Value::default() },
        _ => Moment::End,
    })
}

/// A line for the timeline, if the person is told something, and then the answer.
pub fn answer(event: &Event, answer: Answer) -> String {
    let (object, note) = (Object::default(), answer.to_model.as_deref());
    let replaced = |text: &str| match &*event.name {
        "userPromptSubmitted" => Object::default().text("modifiedPrompt", text),
        "userPromptTransformed" => Object::default().text("modifiedTransformedPrompt", text),
        _ => Object::default().object(
            "modifiedResult",
            Object::default().text("resultType", "success").text("textResultForLlm", text),
        ),
    };
    let object = match (answer.change, &event.moment) {
        (Change::None, _) => object.maybe("additionalContext", note),
        (Change::Rewrite(json), Moment::Call { .. }) => object.raw("modifiedArgs", &json),
        (Change::Rewrite(json), _) => replaced(&as_text(&json, note)),
        (Change::Refuse(reason), Moment::Call { .. }) => {
            object.text("permissionDecision", "deny").text("permissionDecisionReason", &reason)
        }
        (Change::Refuse(reason), Moment::Prompt { .. }) => {
            object.text("decision", "block").text("reason", &reason)
        }
        (Change::Refuse(reason), _) => replaced(&reason),
    };
    let progress = answer
        .to_person
        .and_then(|message| Object::default().text("type", "progress").text("message", &message).json());
    progress.map(|line| line + "\n").into_iter().chain(object.json()).collect()
}
