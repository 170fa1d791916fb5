//! A run in each version of the format opens whole. The files are never remade.
//! Version 1 is of Claude Code with hooks, Codex over WebSocket and curl, against the mock.
//! Version 2 is of curl, with a web search and embeddings, and of Claude Code under a second watch.

use std::path::Path;

use serde_json::{Value, json};
use shim_cli::record::Entry;

use crate::support::sandbox::Sandbox;

const V1: &str = "20261231-082927-c1f00";
const V2: &str = include_str!("../stored/v2/20261231-122003-92eda.jsonl");

fn stored(ending: &str) -> String {
    std::fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/stored/v1/{V1}.{ending}")),
    )
    .unwrap()
}

#[test]
fn version_1_gives_the_report_that_it_gave_when_it_was_written() {
    let sandbox = Sandbox::new();
    for ending in ["jsonl", "hooks.json"] {
        sandbox.write(&format!("~/.local/state/shim/runs/{V1}.{ending}"), stored(ending));
    }
    let report = sandbox.shim(&["report", "--json"]).json();
    let counts = ["requests", "errors", "inspection_incomplete", "unreadable_lines"].map(|key| &report[key]);
    assert_eq!(counts, [6, 1, 1, 0]);
    assert_eq!(
        ["input_tokens", "cache_creation_input_tokens", "output_tokens"].map(|key| &report["exact"][key]),
        [51_299, 16_293, 143]
    );
    assert_eq!(report["approximate"]["tokens_by_section"]["unmeasured"], 0);
    assert_eq!(report["hooks"]["events"], 17);
    let values = sandbox.shim(&["compare", "--json"]).json()["values"].clone();
    assert_eq!(
        values.as_array().unwrap().iter().map(|value| &value["source"]).collect::<Vec<_>>(),
        [&json!("exec notes.txt"), &json!("token count")]
    );
}

#[test]
fn version_2_gives_the_report_that_it_gave_when_it_was_written() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.local/state/shim/runs/20261231-122003-92eda.jsonl", V2);
    let report = sandbox.shim(&["report", "--json"]).json();
    assert_eq!(["requests", "inspection_incomplete", "unreadable_lines"].map(|key| &report[key]), [2, 1, 0]);
    assert_eq!(["input_tokens", "web_searches"].map(|key| &report["exact"][key]), [12_042, 1]);
    assert_eq!((&report["gaps"][0]["gap"], &report["rotate"]), (&json!("not_counted"), &json!(["SECRET#1"])));
    assert_eq!(sandbox.shim(&["report", "--by", "day", "--json"]).json()["total"]["requests"], 1);
}

#[test]
fn no_field_of_any_version_is_dropped_on_reading() {
    for line in stored("jsonl").lines().chain(V2.lines()) {
        let written = serde_json::from_str::<Value>(line).unwrap()["entry"].clone();
        assert_eq!(
            serde_json::to_value(serde_json::from_value::<Entry>(written.clone()).unwrap()).unwrap(),
            written
        );
    }
}

#[test]
fn an_export_of_version_2_is_still_read() {
    let sandbox = Sandbox::new();
    sandbox.write("team/alice/runs/one.jsonl", include_str!("../stored/v2/exported.jsonl"));
    let total = sandbox.shim(&["report", "--from", "team", "--json"]).json()["total"].clone();
    assert_eq!(["requests", "input_tokens", "web_searches"].map(|key| &total[key]), [1, 8, 1]);
}

#[test]
fn advice_that_was_applied_beside_version_2_can_still_be_undone() {
    let (sandbox, file) = (Sandbox::new(), "~/p/.claude/settings.local.json");
    let record = include_str!("../stored/v2/advice.json").replace("HOME", sandbox.home().to_str().unwrap());
    sandbox.write("~/.local/state/shim/advice.json", record);
    sandbox.write(file, include_str!("../stored/v2/advised-settings.json"));
    assert_eq!(sandbox.shim(&["advise", "--undo", "all", "--yes"]).code, 0);
    assert_eq!(sandbox.read(file), "{\"permissions\":{\"deny\":[]}}\n");
}
