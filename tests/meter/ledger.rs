//! `shim ledger show` and `shim ledger purge --before`.

use shim_cli::record::store::{Journal, Store};
use shim_cli::record::{Entry, Start};

use crate::support::runs::StoredRun;
use crate::support::sandbox::Sandbox;

#[test]
fn the_listing_gives_time_project_branch_and_spend_and_a_branch_that_was_not_recorded_is_unknown() {
    let sandbox = Sandbox::new();
    let conversation = Some("3f2a9c1b-51aa-4e0c-9d11-aaaaaaaaaaaa");
    let id = StoredRun { conversation, ..StoredRun::default() }.write(&sandbox.home());
    let shown = sandbox.shim(&["ledger", "show"]).stdout;
    let rows = Vec::from_iter(shown.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert_eq!(rows[1][..6], [&id, "12-30", "12:00", "claude", "~/shop", "unknown"], "{shown}");
    assert!(rows[1][6].starts_with("~$") && rows[2] == ["3f2a9c1b"], "{shown}");
    assert!(sandbox.shim(&["ledger", "show", "--json"]).json()["sessions"][0]["branch"].is_null());
}

#[test]
fn purge_before_keeps_what_is_newer_what_spans_the_moment_and_what_is_live() {
    let sandbox = Sandbox::new();
    let [_, spanning, newer] = ["2020-05-01T12:00:00Z", "2020-05-31T23:59:45Z", "2020-06-02T00:00:00Z"]
        .map(|start| StoredRun { start, ..StoredRun::default() }.write(&sandbox.home()));
    let store = Store::new(&sandbox.path("~/.local/state/shim"));
    let live = Journal::create(&store, "19700101-000000-00000".to_owned());
    live.append(&Entry::Start(Start::default()));
    let hook_files = ["old.jsonl", "recent.values", "recent.jsonl"]
        .map(|name| sandbox.write(&format!("~/.local/state/shim/hooks/{name}"), ""));
    for path in &hook_files[..2] {
        std::fs::File::options().write(true).open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let purge = |before| sandbox.shim(&["ledger", "purge", "--before", before, "--yes", "--json"]).json();
    assert_eq!(purge("last tuesday")["code"], "INVALID_DATE");
    assert_eq!(purge("2020-06-01")["removed"], 1);
    assert_eq!(store.ids().unwrap(), [live.id(), &spanning, &newer]);
    assert_eq!(hook_files.map(|path| path.exists()), [false, true, true]);
    assert_eq!(purge("30d")["removed"], 2);
    assert_eq!(store.ids().unwrap(), [live.id()]);
}

fn rewrite(sandbox: &Sandbox, id: &str, change: impl Fn(String) -> String) {
    let file = format!("~/.local/state/shim/runs/{id}.jsonl");
    sandbox.write(&file, change(sandbox.read(&file)));
}

#[test]
fn a_floor_is_marked_and_a_watch_inside_a_watch_counts_once() {
    let sandbox = Sandbox::new();
    let [outer, inner, damaged] = ["2026-12-30T01:00:00Z", "2026-12-30T01:00:01Z", "2026-12-30T02:00:00Z"]
        .map(|start| StoredRun { start, ..StoredRun::default() }.write(&sandbox.home()));
    rewrite(&sandbox, &outer, |text| text.replace(r#""call":{"#, r#""call":{"saved_by_inner_run":true,"#));
    rewrite(&sandbox, &damaged, |text| text + "torn\n");
    let shown = sandbox.shim(&["ledger", "show"]).stdout;
    let row = |id: &str| shown.lines().find(|line| line.contains(id)).unwrap();
    let marks = [&outer, &inner, &damaged].map(|id| (row(id).contains('$'), row(id).ends_with('+')));
    assert_eq!(marks, [(false, false), (true, false), (true, true)], "{shown}");
    let runs = &sandbox.shim(&["ledger", "show", "--json"]).json()["sessions"];
    assert!(runs[0]["inner_requests"] == 2 && runs[2]["spend_complete"] == false, "{runs}");
}

#[test]
fn a_move_to_the_background_is_no_gap_of_the_conversation_before() {
    let sandbox = Sandbox::new();
    let id = StoredRun { conversation: Some("bbbbbbbb-2"), ..StoredRun::default() }.write(&sandbox.home());
    let gap = r#"{"v":2,"entry":{"gap":{"gap":"background_unmeasured","place":"Claude Code"}}}"#;
    rewrite(&sandbox, &id, |text| text.replacen("bbbbbbbb-2", "aaaaaaaa-1", 1) + gap + "\n");
    let is_complete =
        |name| sandbox.shim(&["report", name, "--json"]).json()["approximate"]["spend_complete"].clone();
    assert_eq!(["aaaaaaaa", "bbbbbbbb", "last"].map(is_complete), [true, false, false]);
}

#[test]
fn purge_does_not_guess_between_months_and_minutes() {
    let sandbox = Sandbox::new();
    StoredRun::default().write(&sandbox.home());
    let ran = sandbox.shim(&["ledger", "purge", "--before", "3m", "-y"]);
    assert!(
        ran.code == 2 && ran.stderr.contains("3mo or 3min") && sandbox.store().ids().unwrap().len() == 1,
        "{ran:?}"
    );
    assert_eq!(
        ["3mo", "3min"].map(|time| sandbox.shim(&["ledger", "purge", "--before", time, "-y"]).code),
        [0; 2]
    );
}
