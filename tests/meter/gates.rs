use serde_json::{Value, json};

use crate::meter::commands::{MESSAGES, asking};
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::{Watch, Watched};

const MODEL: &str = "claude-opus-5-5";

fn gated(options: &[&str], mock: &Mock, requests: &[Value]) -> Watched {
    let sandbox = Sandbox::new();
    let watch = Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).args(options));
    requests.iter().for_each(|request| drop(watch.client.post(MESSAGES, request)));
    watch.finish()
}

fn tripped(watched: &Watched) -> Vec<&str> {
    let gates: Vec<_> = watched.report["gates"]
        .as_array()
        .unwrap()
        .iter()
        .map(|trip| trip["gate"].as_str().unwrap())
        .collect();
    assert_eq!(watched.code, Some(if gates.is_empty() { 0 } else { 3 }));
    assert!(gates.iter().all(|gate| watched.stderr.contains(gate)), "{}", watched.stderr);
    gates
}

#[test]
fn each_gate_trips_on_its_own_event_alone_and_all_on_what_they_cannot_read() {
    let iban = fakes::iban(1);
    let echo = iban.clone();
    let mock =
        Mock::start(move |prompt| Turn::text(if prompt.user_said("account") { &echo } else { "hello" }));
    let all = ["--fail-on", "secret,round-trip", "--fail-on", "cache-miss,incomplete"];
    let cached = |system: &str, turns: &[&str]| {
        let messages: Vec<_> = turns
            .iter()
            .zip(["user", "assistant"].iter().cycle())
            .map(|(text, role)| json!({"role": role, "content": text}))
            .collect();
        json!({"model": MODEL, "system": system.repeat(2_000), "messages": messages, "cache_control": {"type": "ephemeral"}})
    };
    for (requests, expected) in [
        (vec![asking(MODEL, "hi")], &[][..]),
        (vec![asking(MODEL, &fakes::github_token(1))], &["secret"]),
        (vec![asking(MODEL, &format!("account {iban}"))], &["round-trip"]),
        (vec![cached("one ", &["hi"]), cached("two ", &["hi", "hello", "more"])], &["cache-miss"]),
        (
            vec![json!({"model": MODEL, "prompt": "an older API"})],
            &["secret", "round-trip", "cache-miss", "incomplete"],
        ),
    ] {
        assert_eq!(tripped(&gated(&all, &mock, &requests)), expected);
    }
}

#[test]
fn a_limit_that_is_not_passed_changes_nothing() {
    let mock = Mock::start(|_| Turn::text("hello"));
    assert!(tripped(&gated(&["--max-spend", "$1"], &mock, &[asking(MODEL, "hi")])).is_empty());
}

#[test]
fn passing_the_limit_or_an_unpriced_model_ends_a_child_that_would_have_gone_on() {
    let mock = Mock::start(|_| Turn::text("hello"));
    for (limit, model, reason) in
        [("0.000001", MODEL, "past the limit"), ("100", "claude-unheard-of", "has no price")]
    {
        let sandbox = Sandbox::new();
        let (mut command, report_file) = crate::support::watch::watch_command(&sandbox);
        let script = Watch::script("") + "; exec sleep 600";
        let watch = Watch::spawn(
            command.envs(mock.environment()).args(["--max-spend", limit, "--", "sh", "-c", &script]),
            report_file,
        );
        watch.client.post(MESSAGES, &asking(model, "hi"));
        let watched = watch.finish();
        assert_eq!((tripped(&watched), &watched.report["signal"]), (vec!["max-spend"], &json!(15)));
        assert!(watched.report["gates"][0]["reason"].as_str().unwrap().contains(reason));
    }
}

#[test]
fn an_unsaved_run_lists_its_values_and_compare_names_the_run_that_it_shows() {
    let (sandbox, iban) = (Sandbox::new(), fakes::iban(1));
    let prompt = format!("{} {iban}", fakes::github_token(1));
    let mock = Mock::start(move |_| Turn::text(&iban));
    let earlier = Watch::start(&sandbox, &mock).report();

    let mut command = sandbox.command(SHIM);
    command.envs(mock.environment()).args(["watch", "--no-save", "--fail-on", "secret,round-trip"]);
    command.args(["--", "sh", "-c", &Watch::script("")]);
    let watch = Watch::spawn(&mut command, sandbox.path("no-report"));
    watch.client.post(MESSAGES, &asking(MODEL, &prompt));
    let said = watch.finish().stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "SECRET#1 GitHub token, from prompt",
        "Rotate GitHub token from prompt.",
        "Check the reply for bank account from prompt.",
    ] {
        assert!(said.contains(expected) && !said.contains("shim compare"), "{said}");
    }

    let last_line = format!("\nRun {}\n", earlier["session"].as_str().unwrap());
    assert!(sandbox.shim(&["compare"]).stdout.ends_with(&last_line));
}
