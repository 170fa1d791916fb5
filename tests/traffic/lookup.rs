//! Reports on one of the client's conversations, whichever runs hold it.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Client, Mock};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, assert_exact, eventually};
use crate::traffic::conversation::{Conversation, obedient_mock, text};

const FIRST: &str = "3f2a9c1b-51aa-4e0c-9d11-aaaaaaaaaaaa";
const SECOND: &str = "3f2a9c1b-77bb-4e0c-9d11-bbbbbbbbbbbb";

fn watched(sandbox: &Sandbox, mock: &Mock, work: impl FnOnce(&Client)) -> Value {
    let watch = Watch::start(sandbox, mock);
    work(&watch.client);
    watch.report()
}

fn report(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.shim(&["report", name, "--json"]).json()
}

#[test]
fn a_conversation_is_joined_over_its_runs_and_a_resent_credential_counts_once() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let mut agent = Conversation::with_id(FIRST, "Tidy the ledger");
    let first = watched(&sandbox, &mock, |client| {
        agent.read(client, "one.env", &format!("KEY={}", fakes::github_token(1)));
        agent.work(client, 2);
        agent.finish(client);
    });
    agent.user([text("Go on")]);
    let second = watched(&sandbox, &mock, |client| {
        agent.read(client, "two.env", &format!("KEY={}", fakes::github_token(2)));
        agent.finish(client);
    });
    let whole = report(&sandbox, &FIRST[..6]);
    assert_eq!(
        [&whole["conversation"], &whole["runs"]],
        [&json!(FIRST), &json!([first["session"], second["session"]])]
    );
    assert_eq!(
        [&whole["requests"], &whole["exchanges"][5]["request"], &whole["inspection_incomplete"]],
        [6, 6, 0]
    );
    assert_exact(&whole, mock.billed());
    assert_eq!(whole["cache_misses"], json!([]));
    let tokens = whole["parts"].as_array().unwrap().iter().map(|part| part["tokens"].as_u64().unwrap());
    assert_eq!(tokens.sum::<u64>(), mock.billed().input());

    let values = sandbox.shim(&["compare", FIRST, "--json"]).json()["values"].clone();
    let rows = values.as_array().unwrap().iter().map(|row| (&row["first_request"], &row["times_sent"]));
    assert_eq!(json!(Vec::from_iter(rows)), json!([[2, 5], [6, 1]]), "{values:#}");
    let shown = sandbox.shim(&["report", FIRST]).stdout;
    assert!(shown.contains(&format!("Conversation {FIRST}, from runs")), "{shown}");
}

#[test]
fn a_miss_between_two_runs_is_the_one_that_the_later_run_reports() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let mut agent = Conversation::with_id(FIRST, "Tidy the ledger");
    watched(&sandbox, &mock, |client| agent.work(client, 3));
    agent.tools.pop();
    let later = watched(&sandbox, &mock, |client| agent.work(client, 2));
    let mut expected = later["cache_misses"].clone();
    assert_eq!(expected[0]["cause"], "tools_changed");
    (expected[0]["request"], expected[0]["after_session"]) = (json!(4), Value::Null);
    assert_eq!(report(&sandbox, FIRST)["cache_misses"], expected);
}

#[test]
fn conversations_in_one_run_keep_their_own_subagents_side_requests_and_values() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    let run = watched(&sandbox, &mock, |client| {
        let mut first = Conversation::with_id(FIRST, "Tidy the ledger");
        first.work(client, 1);
        Conversation::with_id(SECOND, &format!("Try {}", fakes::github_token(1))).work(client, 2);
        let mut subagent = Conversation::with_id(FIRST, "Count the rows");
        subagent.headers.push(("x-claude-code-agent-id", "a1".into()));
        subagent.work(client, 1);
        first.work(client, 1);
        let mut title = Conversation::new("Name this");
        title.headers = vec![
            ("session-id", "used-for-nothing-else".into()),
            ("x-codex-turn-metadata", json!({"thread_source": "thread_title"}).to_string()),
        ];
        title.finish(client);
    });
    let [first, second] = [FIRST, SECOND].map(|id| report(&sandbox, id));
    let purposes = first["exchanges"].as_array().unwrap().iter().map(|row| &row["purpose"]);
    assert_eq!(Vec::from_iter(purposes), ["main", "subagent", "main", "title"]);
    assert_eq!([&first["rotate"], &second["rotate"]], [&json!([]), &json!(["SECRET#1"])]);
    let input = |report: &Value| report["exact"]["input_tokens"].as_u64().unwrap();
    assert_eq!(input(&first) + input(&second), input(&run));

    let listed = &sandbox.shim(&["ledger", "show", "--json"]).json()["sessions"][0]["conversations"];
    assert_eq!(listed, &run["conversations"]);
    assert_eq!(listed[1]["spend_usd"], second["approximate"]["spend_usd"]);
    for command in [&["ledger", "show"][..], &["report"]] {
        let shown = sandbox.shim(command).stdout;
        assert!(shown.contains("3f2a9c1b-5 ") && shown.contains("3f2a9c1b-7 "), "{shown}");
    }
    let codes = ["3f2a9c1b", "used-for", "zz"].map(|name| report(&sandbox, name)["code"].clone());
    assert_eq!(codes, ["SESSION_AMBIGUOUS", "SESSION_NOT_FOUND", "SESSION_NOT_FOUND"]);
}

#[test]
fn a_subagent_with_an_id_of_its_own_counts_under_the_conversation_that_it_serves() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    watched(&sandbox, &mock, |client| {
        for (id, parent) in
            [("ses_top", None), ("ses_child", Some("ses_top")), ("ses_grandchild", Some("ses_child"))]
        {
            let mut agent = Conversation::new(id);
            agent.headers = vec![("x-opencode-session-id", id.into())];
            agent.headers.extend(parent.map(|parent| ("x-parent-session-id", parent.into())));
            agent.finish(client);
        }
    });
    let whole = report(&sandbox, "ses_");
    assert_eq!((&whole["conversation"], &whole["requests"]), (&json!("ses_top"), &json!(3)));
}

#[test]
fn the_branch_follows_head_in_a_worktree_and_the_child_knows_its_run() {
    let (sandbox, mock) = (Sandbox::new(), obedient_mock());
    assert_eq!(watched(&sandbox, &mock, |_| {})["branch"], "");
    sandbox.write(".git", format!("gitdir: {}\r\n", sandbox.path("~/shop/.git/worktrees/fix").display()));
    let set_head = |head: &str| sandbox.write("~/shop/.git/worktrees/fix/HEAD", head);
    let token = fakes::github_token(1);
    let heads = [
        "ref: refs/heads/fix/tax\n",
        &"a1".repeat(20),
        &format!("ref: refs/heads/{token}"),
        "ref: refs/heads/.invalid",
    ];
    let watch = Watch::start(&sandbox, &mock);
    let id = watch.variables["SHIM_RUN_ID"].clone();
    let record = format!("~/.local/state/shim/runs/{id}.jsonl");
    let wait_for_place = |from: usize| {
        let recorded = || std::fs::read_to_string(sandbox.path(&record)).unwrap_or_default();
        eventually("the branch is recorded", || recorded().contains(&format!("\"from\":{from}")));
    };
    wait_for_place(0);
    for (index, head) in heads.into_iter().enumerate() {
        set_head(head);
        Conversation::with_id(&format!("talk-{index}"), "Tidy the ledger").finish(&watch.client);
        wait_for_place(index + 1);
    }
    let run = watch.report();
    assert_eq!(run["session"], id);
    let branches = run["conversations"].as_array().unwrap().iter().map(|row| &row["branch"]);
    assert_eq!(json!(Vec::from_iter(branches)), json!(["fix/tax", "detached HEAD", "<SECRET>", null]));
    assert_eq!(report(&sandbox, "talk-0")["branch"], "fix/tax");
}
