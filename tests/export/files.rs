//! The files of `shim export --out`.

use serde_json::Value;

use super::{assert_near, json, person, share, sum, total};
use crate::support::busy::BusyRun;
use crate::support::sandbox::Sandbox;
use crate::support::watch::files_under;

fn table(reader: &Sandbox) -> Vec<Value> {
    let files = files_under(&reader.path("team"))
        .into_iter()
        .filter(|file| file.parent().unwrap().ends_with("requests"));
    let text = String::from_iter(files.map(|file| std::fs::read_to_string(file).unwrap()));
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_table_is_flat_documented_and_sums_to_the_report() {
    let (alice, reader) = (person(1, 3), Sandbox::new());
    share(&alice, "alice", &reader);
    let (rows, total) = (table(&reader), total(&alice));
    for key in ["spend_usd", "input_tokens", "cache_read_input_tokens", "output_tokens", "web_searches"] {
        assert_near(sum(&rows, key), &total[key]);
    }
    let columns = Vec::from_iter(rows[0].as_object().unwrap().keys());
    for row in rows.iter().map(|row| row.as_object().unwrap()) {
        assert!(
            row.keys().eq(columns.iter().copied())
                && !row.values().any(|cell| cell.is_array() || cell.is_object())
        );
    }
    let manual = include_str!("../../docs/export.md");
    columns.iter().for_each(|column| assert!(manual.contains(&format!("`{column}`")), "{column}"));
}

#[test]
fn a_run_counts_once_however_often_and_under_whatever_name_it_is_exported() {
    let (alice, reader) = (person(1, 3), Sandbox::new());
    let team = reader.path("team");
    json(&alice, &["export", "--out", team.to_str().unwrap(), "--as", "alice", "--since", "50h"]);
    share(&alice, "alice", &reader);
    let rows = table(&reader);
    share(&alice, "alice", &reader);
    assert_eq!(share(&alice, "Alice Smith", &reader)["already_exported"], 3);
    assert_eq!(table(&reader), rows);
    for file in files_under(&team.join("alice/runs")) {
        reader.write(
            &format!("team/backup/alice/runs/{}", file.file_name().unwrap().display()),
            std::fs::read(&file).unwrap(),
        );
    }
    assert_eq!(json(&reader, &["report", "--from", "team"])["total"], total(&alice));
}

#[test]
fn a_second_machine_adds_to_the_same_day_and_a_purge_takes_nothing_back() {
    let (machines, reader) = ([Sandbox::new(), Sandbox::new()], Sandbox::new());
    for (machine, start) in machines.iter().zip(["2026-12-30T09:00:00Z", "2026-12-30T10:00:00Z"]) {
        BusyRun { start: start.parse().unwrap(), ..BusyRun::default() }.write(&machine.home());
        share(machine, "alice", &reader);
        json(machine, &["ledger", "purge", "--yes"]);
    }
    assert_eq!(table(&reader).len(), 80);
    assert_eq!(json(&reader, &["report", "--from", "team"])["total"]["requests"], 80);
}

#[test]
fn a_run_of_the_first_release_is_exported_with_what_it_lacks_unknown() {
    let sandbox = Sandbox::new();
    let stored = include_str!("../stored/v1/20261231-082927-c1f00.jsonl");
    sandbox.write("~/.local/state/shim/runs/20261231-082927-c1f00.jsonl", stored);
    share(&sandbox, "alice", &sandbox);
    let history = json(&sandbox, &["report", "--from", "team", "--by", "branch"]);
    assert_eq!((&history["total"], history["rows"][0]["key"].as_str()), (&total(&sandbox), Some("unknown")));
    assert!(table(&sandbox).iter().all(|row| row["branch"].is_null()));
}

#[test]
fn a_name_cannot_leave_the_folder_and_nothing_to_export_is_said() {
    let sandbox = person(1, 1);
    for name in ["../alice", "a/b", "a\\b", ".git", "", "=1+1", &"a".repeat(65)] {
        assert_eq!(
            sandbox.shim(&["export", "--out", "team", "--as", name, "--json"]).json()["code"],
            "EXPORT_INVALID"
        );
    }
    assert!(sandbox.shim(&["export", "--out", "team"]).stderr.contains("--as"));
    assert_eq!(sandbox.shim(&["export", "--out", "team", "--as", "alice", "--since", "1h"]).code, 1);
    assert!(!sandbox.path("team").exists());
    sandbox.write("team", "a file");
    assert_eq!(
        sandbox.shim(&["export", "--out", "team", "--as", "alice", "--json"]).json()["code"],
        "OUTPUT_FAILED"
    );
}
