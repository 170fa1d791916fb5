//! Gemini's generateContent, also inside the Code Assist wrapper.

use serde_json::{Value, json};

use super::super::prompt::{parts, plain};
use super::{Answer, Block, Kind, Outcome, Part, Reply, deltas};

/// Satisfies each question that Gemini CLI 0.72 asks in JSON mode, and picks its large model.
const ROUTER_ANSWER: &str = r#"{"complexity_reasoning":"x","complexity_score":90,"reasoning":"x","model_choice":"pro","next_speaker":"user"}"#;

fn unwrapped(request: &Value) -> &Value {
    request.get("request").unwrap_or(request)
}

pub fn blocks(request: &Value) -> Vec<Block> {
    let request = unwrapped(request);
    let tools = parts(&request["tools"]).flat_map(|group| parts(&group["functionDeclarations"]));
    let mut blocks: Vec<_> = tools.map(|tool| Block::tool(&tool["name"], tool)).collect();
    blocks.extend(parts(&request["systemInstruction"]["parts"]).map(|part| block(&json!("system"), part)));
    for content in parts(&request["contents"]) {
        blocks.extend(parts(&content["parts"]).map(|part| block(&content["role"], part)));
    }
    blocks
}

fn block(role: &Value, part: &Value) -> Block {
    if let Some(call) = part.get("functionCall") {
        Block::call(&call["id"], &call["name"], &call["args"])
    } else if let Some(result) = part.get("functionResponse") {
        Block::result(&result["id"], result["response"].get("output").unwrap_or(&result["response"]))
    } else if let Some(image) = part.get("inlineData") {
        Block::new(Kind::Image, plain(image))
    } else {
        Block::said(role, &part["text"])
    }
}

pub fn answer(outcome: &Outcome) -> Answer {
    let Outcome { id, prompt, turn, usage } = outcome;
    let wants_json = unwrapped(&prompt.json)["generationConfig"]["responseMimeType"] == "application/json";
    let said: Vec<_> = if wants_json {
        vec![json!({ "text": ROUTER_ANSWER })]
    } else {
        turn.parts.iter().flat_map(pieces).collect()
    };
    let counts = json!({
        "promptTokenCount": usage.input(),
        "cachedContentTokenCount": usage.cache_read,
        "candidatesTokenCount": usage.output - turn.thinking_tokens(),
        "thoughtsTokenCount": turn.thinking_tokens(),
        "totalTokenCount": usage.input() + usage.output,
    });
    let chunk = |said: &[Value], is_last: bool| {
        let mut chunk = json!({
            "candidates": [{ "content": { "role": "model", "parts": said }, "index": 0 }],
            // Real streams carry provisional counts until the last chunk.
            "usageMetadata": { "promptTokenCount": usage.input() + 90 },
            "modelVersion": prompt.model,
            "responseId": id,
        });
        if is_last {
            chunk["candidates"][0]["finishReason"] =
                json!(if turn.is_cut_off { "MAX_TOKENS" } else { "STOP" });
            chunk["usageMetadata"] = counts.clone();
        }
        if prompt.json.get("request").is_some() { json!({ "response": chunk }) } else { chunk }
    };
    if !prompt.request.path().ends_with(":streamGenerateContent") {
        return Reply::json(200, &chunk(&said, true)).into();
    }
    let event = |(index, part)| format!("data: {}\r\n\r\n", chunk(part, index + 1 == said.len()));
    Reply::stream("text/event-stream", said.chunks(1).enumerate().map(event)).into()
}

fn pieces(part: &Part) -> Vec<Value> {
    match part {
        Part::Text(text) => deltas(text).into_iter().map(|piece| json!({ "text": piece })).collect(),
        Part::Thinking(text) => vec![json!({ "text": text, "thought": true })],
        Part::Call { id, name, input } => {
            vec![json!({ "functionCall": { "id": id, "name": name, "args": input } })]
        }
    }
}
