//! A run in each version of the format opens whole. The files are never remade.
//! Version 1 is of Claude Code with hooks, Codex over WebSocket and curl, against the mock.

use std::path::Path;

use serde_json::{Value, json};
use shim_cli::record::Entry;

use crate::support::sandbox::Sandbox;

const V1: &str = "20261231-082927-c1f00";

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
fn no_field_of_version_1_is_dropped_on_reading() {
    for line in stored("jsonl").lines() {
        let written = serde_json::from_str::<Value>(line).unwrap()["entry"].clone();
        assert_eq!(
            serde_json::to_value(serde_json::from_value::<Entry>(written.clone()).unwrap()).unwrap(),
            written
        );
    }
}
