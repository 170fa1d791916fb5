//! `shim statusline`, against what `shim report` says of the same runs.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use shim_cli::terminal::dollars;
use unicode_width::UnicodeWidthStr;

use crate::support::fakes;
use crate::support::runs::StoredRun;
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::support::watch::{Watch, eventually, files_under, watch_command};
use crate::traffic::conversation::{Conversation, obedient_mock, tool};

const FOLDER: &str = "~/.local/state/shim/statusline";

fn line_with(sandbox: &Sandbox, conversation: &str, variables: &[(&str, &str)]) -> String {
    let mut command = sandbox.command(SHIM);
    command.arg("statusline").envs([("NO_COLOR", "1"), ("SHIM_WATCH", "1")]).envs(variables.iter().copied());
    let ran = run(&mut command, json!({ "session_id": conversation }).to_string().as_bytes());
    assert_eq!((ran.code, ran.stderr.as_str(), ran.stdout.lines().count()), (0, "", 1), "{ran:?}");
    ran.stdout.trim_end().to_owned()
}

fn line(sandbox: &Sandbox, conversation: &str) -> String {
    line_with(sandbox, conversation, &[])
}

/// Waits until the line gives the spend that the report gives, of this many requests.
#[track_caller]
fn assert_today(sandbox: &Sandbox, requests: u64, ending: &str) {
    eventually("the line has today's spend", || {
        let total = sandbox.shim(&["report", "--since", "today", "--json"]).json()["total"].clone();
        let spend = total["spend_usd"].as_f64().unwrap_or(0.0);
        // The two add up in different orders, so an exact half can round either way.
        let lines = [-1e-9, 1e-9]
            .map(|error| format!("shim: today ~{}{ending} over all agents", dollars(spend + error)));
        total["requests"] == requests && lines.contains(&line(sandbox, "other"))
    });
}

#[test]
fn a_live_run_keeps_the_line_up_to_date_and_the_line_reads_no_run() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    assert_eq!(line(&sandbox, "talk"), "shim: today $0.00 over all agents");
    let watch = Watch::start(&sandbox, &mock);
    let (mut agent, token) = (Conversation::with_id("talk", "Tidy the ledger"), fakes::github_token(1));
    agent.read(&watch.client, "ci.env", &format!("KEY={token}"));
    agent.work(&watch.client, 2);
    agent.tools.insert(0, tool("Edit\x1b[2J"));
    agent.work(&watch.client, 2);
    let id = watch.variables["SHIM_RUN_ID"].clone();
    let digest = sandbox.path(&format!("{FOLDER}/{id}.json"));
    eventually("the run has noted the miss", || {
        std::fs::read_to_string(&digest).is_ok_and(|digest| digest.contains("tools_changed"))
    });
    assert_today(&sandbox, 5, "");
    let report = watch.report();

    // What follows can come only from the digest.
    let record = sandbox.path(&format!("~/.local/state/shim/runs/{id}.jsonl"));
    std::fs::write(&record, " ".repeat(record.metadata().unwrap().len() as usize)).unwrap();
    let shown = line(&sandbox, "talk");
    let cost = dollars(report["cache_misses"][0]["spend_usd"].as_f64().unwrap());
    assert!(shown.starts_with("shim: rotate GitHub") && shown.contains("ci.env"), "{shown}");
    assert!(
        shown.contains(&format!("last miss ~{cost} (tools changed: ")) && shown.contains(r"Edit\u{1b}[2J"),
        "{shown}"
    );
    assert!(!std::fs::read_to_string(&digest).unwrap().contains(&token));
    for columns in [1, 10, 30, 60, 100] {
        let shown = line_with(&sandbox, "talk", &[("COLUMNS", &columns.to_string())]);
        assert!((1..=columns).contains(&shown.width()), "{columns}: {shown}");
        assert!(columns < 30 || shown.contains("credential") || shown.contains("rotate"), "{shown}");
    }
    assert!(line_with(&sandbox, "talk", &[("NO_COLOR", "")]).contains("\x1b[31m"));
}

#[test]
fn a_run_does_nothing_for_a_line_that_nobody_shows_and_the_first_line_catches_up() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let watch = Watch::start(&sandbox, &mock);
    Conversation::with_id("talk", &format!("Try {}", fakes::github_token(1))).work(&watch.client, 2);
    Conversation::with_id("cleared", "Tidy the ledger").work(&watch.client, 2);
    watch.report();
    assert!(!sandbox.path(FOLDER).exists());
    assert!(line(&sandbox, "cleared").starts_with("shim: today ~$"));
    assert!(line(&sandbox, "talk").starts_with("shim: rotate GitHub"));
    assert!(
        line_with(&sandbox, "other", &[("SHIM_WATCH", "")]).contains("this conversation is not measured")
    );
}

#[test]
fn todays_spend_holds_with_runs_side_by_side_one_inside_another_a_killed_one_and_a_purge() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    line(&sandbox, "other");
    let (mut outer, report_file) = watch_command(&sandbox);
    outer.envs(mock.environment()).args(["--", SHIM, "watch", "--", "sh", "-c", &Watch::script("")]);
    let (nested, doomed) = (Watch::spawn(&mut outer, report_file), Watch::start(&sandbox, &mock));
    let mut agent = Conversation::with_id("one", "Tidy the ledger");
    agent.work(&nested.client, 2);
    Conversation::with_id("two", "Count the rows").work(&doomed.client, 3);
    assert_today(&sandbox, 5, "");
    doomed.kill();
    assert_today(&sandbox, 5, "+");
    sandbox.shim(&["ledger", "purge", "--yes"]);
    agent.work(&nested.client, 1);
    assert_today(&sandbox, 3, "");
    nested.report();
    assert_today(&sandbox, 3, "");
    sandbox.shim(&["ledger", "purge", "--yes"]);
    assert!(files_under(&sandbox.path("~/.local/state/shim")).is_empty());
    assert_eq!(line(&sandbox, "one"), "shim: today $0.00 over all agents");
}

#[test]
fn a_run_across_midnight_counts_from_there_at_the_prices_that_hold_now() {
    let sandbox = Sandbox::new();
    let midnight = Timestamp::from_second(Timestamp::now().as_second() / 86_400 * 86_400).unwrap();
    let start = (midnight - SignedDuration::from_secs(995)).to_string();
    StoredRun { start: &start, model: "local", requests: 110, ..StoredRun::default() }.write(&sandbox.home());
    assert_eq!(line(&sandbox, "other"), "shim: today unknown over all agents");
    sandbox.write("~/.config/shim/prices.toml", "[[model]]\nids = [\"local\"]\ninput = 10\noutput = 20\n");
    assert_today(&sandbox, 11, "");
    for file in files_under(&sandbox.path(FOLDER)) {
        std::fs::write(file, "{torn").unwrap();
    }
    assert_today(&sandbox, 11, "");
}

#[test]
fn the_users_own_line_comes_first_and_nothing_that_goes_wrong_is_printed() {
    let sandbox = Sandbox::new();
    let after = |command, input: &str| {
        let ran = sandbox.shim_with_input(&["statusline", "--after", command], input);
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        ran.stdout
    };
    let ours = "shim: today $0.00 over all agents\n";
    assert_eq!(after("printf '\\033[1m'; tr a-z A-Z", "{not json"), format!("\x1b[1m{{NOT JSON\n{ours}"));
    assert_eq!(after("echo mine; exit 1", &" ".repeat(1 << 20)), format!("mine\n{ours}"));
    assert_eq!(after("no-such-program", ""), ours);
    sandbox.write("~/.local/state/shim/runs", "a file in place of the folder");
    assert_eq!(after("", "{}"), "shim: today unknown over all agents\n");
}
