//! Ollama's own chat API, whose stream is one JSON object a line.

use std::collections::HashMap;

use super::usage::{known, without_cache_count};
use super::{Channel, Item, Link, MediaRule, Prompt, Reply, caching, count, responses};
use crate::json::{Kind, Value};
use crate::record::{Tokens, Usage};

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let messages = Some(body.get("messages")).filter(|messages| messages.kind() == Kind::Array)?;
    let mut prompt = Prompt { caching: caching::automatic(model), ..Prompt::default() };
    let tool =
        |definition: Value<'a>| Item::Tool { name: definition.get("function").get("name").str(), definition };
    prompt.items.extend(body.get("tools").items().map(tool));
    prompt.top = prompt.items.len();
    let (mut calls, mut results) = (HashMap::new(), HashMap::new());
    for message in messages.items() {
        let (thinking, content) = (message.get("thinking"), message.get("content"));
        if thinking.is_present() {
            prompt.items.push(Item::Thinking { text: thinking, seal: Value::default() });
        }
        if message.get("role").is("tool") {
            let link =
                Link::by_id_or_turn(message.get("tool_call_id"), message.get("tool_name"), &mut results);
            prompt.items.push(Item::Result { link, content });
        } else if content.is_present() && !content.is("") {
            prompt.items.push(responses::content(responses::role(message, &prompt), content));
        }
        // Each model sizes an image in its own way, so the size is left to the counts.
        let image = |data| Item::Media { link: None, rule: MediaRule::Document, data };
        prompt.items.extend(message.get("images").items().map(image));
        for call in message.get("tool_calls").items() {
            let (name, arguments) = (call.get("function").get("name"), call.get("function").get("arguments"));
            let link = Link::by_id_or_turn(call.get("id"), name, &mut calls);
            prompt.items.push(Item::Call { link, name: name.str(), arguments });
        }
    }
    Some(prompt)
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    reply.note_identity(Value::default(), event.get("model"));
    let message = event.get("message");
    for (slot, channel, key) in [(0, Channel::Thinking, "thinking"), (1, Channel::Text, "content")] {
        if let Some(text) = message.get(key).text().filter(|text| !text.is_empty()) {
            reply.write((0, slot), channel, &text);
        }
    }
    for call in message.get("tool_calls").items() {
        let (place, function) = ((0, 2 + reply.output_count()), call.get("function"));
        reply.name_call(place, &call.get("id").str(), &function.get("name").str());
        reply.write_arguments(place, function.get("arguments"));
    }
    let reason = event.get("done_reason");
    reply.note_stop(reason, &["length"]);
    reply.finished = event.get("done").bool() == Some(true);
    if let Some(fresh) = known(event.get("prompt_eval_count")) {
        let tokens = Tokens { fresh, output: count(event.get("eval_count")), ..Tokens::default() };
        reply.usage = Some(without_cache_count(Usage::of(tokens)));
    } else if reason.is("load") || reason.is("unload") {
        // A request with no messages only moves the model into memory, or out of it.
        reply.usage = Some(Usage { free: true, ..Usage::of(Tokens::default()) });
    }
}
