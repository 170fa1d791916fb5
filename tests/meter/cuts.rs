//! The ways to cut one run or many: `--by`, and `shim compare --since`.

use clap::ValueEnum;
use jiff::SignedDuration;
use serde_json::{Value, json};
use shim_cli::analysis::report::history::By;

use crate::meter::commands::MESSAGES;
use crate::support::busy::BusyRun;
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::runs::StoredRun;
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

fn sum(rows: &Value, key: &str) -> f64 {
    rows.as_array().unwrap().iter().filter_map(|row| row[key].as_f64()).sum()
}

fn assert_sum(rows: &Value, key: &str, total: &Value, what: &str) {
    let (sum, total) = (sum(rows, key), total.as_f64().unwrap());
    assert!((sum - total).abs() < 1e-6, "{what}: the rows have {sum} {key}, and the total {total}");
}

/// Gives the total that every cut of this selection has.
fn one_total(sandbox: &Sandbox, selection: &[&str]) -> Value {
    let totals = By::value_variants().iter().map(|by| {
        let history = sandbox.shim(&[&["report", "--json", "--by", by.as_ref()], selection].concat()).json();
        let (total, what) = (&history["total"], format!("{by:?} of {selection:?}"));
        for key in ["spend_usd", "input_tokens", "output_tokens", "web_searches"] {
            assert_sum(&history["rows"], key, &total[key], &what);
        }
        if !matches!(by, By::Part | By::Model) {
            assert_sum(&history["rows"], "requests", &total["requests"], &what);
        }
        assert_sum(&history["parts"], "tokens", &total["input_tokens"], &what);
        total.clone()
    });
    let totals = Vec::from_iter(totals);
    totals.iter().for_each(|total| assert_eq!(total, &totals[0]));
    totals[0].clone()
}

#[test]
fn every_cut_sums_to_one_total() {
    for seed in 0..3 {
        let sandbox = Sandbox::new();
        let ids = [0, 1, 2, 3].map(|run| {
            let start = "2026-12-28T23:58:00Z".parse::<jiff::Timestamp>().unwrap()
                + SignedDuration::from_hours(12 * run);
            BusyRun { seed: 4 * seed + run as u64, start, is_odd: true, ..BusyRun::default() }
                .write(&sandbox.home())
        });
        // The first run spans this moment.
        let requests = one_total(&sandbox, &["--since", "2026-12-29"])["requests"].as_u64().unwrap();
        assert!((100..160).contains(&requests), "{requests}");
        let (total, report) =
            (one_total(&sandbox, &[&ids[1]]), sandbox.shim(&["report", &ids[1], "--json"]).json());
        assert_eq!(
            (&total["input_tokens"], &total["time"]),
            (&report["exact"]["input_tokens"], &report["time"])
        );
        assert_sum(&report["turns"], "spend_usd", &total["spend_usd"], "turns");
    }
}

fn keys(sandbox: &Sandbox, by: &str) -> Vec<String> {
    let history = sandbox.shim(&["report", "--json", "--by", by]).json();
    let mut keys = Vec::from_iter(
        history["rows"].as_array().unwrap().iter().map(|row| row["key"].as_str().unwrap().to_owned()),
    );
    keys.sort();
    keys
}

#[test]
fn each_cut_names_its_rows_and_history_has_misses_and_each_runs_quota_points() {
    let sandbox = Sandbox::new();
    BusyRun { requests: 300, ..BusyRun::default() }.write(&sandbox.home());
    assert_eq!(keys(&sandbox, "branch"), ["fix/refunds", "main", "no branch"]);
    assert_eq!(keys(&sandbox, "skill"), ["no skill", "review"]);
    assert_eq!(keys(&sandbox, "agent"), ["main agent", "subagent (Explore)", "subagent (reviewer)"]);
    assert_eq!(keys(&sandbox, "user"), ["you"]);
    let history = sandbox.shim(&["report", "--json", "--by", "session"]).json();
    let report = sandbox.shim(&["report", "--json"]).json();
    assert_eq!(history["rows"][0]["quota_points"], json!([{"window_minutes": 300, "points": 30.0}]));
    assert_eq!(history["cache_misses"][0]["cause"], "expired");
    assert_eq!(sum(&history["cache_misses"], "tokens"), sum(&report["cache_misses"], "tokens"));
    assert_eq!(history["parts"], report["parts"]);
    for by in By::value_variants() {
        let text = sandbox.shim(&["report", "--by", by.as_ref()]).stdout;
        assert!(text.contains("total") && text.lines().all(|line| line.chars().count() <= 80), "{text}");
    }
}

#[test]
fn what_a_run_of_the_first_release_lacks_is_unknown() {
    let sandbox = Sandbox::new();
    let stored = include_str!("../stored/v1/20261231-082927-c1f00.jsonl");
    sandbox.write("~/.local/state/shim/runs/20261231-082927-c1f00.jsonl", stored);
    assert_eq!(one_total(&sandbox, &[])["input_tokens"], 51_299);
    for by in ["branch", "skill", "tag"] {
        assert_eq!(keys(&sandbox, by), ["unknown"]);
    }
}

#[test]
fn a_tag_is_scrubbed_and_names_its_runs() {
    let sandbox = Sandbox::new();
    let mock = Mock::start(|_| Turn::text("hello"));
    let tag = format!("ci {}", fakes::github_token(1));
    let watch = Watch::start_with(&sandbox, |command| command.envs(mock.environment()).args(["--tag", &tag]));
    let body = json!({"model": "claude-opus-5-5", "messages": [{"role": "user", "content": "hi"}]});
    watch.client.post(MESSAGES, &body);
    watch.finish();
    assert_eq!(keys(&sandbox, "tag"), ["ci <SECRET>"]);
}

#[test]
fn compare_lists_each_credential_of_a_period_once() {
    let sandbox = Sandbox::new();
    let ids = [("2020-01-01T00:00:00Z", 3), ("2026-12-29T00:00:00Z", 2), ("2026-12-30T00:00:00Z", 1)].map(
        |(start, credentials)| {
            BusyRun { start: start.parse().unwrap(), credentials, ..BusyRun::default() }
                .write(&sandbox.home())
        },
    );
    StoredRun::default().write(&sandbox.home());
    let listed = sandbox.shim(&["compare", "--since", "2026-12-01", "--json"]).json();
    let rows =
        listed["values"].as_array().unwrap().iter().map(|row| json!([row["sessions"], row["last_session"]]));
    assert_eq!(Vec::from_iter(rows), [json!([2, ids[2]]), json!([1, ids[1]])]);
    assert_eq!((&listed["rotate"], &listed["requests"]), (&json!(["SECRET#1", "SECRET#2"]), &json!(82)));
    let text = sandbox.shim(&["compare", "--since", "2026-12-01"]).stdout;
    assert!(text.contains("Rotate these") && text.contains("deploy/env1.yml"), "{text}");
}
