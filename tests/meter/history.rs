use crate::support::runs::StoredRun;
use crate::support::sandbox::{SHIM, Sandbox, run};

#[test]
fn a_call_counts_on_the_local_day_that_it_began() {
    let sandbox = Sandbox::new();
    StoredRun { start: "2026-12-29T20:59:45Z", ..StoredRun::default() }.write(&sandbox.home());
    let days = |zone| {
        let history =
            run(sandbox.command(SHIM).env("TZ", zone).args(["report", "--by", "day", "--json"]), b"").json();
        assert_eq!(history["total"]["sessions"], 1);
        history["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", row["key"].as_str().unwrap(), row["requests"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(days("UTC"), ["2026-12-29 2"]);
    assert_eq!(days("<+03>-3"), ["2026-12-29 1", "2026-12-30 1"]);
}

#[test]
fn totals_equal_the_runs_own_reports_and_since_leaves_older_ones_out() {
    let sandbox = Sandbox::new();
    StoredRun { start: "2020-01-01T00:00:00Z", ..StoredRun::default() }.write(&sandbox.home());
    StoredRun { requests: 5, ..StoredRun::default() }.write(&sandbox.home());
    let (history, newest) = (
        sandbox.shim(&["report", "--since", "2021-01-01", "--by", "client", "--json"]).json(),
        sandbox.shim(&["report", "--json"]).json(),
    );
    assert_eq!(history["rows"][0]["key"], "claude");
    assert_eq!(history["total"]["input_tokens"], newest["exact"]["input_tokens"]);
    assert_eq!(history["total"]["spend_usd"], newest["approximate"]["spend_usd"]);
    let wrong = sandbox.shim(&["report", "--since", "01/02/2026", "--json"]);
    assert_eq!((wrong.code, wrong.json()["code"].as_str()), (2, Some("INVALID_DATE")));
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_an_unpriced_cell_is_empty() {
    let sandbox = Sandbox::new();
    StoredRun {
        project: "=HYPERLINK(\"x\",1)\n\x1b[2J",
        model: "local",
        requests: 1,
        ..StoredRun::default()
    }
    .write(&sandbox.home());
    let csv = sandbox.shim(&["report", "--by", "project", "--csv"]).stdout;
    assert_eq!(
        csv.lines().nth(1),
        Some(r#""'=HYPERLINK(""x"",1)\n\u{1b}[2J",1,1,0,2300,0,0,2300,50,,false"#)
    );
    let table = sandbox.shim(&["report", "--by", "project"]).stdout;
    assert!(table.contains("unpriced") && !table.contains('\x1b'), "{table}");
}

#[test]
fn a_run_that_was_cut_short_or_damaged_makes_its_row_and_the_total_a_floor() {
    let cut_short = |text: &str| text[..text.trim_end().rfind('\n').unwrap() + 1].to_owned();
    let damaged = |text: &str| format!("{text}torn\n");
    for (harm, unreadable_lines) in [(&cut_short as &dyn Fn(&str) -> String, 0), (&damaged, 1)] {
        let sandbox = Sandbox::new();
        StoredRun { project: "whole", requests: 1, ..StoredRun::default() }.write(&sandbox.home());
        let id = StoredRun { start: "2026-12-30T13:00:00Z", ..StoredRun::default() }.write(&sandbox.home());
        let path = sandbox.path(&format!("~/.local/state/shim/runs/{id}.jsonl"));
        std::fs::write(&path, harm(&std::fs::read_to_string(&path).unwrap())).unwrap();
        let report = |more: &[&str]| sandbox.shim(&[&["report", "--by", "project"], more].concat());
        let history = report(&["--json"]).json();
        let rows = [&history["rows"][0], &history["rows"][1], &history["total"]];
        assert_eq!(rows.map(|row| &row["usage_status"]), ["partial", "known", "partial"]);
        assert_eq!(history["unreadable_lines"], unreadable_lines);
        let csv = report(&["--csv"]).stdout;
        assert_eq!(csv.lines().skip(1).map(|row| row.ends_with("true")).collect::<Vec<_>>(), [false, true]);
        let text = report(&[]).stdout;
        assert!(text.contains("floor") && text.matches('+').count() == 2, "{text}");
    }
}
