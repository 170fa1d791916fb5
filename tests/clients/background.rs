//! Claude Code's background service, which outlives the run that starts it. Each test has a /tmp and
//! processes of its own, so that it can meet no other service, and leaves none.

use serde_json::{Value, json};

use crate::clients::tmux::Terminal;
use crate::support::agents::{Run, answer_first_run};
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::eventually;

/// A shell in which `claude` and `shim` are on hand.
fn shell<'a>(
    sandbox: &'a Sandbox,
    mock: &Mock,
    prepare: impl FnOnce(&mut std::process::Command),
) -> Terminal<'a> {
    answer_first_run(sandbox);
    Terminal::open_isolated(sandbox, |shell| {
        Run::new(Agent::Claude, sandbox, mock).aim(shell);
        shell.env("shim", SHIM).env("claude", Agent::Claude.program());
        prepare(shell);
    })
}

#[track_caller]
fn complete(terminal: &Terminal, command: &str, code: u8) {
    let number = fastrand::u16(..);
    terminal.run(&format!("clear; {command}; echo \"{number} ended with $?\""));
    terminal.wait_for(&format!("{number} ended with {code}"));
}

#[track_caller]
fn wait_for_answer(mock: &Mock, prompt: &str) {
    let is_asked =
        || mock.calls().iter().any(|call| call.prompt.user_said(prompt) && !call.prompt.is_side_request());
    eventually(&format!("the model is asked {prompt}"), is_asked);
}

/// Says hello, presses the left arrow, starts a second conversation there, and leaves.
fn use_the_agent_view(terminal: &Terminal, mock: &Mock, options: &str, prompt: &str, code: u8) {
    terminal.run(&format!(
        r#"clear; "$shim" watch --json --out report {options} -- "$claude"; echo "ended with $?""#
    ));
    terminal.wait_for(&"─".repeat(100));
    terminal.submit("hello there");
    terminal.wait_for(DONE);
    terminal.press("Left");
    terminal.wait_for("describe a task");
    terminal.submit(prompt);
    wait_for_answer(mock, prompt);
    terminal.press("C-c");
    terminal.press("C-c");
    terminal.wait_for(&format!("ended with {code}"));
}

fn gap(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read("report")).unwrap()["gaps"][0]["gap"].clone()
}

#[track_caller]
fn assert_all_are_counted_once(sandbox: &Sandbox, mock: &Mock) {
    let history = || sandbox.shim(&["report", "--by", "project", "--json"]).json();
    eventually("every call is in the history", || {
        history()["total"]["input_tokens"] == mock.billed().input()
    });
    assert_eq!(history()["rows"].as_array().unwrap().len(), 1, "{:#}", history());
}

#[test]
fn background_conversations_work_during_a_run_and_after_it_and_are_measured() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let terminal = shell(&sandbox, &mock, |_| {});
    complete(&terminal, r#""$shim" watch --json --out report -- "$claude" --bg first-job"#, 0);
    wait_for_answer(&mock, "first-job");
    assert_eq!(gap(&sandbox), "background_run");
    complete(&terminal, r#""$claude" --bg second-job"#, 0);
    wait_for_answer(&mock, "second-job");
    assert_all_are_counted_once(&sandbox, &mock);
}

#[test]
fn the_left_arrow_works_with_a_proxy_in_the_settings_and_behind_the_users_own_wrapper() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let wrapper = sandbox.script("wrapper", r#"touch "$HOME/wrapped"; exec "$@""#);
    let env = json!({ "HTTPS_PROXY": mock.proxy_url(), "NODE_EXTRA_CA_CERTS": mock.ca_file() });
    sandbox.write("~/.claude/settings.json", json!({ "env": env, "processWrapper": wrapper }).to_string());
    let terminal = shell(&sandbox, &mock, |shell| {
        shell.env_remove("HTTPS_PROXY").env_remove("HTTP_PROXY").env_remove("NODE_EXTRA_CA_CERTS");
    });
    use_the_agent_view(&terminal, &mock, "", "second-job", 0);
    assert!(gap(&sandbox) == "background_run" && sandbox.path("~/wrapped").exists());
    // A restart reads again the settings file that the run gave to the client.
    let job = r#"$(basename "$(dirname "$(grep -l second-job ~/.claude/jobs/*/state.json)")")"#;
    complete(&terminal, &format!(r#"job={job}; "$claude" respawn $job"#), 0);
    terminal.run(r#"clear; "$claude" attach $job"#);
    terminal.wait_for(DONE);
    terminal.wait_for(&"─".repeat(80));
    terminal.submit("after-restart");
    wait_for_answer(&mock, "after-restart");
    assert_all_are_counted_once(&sandbox, &mock);
}

#[test]
fn with_a_service_that_was_running_each_conversation_is_measured_or_named_and_the_gate_trips() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let terminal = shell(&sandbox, &mock, |_| {});
    complete(&terminal, r#""$claude" --bg first-job; job=$(ls ~/.claude/jobs | grep -v pins)"#, 0);
    wait_for_answer(&mock, "first-job");
    use_the_agent_view(&terminal, &mock, "--fail-on secret", &fakes::github_token(1), 3);
    assert!(gap(&sandbox).as_str().unwrap().starts_with("background_"));
    let has_credential =
        |run: &str| sandbox.shim(&["report", run, "--json"]).json()["rotate"] == json!(["SECRET#1"]);
    eventually("the credential is in a run", || ["last", "last~1", "last~2"].into_iter().any(has_credential));

    terminal.run(r#"clear; "$shim" watch --json --out report --max-spend 9 -- "$claude" attach $job; echo "left with $?""#);
    terminal.wait_for("first-job");
    terminal.wait_for(&"─".repeat(80));
    terminal.submit("one-more");
    wait_for_answer(&mock, "one-more");
    terminal.wait_for("left with 3");
    assert_eq!(gap(&sandbox), "background_unmeasured");
}

#[test]
fn the_service_goes_on_when_shim_has_been_removed() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let terminal = shell(&sandbox, &mock, |_| {});
    complete(&terminal, r#"cp "$shim" ~/shim; ~/shim watch -- "$claude" --bg first-job"#, 0);
    wait_for_answer(&mock, "first-job");
    // The second takes the worker that was waiting, and the third needs a new one.
    complete(&terminal, r#"rm ~/shim; "$claude" --bg second-job; "$claude" --bg third-job"#, 0);
    wait_for_answer(&mock, "second-job");
    wait_for_answer(&mock, "third-job");
}

#[test]
fn a_background_conversation_is_blocked_as_the_run_that_started_it_would_be() {
    let (sandbox, mock, token) = (Sandbox::outside_tmp(), Mock::builder().start(), fakes::github_token(1));
    let terminal = shell(&sandbox, &mock, |_| {});
    complete(&terminal, &format!(r#""$shim" watch --block secret -- "$claude" --bg {token}"#), 3);
    eventually("the conversation's own run has blocked it", || {
        let ids = ["last", "last~1"];
        ids.iter().any(|id| sandbox.shim(&["compare", id]).stdout.contains("Blocked"))
    });
    assert!(!mock.received(&token));
}
