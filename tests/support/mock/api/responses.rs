//! OpenAI Responses, over HTTP or WebSocket, and its compaction endpoint.

use serde_json::{Value, json};

use super::super::prompt::{parts, plain};
use super::{Answer, Block, Kind, Outcome, Part, Reply, deltas, fresh_id, merged};

pub fn blocks(request: &Value) -> Vec<Block> {
    let mut blocks = tools(&request["tools"]);
    blocks.extend(parts(&request["instructions"]).map(|text| Block::new(Kind::System, plain(text))));
    blocks.extend(parts(&request["input"]).flat_map(item_blocks));
    blocks
}

fn tools(list: &Value) -> Vec<Block> {
    let expand = |tool: &Value| match tool.get("tools") {
        Some(namespace) => tools(namespace),
        None => vec![Block::tool(tool.get("name").unwrap_or(&tool["type"]), tool)],
    };
    parts(list).flat_map(expand).collect()
}

fn item_blocks(item: &Value) -> Vec<Block> {
    let said = |part: &Value| match part["type"].as_str() {
        Some("input_image") => Block::new(Kind::Image, plain(&part["image_url"])),
        _ => Block::said(&item["role"], part.get("text").unwrap_or(part)),
    };
    vec![match item["type"].as_str() {
        None if item.is_string() => said(item),
        None | Some("message") => return parts(&item["content"]).map(said).collect(),
        Some("additional_tools") => return tools(&item["tools"]),
        Some("reasoning") => Block::new(Kind::Thinking, plain(&item["summary"][0]["text"])),
        Some("function_call") => Block::call(&item["call_id"], &item["name"], &item["arguments"]),
        Some("custom_tool_call") => Block::call(&item["call_id"], &item["name"], &item["input"]),
        Some(kind) if kind.ends_with("_call_output") => Block::result(&item["call_id"], &item["output"]),
        Some(_) => Block::new(Kind::Other, item.to_string()),
    }]
}

pub fn answer(outcome: &Outcome) -> Answer {
    let Outcome { id, prompt, turn, usage } = outcome;
    let usage = json!({
        "input_tokens": usage.input(),
        "input_tokens_details": { "cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write },
        "output_tokens": usage.output,
        "output_tokens_details": { "reasoning_tokens": turn.thinking_tokens() },
        "total_tokens": usage.input() + usage.output,
    });
    let summary = || json!({ "type": "compaction", "id": fresh_id("cmp"), "encrypted_content": "bW9jaw==" });
    if prompt.request.path().ends_with("/compact") {
        let body =
            json!({ "id": id, "object": "response.compaction", "output": [summary()], "usage": usage });
        return Reply::json(200, &body).into();
    }
    let started = json!({
        "id": id, "object": "response", "created_at": 1, "model": prompt.model, "status": "in_progress",
        "output": [], "usage": null,
    });
    let compacts = parts(&prompt.json["input"]).any(|item| item["type"] == "compaction_trigger");
    let (said, items): (&[Part], Vec<_>) =
        if compacts { (&[], vec![summary()]) } else { (&turn.parts, turn.parts.iter().map(item).collect()) };
    let status = if turn.is_cut_off { "incomplete" } else { "completed" };
    let details = turn.is_cut_off.then(|| json!({ "reason": "max_output_tokens" }));
    let ended = json!({ "status": status, "incomplete_details": details, "output": items, "usage": usage });
    let ended = merged(&started, ended);

    let mut events = vec![json!({ "type": "response.created", "response": started })];
    if compacts {
        events.push(json!({ "type": "response.output_item.done", "output_index": 0, "item": items[0] }));
    }
    for (index, (part, item)) in said.iter().zip(&items).enumerate() {
        let place = json!({ "output_index": index, "item_id": item["id"] });
        events.extend(item_events(part, item).iter().map(|event| merged(event, place.clone())));
    }
    events.push(json!({ "type": format!("response.{status}"), "response": ended }));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
        if let Some(lane) = prompt.json.get("stream_id") {
            event["stream_id"] = lane.clone();
        }
    }
    let reply = if prompt.json["stream"] == true { Reply::events(&events) } else { Reply::json(200, &ended) };
    Answer { reply, events }
}

fn item(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({
            "type": "message", "id": fresh_id("msg"), "role": "assistant", "status": "completed",
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        }),
        Part::Thinking(text) => json!({
            "type": "reasoning", "id": fresh_id("rs"), "summary": [{ "type": "summary_text", "text": text }],
            "encrypted_content": "bW9jayByZWFzb25pbmcg".repeat(40),
        }),
        Part::Call { id, name, input: Value::String(input) } => json!({
            "type": "custom_tool_call", "id": fresh_id("ctc"), "call_id": id, "name": name, "input": input,
            "status": "completed",
        }),
        Part::Call { id, name, input } => json!({
            "type": "function_call", "id": fresh_id("fc"), "call_id": id, "name": name,
            "arguments": input.to_string(), "status": "completed",
        }),
    }
}

fn item_events(part: &Part, item: &Value) -> Vec<Value> {
    let (emptied, stream, opening) = match part {
        Part::Text(_) => {
            let empty = json!({ "type": "output_text", "text": "", "annotations": [] });
            let opening = json!({ "type": "response.content_part.added", "content_index": 0, "part": empty });
            (json!({ "content": [] }), "output_text", Some(opening))
        }
        Part::Thinking(_) => {
            let empty = json!({ "type": "summary_text", "text": "" });
            let opening =
                json!({ "type": "response.reasoning_summary_part.added", "summary_index": 0, "part": empty });
            (json!({ "summary": [] }), "reasoning_summary_text", Some(opening))
        }
        Part::Call { input: Value::String(_), .. } => {
            (json!({ "input": "" }), "custom_tool_call_input", None)
        }
        Part::Call { .. } => (json!({ "arguments": "" }), "function_call_arguments", None),
    };
    let index = if matches!(part, Part::Thinking(_)) { "summary_index" } else { "content_index" };
    let delta = |piece| json!({ "type": format!("response.{stream}.delta"), index: 0, "delta": piece });
    let mut events = vec![json!({ "type": "response.output_item.added", "item": merged(item, emptied) })];
    events.extend(opening);
    events.extend(deltas(&part.block().text).into_iter().map(delta));
    events.push(json!({ "type": "response.output_item.done", "item": item }));
    events
}
