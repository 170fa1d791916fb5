//! Turns, what each request added, where the time went, and other traffic by path.

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::meter::commands::MESSAGES;
use crate::support::mock::{Mock, Turn};
use crate::support::runs::{StoredRun, edit_entries, move_calls};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn a_turn_begins_with_what_was_typed_and_is_shown_without_it() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Turn::call("Read", json!({"file_path": "src/big.rs"})));
    let watch = Watch::start(&sandbox, &mock);
    let text = |text: &str| json!({"type": "text", "text": text});
    let call = |id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
    let result = |id, text: &str| json!({"type": "tool_result", "tool_use_id": id, "content": text});
    let rounds = [
        (text("Done."), vec![text("private words")]),
        (call("a", "Read", json!({"file_path": "src/big.rs"})), vec![result("a", &"word ".repeat(3_000))]),
        (call("b", "ToolSearch", json!({})), vec![result("b", "found"), text("Tool loaded.")]),
        (
            call("c", "Skill", json!({"skill": "lint"})),
            vec![result("c", "Launching skill: lint"), text("How to lint this code.")],
        ),
        (text("Done."), vec![text("private words")]),
    ];
    let mut messages = Vec::new();
    for (answer, next) in rounds {
        messages.extend([
            json!({"role": "assistant", "content": [answer]}),
            json!({"role": "user", "content": next}),
        ]);
        watch.client.post(MESSAGES, &json!({"model": "claude-opus-5-5", "messages": messages[1..]}));
    }
    watch.finish();
    move_calls(&sandbox.home(), 2, SignedDuration::from_mins(10));
    move_calls(&sandbox.home(), 5, SignedDuration::from_mins(30));
    let report = sandbox.shim(&["report", "--json"]).json();
    assert_eq!(column(&report["exchanges"], "turn"), json!([1, 1, 1, 1, 2]));
    assert_eq!(column(&report["turns"], "read"), json!([["src/big.rs"], ["src/big.rs"]]));
    let added = &report["exchanges"][1]["added"];
    assert_eq!(column(added, "name"), json!(["src/big.rs", "model's earlier tool calls"]));
    let input = |index: usize| report["exchanges"][index]["usage"]["input_tokens"].as_u64().unwrap();
    assert_eq!(
        added[0]["tokens"].as_u64().unwrap() + added[1]["tokens"].as_u64().unwrap(),
        input(1) - input(0)
    );
    let tens_of_minutes = |key: &str| (report["time"][key].as_f64().unwrap() / 600.0).round();
    assert_eq!(["model_seconds", "tool_seconds", "person_seconds"].map(tens_of_minutes), [0.0, 1.0, 3.0]);
    let by_skill = sandbox.shim(&["report", "last", "--by", "skill", "--json"]).json();
    let lint = by_skill["rows"].as_array().unwrap().iter().find(|row| row["key"] == "lint").unwrap();
    assert_eq!(lint["requests"], 1);
    let shown = sandbox.shim(&["report", "last", "--by", "turn"]).stdout;
    assert!(shown.contains("read big.rs") && !format!("{shown}{report}").contains("private"), "{shown}");
}

#[test]
fn other_traffic_is_listed_by_path_as_scanned_or_not() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = Watch::start(&sandbox, &mock);
    let open = |path: &str| watch.client.open(&format!("https://api.anthropic.com{path}"));
    open("/api/orgs/0a1b2c3d-0000-4000/events?page=2").post_bytes(&[], b"12345");
    open("/api/orgs/77/events").post_bytes(&[], b"123");
    open("/v1/oauth/token").post_bytes(&[], b"12");
    open("/api/logs").post_bytes(&[("content-encoding", "unheard-of")], b"1");
    let row = |path, requests, bytes, scanned| json!({"host": "api.anthropic.com", "path": path, "requests": requests, "bytes_sent": bytes, "scanned": scanned});
    let rows = [
        row("/v1/oauth/token", 1, 2, false),
        row("/api/logs", 1, 1, false),
        row("/api/orgs/*/events", 2, 8, true),
    ];
    assert_eq!(watch.report()["other_paths"], json!(rows));
    assert!(sandbox.shim(&["report"]).stdout.contains("api.anthropic.com/v1/oauth/token"));
}

#[test]
fn neither_a_warm_up_nor_a_title_under_its_own_id_begins_a_turn() {
    let sandbox = Sandbox::new();
    StoredRun { requests: 6, conversation: Some("first"), ..StoredRun::default() }.write(&sandbox.home());
    // As interactive Codex sends them: at its start, for a title, and after /new.
    edit_entries(&sandbox.home(), |entry| {
        let number = entry.as_object().unwrap().values().next().unwrap()["number"].as_u64();
        match (entry.get("call").is_some(), entry.get("request").is_some(), number) {
            (true, _, Some(3 | 4)) => {
                entry["call"]["conversation"] = "stray".into();
                entry["call"]["purpose"] = "title".into();
            }
            (true, _, Some(6)) => entry["call"]["conversation"] = "second".into(),
            (_, true, Some(1 | 3 | 6)) => entry["request"]["purpose"] = "prewarm".into(),
            _ => {}
        }
    });
    let report = sandbox.shim(&["report", "--json"]).json();
    assert_eq!(column(&report["conversations"], "id"), json!(["first", "second"]));
    assert_eq!(column(&report["turns"], "started_at"), json!([report["exchanges"][1]["started_at"]]));
}
