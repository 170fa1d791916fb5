//! Every API and host gives the same kind of record.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Mock, Reply, Turn};
use crate::support::watch::assert_exact;
use crate::traffic::measured::{measure, measure_reply};
use crate::traffic::samples::*;

fn ask_gemini(text: &str) -> Value {
    json!({
        "systemInstruction": { "parts": [{ "text": prose(1, 600) }] },
        "tools": [{ "functionDeclarations": [{ "name": "read_file", "description": prose(2, 400) }] }],
        "contents": [{ "role": "user", "parts": [{ "text": text }] }],
    })
}

fn ask_code_assist(text: &str) -> Value {
    json!({ "model": "gemini-3.5-flash", "project": "mock", "request": ask_gemini(text) })
}

fn ask_cloud(text: &str) -> Value {
    let mut request = ask(text);
    request.as_object_mut().unwrap().shift_remove("model");
    request
}

/// Sends the request streamed and whole; the model repeats one value in each way it can.
#[track_caller]
fn assert_measured(urls: [&str; 2], request: fn(&str) -> Value) {
    let iban = fakes::iban(1);
    let said = format!("The account is {iban}, as you said.");
    let mock = Mock::start(move |_| {
        Turn::thinking(&said).and(Turn::text(&said)).and(Turn::call("write", json!({ "content": said })))
    });
    for (url, is_streamed) in urls.into_iter().zip([true, false]) {
        let mut request = request(&format!("Pay {iban} today"));
        if let Some(stream) = request.get_mut("stream") {
            *stream = json!(is_streamed);
        }
        let run = measure(&mock, |client| assert_eq!(client.post(url, &request).status(), 200));
        run.assert_counts(1, 0, 0);
        assert_exact(&run.report, mock.calls().last().unwrap().usage);
        assert!(
            ["tools", "system", "messages"].iter().all(|name| run.section(name) > 0),
            "{url}: {:#}",
            run.report
        );
        assert!(run.exchange(0)["spend_usd"].as_f64() > Some(0.0), "{url}: {:#}", run.report);
        let values = run.values();
        assert_eq!(values.len(), 1, "{url}: {values:?}");
        assert_eq!(values[0]["verdict"], "round_trip", "{url}");
        assert_eq!(values[0]["returned_in"], json!(["text", "thinking", "tool_call"]), "{url}");
    }
}

#[test]
fn anthropic_messages() {
    assert_measured([MESSAGES, "https://api.individual.githubcopilot.com/v1/messages"], ask);
}

#[test]
fn anthropic_through_bedrock() {
    let model =
        "https://bedrock-runtime.eu-west-1.amazonaws.com/model/eu.anthropic.claude-haiku-4-5-20251001-v1%3A0";
    assert_measured([&format!("{model}/invoke-with-response-stream"), &format!("{model}/invoke")], ask_cloud);
}

#[test]
fn anthropic_through_vertex() {
    let model = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-haiku-4-5@20251001";
    assert_measured([&format!("{model}:streamRawPredict"), &format!("{model}:rawPredict")], ask_cloud);
}

#[test]
fn openai_responses() {
    assert_measured(["https://chatgpt.com/backend-api/codex/responses", RESPONSES], ask_gpt);
}

#[test]
fn openai_chat() {
    let azure =
        "https://acme.openai.azure.com/openai/deployments/main/chat/completions?api-version=2026-06-01";
    assert_measured([CHAT, azure], ask_chat);
    assert_measured(
        [
            "https://openrouter.ai/api/v1/chat/completions",
            "https://opencode.ai/inference/openai/v1/chat/completions",
        ],
        ask_chat,
    );
}

#[test]
fn gemini() {
    let model = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash";
    assert_measured(
        [&format!("{model}:streamGenerateContent?alt=sse"), &format!("{model}:generateContent")],
        ask_gemini,
    );
}

#[test]
fn gemini_through_code_assist() {
    let service = "https://cloudcode-pa.googleapis.com/v1internal";
    assert_measured(
        [&format!("{service}:streamGenerateContent?alt=sse"), &format!("{service}:generateContent")],
        ask_code_assist,
    );
}

#[test]
fn an_anthropic_thread_is_followed() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let mut first = ask(&fakes::iban(1));
        first["thread"] = json!({ "type": "create" });
        client.post(MESSAGES, &first);
        let mut next = ask("And then?");
        next["thread"] = json!({ "type": "continue", "previous_message_id": mock.calls()[0].id });
        client.post(MESSAGES, &next);
    });
    assert_exact(&run.report, mock.billed());
    assert_eq!(run.section("unmeasured"), 0);
    assert_eq!(run.values()[0]["times_sent"], 2);
}

#[test]
fn context_whose_start_was_not_seen_is_unmeasured() {
    let mock = Mock::builder().start();
    mock.client().post(RESPONSES, &ask_gpt(&prose(5, 40_000)));
    let mut next = ask_gpt("And then?");
    next["previous_response_id"] = json!(mock.calls()[0].id);
    let run = measure(&mock, |client| drop(client.post(RESPONSES, &next)));
    let input = mock.calls()[1].usage.input();
    assert!(run.section("unmeasured") > input * 8 / 10, "{:#}", run.report);
}

#[test]
fn a_gemini_stream_without_sse_is_one_json_array() {
    let chunk = |text, usage| json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }], "usageMetadata": usage });
    let iban = fakes::iban(1);
    let chunks = json!([
        chunk(&iban[..9], json!({ "promptTokenCount": 169 })),
        chunk(
            &iban[9..],
            json!({ "promptTokenCount": 79, "candidatesTokenCount": 12, "thoughtsTokenCount": 30 })
        ),
    ]);
    let url =
        "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.5-flash:streamGenerateContent";
    let run = measure_reply(url, &ask_gemini("hi"), Reply::json(200, &chunks));
    assert_eq!(run.tokens(), [79, 0, 0, 42]);
    assert_eq!(run.values()[0]["verdict"], "model_only");
}
