//! Converse, Ollama's chat, Interactions, and replies that finish in the background.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Mock, Part, Reply, Turn};
use crate::support::watch::assert_exact;
use crate::traffic::measured::{Measured, list, measure, measure_reply};
use crate::traffic::samples::*;

const BEDROCK: &str =
    "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-4-6";
const INTERACTIONS: &str = "https://generativelanguage.googleapis.com/v1beta/interactions";

fn account() -> String {
    format!("Pay to {}", fakes::iban(1))
}

/// The file's account went to the model, which said it back.
#[track_caller]
fn assert_round_trip(run: &Measured) {
    let values = run.values();
    assert_eq!(values.len(), 1, "{values:#?}");
    assert_eq!([&values[0]["source"], &values[0]["verdict"]], ["Read notes.txt", "round_trip"]);
    assert_eq!(run.report["inspection_incomplete"], 0);
}

#[test]
fn converse_plain_and_streamed() {
    let mock = Mock::start(|_| Turn::of([Part::Thinking("So.".into()), Part::Text(account())]));
    let point = json!({ "cachePoint": { "type": "default" } });
    let call = json!({ "toolUseId": "t1", "name": "Read", "input": { "file_path": "notes.txt" } });
    let request = json!({
        "toolConfig": { "tools": [{ "toolSpec": { "name": "Read", "description": prose(2, 400) } }] },
        "system": [{ "text": prose(1, 9_000) }, point],
        "messages": [
            { "role": "user", "content": [{ "text": "Read the notes" }] },
            { "role": "assistant", "content": [{ "toolUse": call }] },
            { "role": "user", "content": [{ "toolResult": { "toolUseId": "t1", "content": [{ "text": account() }] } }, point] },
        ],
    });
    for method in ["converse", "converse-stream"] {
        let run = measure(&mock, |client| drop(client.post(&format!("{BEDROCK}/{method}"), &request)));
        let billed = mock.calls().last().unwrap().usage;
        assert!(billed.cache_read + billed.cache_write > 0);
        assert_exact(&run.report, billed);
        assert_round_trip(&run);
        assert_eq!(run.report["approximate"]["spend_complete"], true);
    }
}

#[test]
fn converse_tells_writes_for_an_hour_apart() {
    let usage = json!({
        "inputTokens": 5, "outputTokens": 7, "cacheWriteInputTokens": 3_000, "totalTokens": 3_012,
        "cacheDetails": [{ "ttl": "1h", "inputTokens": 2_000 }, { "ttl": "5m", "inputTokens": 1_000 }],
    });
    let reply = json!({ "output": { "message": { "content": [{ "text": "Done." }] } }, "stopReason": "max_tokens", "usage": usage });
    let request = json!({ "messages": [{ "role": "user", "content": [{ "text": "hi" }] }] });
    let run = measure_reply(&format!("{BEDROCK}/converse"), &request, Reply::json(200, &reply));
    assert_eq!(run.tokens(), [5, 0, 3_000, 7]);
    assert_eq!(run.exchange(0)["usage"]["cache_creation_1h_input_tokens"], 2_000);
    assert_eq!(run.report["cut_off"], 1);
}

#[test]
fn ollamas_chat_streamed_and_whole() {
    let call = json!({ "function": { "name": "Read", "arguments": { "file_path": "notes.txt" } } });
    let request = json!({ "model": "qwen3", "messages": [
        { "role": "user", "content": "Read the notes" },
        { "role": "assistant", "content": "", "tool_calls": [call] },
        { "role": "tool", "tool_name": "Read", "content": account() },
    ] });
    let piece = |text: &str| json!({ "model": "qwen3", "message": { "role": "assistant", "content": text }, "done": false });
    let last = |text: &str| json!({ "model": "qwen3", "message": { "content": text }, "done": true, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 21 });
    let said = account();
    let lines =
        [piece(&said[..15]), piece(&said[15..]), last("")].map(|line| format!("{line}\n").into_bytes());
    for reply in [Reply::stream("application/x-ndjson", lines), Reply::json(200, &last(&said))] {
        let run = measure_reply("https://api.openai.com/api/chat", &request, reply);
        assert_eq!(run.tokens(), [90, 0, 0, 21]);
        assert_round_trip(&run);
    }
}

fn interaction(status: &str, steps: Value) -> Value {
    let usage = json!({ "total_input_tokens": 900, "total_cached_tokens": 300, "total_output_tokens": 20, "total_thought_tokens": 60, "total_tokens": 980 });
    json!({ "id": "i1", "model": "gemini-3.5-flash", "status": status, "steps": steps, "usage": usage })
}

#[test]
fn interactions_streamed_and_whole() {
    let text = |text: &str| json!([{ "type": "text", "text": text }]);
    let request = json!({ "model": "gemini-3.5-flash", "system_instruction": "Be brief.", "input": [
        { "type": "user_input", "content": text("Read the notes") },
        { "type": "function_call", "id": "t1", "name": "Read", "arguments": { "file_path": "notes.txt" } },
        { "type": "function_result", "call_id": "t1", "result": text(&account()) },
    ] });
    let said = account();
    let delta = |piece: &str| json!({ "event_type": "step.delta", "index": 0, "delta": text(piece)[0] });
    let stream = [
        json!({ "event_type": "interaction.created", "interaction": { "id": "i1", "status": "in_progress" } }),
        json!({ "event_type": "step.start", "index": 0, "step": { "type": "model_output" } }),
        delta(&said[..15]),
        delta(&said[15..]),
        json!({ "event_type": "step.stop", "index": 0 }),
        json!({ "event_type": "interaction.completed", "interaction": interaction("completed", Value::Null) }),
    ];
    let whole = interaction("completed", json!([{ "type": "model_output", "content": text(&said) }]));
    for reply in [Reply::events(&stream), Reply::json(200, &whole)] {
        let run = measure_reply(INTERACTIONS, &request, reply);
        assert_eq!(run.tokens(), [600, 300, 0, 80]);
        assert_round_trip(&run);
    }
}

#[test]
fn a_reply_that_finishes_in_the_background_is_counted_once() {
    let response = |id: &str, status: &str, usage| json!({ "id": id, "object": "response", "model": GPT, "status": status, "output": [], "usage": usage });
    let usage = || json!({ "input_tokens": 900, "input_tokens_details": { "cached_tokens": 300 }, "output_tokens": 80 });
    let responses = vec![
        response("i1", "queued", Value::Null),
        response("i1", "in_progress", json!({ "input_tokens": 900, "output_tokens": 0 })),
        response("i1", "completed", usage()),
        response("i1", "completed", usage()),
        response("of-another-run", "completed", usage()),
    ];
    let interactions =
        ["in_progress", "in_progress", "completed", "completed"].map(|status| interaction(status, json!([])));
    for (url, replies) in [(RESPONSES, responses), (INTERACTIONS, interactions.into())] {
        let (polls, replies) = (replies.len() - 1, std::sync::Mutex::new(replies.into_iter()));
        let mock = Mock::raw(move |_| Reply::json(200, &replies.lock().unwrap().next().unwrap()));
        let run = measure(&mock, |client| {
            client.post(url, &json!({ "model": GPT, "input": "hi", "background": true }));
            (0..polls).for_each(|_| drop(client.open(&format!("{url}/i1")).get()));
        });
        run.assert_counts(1, 0, 0);
        assert_eq!(run.tokens(), [600, 300, 0, 80]);
        assert!(list(&run.report["gaps"]).is_empty());
    }
}
