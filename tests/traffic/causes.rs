//! Misses that are easy to invent, to hide or to blame on the wrong thing.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::support::mock::{DONE, Mock, Part};
use crate::support::runs::move_calls;
use crate::traffic::conversation::{Conversation, obedient_mock, text, tool};
use crate::traffic::measured::{Measured, list, measure};
use crate::traffic::samples::*;

fn causes(report: &Value) -> Vec<&str> {
    list(&report["cache_misses"]).iter().map(|miss| miss["cause"].as_str().unwrap()).collect()
}

/// The report once the calls from number `first` on have been moved in time.
fn with_calls_moved(run: &Measured, first: u64, by: SignedDuration) -> Value {
    move_calls(&run.sandbox.home(), first, by);
    run.sandbox.shim(&["report", "--json"]).json()
}

fn said(role: &str, words: &str) -> Value {
    json!({ "role": role, "content": [text(words)] })
}

#[test]
fn independent_calls_from_one_template_continue_nothing() {
    let run = measure(&obedient_mock(), |client| {
        for seed in 0..12 {
            let mut agent = Conversation::new("An example");
            agent.messages.push(said("assistant", "An example's answer"));
            let documents = (0..=seed % 2).map(|page| text(&prose(100 + 2 * seed + page, 4_000)));
            agent.user(Vec::from_iter(documents.chain([text("What is it about?")])));
            agent.finish(client);
        }
    });
    assert_eq!(causes(&run.report), [""; 0]);
}

#[test]
fn a_request_to_compact_that_reads_nearly_all_is_no_miss() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new(&prose(4, 120_000));
        agent.work(client, 3);
        agent.messages.truncate(4);
        agent.headers.push(("x-claude-code-request-class", "compaction".to_owned()));
        agent.messages[3] = said("assistant", "So far, so good.");
        agent.user([text("Summarise the conversation")]);
        agent.finish(client);
    });
    assert_eq!(causes(&run.report), [""; 0]);
}

#[test]
fn a_compaction_that_keeps_the_prompts_is_not_blamed_on_an_earlier_change_of_model() {
    let run = measure(&Mock::builder().start(), |client| {
        let user = |seed| json!({ "role": "user", "content": prose(seed, 9_000) });
        let answer = json!({ "role": "assistant", "content": DONE });
        let send = |model: &str, input: Value| {
            let mut request = ask_gpt("");
            (request["model"], request["input"]) = (json!(model), input);
            client.post(RESPONSES, &request);
        };
        send("gpt-6.2-sol", json!([user(1)]));
        send(GPT, json!([user(1), answer, user(2)]));
        send(GPT, json!([user(1), answer, user(2), answer, { "type": "compaction_trigger" }]));
        send(
            GPT,
            json!([user(1), user(2), { "type": "compaction", "encrypted_content": "c2VhbA==" }, user(3)]),
        );
    });
    assert_eq!(causes(&run.report), ["model_changed", "compacted"]);
}

#[test]
fn claude_over_chat_completions_expires_as_claude_does() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let mut request = ask_chat(&prose(3, 20_000));
        request["model"] = json!("anthropic/claude-sonnet-4.6");
        client.post(CHAT, &request);
        mock.advance(Duration::from_secs(3600));
        request["messages"].as_array_mut().unwrap().extend([said("assistant", DONE), said("user", "Go on")]);
        client.post(CHAT, &request);
    });
    assert_eq!(causes(&with_calls_moved(&run, 2, SignedDuration::from_mins(10))), ["expired"]);
}

#[test]
fn another_key_is_another_account() {
    let mock = obedient_mock();
    let run = measure(&mock, |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 2);
        agent.headers.push(("authorization", "Bearer sk-another-made-up-key".to_owned()));
        // The mock has one cache for all keys, so it is emptied.
        mock.advance(Duration::from_secs(301));
        agent.work(client, 2);
    });
    assert_eq!(causes(&run.report), ["settings_changed"]);
    run.assert_says("the account changed");
}

#[test]
fn a_clock_that_is_set_back_hides_no_miss() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 2);
        agent.tools.push(tool("Grep"));
        agent.send(client, &[Part::Text(DONE.to_owned())]);
    });
    assert_eq!(causes(&with_calls_moved(&run, 3, SignedDuration::from_hours(-1))), ["tools_changed"]);
}

#[test]
fn one_prompt_sent_to_several_models_is_several_calls() {
    let run = measure(&Mock::builder().start(), |client| {
        for model in ["gpt-5", "gpt-5-mini", "gpt-4.1"] {
            let mut request = ask_chat(&prose(3, 20_000));
            request["model"] = json!(model);
            client.post(CHAT, &request);
        }
    });
    assert_eq!(causes(&run.report), [""; 0]);
}

#[test]
fn one_request_for_a_title_after_another_is_no_miss() {
    let run = measure(&obedient_mock(), |client| {
        for _ in 0..2 {
            let mut agent = Conversation::new("Tidy the ledger");
            (agent.tools, agent.has_breakpoints) = (Vec::new(), false);
            agent.system = format!("Generate a title. {}", prose(1, 8_000));
            agent.finish(client);
        }
    });
    assert_eq!(run.exchange(1)["purpose"], "title");
    assert_eq!(causes(&run.report), [""; 0]);
}

#[test]
fn a_change_of_tools_is_not_hidden_by_a_compaction() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 4);
        agent.messages = vec![said("user", &prose(6, 1_000))];
        agent.tools[2]["description"] = json!(prose(77, 2_500));
        agent.finish(client);
    });
    assert_eq!(causes(&run.report), ["compacted"]);
    assert_eq!(run.report["cache_misses"][0]["culprit"], "the history was compacted, and Bash changed");
}
