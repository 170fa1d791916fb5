use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::mock::{Mock, Turn};
use crate::support::runs::StoredRun;
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::Watch;

pub const MESSAGES: &str = "https://api.anthropic.com/v1/messages";

pub fn asking(model: &str, text: &str) -> Value {
    json!({"model": model, "max_tokens": 9, "messages": [{"role": "user", "content": text}]})
}

#[test]
fn the_demo_shows_a_miss_an_unused_server_and_a_round_trip_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let demo = sandbox.shim(&["demo", "--json"]).json();
    assert_eq!(demo["cache_misses"][0]["culprit"], "mcp__jira__search left the tools");
    assert!(
        demo["findings"].as_array().unwrap().iter().any(|finding| finding["rule_id"] == "unused_mcp_server")
    );
    assert_eq!((&demo["round_trips"], &demo["rotate"]), (&json!(2), &json!(["SECRET#1"])));
    assert_eq!(std::fs::read_dir(sandbox.home()).unwrap().count(), 0);
}

#[test]
fn with_nothing_stored_there_is_nothing_to_show() {
    let sandbox = Sandbox::new();
    for command in ["report", "compare", "diff"] {
        let ran = sandbox.shim(&[command, "--json"]);
        assert_eq!((ran.code, ran.json()["status"].as_str()), (1, Some("empty")));
        let ran = sandbox.shim(&[command, "../../etc/passwd", "--json"]);
        assert_eq!((ran.code, ran.json()["code"].as_str()), (2, Some("SESSION_NOT_FOUND")));
    }
}

#[test]
fn a_session_is_named_by_either_end_of_its_id_or_by_its_place() {
    let sandbox = Sandbox::new();
    let first = StoredRun { start: "2026-12-01T00:00:00Z", ..StoredRun::default() }.write(&sandbox.home());
    StoredRun { start: "2026-12-02T00:00:00.5Z", requests: 3, ..StoredRun::default() }.write(&sandbox.home());
    for name in [&first, "20261201", &first[first.len() - 7..], "last~1"] {
        assert_eq!(sandbox.shim(&["report", name, "--json"]).json()["session"], first);
    }
    assert_eq!(sandbox.shim(&["report", "202612", "--json"]).json()["code"], "SESSION_AMBIGUOUS");
    let diff = sandbox.shim(&["diff", "--json"]).json();
    let added: Vec<_> = diff["parts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|part| part["change"] == "added")
        .map(|part| &part["name"])
        .collect();
    assert_eq!(added, ["src/2.rs"]);
}

#[test]
fn long_and_hostile_names_fit_80_columns_and_steer_no_terminal() {
    let sandbox = Sandbox::new();
    let name = format!("\x1b]0;title\x07{}", "界x".repeat(60));
    for start in ["2026-12-01T00:00:00Z", "2026-12-02T00:00:00Z"] {
        StoredRun { start, project: &name, requests: 900, ..StoredRun::default() }.write(&sandbox.home());
    }
    for arguments in [
        &["report"][..],
        &["report", "--by", "project"],
        &["report", "--by", "session"],
        &["diff"],
        &["ledger", "show"],
        &["demo"],
    ] {
        for line in sandbox.shim(arguments).stdout.lines() {
            assert!(line.width() <= 80 && !line.contains(char::is_control), "{arguments:?}: {line:?}");
        }
    }
}

#[test]
fn purge_asks_first_and_leaves_a_live_run_alone() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    StoredRun::default().write(&sandbox.home());
    let watch = Watch::start(&sandbox, &mock);
    watch.client.post(MESSAGES, &asking("claude-opus-5-5", "hi"));
    let stored = || sandbox.shim(&["ledger", "show", "--json"]).json()["sessions"].as_array().unwrap().len();
    assert_eq!(sandbox.shim_with_input(&["ledger", "purge"], "n\n").code, 1);
    assert_eq!(sandbox.shim(&["ledger", "purge", "--json"]).json()["code"], "CONFIRMATION_REQUIRED");
    assert_eq!(stored(), 2);
    assert_eq!(sandbox.shim(&["ledger", "purge", "--yes", "--json"]).json()["removed"], 1);
    assert_eq!((watch.report()["requests"].as_u64(), stored()), (Some(1), 1));
}

#[test]
fn follow_shows_each_request_as_it_ends_and_stops_with_the_run() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = Watch::start(&sandbox, &mock);
    watch.client.post(MESSAGES, &asking("claude-opus-5-5", "one"));
    let mut follower =
        sandbox.command(SHIM).args(["report", "--follow", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut views = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(views.find(|view| view["requests"] == 1).unwrap()["status"], "live");
    watch.client.post(MESSAGES, &asking("claude-opus-5-5", "two"));
    assert_eq!(views.find(|view| view["requests"] == 2).unwrap()["inspection_incomplete"], 0);
    watch.finish();
    assert_eq!(views.last().unwrap()["status"], "ok");
    assert!(follower.wait().unwrap().success());
}

#[test]
fn a_run_from_a_newer_shim_is_refused_and_listings_skip_and_name_it_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.local/state/shim/runs/20270101-000000-00000.jsonl", "{\"v\":99,\"entry\":{}}\n");
    assert_eq!(sandbox.shim(&["report", "--json"]).json()["code"], "RECORDS_TOO_NEW");
    StoredRun::default().write(&sandbox.home());
    for listing in [&["ledger", "show"][..], &["report", "--by", "day"]] {
        let (text, json) = (sandbox.shim(listing), sandbox.shim(&[listing, &["--json"]].concat()).json());
        assert!(text.code == 0 && text.stderr.contains("20270101-000000-00000"), "{text:?}");
        assert_eq!(json["skipped"][0]["code"], "RECORDS_TOO_NEW");
        assert_eq!(json["sessions"].as_array().or(json["rows"].as_array()).unwrap().len(), 1);
    }
}

#[test]
fn a_run_is_live_while_its_writer_lasts_and_can_be_read_meanwhile() {
    use shim_cli::record::store::{Journal, Store};
    let sandbox = Sandbox::new();
    let store = Store::new(&sandbox.home().join(".local/state/shim"));
    let journal = Journal::create(&store, "one".to_owned());
    journal.append(&shim_cli::record::Entry::Start(Default::default()));
    assert_eq!(sandbox.shim(&["ledger", "show", "--json"]).json()["sessions"][0]["live"], true);
    assert_eq!(sandbox.shim(&["ledger", "purge", "--yes", "--json"]).json()["kept_live"][0], "one");
    // As when it is killed: the run has no end, and the system frees the lock.
    drop(journal);
    assert_eq!(sandbox.shim(&["report", "one", "--follow"]).code, 0);
    assert_eq!(sandbox.shim(&["ledger", "purge", "--yes", "--json"]).json()["removed"], 1);
    assert_eq!(std::fs::read_dir(store.folder()).unwrap().count(), 0);
}

#[test]
fn completions_know_the_commands() {
    assert!(Sandbox::new().shim(&["completions", "fish"]).stdout.contains("max-spend"));
}

#[test]
fn the_docs_list_each_error_code_and_no_other() {
    let rows = regex::Regex::new(r"(?m)^\| `([A-Z_]+)` \|").unwrap();
    let table = include_str!("../../docs/commands.md").split_once("## Error codes").unwrap().1;
    let listed: Vec<_> = rows.captures_iter(table).map(|row| row.get(1).unwrap().as_str()).collect();
    assert_eq!(listed, <shim_cli::failure::Code as strum::VariantNames>::VARIANTS);
}

#[test]
fn help_groups_the_commands_with_the_meter_first() {
    let help = Sandbox::new().shim(&["--help"]).stdout;
    assert!(help.contains("<COMMAND>\n\nMeasure what an agent sends:\n  watch "), "{help}");
    assert!(help.contains("Keep secrets from the model:\n  install ") && !help.contains("relay"), "{help}");
}
