//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::super::prompt::{parts, plain};
use super::{Answer, Block, Kind, Outcome, Part, Reply, deltas, merged};

pub fn blocks(request: &Value) -> Vec<Block> {
    let tools = parts(&request["tools"]).map(|tool| Block::tool(&tool["function"]["name"], tool));
    tools.chain(parts(&request["messages"]).flat_map(message_blocks)).collect()
}

fn message_blocks(message: &Value) -> Vec<Block> {
    if message["role"] == "tool" {
        return vec![Block::result(&message["tool_call_id"], &message["content"])];
    }
    let said = parts(&message["content"]).map(|part| match part.get("image_url") {
        Some(image) => Block::new(Kind::Image, plain(image)),
        None => Block::said(&message["role"], part.get("text").unwrap_or(part)),
    });
    let calls = parts(&message["tool_calls"])
        .map(|call| Block::call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]));
    said.chain(calls).collect()
}

pub fn answer(outcome: &Outcome) -> Answer {
    let Outcome { id, prompt, turn, usage } = outcome;
    let finish_reason = match (turn.is_cut_off, turn.has_calls()) {
        (true, _) => "length",
        (false, true) => "tool_calls",
        (false, false) => "stop",
    };
    let usage = json!({
        "prompt_tokens": usage.input(),
        "prompt_tokens_details": { "cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write },
        "completion_tokens": usage.output,
        "completion_tokens_details": { "reasoning_tokens": turn.thinking_tokens() },
        "total_tokens": usage.input() + usage.output,
    });
    let envelope =
        json!({ "id": id, "object": "chat.completion.chunk", "created": 1, "model": prompt.model });
    let message = message(&turn.parts);
    if prompt.json["stream"] != true {
        let choices = [json!({ "index": 0, "message": message, "finish_reason": finish_reason })];
        let whole = json!({ "object": "chat.completion", "choices": choices, "usage": usage });
        return Reply::json(200, &merged(&envelope, whole)).into();
    }
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        merged(
            &envelope,
            json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }] }),
        )
    };
    let mut chunks: Vec<_> = message_deltas(&message).into_iter().map(|delta| chunk(delta, None)).collect();
    chunks.push(chunk(json!({}), Some(finish_reason)));
    if prompt.json["stream_options"]["include_usage"] == true {
        chunks.push(merged(&envelope, json!({ "choices": [], "usage": usage })));
    }
    Reply::events(&chunks).then("data: [DONE]\n\n").into()
}

fn message(said: &[Part]) -> Value {
    let mut message = json!({ "role": "assistant", "content": null });
    let mut calls = Vec::new();
    for part in said {
        match part {
            Part::Text(text) => message["content"] = json!(plain(&message["content"]) + text),
            Part::Thinking(text) => message["reasoning_content"] = json!(text),
            Part::Call { id, name, input } => {
                calls.push(json!({ "id": id, "type": "function", "function": { "name": name, "arguments": plain(input) } }));
                message["tool_calls"] = json!(calls);
            }
        }
    }
    message
}

fn message_deltas(message: &Value) -> Vec<Value> {
    let mut all = vec![json!({ "role": "assistant" })];
    for field in ["reasoning_content", "content"] {
        all.extend(deltas(&plain(&message[field])).into_iter().map(|piece| json!({ field: piece })));
    }
    for (index, call) in parts(&message["tool_calls"]).enumerate() {
        let opened =
            json!({ "index": index, "function": { "name": call["function"]["name"], "arguments": "" } });
        all.push(json!({ "tool_calls": [merged(call, opened)] }));
        let more = |piece| json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] });
        all.extend(deltas(&plain(&call["function"]["arguments"])).into_iter().map(more));
    }
    all
}
