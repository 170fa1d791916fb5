//! Past its limits a hook withholds; it never lets through what it has not read.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

const RESULT: &str = r#"{"session_id":"one","hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{},"tool_response":"#;

#[track_caller]
fn assert_withheld(response: &str, cause: &str) {
    let token = fakes::github_token(1);
    let event = format!(r#"{RESULT}{{"stdout":"{token}","more":{response}}}}}"#);
    let ran = Sandbox::new().run_capped(&["hook", "claude"], event);
    let answer = &ran.json()["hookSpecificOutput"]["updatedToolOutput"];
    assert!(answer.to_string().contains(cause) && !ran.stdout.contains(&token), "{ran:?}");
}

#[test]
fn an_event_over_32_mb() {
    assert_withheld(&format!("\"{}\"", "a".repeat(32 << 20)), "32 MB");
}

#[test]
fn an_event_of_over_two_million_values() {
    assert_withheld(&format!("[{}0]", "0,".repeat(2_000_000)), "2000000 values");
}

#[test]
fn an_event_nested_a_million_deep() {
    assert_withheld(&("[".repeat(1 << 20) + &"]".repeat(1 << 20)), "512 levels");
}

#[test]
fn input_larger_than_memory_that_is_no_event_blocks() {
    let sandbox = Sandbox::new();
    let input = File::options().read(true).write(true).open(sandbox.write("input", "")).unwrap();
    input.set_len((crate::limits::capped::MEGABYTES as u64 + 1) << 20).unwrap();
    let output = sandbox.capped(&["hook", "claude"]).stdin(input).output().unwrap();
    assert!(output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("32 MB"));
}

#[test]
fn a_command_past_each_limit_of_the_shell_parser_is_still_judged() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/shim/config.toml", "[action_guard]\nprofile = 'recommended'\n");
    let doubling = "a=$a$a; ".repeat(60);
    let loops = "for a in 1 2 3 4 5 6 7 8 9; do ".repeat(12) + "true" + &"; done".repeat(12);
    let nested = "echo $(".repeat(2_000) + "true" + &")".repeat(2_000);
    for first in [
        "true; ".repeat(6_000) + "true",
        format!("a=xx; {doubling}true"),
        loops,
        nested,
        format!("echo {}", "{a,b}".repeat(40)),
    ] {
        let input = json!({ "command": format!("{first}; cat .env") });
        let event = json!({ "session_id": "one", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input });
        let ran = sandbox.run_capped(&["hook", "claude"], event.to_string());
        let answer: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
        assert_eq!(answer["hookSpecificOutput"]["permissionDecision"], "deny", "{:.40}: {ran:?}", first);
    }
}
