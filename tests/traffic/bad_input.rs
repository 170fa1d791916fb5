//! What shim cannot read passes whole, its usage is still counted, and the report names the gap.

use serde_json::json;

use crate::support::fakes;
use crate::support::mock::{Encoding, Mock, Reply, event_stream_frame};
use crate::traffic::measured::{Measured, measure, measure_reply};
use crate::traffic::samples::*;

#[track_caller]
fn forwarded(headers: &[(&str, &str)], body: &[u8]) -> Measured {
    let mock = Mock::raw(|_| plain_stream());
    let run = measure(&mock, |client| {
        assert_eq!(client.open(MESSAGES).post_bytes(headers, body).body, plain_stream().body());
    });
    assert!(mock.requests()[0].raw_body == body);
    assert_eq!(run.tokens(), PLAIN_TOKENS);
    run
}

#[track_caller]
fn assert_gap(run: &Measured, named: &str) {
    run.assert_counts(1, 0, 1);
    run.assert_says(named);
    assert_eq!(run.section("unmeasured"), PLAIN_TOKENS[0]);
}

/// A gzip stream of a gibibyte of spaces, made of members so that it is quick to build.
pub fn bomb() -> Vec<u8> {
    Encoding::Gzip.encode(&vec![b' '; 16 << 20]).repeat(64)
}

#[test]
fn broken_json() {
    let whole = ask("hi").to_string();
    assert_gap(&forwarded(&[], &whole.as_bytes()[..whole.len() / 2]), "JSON");
}

#[test]
fn json_in_another_shape() {
    forwarded(&[], br#"["not", "a", "request"]"#).assert_counts(1, 0, 1);
}

#[test]
fn a_request_over_8_mb() {
    let body = ask("FILL").to_string().replace("FILL", &"word ".repeat(1_700_000));
    assert_gap(&forwarded(&[], body.as_bytes()), "8 MB");
}

#[test]
fn a_decompression_bomb_in_a_request() {
    assert_gap(&forwarded(&[("Content-Encoding", "gzip")], &bomb()), "decompressed");
}

#[test]
fn an_unknown_or_false_encoding() {
    for name in ["lzma", "gzip", "zstd", "br"] {
        forwarded(&[("Content-Encoding", name)], ask("hi").to_string().as_bytes()).assert_counts(1, 0, 1);
    }
}

#[test]
fn nesting_without_end() {
    let body = ask("FILL").to_string().replace("\"FILL\"", &("[".repeat(200_000) + &"]".repeat(200_000)));
    assert_eq!(forwarded(&[], body.as_bytes()).report["requests"], 1);
}

#[test]
fn deep_schemas_unknown_blocks_and_long_runs_are_ordinary_input() {
    let mut request = ask("hi");
    request["tools"][0]["input_schema"] =
        (0..50).fold(json!({}), |inner, _| json!({ "properties": { "next": inner } }));
    request["messages"][0]["content"] = json!([
        { "type": "hologram", "caption": prose(4, 200_000) },
        { "type": "text", "text": " ".repeat(1 << 20) + &fakes::iban(1) },
    ]);
    let run = forwarded(&[], request.to_string().as_bytes());
    run.assert_counts(1, 0, 0);
    assert!(run.section("other") > 0);
    assert_eq!(run.values().len(), 1);
}

#[test]
fn a_reply_that_cannot_be_read_has_unknown_usage() {
    let replies = [
        plain_stream().header("Content-Encoding", "lzma"),
        plain_stream().header("Content-Encoding", "gzip"),
        Reply::new(200, "application/json", bomb()).header("Content-Encoding", "gzip"),
        Reply::new(200, "text/html", "<h1>Sign in to the guest network</h1>"),
    ];
    for reply in replies {
        let run = measure_reply(MESSAGES, &ask("hi"), reply);
        run.assert_counts(1, 0, 1);
        assert_eq!(run.report["usage_status"], "unavailable");
    }
}

#[test]
fn nothing_after_a_damaged_bedrock_frame_is_reported() {
    let mut events = message_events(json!({ "input_tokens": 700 }), json!({ "output_tokens": 40 }));
    events[2]["delta"]["text"] = json!(fakes::iban(1));
    let mut frames: Vec<_> = events.iter().map(event_stream_frame).collect();
    frames[1][100] ^= 1;
    let url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-opus-5-6/invoke-with-response-stream";
    let run = measure_reply(url, &ask("hi"), Reply::stream("application/vnd.amazon.eventstream", frames));
    run.assert_counts(1, 0, 1);
    assert_eq!(run.report["usage_status"], "partial");
    assert_eq!(run.values().len(), 0);
}

#[test]
fn names_from_the_wire_cannot_steer_the_terminal() {
    let hostile = "evil\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}";
    let mut request = ask("hi");
    request["model"] = json!(hostile);
    request["tools"][0]["name"] = json!(hostile);
    let run = measure(&Mock::builder().start(), |client| drop(client.post(MESSAGES, &request)));
    let text = run.text();
    assert!(text.contains("evil") && !text.contains(char::is_control), "{text:?}");
}
