//! An audit names what it had no room for, and reads on.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

const TRANSCRIPT: &str = "~/.claude/projects/slug/one.jsonl";

fn prompt(text: &str) -> String {
    format!(
        "{}\n",
        json!({ "type": "user", "sessionId": "one", "message": { "role": "user", "content": text } })
    )
}

/// Adds a credential at the end of the transcript, which must be found in spite of the gap.
#[track_caller]
fn audit_with_gap(sandbox: &Sandbox, reason: &str) -> Value {
    let mut file = File::options().append(true).open(sandbox.path(TRANSCRIPT)).unwrap();
    write!(file, "\n{}", prompt(&fakes::github_token(1))).unwrap();
    let ran = sandbox.run_capped(&["audit", "--json"], "");
    let audit = ran.json();
    assert_eq!(
        (ran.code, &audit["gaps"][0]["reason"], &audit["rotate"]),
        (2, &json!(reason), &json!(["SECRET#1"]))
    );
    audit
}

#[test]
fn a_line_of_two_gigabytes() {
    let sandbox = Sandbox::new();
    sandbox.huge(TRANSCRIPT);
    audit_with_gap(&sandbox, "line_too_long");
}

#[test]
fn a_line_nested_too_deep() {
    let sandbox = Sandbox::new();
    sandbox.write(TRANSCRIPT, "[".repeat(1 << 20));
    audit_with_gap(&sandbox, "too_complex");
}

#[test]
fn over_50_000_values() {
    let sandbox = Sandbox::new();
    sandbox.write(TRANSCRIPT, prompt(&(0..50_100).map(|seed| fakes::email(seed) + "\n").collect::<String>()));
    assert_eq!(audit_with_gap(&sandbox, "too_many")["reached"]["EMAIL"]["distinct"], 50_000);
}

#[test]
fn a_transcript_too_long_for_one_run_is_added_up_from_several() {
    let (sandbox, key) = (Sandbox::new(), fakes::github_token(1));
    let reply = |content: Value| {
        let message = json!({ "role": "assistant", "content": content });
        format!("{}\n", json!({ "type": "assistant", "sessionId": "one", "message": message }))
    };
    let blocks = reply(vec![json!({ "type": "text", "text": "x" }); 10_000].into()).repeat(25);
    sandbox.write(TRANSCRIPT, prompt(&key) + &blocks + &reply(json!(key)));
    let audit = sandbox.run_capped(&["audit", "--json"], "").json();
    assert_eq!(
        (&audit["values"][0]["verdict"], &audit["rotate"]),
        (&json!("round_trip"), &json!(["SECRET#1"]))
    );
}
