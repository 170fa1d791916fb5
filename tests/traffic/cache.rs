//! Misses planted in a real prefix cache get their true cause and culprit, and healthy turns get none.

use std::sync::Barrier;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Client, Mock, Part, Turn};
use crate::support::runs::move_calls;
use crate::traffic::conversation::{Conversation, instructions, obedient_mock, text, tool};
use crate::traffic::measured::{Measured, list, measure, number};
use crate::traffic::samples::*;

#[track_caller]
fn assert_miss(miss: &Value, request: u64, cause: &str, culprit: &str) {
    assert_eq!((number(&miss["request"]), miss["cause"].as_str().unwrap()), (request, cause), "{miss}");
    assert!(miss["culprit"].as_str().unwrap_or_default().contains(culprit), "{miss}");
}

/// Makes `change` before the fourth of six requests, with and without the header that names the session.
#[track_caller]
fn assert_planted(cause: &str, culprit: &str, change: impl Fn(&mut Conversation, &Mock)) {
    for has_ids in [true, false] {
        let mock = obedient_mock();
        let run = measure(&mock, |client| {
            let mut agent = Conversation::new("Tidy the ledger");
            agent.headers.retain(|_| has_ids);
            agent.work(client, 3);
            change(&mut agent, &mock);
            agent.work(client, 3);
        });
        let misses = list(&run.report["cache_misses"]);
        assert_eq!(misses.len(), 1, "{misses:#?}");
        assert_miss(&misses[0], 4, cause, culprit);

        let (before, missed) = (mock.calls()[2].usage, mock.calls()[3].usage);
        let lost = before.cache_read + before.cache_write - missed.cache_read;
        assert!(number(&misses[0]["tokens"]).abs_diff(lost) <= lost / 10, "{lost} were lost: {misses:#?}");
        assert!(misses[0]["spend_usd"].as_f64() > Some(0.0), "{misses:#?}");
    }
}

#[track_caller]
fn assert_healthy(run: &Measured) {
    assert_eq!(run.report["cache_misses"], json!([]));
}

fn subagent(name: &str) -> Conversation {
    let mut agent = Conversation::new(&format!("{name}: {}", prose(name.len() as u64, 3_000)));
    agent.system = prose(9, 6_000);
    agent.tools.truncate(3);
    agent.headers.push(("x-claude-code-agent-id", name.to_owned()));
    agent.headers.push(("x-claude-code-request-class", "subagent".to_owned()));
    agent
}

#[test]
fn the_billing_line_and_a_moving_breakpoint_are_never_blamed() {
    let mock = obedient_mock();
    assert_healthy(&measure(&mock, |client| Conversation::new("Tidy the ledger").work(client, 8)));
    for pair in mock.calls().windows(2) {
        assert_eq!(pair[1].usage.cache_read, pair[0].usage.cache_read + pair[0].usage.cache_write);
    }
}

#[test]
fn a_tool_that_left() {
    assert_planted("tools_changed", "mcp__jira__search", |agent, _| drop(agent.tools.remove(3)));
}

#[test]
fn ten_thousand_tools_whose_order_changes() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        let small = |number| json!({ "name": format!("tool{number}"), "input_schema": {} });
        agent.tools = (0..10_000).map(small).collect();
        agent.work(client, 1);
        agent.tools.reverse();
        agent.work(client, 1);
    });
    assert_miss(&run.report["cache_misses"][0], 2, "tools_changed", "tool order");
}

#[test]
fn a_tool_that_came() {
    assert_planted("tools_changed", "mcp__wiki__page", |agent, _| agent.tools.push(tool("mcp__wiki__page")));
}

#[test]
fn a_tool_that_changed() {
    assert_planted("tools_changed", "mcp__jira__create", |agent, _| {
        agent.tools[4]["description"] = json!(prose(77, 2_500))
    });
}

#[test]
fn the_same_tools_in_another_order() {
    assert_planted("tools_changed", "tool order", |agent, _| agent.tools.swap(3, 4));
}

#[test]
fn an_edit_to_claude_md() {
    assert_planted("messages_changed", "CLAUDE.md", |agent, _| {
        agent.messages[0]["content"][0] = instructions(&prose(8, 3_000))
    });
}

#[test]
fn an_edit_to_the_system_prompt() {
    assert_planted("system_changed", "system", |agent, _| agent.system += "Be brief.");
}

#[test]
fn another_model() {
    assert_planted("model_changed", "claude-sonnet-5-6", |agent, _| agent.model = "claude-sonnet-5-6");
}

#[test]
fn another_setting() {
    assert_planted("settings_changed", "thinking", |agent, _| {
        agent.settings = json!({ "thinking": { "type": "adaptive" } })
    });
    assert_planted("settings_changed", "effort", |agent, _| {
        agent.settings = json!({ "output_config": { "effort": "low" } })
    });
}

#[test]
fn an_identical_prefix_inside_its_lifetime_is_the_providers_miss() {
    assert_planted("provider_miss", "", |_, mock| mock.advance(Duration::from_secs(301)));
}

#[test]
fn an_entry_that_outlived_its_lifetime_expired() {
    const IDLE: Duration = Duration::from_secs(7 * 60);
    let mock = obedient_mock();
    let run = measure(&mock, |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 3);
        mock.advance(IDLE);
        agent.work(client, 3);
    });
    move_calls(&run.sandbox.home(), 4, IDLE.try_into().unwrap());
    let report = run.sandbox.shim(&["report", "--json"]).json();
    let misses = list(&report["cache_misses"]);
    assert_eq!(misses.len(), 1, "{misses:#?}");
    assert_miss(&misses[0], 4, "expired", "7 min");
}

#[test]
fn an_mcp_server_that_reconnects_is_named() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 2);
        let jira = agent.tools.split_off(3);
        agent.work(client, 12);
        agent.tools.extend(jira);
        agent.work(client, 2);
    });
    let misses = list(&run.report["cache_misses"]);
    assert_eq!(misses.len(), 2, "{misses:#?}");
    assert_miss(&misses[0], 3, "tools_changed", "jira");
    assert_miss(&misses[1], 15, "tools_changed", "jira");
}

#[test]
fn a_clock_in_the_system_prompt_is_blamed_on_every_turn_and_never_quoted() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        for second in 10..15 {
            agent.system = format!("The time is 09:41:{second}. {}", prose(1, 8_000));
            agent.work(client, 1);
        }
    });
    let misses = list(&run.report["cache_misses"]);
    assert_eq!(misses.len(), 4, "{misses:#?}");
    misses.iter().zip(2..).for_each(|(miss, request)| assert_miss(miss, request, "system_changed", "system"));
    assert!(!run.report.to_string().contains("The time is"));
}

#[test]
fn a_cache_that_is_never_asked_for() {
    let run = measure(&obedient_mock(), |client| {
        Conversation { has_breakpoints: false, ..Conversation::new("Tidy the ledger") }.work(client, 4);
    });
    let misses = list(&run.report["cache_misses"]);
    assert!(!misses.is_empty() && misses.iter().all(|miss| miss["cause"] == "never_cached"), "{misses:#?}");
    run.assert_says("never");
}

#[test]
fn a_compaction() {
    let run = measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 4);
        let mut summariser = agent.clone();
        summariser.headers.push(("x-claude-code-request-class", "compaction".to_owned()));
        summariser.user([text("Summarise the conversation")]);
        summariser.send(client, &[Part::Text(prose(6, 6_000))]);
        agent.messages = vec![
            json!({ "role": "user", "content": [text(&prose(6, 6_000)), instructions(&prose(2, 3_000))] }),
        ];
        agent.work(client, 2);
    });
    let misses = list(&run.report["cache_misses"]);
    assert_eq!(misses.len(), 1, "{misses:#?}");
    assert_miss(&misses[0], 6, "compacted", "");
}

#[test]
fn siblings_that_start_side_by_side_are_no_miss() {
    let all_arrived = Barrier::new(3);
    let mock = Mock::start(move |_| {
        all_arrived.wait();
        Turn::text("Done.")
    });
    let run = measure(&mock, |client| {
        std::thread::scope(|scope| {
            for name in ["a", "bb", "ccc"] {
                scope.spawn(move || subagent(name).finish(client));
            }
        });
    });
    assert_eq!(mock.billed().cache_read, 0);
    assert_healthy(&run);
}

#[test]
fn among_interleaved_agents_only_the_one_that_changed_is_blamed() {
    let round = |agents: &mut [Conversation], client: &Client| {
        agents.iter_mut().for_each(|agent| agent.work(client, 1))
    };
    for has_ids in [true, false] {
        let run = measure(&obedient_mock(), |client| {
            let mut agents = [Conversation::new("Tidy the ledger"), subagent("a"), subagent("bb")];
            agents.iter_mut().for_each(|agent| agent.headers.retain(|_| has_ids));
            round(&mut agents, client);
            round(&mut agents, client);
            agents[1].tools.push(tool("Grep"));
            round(&mut agents, client);
            round(&mut agents, client);
        });
        let misses = list(&run.report["cache_misses"]);
        assert_eq!(misses.len(), 1, "{misses:#?}");
        assert_miss(&misses[0], 8, "tools_changed", "Grep");
    }
}

#[test]
fn a_deferred_tool_is_outside_the_prefix() {
    assert_healthy(&measure(&obedient_mock(), |client| {
        let mut agent = Conversation::new("Tidy the ledger");
        agent.work(client, 2);
        agent.tools.push(tool("mcp__wiki__page"));
        agent.tools[5]["defer_loading"] = json!(true);
        agent.work(client, 2);
    }));
}

#[test]
fn an_automatic_cache_misses_only_when_its_prefix_changes() {
    for model in [GPT, "gpt-5.5"] {
        let run = measure(&Mock::builder().start(), |client| {
            let mut request = ask_gpt(&prose(3, 20_000));
            request["model"] = json!(model);
            for turn in 1..=6 {
                if turn == 4 {
                    request["tools"][0]["description"] = json!(prose(4, 400));
                }
                client.post(RESPONSES, &request);
                let more =
                    [("assistant", crate::support::mock::DONE.to_owned()), ("user", prose(turn, 3_000))];
                request["input"]
                    .as_array_mut()
                    .unwrap()
                    .extend(more.map(|(role, content)| json!({ "role": role, "content": content })));
            }
        });
        let misses = list(&run.report["cache_misses"]);
        assert_eq!(misses.len(), 1, "{misses:#?}");
        assert_miss(&misses[0], 4, "tools_changed", "read_file");
    }
}
