//! Usage as each maker and gateway writes it. What cannot be read is unknown, never 0.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Mock, Reply};
use crate::traffic::measured::{Measured, list, measure, measure_reply};
use crate::traffic::samples::*;

/// A whole Chat Completions reply with these fields.
fn completion(fields: Value) -> Reply {
    let choice = json!({ "index": 0, "message": { "content": "Done." }, "finish_reason": "stop" });
    let mut reply = json!({ "id": "c1", "model": GPT, "choices": [choice] });
    reply.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    Reply::json(200, &reply)
}

/// One run in which the nth request gets the nth reply.
fn answered_in_turn(url: &str, requests: &[Value], replies: Vec<Reply>) -> Measured {
    let replies = std::sync::Mutex::new(replies.into_iter());
    let mock = Mock::raw(move |_| replies.lock().unwrap().next().unwrap());
    measure(&mock, |client| requests.iter().for_each(|request| drop(client.post(url, request))))
}

fn tokens(exchange: &Value) -> [Option<u64>; 4] {
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
        .map(|key| exchange["usage"][key].as_u64())
}

#[test]
fn counts_that_cannot_be_believed_are_unknown() {
    let blocks = [
        json!({}),
        json!({ "input_tokens": null, "output_tokens": null }),
        json!({ "input_tokens": -5, "output_tokens": 40 }),
        json!({ "input_tokens": 700, "output_tokens": -1 }),
        json!({ "prompt_tokens": 700, "completion_tokens": 40 }),
        json!({ "input_tokens": 0, "output_tokens": 0 }),
    ];
    let replies = blocks.iter().map(|usage| message(CLAUDE, usage.clone())).collect();
    let run = answered_in_turn(MESSAGES, &vec![ask(&prose(1, 9_000)); blocks.len()], replies);
    run.assert_counts(6, 0, 6);
    assert_eq!(run.report["usage_status"], "unavailable");
    assert_eq!(run.report["exact"]["input_tokens"], Value::Null);
    assert_eq!(run.report["approximate"]["spend_usd"], Value::Null);
}

#[test]
fn an_output_count_that_is_missing_or_zero_beside_words_makes_the_usage_partial() {
    let blocks = [json!({ "input_tokens": 700 }), json!({ "input_tokens": 700, "output_tokens": 0 })];
    let run =
        answered_in_turn(MESSAGES, &[ask("a"), ask("b")], blocks.map(|usage| message(CLAUDE, usage)).into());
    assert_eq!([&run.exchange(0)["usage_status"], &run.exchange(1)["usage_status"]], ["partial"; 2]);
}

#[test]
fn counts_written_as_strings_are_read() {
    let usage = json!({ "input_tokens": "700", "output_tokens": "40" });
    assert_eq!(measure_reply(MESSAGES, &ask("hi"), message(CLAUDE, usage)).tokens(), PLAIN_TOKENS);
}

#[test]
fn zeros_in_the_last_event_do_not_erase_the_input() {
    let events = message_events(
        json!({ "input_tokens": 60_000, "cache_read_input_tokens": 900, "output_tokens": 1 }),
        json!({ "input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 40 }),
    );
    assert_eq!(measure_reply(MESSAGES, &ask("hi"), Reply::events(&events)).tokens(), [60_000, 900, 0, 40]);
}

#[test]
fn each_makers_chat_usage_is_read() {
    let usage = |more: Value| {
        let mut block = json!({ "prompt_tokens": 2_000, "completion_tokens": 100, "total_tokens": 2_100 });
        block.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({ "usage": block })
    };
    let cached = [500, 1_500, 0, 100];
    let cases = [
        (usage(json!({ "total_tokens": 8_100 })), [2_000, 0, 0, 6_100]),
        (usage(json!({ "num_cached_tokens": 1_500 })), cached),
        (usage(json!({ "prompt_cache_hit_tokens": 1_500, "prompt_cache_miss_tokens": 500 })), cached),
        (usage(json!({ "cached_tokens": 1_500 })), cached),
        (json!({ "x_groq": usage(json!({ "prompt_tokens_details": { "cached_tokens": 1_500 } })) }), cached),
        (
            usage(json!({ "cache_read_input_tokens": 1_500, "cache_creation_input_tokens": 200 })),
            [300, 1_500, 200, 100],
        ),
        (usage(json!({ "cache_read_input_tokens": 1_500, "total_tokens": 3_600 })), [2_000, 1_500, 0, 100]),
        (usage(json!({ "cached_tokens": 9_000, "total_tokens": 11_100 })), [2_000, 9_000, 0, 100]),
        (usage(json!({ "cache_read_input_tokens": 9_000 })), [2_000, 9_000, 0, 100]),
    ];
    let replies = cases.iter().map(|(fields, _)| completion(fields.clone())).collect();
    let run = answered_in_turn(CHAT, &vec![ask_chat("hi"); cases.len()], replies);
    for (index, (fields, expected)) in cases.iter().enumerate() {
        assert_eq!(tokens(run.exchange(index)), expected.map(Some), "{fields}");
    }
}

#[test]
fn on_demand_is_the_standard_tier() {
    let usage = json!({ "prompt_tokens": 700, "completion_tokens": 40 });
    let run = measure_reply(
        CHAT,
        &ask_chat("hi"),
        completion(json!({ "usage": usage, "service_tier": "on_demand" })),
    );
    run.assert_spend((700.0 * 8.0 + 40.0 * 40.0) / 1e6);
}

#[test]
fn a_gateway_that_never_names_cached_tokens_has_an_unknown_cache_and_no_miss() {
    let mut request = ask_chat(&prose(3, 20_000));
    let (mut requests, mut replies) = (Vec::new(), Vec::new());
    for turn in 0..3 {
        requests.push(request.clone());
        replies.push(completion(
            json!({ "usage": { "prompt_tokens": 4_000 + turn * 10, "completion_tokens": 2 } }),
        ));
        let more = [("assistant", "Done."), ("user", "Go on")]
            .map(|(role, content)| json!({ "role": role, "content": content }));
        request["messages"].as_array_mut().unwrap().extend(more);
    }
    let run = answered_in_turn(CHAT, &requests, replies);
    assert_eq!(run.report["exact"]["input_tokens"], 12_030);
    assert_eq!(
        [&run.report["exact"]["cache_read_input_tokens"], &run.report["cache_hit_rate"]],
        [&Value::Null; 2]
    );
    assert!(list(&run.report["cache_misses"]).is_empty() && !run.text().contains("never hits"));
}

#[test]
fn a_cost_that_the_reply_states_wins() {
    let counts = |more: Value| {
        let mut block = json!({ "prompt_tokens": 700, "completion_tokens": 40 });
        block.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        block
    };
    let own_key =
        json!({ "cost": 0.01, "is_byok": true, "cost_details": { "upstream_inference_cost": 0.24 } });
    for fields in [
        json!({ "usage": counts(json!({ "cost": 0.25 })), "model": "a-model-with-no-row" }),
        json!({ "usage": counts(own_key) }),
        json!({ "usage": counts(json!({ "cost_in_usd_ticks": 2_500_000_000_u64 })) }),
        json!({ "usage": counts(json!({})), "copilot_usage": { "total_nano_aiu": 25_000_000_000_u64 } }),
    ] {
        let run = measure_reply(CHAT, &ask_chat("hi"), completion(fields));
        run.assert_spend(0.25);
        assert_eq!(run.report["approximate"]["spend_complete"], true);
        assert_eq!(run.report["approximate"]["stated_spend_usd"], 0.25);
        run.assert_says("the provider's own figure");
    }
}

#[test]
fn only_on_chatgpt_is_a_call_priced_at_the_tier_that_it_asked_for() {
    const CHATGPT: &str = "https://chatgpt.com/backend-api/codex/responses";
    let usage = json!({ "input_tokens": 700, "output_tokens": 40 });
    let reply = json!({ "model": GPT, "status": "completed", "service_tier": "default", "usage": usage });
    for (url, tier, factor) in
        [(CHATGPT, "priority", 2.0), (CHATGPT, "auto", 1.0), (RESPONSES, "priority", 1.0)]
    {
        let request = json!({ "model": GPT, "input": "hi", "service_tier": tier });
        measure_reply(url, &request, Reply::json(200, &reply))
            .assert_spend(factor * (700.0 * 8.0 + 40.0 * 40.0) / 1e6);
    }
}

#[test]
fn a_fee_alone_is_not_the_cost_and_a_tier_may_stand_in_the_usage() {
    let usage = json!({ "prompt_tokens": 700, "completion_tokens": 40, "cost": 0, "is_byok": true, "service_tier": "priority" });
    let run = measure_reply(CHAT, &ask_chat("hi"), completion(json!({ "usage": usage })));
    run.assert_spend(2.0 * (700.0 * 8.0 + 40.0 * 40.0) / 1e6);
}

#[test]
fn content_that_is_a_list_is_scanned() {
    let text = json!({ "type": "text", "text": fakes::iban(1) });
    let content = json!([{ "type": "thinking", "thinking": [text] }, text]);
    let reply =
        completion(json!({ "choices": [{ "message": { "content": content }, "finish_reason": "stop" }] }));
    let run = measure_reply(CHAT, &ask_chat(&fakes::iban(1)), reply);
    assert_eq!(list(&run.values()[0]["returned_in"]).len(), 2);
}

#[test]
fn a_model_with_no_cache_has_no_miss() {
    const LLAMA: &str =
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.meta.llama3-3-70b-instruct-v1:0/converse";
    let said = |role, text: &str| json!({ "role": role, "content": [{ "text": text }] });
    let first = said("user", &prose(3, 20_000));
    let requests = [
        json!({ "messages": [first] }),
        json!({ "messages": [first, said("assistant", "Done."), said("user", "Go on")] }),
    ];
    for (usage, is_known) in [
        (json!({ "inputTokens": 4_000, "outputTokens": 2 }), false),
        (json!({ "inputTokens": 4_000, "outputTokens": 2, "cacheReadInputTokens": 0 }), true),
    ] {
        let reply =
            Reply::json(200, &json!({ "output": { "message": said("assistant", "Done.") }, "usage": usage }));
        let run = answered_in_turn(LLAMA, &requests, vec![reply; 2]);
        assert_eq!(run.report["cache_misses"], json!([]));
        assert_eq!(run.report["cache_hit_rate"].is_number(), is_known);
    }
}
