//! A conversation that goes on in a later run is matched to the earlier one.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Client, Mock, Part};
use crate::support::runs::age_runs;
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;
use crate::traffic::conversation::{Conversation, instructions, obedient_mock, text};
use crate::traffic::measured::{list, number};
use crate::traffic::samples::prose;

struct Desk {
    sandbox: Sandbox,
    mock: Mock,
}

impl Desk {
    fn run(&self, traffic: impl FnOnce(&Client)) -> Value {
        let watch = Watch::start(&self.sandbox, &self.mock);
        traffic(&watch.client);
        watch.report()
    }

    fn resume(&self, agent: &mut Conversation) -> Value {
        agent.user([text("Go on")]);
        self.run(|client| agent.finish(client))
    }

    fn wait(&self, time: Duration) {
        self.mock.advance(time);
        age_runs(&self.sandbox.home(), time);
    }
}

/// A first run with a long thought and four reads, and its report.
fn begun() -> (Desk, Conversation, Value) {
    let (desk, mut agent) =
        (Desk { sandbox: Sandbox::new(), mock: obedient_mock() }, Conversation::new("Tidy the ledger"));
    let report = desk.run(|client| {
        let call = Conversation::read_call("numbers.csv");
        agent.send(client, &[Part::Thinking(prose(5, 2_400)), call.clone()]);
        agent.results(&[(call, &"1048576,20.25,31415\n".repeat(600))]);
        agent.work(client, 3);
        agent.finish(client);
    });
    (desk, agent, report)
}

#[track_caller]
fn assert_same_sizes(first: &Value, later: &Value) {
    let sized =
        list(&first["parts"]).iter().filter(|part| part["kind"] == "file" || part["kind"] == "thinking");
    assert_eq!(sized.clone().count(), 5);
    for part in sized {
        let again = list(&later["parts"]).iter().find(|other| other["name"] == part["name"]).unwrap();
        let (before, now) = (number(&part["size_tokens"]), number(&again["size_tokens"]));
        assert!(before.abs_diff(now) * 100 <= before * 3, "{part} became {again}");
    }
}

#[track_caller]
fn assert_miss(report: &Value, earlier: &Value, cause: &str, culprit: &str) {
    let [miss] = list(&report["cache_misses"]) else { panic!("{:#}", report["cache_misses"]) };
    assert_eq!([&miss["cause"], &miss["after_session"]], [&json!(cause), &earlier["session"]]);
    assert_eq!((number(&miss["request"]), &miss["after_request"]), (1, &earlier["requests"]));
    assert!(miss["culprit"].as_str().unwrap().contains(culprit), "{miss}");
}

#[test]
fn each_resume_gets_its_own_cause_and_keeps_the_first_runs_sizes() {
    let (desk, mut agent, first) = begun();
    let warm = desk.resume(&mut agent);
    assert_eq!(warm["cache_misses"], json!([]));

    desk.wait(Duration::from_secs(20 * 60));
    let expired = desk.resume(&mut agent);
    assert_miss(&expired, &warm, "expired", "20 min");

    agent.model = "claude-sonnet-5-6";
    let switched = desk.resume(&mut agent);
    assert_miss(&switched, &expired, "model_changed", "claude-sonnet-5-6");

    agent.messages[0]["content"][0] = instructions(&prose(8, 3_500));
    let edited = desk.resume(&mut agent);
    assert_miss(&edited, &switched, "messages_changed", "CLAUDE.md");
    desk.sandbox.shim(&["export", "--out", "team", "--as", "alice"]);
    let [own, shared] = [["--since", "2d"], ["--from", "team"]].map(|runs| {
        let history = desk.sandbox.shim(&[&["report", "--json"], &runs[..]].concat()).json();
        list(&history["cache_misses"])
            .iter()
            .map(|row| row["cause"].to_string())
            .collect::<std::collections::BTreeSet<_>>()
    });
    assert!(own.len() == 3 && own == shared, "{own:?} and {shared:?}");
    [warm, expired, switched, edited].iter().for_each(|later| assert_same_sizes(&first, later));
}

#[test]
fn a_fork_is_matched_by_its_history_past_an_unrelated_run() {
    let (desk, mut agent, first) = begun();
    let mut other = Conversation::new("Count the parcels in the northern warehouse");
    other.headers[0].1 = "another".to_owned();
    desk.run(|client| other.work(client, 2));
    desk.wait(Duration::from_secs(20 * 60));
    agent.headers[0].1 = "a-fork".to_owned();
    let fork = desk.resume(&mut agent);
    assert_miss(&fork, &first, "expired", "20 min");
    assert_same_sizes(&first, &fork);
}

#[test]
fn a_history_that_no_stored_run_made_is_no_miss() {
    let (desk, mut agent, _) = begun();
    desk.wait(Duration::from_secs(20 * 60));
    agent.headers[0].1 = "another".to_owned();
    agent.messages[2]["content"][0]["content"] = json!(prose(7, 5_000));
    assert_eq!(desk.resume(&mut agent)["cache_misses"], json!([]));
}

#[test]
fn a_change_that_the_records_cannot_show_is_not_called_an_identical_prefix() {
    let (desk, mut agent, first) = begun();
    agent.settings = json!({ "output_config": { "effort": "low" } });
    let report = desk.resume(&mut agent);
    assert_miss(&report, &first, "provider_miss", "no change that shim can see");
    assert!(report["findings"].to_string().contains("Look for a changed date"), "{:#}", report["findings"]);
}

#[test]
fn with_no_ids_one_prompt_of_equal_length_does_not_join_two_runs() {
    let desk = Desk { sandbox: Sandbox::new(), mock: obedient_mock() };
    let about = |word: &str| Conversation { headers: Vec::new(), ..Conversation::new(&word.repeat(3_000)) };
    desk.run(|client| about(" north").finish(client));
    let mut other = about(" south");
    other.messages.push(json!({ "role": "assistant", "content": [text("Done.")] }));
    assert_eq!(desk.resume(&mut other)["cache_misses"], json!([]));
}
