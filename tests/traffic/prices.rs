//! Dollars. Each expected figure is worked out here from the published rates, in dollars a million tokens.

use serde_json::{Value, json};

use crate::support::mock::{Mock, Reply};
use crate::traffic::measured::{Measured, measure, measure_reply};
use crate::traffic::samples::*;

/// Usage that costs this much on Opus 5.6 at the standard rates.
const OPUS_SPEND: f64 = (1_000.0 * 4.0 + 20_000.0 * 0.2 + 3_000.0 * 5.0 + 500.0 * 20.0) / 1e6;

fn claude(model: &str, more: Value) -> Measured {
    let mut usage = json!({
        "input_tokens": 1_000, "cache_read_input_tokens": 20_000, "cache_creation_input_tokens": 3_000, "output_tokens": 500,
    });
    usage.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let mut events = message_events(usage, json!({ "output_tokens": 500 }));
    events[0]["message"]["model"] = json!(model);
    let mut request = ask("hi");
    request["model"] = json!(model);
    measure_reply(MESSAGES, &request, Reply::events(&events))
}

fn gpt(tier: &str, fresh: u64, cached: u64) -> Measured {
    let usage = json!({ "input_tokens": fresh + cached, "input_tokens_details": { "cached_tokens": cached }, "output_tokens": 100 });
    let response = json!({ "id": "resp_1", "object": "response", "model": GPT, "status": "completed", "service_tier": tier, "output": [], "usage": usage });
    measure_reply(RESPONSES, &ask_gpt("hi"), Reply::json(200, &response))
}

#[test]
fn each_kind_of_token_has_its_rate() {
    claude(CLAUDE, json!({})).assert_spend(OPUS_SPEND);
}

#[test]
fn one_hour_writes_have_their_rate() {
    let run = claude(
        CLAUDE,
        json!({ "cache_creation": { "ephemeral_5m_input_tokens": 1_000, "ephemeral_1h_input_tokens": 2_000 } }),
    );
    run.assert_spend(OPUS_SPEND + 2_000.0 * (8.0 - 5.0) / 1e6);
    assert_eq!(run.exchange(0)["usage"]["cache_creation_1h_input_tokens"], 2_000);
}

#[test]
fn fast_mode_doubles_the_price() {
    claude(CLAUDE, json!({ "speed": "fast" })).assert_spend(OPUS_SPEND * 2.0);
}

#[test]
fn us_only_inference_costs_a_tenth_more() {
    claude(CLAUDE, json!({ "inference_geo": "us" })).assert_spend(OPUS_SPEND * 1.1);
    claude(CLAUDE, json!({ "inference_geo": "global" })).assert_spend(OPUS_SPEND);
}

#[test]
fn web_searches_cost_a_cent_each() {
    claude(CLAUDE, json!({ "server_tool_use": { "web_search_requests": 3, "web_fetch_requests": 2 } }))
        .assert_spend(OPUS_SPEND + 0.03);
}

#[test]
fn the_tier_of_the_response_sets_the_price() {
    let standard = (1_000.0 * 8.0 + 2_000.0 * 0.4 + 100.0 * 40.0) / 1e6;
    for (tier, factor) in [("default", 1.0), ("priority", 2.0), ("flex", 0.5)] {
        gpt(tier, 1_000, 2_000).assert_spend(standard * factor);
    }
}

#[test]
fn cached_tokens_count_towards_the_long_context_tier() {
    gpt("default", 270_540, 7_936).assert_spend((270_540.0 * 16.0 + 7_936.0 * 0.8 + 100.0 * 60.0) / 1e6);
    gpt("default", 270_540, 1_460).assert_spend((270_540.0 * 8.0 + 1_460.0 * 0.4 + 100.0 * 40.0) / 1e6);
}

#[test]
fn a_model_without_a_price_is_named_and_the_total_is_incomplete() {
    let mut unknown = ask("hi");
    unknown["model"] = json!("claude-quartet-9");
    let run = measure(&Mock::builder().start(), |client| {
        client.post(MESSAGES, &ask("hi"));
        client.post(MESSAGES, &unknown);
    });
    assert_eq!(run.report["approximate"]["unpriced_models"], json!(["claude-quartet-9"]));
    assert_eq!(run.exchange(1)["spend_usd"], Value::Null);
    run.assert_spend(run.exchange(0)["spend_usd"].as_f64().unwrap());
    for phrase in ["claude-quartet-9", ".toml", "incomplete"] {
        run.assert_says(phrase);
    }
}

#[test]
fn dated_and_wrapped_ids_are_priced() {
    let haiku = (1_000.0 * 1.0 + 100.0 * 5.0) / 1e6;
    let bedrock = "https://bedrock-runtime.us-east-1.amazonaws.com/model";
    let vertex =
        "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/anthropic/models";
    let routes = [
        (MESSAGES.to_owned(), 1.0),
        (format!("{bedrock}/global.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke"), 1.0),
        (format!("{bedrock}/us.anthropic.claude-haiku-4-5-20251001-v1:0/invoke"), 1.1),
        (format!("{vertex}/claude-haiku-4-5@20251001:rawPredict"), 1.0),
    ];
    for (url, factor) in routes {
        let reply =
            message("claude-haiku-4-5-20251001", json!({ "input_tokens": 1_000, "output_tokens": 100 }));
        let request = json!({ "max_tokens": 100, "messages": [{ "role": "user", "content": "hi" }] });
        measure_reply(&url, &request, reply).assert_spend(haiku * factor);
    }
}

#[test]
fn only_a_subscription_token_makes_spend_notional() {
    let basis = |header: (&str, &str)| {
        let post = |client: &crate::support::mock::Client| {
            drop(client.open(MESSAGES).post_bytes(&[header], ask("hi").to_string().as_bytes()))
        };
        measure(&Mock::builder().start(), post)
    };
    let subscription = basis(("Authorization", "Bearer sk-ant-oat01-made-up"));
    assert_eq!(subscription.report["spend_basis"], "subscription");
    subscription.assert_says("API key");
    assert_eq!(basis(("x-api-key", "made-up")).report["spend_basis"], "api-key");
    assert_ne!(basis(("Authorization", "Bearer made-up")).report["spend_basis"], "subscription");
}

#[test]
fn a_subscriptions_quota_is_shown() {
    let reply = plain_stream().header("anthropic-ratelimit-unified-5h-utilization", "0.37");
    measure_reply(MESSAGES, &ask("hi"), reply).assert_says("37%");
}
