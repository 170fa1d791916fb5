//! OpenAI's Chat Completions API, which most gateways and local models speak.

use super::prompt::{parts, text_of};
use super::responses::{caching, content, result, role};
use super::{Channel, Item, Link, Prompt, Reply, count, usage};
use crate::json::{Kind, Value};

const CACHE_SETTINGS: &[&str] =
    &["prompt_cache_key", "response_format", "verbosity", "reasoning_effort", "service_tier"];

pub(super) fn prompt<'a>(body: Value<'a>, model: &str) -> Option<Prompt<'a>> {
    let messages = Some(body.get("messages")).filter(|messages| messages.kind() == Kind::Array)?;
    let mut prompt = Prompt { caching: caching(body, model), ..Prompt::default() };
    for definition in body.get("tools").items().chain(body.get("functions").items()) {
        prompt.items.push(Item::Tool {
            name: inner(definition).get("name").or(definition.get("type")).str(),
            definition,
        });
    }
    prompt.top = prompt.items.len();
    for message in messages.items() {
        // Gateways pass Anthropic's marks on.
        let marks = parts(message.get("content")).chain([message]).map(|part| part.get("cache_control"));
        if let Some(mark) = marks.filter(|mark| mark.is_present()).last() {
            prompt.caching.seconds = super::caching::lifetime(mark);
        }
        let parts = parts(message.get("content"));
        if message.get("role").is("tool") || message.get("role").is("function") {
            let link = Link::by_id(message.get("tool_call_id"));
            prompt.items.extend(parts.map(|part| result(link.clone(), part)));
            continue;
        }
        let role = role(message, &prompt);
        if reasoning(message).kind() == Kind::String {
            prompt.items.push(Item::Thinking { text: reasoning(message), seal: Value::default() });
        }
        prompt.items.extend(parts.map(|part| content(role, part)));
        prompt.items.extend(calls(message).map(|call| Item::Call {
            link: Link::by_id(call.get("id")),
            name: inner(call).get("name").str(),
            arguments: arguments(call),
        }));
    }
    prompt.note_settings(body, CACHE_SETTINGS);
    Some(prompt)
}

/// A tool or a call, inside its wrapper if it has one.
fn inner(outer: Value<'_>) -> Value<'_> {
    outer.get("function").or(outer.get("custom")).or(outer)
}

fn calls(message: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    message.get("tool_calls").items().chain(parts(message.get("function_call")))
}

fn arguments(call: Value<'_>) -> Value<'_> {
    inner(call).get("arguments").or(inner(call).get("input"))
}

/// OpenAI sends none. These are the names that gateways use.
fn reasoning(message: Value<'_>) -> Value<'_> {
    message.get("reasoning_content").or(message.get("reasoning")).or(message.get("reasoning_text"))
}

fn write(reply: &mut Reply, place: (u64, u64), channel: Channel, part: Value<'_>) {
    if let Some(text) = text_of(part).map(Value::str).filter(|text| !text.is_empty()) {
        reply.write(place, channel, &text);
    }
}

pub(super) fn read(event: Value<'_>, reply: &mut Reply) {
    reply.note_identity(event.get("id"), event.get("model"));
    for choice in event.get("choices").items() {
        let (index, message) = (count(choice.get("index")), choice.get("delta").or(choice.get("message")));
        for (slot, channel, text) in [
            (0, Channel::Thinking, reasoning(message)),
            (1, Channel::Text, message.get("content").or(message.get("refusal"))),
        ] {
            // Mistral's content can be a list, in which thinking is a list of its own.
            for part in parts(text) {
                write(reply, (index, slot), channel, part);
                parts(part.get("thinking"))
                    .for_each(|thought| write(reply, (index, 0), Channel::Thinking, thought));
            }
        }
        for (position, call) in (0..).zip(calls(message)) {
            let place =
                (index, 2 + if call.get("index").is_present() { count(call.get("index")) } else { position });
            reply.name_call(place, &call.get("id").str(), &inner(call).get("name").str());
            reply.write(place, Channel::ToolCall, &arguments(call).str());
        }
        reply.note_stop(choice.get("finish_reason"), &["length"]);
    }
    reply.finished = reply.stop_reason.is_some();
    if let Some(usage) = usage::openai(event, ["prompt_tokens", "prompt_tokens_details", "completion_tokens"])
    {
        reply.usage = Some(usage);
    }
}
