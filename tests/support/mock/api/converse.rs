//! Amazon Bedrock's Converse.

use serde_json::{Value, json};

use super::super::cache::FIVE_MINUTES;
use super::super::prompt::{parts, plain};
use super::{Answer, Block, Kind, Outcome, Part, Reply, anthropic, deltas, merged};

pub fn blocks(request: &Value) -> Vec<Block> {
    let system = json!("system");
    let top =
        parts(&request["toolConfig"]["tools"]).chain(parts(&request["system"])).map(|part| (&system, part));
    let messages = parts(&request["messages"])
        .flat_map(|message| parts(&message["content"]).map(|part| (&message["role"], part)));
    let mut blocks: Vec<Block> = Vec::new();
    for (role, part) in top.chain(messages) {
        let (kind, inner) = part.as_object().unwrap().iter().next().unwrap();
        match kind.as_str() {
            "cachePoint" => blocks.last_mut().unwrap().breakpoint = Some(FIVE_MINUTES),
            "text" => blocks.push(Block::said(role, inner)),
            "toolSpec" => blocks.push(Block::tool(&inner["name"], inner)),
            "toolUse" => blocks.push(Block::call(&inner["toolUseId"], &inner["name"], &inner["input"])),
            "toolResult" => blocks.push(Block::result(&inner["toolUseId"], &inner["content"])),
            "reasoningContent" => {
                blocks.push(Block::new(Kind::Thinking, plain(&inner["reasoningText"]["text"])))
            }
            _ => blocks.push(Block::new(Kind::Other, inner.to_string())),
        }
    }
    blocks
}

pub fn answer(outcome: &Outcome) -> Answer {
    let Outcome { prompt, turn, usage, .. } = outcome;
    let stop = json!({ "stopReason": if turn.has_calls() { "tool_use" } else { "end_turn" } });
    let counts = json!({
        "inputTokens": usage.uncached, "outputTokens": usage.output, "totalTokens": usage.input() + usage.output,
        "cacheReadInputTokens": usage.cache_read, "cacheWriteInputTokens": usage.cache_write,
    });
    let metadata = json!({ "usage": counts, "metrics": { "latencyMs": 1 } });
    if prompt.request.path().ends_with("/converse") {
        let message =
            json!({ "role": "assistant", "content": Vec::from_iter(turn.parts.iter().map(content)) });
        return Reply::json(
            200,
            &merged(&merged(&stop, metadata), json!({ "output": { "message": message } })),
        )
        .into();
    }
    let mut events = vec![("messageStart", json!({ "role": "assistant" }))];
    events.extend(turn.parts.iter().enumerate().flat_map(|(index, part)| content_events(index, part)));
    events.extend([("messageStop", stop), ("metadata", metadata)]);
    let frames = events.iter().map(|(name, event)| anthropic::frame(name, event));
    Reply::stream("application/vnd.amazon.eventstream", frames).into()
}

fn content(part: &Part) -> Value {
    match part {
        Part::Text(text) => json!({ "text": text }),
        Part::Thinking(text) => json!({ "reasoningContent": { "reasoningText": { "text": text } } }),
        Part::Call { id, name, input } => {
            json!({ "toolUse": { "toolUseId": id, "name": name, "input": input } })
        }
    }
}

fn content_events(index: usize, part: &Part) -> Vec<(&'static str, Value)> {
    let mut events = Vec::new();
    let (text, wrap): (_, fn(String) -> Value) = match part {
        Part::Text(text) => (text.clone(), |piece| json!({ "text": piece })),
        Part::Thinking(text) => (text.clone(), |piece| json!({ "reasoningContent": { "text": piece } })),
        Part::Call { id, name, input } => {
            let start = json!({ "toolUse": { "toolUseId": id, "name": name } });
            events.push(("contentBlockStart", json!({ "contentBlockIndex": index, "start": start })));
            (input.to_string(), |piece| json!({ "toolUse": { "input": piece } }))
        }
    };
    let delta = |piece| ("contentBlockDelta", json!({ "contentBlockIndex": index, "delta": wrap(piece) }));
    events.extend(deltas(&text).into_iter().map(delta));
    events.push(("contentBlockStop", json!({ "contentBlockIndex": index })));
    events
}
