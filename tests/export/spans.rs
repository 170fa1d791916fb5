//! What the spans say.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::receiver::Receiver;
use super::{assert_near, json, person, sum, total};
use crate::meter::commands::MESSAGES;
use crate::support::busy::BusyRun;
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

fn exported(sandbox: &Sandbox) -> Vec<Value> {
    let receiver = Receiver::start();
    json(sandbox, &["export", "--otlp", &receiver.url, "--as", "alice"]);
    receiver.spans()
}

#[test]
fn each_turn_is_a_trace_and_each_request_a_span_inside_it() {
    let sandbox = Sandbox::new();
    BusyRun { requests: 600, ..BusyRun::default() }.write(&sandbox.home());
    let (spans, report) = (exported(&sandbox), json(&sandbox, &["report"]));
    let (turns, requests): (Vec<_>, Vec<_>) = spans.iter().partition(|span| span["parent"] == "");
    assert_eq!((turns.len(), requests.len()), (report["turns"].as_array().unwrap().len(), 600));
    assert_eq!(BTreeSet::from_iter(turns.iter().map(|turn| turn["trace"].as_str())).len(), turns.len());
    assert_eq!(BTreeSet::from_iter(spans.iter().map(|span| span["id"].as_str())).len(), spans.len());
    for span in &requests {
        let turn = turns.iter().find(|turn| turn["id"] == span["parent"]).unwrap();
        let row = &report["exchanges"][span["shim.request"].as_u64().unwrap() as usize - 1];
        assert_eq!([&turn["trace"], &turn["shim.turn.number"]], [&span["trace"], &row["turn"]]);
        assert!(
            [&turn["start"], &span["start"], &span["end"], &turn["end"]]
                .is_sorted_by_key(|time| time.as_u64())
        );
        assert_eq!(span["name"], format!("chat {}", row["model"].as_str().unwrap()));
        assert_eq!(span["shim.spend_usd"], row["spend_usd"]);
        let parts = span
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| key.starts_with("shim.parts.") && key.ends_with(".tokens"));
        assert_eq!(
            span["gen_ai.usage.input_tokens"],
            parts.filter_map(|(_, tokens)| tokens.as_u64()).sum::<u64>()
        );
    }
    let names = [
        "kind",
        "gen_ai.operation.name",
        "gen_ai.provider.name",
        "server.address",
        "service.name",
        "user.id",
    ];
    assert_eq!(
        json!(names.map(|name| &requests[0][name])),
        json!([3, "chat", "anthropic", "api.anthropic.com", "shim", "alice"])
    );
    assert_near(
        sum(&spans, "shim.cache_miss.tokens"),
        &sum(report["cache_misses"].as_array().unwrap(), "tokens").into(),
    );
}

#[test]
fn a_sum_over_all_spans_is_the_reports_total() {
    let sandbox = person(1, 4);
    let (spans, total) = (exported(&sandbox), total(&sandbox));
    for (attribute, key) in [
        ("gen_ai.usage.input_tokens", "input_tokens"),
        ("gen_ai.usage.output_tokens", "output_tokens"),
        ("gen_ai.usage.cache_read.input_tokens", "cache_read_input_tokens"),
        ("gen_ai.usage.cache_write.input_tokens", "cache_creation_input_tokens"),
        ("gen_ai.usage.cache_creation.input_tokens", "cache_creation_input_tokens"),
        ("shim.spend_usd", "spend_usd"),
        ("shim.turn.spend_usd", "spend_usd"),
        ("shim.web_searches", "web_searches"),
    ] {
        assert_near(sum(&spans, attribute), &total[key]);
    }
}

#[test]
fn a_receiver_gets_a_run_once_and_ids_never_change() {
    let (sandbox, receiver) = (person(2, 2), Receiver::start());
    let export = |more: &[&str]| {
        json(&sandbox, &[&["export", "--otlp", &receiver.url, "--as", "alice"], more].concat())
    };
    assert_eq!(export(&["--dry-run"])["runs"], 2);
    assert!(receiver.posts().is_empty());
    assert_eq!([&export(&[])["runs"], &export(&[])["already_exported"]], [2, 2]);
    let once = receiver.spans();
    assert_eq!(exported(&sandbox), once);
    export(&["--again"]);
    assert_eq!(receiver.spans(), [once.clone(), once].concat());
}

#[test]
fn a_refused_request_is_an_error_with_no_tokens_and_a_live_run_waits() {
    let (sandbox, mock) = (Sandbox::new(), Mock::raw(|_| Reply::json(529, &json!({"type": "error"}))));
    let watch = Watch::start(&sandbox, &mock);
    watch.client.post(MESSAGES, &json!({"model": "claude-opus-5-5", "messages": []}));
    crate::support::watch::eventually("the run is stored", || sandbox.shim(&["report"]).code == 0);
    assert!(exported(&sandbox).is_empty());
    watch.finish();
    let span = &exported(&sandbox)[1];
    assert_eq!(
        json!([span["status"], span["error.type"], span["gen_ai.usage.input_tokens"]]),
        json!([2, "529", null])
    );
}
