//! `shim status` with no target. tests/clients/lookup.rs holds these files' layout against the real clients.

use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::runs::StoredRun;
use crate::support::sandbox::Sandbox;

const HOUR: Duration = Duration::from_hours(1);
const ANSWERED: &str = r#"{"type":"assistant"}"#;

fn write_aged(sandbox: &Sandbox, name: &str, content: &str, age: Duration) {
    let file = std::fs::File::options().write(true).open(sandbox.write(name, content)).unwrap();
    file.set_modified(SystemTime::now() - age).unwrap();
}

fn counts(status: &Value) -> Value {
    json!([status["coverage"]["measured"], status["coverage"]["seen"]])
}

#[test]
fn only_this_weeks_real_conversations_count_and_each_counts_once() {
    let sandbox = Sandbox::new();
    assert_eq!(counts(&sandbox.shim(&["status", "--json"]).json()), json!([0, 0]));
    for (id, hours) in [("watched", 2), ("watched", 3), ("resumed-alone", 240)] {
        let start = (Timestamp::now() - SignedDuration::from_hours(hours)).to_string();
        StoredRun { start: &start, conversation: Some(id), requests: 30, ..StoredRun::default() }
            .write(&sandbox.home());
    }
    let in_a_run = 2 * HOUR - Duration::from_mins(2);
    for (name, content, age) in [
        ("watched", ANSWERED, in_a_run),
        ("watched/subagents/agent-1", ANSWERED, in_a_run),
        ("opened-and-left", "{}", in_a_run),
        ("beside-the-run", ANSWERED, in_a_run),
        ("resumed-alone", ANSWERED, HOUR),
        ("old", ANSWERED, 240 * HOUR),
    ] {
        write_aged(&sandbox, &format!("~/.claude/projects/shop/{name}.jsonl"), content, age);
    }
    let meta = json!({"type": "session_meta", "payload": {"session_id": "parent"}}).to_string();
    for thread in ["parent", "subagent"] {
        sandbox.write(&format!("~/.codex/sessions/2020/01/01/rollout-{thread}.jsonl"), &meta);
    }
    let status = sandbox.shim(&["status", "--json"]).json();
    assert_eq!(counts(&status), json!([1, 4]), "{status:#}");
    let steps = status["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap().rsplit(". ").next().unwrap());
    assert_eq!(Vec::from_iter(steps), ["Run shim enable claude.", "Run shim enable codex."]);
    assert!(sandbox.shim(&["status"]).stdout.contains("1 of 4 conversations in the last 7 days"));
}

#[test]
fn it_lists_what_is_installed_and_goes_on_past_a_file_that_it_cannot_read() {
    let sandbox = Sandbox::new();
    sandbox.shim(&["install", "claude", "--yes"]);
    sandbox
        .write("~/.local/share/opencode/opencode.db", "not a database, though it is long enough to be one");
    let status = sandbox.shim(&["status", "--json"]).json();
    assert_eq!(
        [&status["installed"][0]["client"], &status["installed"][0]["state"]],
        ["claude", "installed"]
    );
    assert!(status["warnings"][0].as_str().unwrap().contains("OpenCode are not counted"), "{status:#}");
}

#[cfg(unix)]
#[test]
fn the_step_for_an_enabled_client_depends_on_when_it_slipped_past() {
    use crate::support::sandbox::{SHIM, run};
    let sandbox = Sandbox::new();
    let path = format!("{}:/usr/bin:/bin", sandbox.project().display());
    sandbox.script("claude", "");
    let shim =
        |words: &[&str]| run(sandbox.command(SHIM).env("PATH", &path).args(words).arg("--json"), b"").json();
    write_aged(&sandbox, "~/.claude/projects/shop/one.jsonl", ANSWERED, HOUR);
    shim(&["enable", "claude", "--yes"]);
    let status = shim(&["status"]);
    assert_eq!(status["enabled"]["clients"], json!(["claude"]));
    assert!(status["warnings"][0].as_str().unwrap().ends_with("nothing to do."), "{status:#}");
    write_aged(&sandbox, "~/.claude/projects/shop/two.jsonl", ANSWERED, Duration::ZERO);
    assert!(shim(&["status"])["warnings"][0].as_str().unwrap().contains("open a new one"));
}
