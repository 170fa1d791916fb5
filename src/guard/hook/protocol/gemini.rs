//! Gemini CLI's hooks, as of 0.72.0.

use super::{Object, as_text, tool};
use crate::guard::hook::event::{Answer, Change, Event, Moment, Origin, Remedy};
use crate::json::Value;

/// The client pastes the files behind `@` into the prompt, after this line.
const ATTACHMENTS: &str = "\n--- Content from referenced files ---";

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    Some(match name {
        // BeforeModel could rewrite the prompt, but the router's call would still carry the original.
        "BeforeAgent" => {
            let text = root.get("prompt");
            Moment::Prompt { text, attached_at: text.str().find(ATTACHMENTS), remedy: Remedy::Refuse }
        }
        "BeforeTool" => Moment::Call { tool: tool(root), remedy: Remedy::Rewrite, goes_unseen: false },
        "AfterTool" => {
            let response = root.get("tool_response");
            let text = response.get("llmContent").or(response);
            Moment::Inbound { origin: Origin::Tool(tool(root)), text, remedy: Remedy::Replace }
        }
        "AfterAgent" => Moment::Stop { reply: root.get("prompt_response") },
        "SessionEnd" => Moment::End,
        _ => return None,
    })
}

pub fn answer(event: &Event, answer: Answer) -> Object {
    let deny = |reason: &str| Object::default().text("decision", "deny").text("reason", reason);
    let specific = |fields| Object::default().specific(event, fields);
    let object = match (answer.change, &event.moment) {
        (Change::None, _) => specific(Object::default().maybe("additionalContext", answer.to_model)),
        (Change::Rewrite(json), Moment::Call { .. }) => specific(Object::default().raw("tool_input", &json)),
        // The reason of a denial takes the result's place.
        (Change::Rewrite(json), _) => deny(&as_text(&json, answer.to_model.as_deref())),
        (Change::Refuse(reason), _) => deny(&reason),
    };
    object.maybe("systemMessage", answer.to_person)
}
