//! Anthropic Messages, also as Bedrock and Vertex wrap it.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::super::cache::{FIVE_MINUTES, ONE_HOUR};
use super::super::prompt::{parts, plain};
use super::{Answer, Block, Kind, Outcome, Part, Reply, deltas, merged};

/// Claude Code's first system block, which the provider strips.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

pub fn blocks(request: &Value) -> Vec<Block> {
    let (deferred, loaded): (Vec<_>, Vec<_>) =
        parts(&request["tools"]).partition(|tool| tool["defer_loading"] == true);
    let mut blocks: Vec<_> = loaded.into_iter().map(tool).collect();
    let system = parts(&request["system"]).map(|part| block(&json!("system"), part, &deferred));
    blocks.extend(system.filter(|block| !block.text.starts_with(BILLING_LINE)));
    for message in parts(&request["messages"]) {
        blocks.extend(parts(&message["content"]).map(|part| block(&message["role"], part, &deferred)));
    }
    if let Some(last) = blocks.last_mut() {
        last.breakpoint = last.breakpoint.or(breakpoint(request));
    }
    blocks
}

fn breakpoint(holder: &Value) -> Option<Duration> {
    holder.get("cache_control").map(|control| if control["ttl"] == "1h" { ONE_HOUR } else { FIVE_MINUTES })
}

fn unmarked(holder: &Value) -> Value {
    let mut bare = holder.clone();
    bare.as_object_mut().map(|fields| fields.shift_remove("cache_control"));
    bare
}

fn tool(definition: &Value) -> Block {
    Block { breakpoint: breakpoint(definition), ..Block::tool(&definition["name"], &unmarked(definition)) }
}

fn block(role: &Value, part: &Value, deferred: &[&Value]) -> Block {
    let block = match part["type"].as_str() {
        None => Block::said(role, part),
        Some("text") => Block::said(role, &part["text"]),
        Some("thinking") => Block::new(Kind::Thinking, plain(&part["thinking"])),
        Some("tool_use") => Block::call(&part["id"], &part["name"], &part["input"]),
        Some("tool_result") => result(part, deferred),
        Some("image") => Block::new(Kind::Image, plain(&part["source"])),
        Some(_) => Block::new(Kind::Other, unmarked(part).to_string()),
    };
    Block { breakpoint: breakpoint(part), ..block }
}

/// A deferred tool enters the prompt where a result refers to it.
fn result(part: &Value, deferred: &[&Value]) -> Block {
    let (images, rest): (Vec<_>, Vec<_>) =
        parts(&part["content"]).partition(|inner| inner["type"] == "image");
    let expanded = |inner: &Value| {
        let referred = deferred.iter().find(|tool| tool["name"] == inner["tool_name"]);
        referred.map_or_else(|| inner.clone(), |tool| (*tool).clone())
    };
    let mut block = Block::result(&part["tool_use_id"], &rest.into_iter().map(expanded).collect());
    block.tokens += images.len() as u64 * Block::new(Kind::Image, "").tokens;
    block
}

pub fn answer(outcome: &Outcome) -> Answer {
    let Outcome { id, prompt, turn, usage } = outcome;
    let stop_reason = match (turn.is_cut_off, turn.has_calls()) {
        (true, _) => "max_tokens",
        (false, true) => "tool_use",
        (false, false) => "end_turn",
    };
    let counts = json!({
        "input_tokens": usage.uncached,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
    });
    let details = json!({
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
            "ephemeral_1h_input_tokens": usage.cache_write_1h,
        },
        "service_tier": "standard",
    });
    let mut message = json!({
        "id": id, "type": "message", "role": "assistant", "model": prompt.model, "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": merged(&counts, details),
    });
    let is_bedrock_stream = prompt.request.path().ends_with("/invoke-with-response-stream");
    if prompt.json["stream"] != true && !is_bedrock_stream {
        let content: Vec<_> = turn.parts.iter().map(content).collect();
        return Reply::json(
            200,
            &merged(&message, json!({ "content": content, "stop_reason": stop_reason })),
        )
        .into();
    }
    message["usage"]["output_tokens"] = json!(1);
    let mut events = vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })];
    events.extend(turn.parts.iter().enumerate().flat_map(|(index, part)| content_events(index, part)));
    events.push(json!({
        "type": "message_delta", "delta": { "stop_reason": stop_reason, "stop_sequence": null }, "usage": counts,
    }));
    events.push(json!({ "type": "message_stop" }));
    if is_bedrock_stream {
        return Reply::stream("application/vnd.amazon.eventstream", events.iter().map(event_stream_frame))
            .into();
    }
    Reply::events(&events).into()
}

fn signature() -> String {
    BASE64_STANDARD.encode((0..=u8::MAX).collect::<Vec<_>>())
}

fn content(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Thinking(text) => json!({ "type": "thinking", "thinking": text, "signature": signature() }),
        Part::Call { id, name, input } => {
            json!({ "type": "tool_use", "id": id, "name": name, "input": input })
        }
    }
}

fn content_events(index: usize, part: &Part) -> Vec<Value> {
    let (emptied, kind, field, text) = match part {
        Part::Text(text) => (json!({ "text": "" }), "text_delta", "text", text.clone()),
        Part::Thinking(text) => {
            (json!({ "thinking": "", "signature": "" }), "thinking_delta", "thinking", text.clone())
        }
        Part::Call { input, .. } => {
            (json!({ "input": {} }), "input_json_delta", "partial_json", input.to_string())
        }
    };
    let delta = |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let opened = merged(&content(part), emptied);
    let mut events = vec![json!({ "type": "content_block_start", "index": index, "content_block": opened })];
    events.extend(deltas(&text).iter().map(|piece| delta(json!({ "type": kind, field: piece }))));
    if matches!(part, Part::Thinking(_)) {
        events.push(delta(json!({ "type": "signature_delta", "signature": signature() })));
    }
    events.push(json!({ "type": "content_block_stop", "index": index }));
    events
}

/// One event as a frame of `application/vnd.amazon.eventstream`.
pub fn event_stream_frame(event: &Value) -> Vec<u8> {
    frame("chunk", &json!({ "bytes": BASE64_STANDARD.encode(event.to_string()) }))
}

pub(super) fn frame(event_type: &str, payload: &Value) -> Vec<u8> {
    const STRING_VALUE: u8 = 7;
    /// Two lengths and two checksums.
    const FRAMING_BYTES: usize = 16;
    let mut headers = Vec::new();
    for (name, value) in
        [(":event-type", event_type), (":content-type", "application/json"), (":message-type", "event")]
    {
        headers.push(name.len() as u8);
        headers.extend(name.bytes().chain([STRING_VALUE]));
        headers.extend((value.len() as u16).to_be_bytes().into_iter().chain(value.bytes()));
    }
    let payload = payload.to_string();
    let lengths = [FRAMING_BYTES + headers.len() + payload.len(), headers.len()];
    let mut frame = lengths.map(|length| (length as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers.into_iter().chain(payload.bytes()));
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}
