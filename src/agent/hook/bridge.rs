//! The hook format of shim's own plugins, which run inside an agent. A plugin sends a list of `texts`, and
//! gets back the changed list or a refusal.

use super::event::{Answer, Capability, Change, Event, EventKind, Origin};
use super::input::Input;
use super::output::object;

pub const PREFIX: &str = "shim.";

pub fn read<'a>(name: &str, input: Input<'a>) -> Option<EventKind<'a>> {
    let text = input.get("texts");
    let source = input.get("source").str();
    let capability = Capability::Rewrite;
    let origin = match name.strip_prefix(PREFIX)? {
        "prompt" => return Some(EventKind::Prompt { text, attached_at: None, capability }),
        "call" => return input.call(capability),
        "write" => return input.call(Capability::GuardWrites),
        "stop" => return Some(EventKind::Stop { reply: text }),
        "end" => return Some(EventKind::End),
        "result" => Origin::Tool(input.tool()),
        "rendered" => Origin::Rendered(input.tool()),
        "file" => Origin::File(source),
        "client" => Origin::Client(source),
        _ => Origin::Other(source),
    };
    Some(EventKind::Inbound { origin, text, capability })
}

pub fn write(_: &Event, answer: Answer) -> String {
    let fields = match answer.change {
        Change::None => object(),
        Change::Rewrite(json) => object().raw("changed", &json),
        Change::Refuse(reason) => object().text("refusal", &reason),
    };
    fields.maybe("to_model", answer.to_model).maybe("to_person", answer.to_person).json()
}
