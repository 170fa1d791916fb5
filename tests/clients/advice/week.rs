//! The same work twice, with and without a change. `-- --nocapture` prints the figures.

use super::{Desk, MINUTE};
use crate::support::mock::Agent;

const DAYS: [&str; 5] = ["refunds", "the ledger", "search", "invoices", "exports"];

/// Works for five days, applies all advice, and works the same days again. Gives the share that was saved.
fn share_saved(name: &str, agent: Agent, day: impl Fn(&mut Desk, &str)) -> f64 {
    let mut desk = Desk::new(agent);
    let week = |desk: &mut Desk, is_past| {
        let (calls, spend) = (desk.mock.calls().len(), if is_past { 0.0 } else { desk.spend() });
        for topic in DAYS {
            day(desk, topic);
            desk.pause(24 * 60 * MINUTE);
        }
        desk.settle(is_past);
        let work = desk.mock.calls()[calls..]
            .iter()
            .filter(|call| format!("{:?}", call.said).contains("Call {"))
            .count();
        (desk.spend() - spend, work)
    };
    let (before, work_before) = week(&mut desk, true);
    println!("{}", desk.sandbox.shim(&["advise"]).stdout);
    let applied = desk.advise(&["--apply", "all", "--yes"])["applied"].as_array().unwrap().clone();
    let predicted: f64 = applied.iter().map(|change| change["predicted_usd"].as_f64().unwrap()).sum();
    let (after, work_after) = week(&mut desk, false);
    let checked = desk.advise(&[])["applied"].as_array().unwrap().clone();
    let reported: f64 = checked.iter().filter_map(|change| change["saved_usd"].as_f64()).sum();
    let saved = before - after;
    println!(
        "{name}: ${before:.3} became ${after:.3}, {:.1}% less. Saved ${saved:.3}, predicted ${predicted:.3}, reported ${reported:.3}.",
        100.0 * saved / before
    );
    assert_eq!(work_after, work_before);
    assert!(checked.iter().all(|change| change["works"] == true), "{checked:#?}");
    assert!((saved - predicted).abs() <= 0.1 * predicted);
    assert!((saved - reported).abs() <= 0.25 * saved);
    saved / before
}

#[test]
fn interactive_claude_code_costs_three_tenths_less() {
    let day = |desk: &mut Desk, topic: &str| desk.interactive(topic, &[MINUTE, 12 * MINUTE]);
    assert!(share_saved("Claude Code, interactive", Agent::Claude, day) >= 0.30);
}

fn one_task(desk: &mut Desk, topic: &str) {
    desk.headless(&[], &format!("Task 1: mend {topic}"));
}

#[test]
fn headless_claude_code_costs_three_twentieths_less() {
    assert!(share_saved("Claude Code, headless", Agent::Claude, one_task) >= 0.15);
}

#[test]
fn codex_costs_what_was_predicted() {
    assert!(share_saved("Codex", Agent::Codex, one_task) > 0.0);
}

#[test]
fn each_lifetimes_replay_is_within_three_percent_of_a_real_rerun() {
    let recorded = |lifetime: &str| {
        let mut desk = Desk::new(Agent::Claude);
        let settings = serde_json::json!({ "promptCacheTtl": lifetime, "subagentPromptCacheTtl": lifetime });
        desk.sandbox.write("~/.claude/settings.json", settings.to_string());
        desk.headless(&[], "Task 1: mend refunds, with help");
        for (task, minutes) in (2..).zip([10, 2, 70]) {
            desk.pause(minutes * MINUTE);
            desk.headless(&["--continue"], &format!("Task {task}: go on"));
        }
        desk.pause(20 * MINUTE);
        desk.headless(&[], "Task 1: mend search, with help");
        desk.settle(true);
        desk
    };
    let desks = ["5m", "1h"].map(|lifetime| (lifetime, recorded(lifetime)));
    for ((from, recording), (to, rerun)) in
        desks.iter().flat_map(|one| desks.iter().map(move |other| (one, other)))
    {
        let replayed =
            recording.advise(&["--what-if", &format!("ttl={to}")])["what_if"]["spend_usd"].as_f64().unwrap();
        let error = replayed / rerun.spend() - 1.0;
        println!("{from} replayed as {to}: ${replayed:.4}, {:+.2}% from the rerun", 100.0 * error);
        assert!(error.abs() <= if from == to { 1e-9 } else { 0.03 });
    }
}
