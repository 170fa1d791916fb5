//! Past a limit of inspection, traffic passes whole and the report names the gap.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Client, Mock, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

const MESSAGES: &str = "https://api.anthropic.com/v1/messages";

fn ask(text: &str) -> Value {
    json!({ "model": "claude-opus-5-6", "messages": [{ "role": "user", "content": text }] })
}

/// A stream of `deltas` texts that bills 700 tokens in and 40 out.
fn stream(deltas: &[String]) -> Reply {
    let start = json!({ "type": "message_start", "message": { "usage": { "input_tokens": 700 } } });
    let deltas =
        deltas.iter().map(|text| json!({ "type": "content_block_delta", "delta": { "text": text } }));
    let end = [
        json!({ "type": "message_delta", "usage": { "output_tokens": 40 } }),
        json!({ "type": "message_stop" }),
    ];
    Reply::events(&[start].into_iter().chain(deltas).chain(end).collect::<Vec<_>>())
}

fn watched(mock: &Mock, traffic: impl FnOnce(&Client)) -> Value {
    let sandbox = Sandbox::new();
    let report = sandbox.root().join("report.json");
    let script = Watch::script("");
    let mut command =
        sandbox.capped(&["watch", "--json", "--out", report.to_str().unwrap(), "--", "sh", "-c", &script]);
    let watch = Watch::spawn(command.envs(mock.environment()), report);
    traffic(&watch.client);
    watch.report()
}

#[track_caller]
fn assert_passes_named(request: &[u8], reply: Reply, gap: &str) -> Value {
    let body = reply.body();
    let mock = Mock::raw(move |_| reply.clone());
    let report =
        watched(&mock, |client| assert!(client.open(MESSAGES).post_bytes(&[], request).body == body));
    assert!(mock.requests()[0].raw_body == request);
    assert_eq!(report["gaps"][0]["gap"], gap);
    assert_eq!([&report["exact"]["input_tokens"], &report["exact"]["output_tokens"]], [700, 40]);
    report
}

#[test]
fn a_request_of_over_two_million_values() {
    let request = format!(r#"{{"messages":[{}0]}}"#, "0,".repeat(2_000_000));
    assert_passes_named(request.as_bytes(), stream(&[]), "too_intricate");
}

#[test]
fn a_request_of_a_million_blocks() {
    let blocks = "\"a\",".repeat(1_000_000);
    let request = format!(r#"{{"messages":[{{"role":"user","content":[{blocks}"a"]}}]}}"#);
    let report = watched(&Mock::raw(|_| stream(&[])), |client| {
        assert_eq!(client.open(MESSAGES).post_bytes(&[], request.as_bytes()).status(), 200);
    });
    assert_eq!([&report["requests"], &report["exact"]["input_tokens"]], [1, 700]);
}

#[test]
fn one_event_over_8_mb() {
    assert_passes_named(ask("hi").to_string().as_bytes(), stream(&[". ".repeat(4 << 20)]), "reply_too_large");
}

#[test]
fn a_reply_whose_text_adds_up_to_over_8_mb() {
    let deltas = [vec!["hello".to_owned()], vec![". ".repeat(3 << 19); 3]].concat();
    assert_passes_named(ask("hi").to_string().as_bytes(), stream(&deltas), "reply_too_large");
}

#[test]
fn over_100_000_values_do_not_hide_a_credential() {
    let emails: String = (0..100_100).map(|number| format!("a{number}@kaya.io ")).collect();
    let request = ask(&(emails + &fakes::github_token(1))).to_string();
    let report = assert_passes_named(request.as_bytes(), stream(&[]), "too_many_values");
    assert_eq!(report["entities"], json!({ "EMAIL": 100_000, "SECRET": 1 }));
}

#[test]
fn hosts_past_500_share_a_row() {
    let report = watched(&Mock::builder().start(), |client| {
        (0..510).for_each(|number| drop(client.open(&format!("https://host-{number}.test/")).get()));
    });
    let rows = report["other_traffic"].as_array().unwrap();
    assert!(rows.len() == 501 && rows.iter().any(|row| row["host"] == "(more hosts)"), "{}", rows.len());
}

#[test]
fn over_256_headers_are_refused_with_the_status_that_says_so() {
    let names: Vec<_> = (0..300).map(|number| format!("x-{number}")).collect();
    let headers: Vec<_> = names.iter().map(|name| (name.as_str(), "1")).collect();
    let mock = Mock::raw(|_| stream(&[]));
    watched(&mock, |client| {
        let status = |count| client.open(MESSAGES).post_bytes(&headers[..count], b"{}").status();
        assert_eq!([status(250), status(300)], [200, 431]);
    });
    assert_eq!(mock.requests().len(), 1);
}
