//! Findings that must be raised, and look-alikes that must not.

use serde_json::{Value, json};

use crate::meter::commands::MESSAGES;
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

/// The report on a conversation of `Read` calls with these arguments and results.
fn reading(calls: &[(Value, String)], caches_history: bool) -> Value {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = Watch::start(&sandbox, &mock);
    let breakpoint = json!({"type": "ephemeral"});
    let mut messages = vec![json!({"role": "user", "content": "go"})];
    for (id, (input, result)) in calls.iter().enumerate() {
        messages.push(json!({"role": "assistant", "content": [{"type": "tool_use", "id": format!("t{id}"), "name": "Read", "input": input}]}));
        messages.push(json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": format!("t{id}"), "content": result}]}));
        let system = json!([{"type": "text", "text": "rule ".repeat(2_000), "cache_control": breakpoint}]);
        let mut body = json!({"model": "claude-opus-5-5", "system": system, "messages": messages});
        if caches_history {
            body["cache_control"] = breakpoint.clone();
        }
        watch.client.post(MESSAGES, &body);
    }
    watch.report()
}

fn rules(report: &Value) -> Vec<&str> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule_id"].as_str().unwrap())
        .collect()
}

fn pages(offsets: [u32; 4]) -> [(Value, String); 4] {
    offsets.map(|offset| {
        (json!({"file_path": "big.rs", "offset": offset}), format!("line {offset} ").repeat(700))
    })
}

#[test]
fn reading_the_same_lines_again_is_a_finding_and_paging_is_not() {
    assert_eq!(rules(&reading(&pages([1; 4]), true)), ["repeated_read"]);
    assert_eq!(rules(&reading(&pages([1, 2, 3, 4]), true)), [""; 0]);
}

#[test]
fn a_history_with_no_breakpoint_is_a_finding_and_no_miss() {
    let report = reading(&pages([1, 2, 3, 4]), false);
    assert_eq!((rules(&report), &report["cache_misses"]), (vec!["uncached_history"], &json!([])));
}

#[test]
fn a_credential_in_a_resumed_tool_call_is_to_be_rotated() {
    let report = reading(&[(json!({"note": fakes::github_token(1)}), "done".to_owned())], true);
    assert_eq!(report["rotate"], json!(["SECRET#1"]));
}
