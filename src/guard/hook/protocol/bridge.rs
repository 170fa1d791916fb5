//! What shim's own plugin code says: Claude Code's module, and the plugin that is all OpenCode has.
//! They send a list of `texts`, and get back the list changed, or a refusal.

use super::Object;
use crate::guard::hook::event::{Answer, Change, Moment, Origin, Remedy};
use crate::guard::hook::tool::Tool;
use crate::json::Value;

pub const PREFIX: &str = "shim.";

pub fn moment<'a>(name: &str, root: Value<'a>) -> Option<Moment<'a>> {
    let (text, remedy, source) = (root.get("texts"), Remedy::Rewrite, root.get("source").str());
    // Claude Code names an MCP tool `mcp__server__tool` and OpenCode `server_tool`.
    let tool = || Tool::new(root.get("tool_name").str(), root.get("tool_input"), |name| name.contains('_'));
    let origin = match name.strip_prefix(PREFIX)? {
        "prompt" => return Some(Moment::Prompt { text, attached_at: None, remedy }),
        "call" => return Some(Moment::Call { tool: tool(), remedy, goes_unseen: false }),
        "stop" => return Some(Moment::Stop { reply: text }),
        "end" => return Some(Moment::End),
        "result" => Origin::Tool(tool()),
        "rendered" => Origin::Rendered(tool()),
        "file" => Origin::File(source),
        "client" => Origin::Client(source),
        _ => Origin::Other(source),
    };
    Some(Moment::Inbound { origin, text, remedy })
}

pub fn answer(answer: Answer) -> Object {
    let object = match answer.change {
        Change::None => Object::default(),
        Change::Rewrite(json) => Object::default().raw("changed", &json),
        Change::Refuse(reason) => Object::default().text("refusal", &reason),
    };
    object.maybe("to_model", answer.to_model).maybe("to_person", answer.to_person)
}
