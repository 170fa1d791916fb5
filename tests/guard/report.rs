//! How hook events and watched runs come together in `shim report`.

use serde_json::{Value, json};

use crate::guard::events::printed;
use crate::meter::commands::{MESSAGES, asking};
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, watch_command};

fn mask_a_secret(sandbox: &Sandbox, conversation: &str) {
    let mut event = printed(&fakes::github_token(1));
    event["session_id"] = conversation.into();
    assert!(sandbox.hook("claude", &event).contains("<SECRET_1>"));
}

fn ask(watch: &Watch, conversation: Option<&str>) {
    let headers = Vec::from_iter(conversation.map(|id| ("x-claude-code-session-id", id)));
    let body = asking("claude-opus-5-5", "hi").to_string();
    assert!(watch.client.open(MESSAGES).post_bytes(&headers, body.as_bytes()).text().contains("hello"));
}

/// Watches a stand-in that shim takes for Claude Code.
fn watch(sandbox: &Sandbox, mock: &Mock) -> Watch {
    let program = sandbox.write("claude", format!("#!/bin/sh\n{}", Watch::script("")));
    shim_cli::files::make_executable(&program).unwrap();
    let (mut command, report_file) = watch_command(sandbox);
    Watch::spawn(command.envs(mock.environment()).arg("--").arg(program), report_file)
}

fn report(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.shim(&[&["report", "--json"], arguments].concat()).json()
}

#[test]
fn every_conversation_of_a_run_is_reported_whether_or_not_its_requests_name_it() {
    for sends_ids in [true, false] {
        let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
        mask_a_secret(&sandbox, "before the run");
        let watch = watch(&sandbox, &mock);
        for conversation in ["first", "second", "first"] {
            mask_a_secret(&sandbox, conversation);
            ask(&watch, sends_ids.then_some(conversation));
        }
        let hooks = watch.report()["hooks"].clone();
        assert_eq!([&hooks["events"], &hooks["actions"]["mask"]["entities"]["SECRET"]], [3, 2]);
        assert_eq!(
            [&hooks["earlier_conversations"], &hooks["conversation"]],
            [&json!(["first"]), &json!("second")]
        );

        shim_cli::guard::hook::purge(&sandbox.store(), None).unwrap();
        assert_eq!(report(&sandbox, &[])["hooks"], hooks, "the run keeps its own copy");
        assert!(sandbox.shim(&["report"]).stdout.contains("2 conversations"));
    }
}

#[test]
fn a_conversation_after_a_killed_run_is_the_newer_one_and_no_part_of_the_run() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = watch(&sandbox, &mock);
    mask_a_secret(&sandbox, "during");
    ask(&watch, None);
    crate::support::watch::eventually("the live run is shown", || report(&sandbox, &[])["requests"] == 1);
    watch.kill();
    assert_eq!(report(&sandbox, &[])["requests"], 1);

    mask_a_secret(&sandbox, "after");
    assert_eq!(report(&sandbox, &[])["session"], "after");
    let hooks = &report(&sandbox, &["last"])["hooks"];
    assert_eq!([&hooks["conversation"], &hooks["events"]], [&json!("during"), &json!(1)]);
}

#[test]
fn events_that_version_2_0_0_wrote_open_whole() {
    let sandbox = Sandbox::new();
    let event = r#"{"v":1,"at":"2026-12-31T08:29:28Z","client":"codex","conversation":"one","micros":2500,"source":"Bash","notes":[{"action":"mask","name":"IBAN","count":2}],"bytes_saved":7,"shown":true}"#;
    let name = xxhash_rust::xxh3::xxh3_128(b"one");
    sandbox.write(&format!("~/.local/state/shim/hooks/{name:032x}.jsonl"), format!("\n{event}\n"));
    mask_a_secret(&sandbox, "one");
    let hooks = &report(&sandbox, &[])["hooks"];
    assert_eq!([&hooks["events"], &hooks["bytes_saved"], &hooks["damaged_lines"]], [2, 7, 0]);
    assert_eq!(hooks["actions"]["mask"]["entities"], json!({ "IBAN": 2, "SECRET": 1 }));
    assert_eq!(hooks["actions"]["mask"]["sources"]["IBAN"], json!(["Bash"]));
}
