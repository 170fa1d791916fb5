use serde_json::json;

use super::*;
use crate::json::Document;
use crate::record::{Sizing, Tokens};

fn outline(dialect: Dialect, body: &serde_json::Value) -> Vec<String> {
    let body = body.to_string();
    let document = Document::parse(body.as_bytes()).unwrap();
    let describe = |item: &Item<'_>| match item {
        Item::Tool { name, .. } => format!("tool {name}"),
        Item::Preamble(tokens) => format!("preamble {tokens}"),
        Item::Text { role, text } => format!("{role:?} {}", text.str()),
        Item::Call { link, name, .. } => format!("call {name} {}#{}", link.0, link.1),
        Item::Result { link, .. } => format!("result {}#{}", link.0, link.1),
        _ => "other".to_owned(),
    };
    dialect.prompt(document.root(), None).unwrap().items.iter().map(describe).collect()
}

fn reply(dialect: Dialect, events: &[serde_json::Value]) -> Reply {
    let mut reply = Reply::default();
    for event in events {
        dialect.read(Document::parse(event.to_string().as_bytes()).unwrap().root(), &mut reply);
    }
    reply
}

#[test]
fn the_path_chooses_the_dialect() {
    let of = |path| Endpoint::of(path, false).map(|endpoint| (endpoint.dialect, endpoint.model));
    assert_eq!(of("/proxy/v1/messages"), Some((Dialect::Anthropic, None)));
    assert_eq!(
        of("/model/us.anthropic.claude-x-v1%3A0/invoke"),
        Some((Dialect::Anthropic, Some("us.anthropic.claude-x-v1:0".into())))
    );
    assert_eq!(
        of("/v1/projects/p/publishers/anthropic/models/c@1:streamRawPredict"),
        Some((Dialect::Anthropic, Some("c@1".into())))
    );
    assert_eq!(of("/v1internal:streamGenerateContent"), Some((Dialect::Gemini, None)));
    assert_eq!(of("/openai/deployments/d/chat/completions"), Some((Dialect::Chat, None)));
    for side in [
        "/v1/messages/count_tokens",
        "/v1/responses/input_tokens",
        "/v1beta/models/g:countTokens",
        "/v1/threads/t/messages",
        "/v1/models",
        "/tasks/1/complete",
        "/model/amazon.titan-embed-text-v2:0/invoke",
    ] {
        assert_eq!(of(side), None, "{side}");
    }
}

#[test]
fn a_deferred_tool_enters_where_it_is_loaded_and_the_billing_line_never() {
    let body = json!({
        "model": "claude-opus-5-6",
        "system": [{"type": "text", "text": "x-anthropic-billing-header: cch=1;"}, {"type": "text", "text": "s"}],
        "tools": [{"name": "a"}, {"name": "late", "defer_loading": true}, {"name": "never", "defer_loading": true}],
        "messages": [{"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "tool_reference", "tool_name": "late"}]},
            {"type": "hologram"},
        ]}],
    });
    assert_eq!(
        outline(Dialect::Anthropic, &body),
        ["preamble 290", "tool a", "System s", "result t#0", "tool late", "other"]
    );
}

#[test]
fn tools_and_instructions_inside_the_input_count_by_their_meaning() {
    let body = json!({"input": [
        {"type": "additional_tools", "tools": [{"type": "namespace", "name": "mcp__jira", "tools": [{"name": "find"}]}]},
        {"role": "developer", "content": "rules"},
        {"role": "user", "content": [{"type": "input_text", "text": "hi"}]},
        {"role": "developer", "content": "note"},
    ]});
    assert_eq!(
        outline(Dialect::Responses, &body),
        ["tool mcp__jira__find", "System rules", "User hi", "Client note"]
    );
}

#[test]
fn gemini_results_without_ids_pair_with_their_calls_in_order() {
    let (call, result) =
        (json!({"functionCall": {"name": "r"}}), json!({"functionResponse": {"name": "r", "response": {}}}));
    let body = json!({"request": {"contents": [{"role": "model", "parts": [call, call]}, {"parts": [result, result]}]}});
    assert_eq!(outline(Dialect::Gemini, &body), ["call r r#1", "call r r#2", "result r#1", "result r#2"]);
}

#[test]
fn a_fallback_is_billed_to_both_models_and_named_for_the_one_that_answered() {
    let iterations = json!([{"type": "message", "input_tokens": 9}, {"type": "fallback_message", "model": "b", "input_tokens": 7}]);
    let reply = reply(
        Dialect::Anthropic,
        &[
            json!({"type": "message_start", "message": {"model": "a", "usage": {"input_tokens": 9}}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": 7, "iterations": iterations}}),
        ],
    );
    assert_eq!(reply.model.as_deref(), Some("b"));
    let passes: Vec<_> = reply
        .usage
        .unwrap()
        .passes
        .into_iter()
        .map(|pass| (pass.model.unwrap(), pass.tokens.fresh))
        .collect();
    assert_eq!(passes, [("a".into(), 9), ("b".into(), 7)]);
}

#[test]
fn a_refusal_before_any_output_is_free_unless_its_category_is_billed() {
    let refusal = |category| json!({"type": "message", "content": [], "stop_reason": "refusal", "stop_details": {"category": category}, "usage": {"input_tokens": 9}});
    assert!(reply(Dialect::Anthropic, &[refusal("cyber")]).usage.unwrap().free);
    assert!(!reply(Dialect::Anthropic, &[refusal("bio")]).usage.unwrap().free);
}

#[test]
fn gemini_keeps_its_last_counts_even_when_they_fall() {
    let chunk = |prompt| json!({"usageMetadata": {"promptTokenCount": prompt, "cachedContentTokenCount": 9, "thoughtsTokenCount": 2}});
    let usage = reply(
        Dialect::Gemini,
        &[chunk(169), chunk(79), json!({"usageMetadata": {"trafficType": "ON_DEMAND"}})],
    )
    .usage
    .unwrap();
    assert_eq!(usage.total(), Tokens { fresh: 70, read: 9, output: 2, ..Tokens::default() });
    assert!(usage.partial);
}

#[test]
fn an_image_is_weighed_by_its_pixels() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let png = |width: u32, height: u32| {
        BASE64_STANDARD.encode(
            [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &width.to_be_bytes(), &height.to_be_bytes()].concat(),
        )
    };
    let rule = MediaRule::Patches { side: 28, max_edge: 1568, max_tokens: 1568 };
    let weigh = |data: &str| rule.weigh(&Media::of(data.as_bytes()));
    assert_eq!(weigh(&png(1000, 1000)), (36 * 36, Sizing::Fixed));
    assert_eq!(weigh(&format!("data:image/png;base64,{}", png(3136, 56))), (56, Sizing::Fixed));
    assert_eq!(weigh("https://images.example/a.png").1, Sizing::Opaque);
}

#[test]
fn versions_are_read_through_wrappers_and_dates() {
    assert_eq!(version("eu.anthropic.claude-haiku-4-5-20251001-v1:0"), (4, 5));
    assert_eq!(version("claude-sonnet-4-20250514"), (4, 0));
    assert_eq!(version("openai/gpt-5.6-sol"), (5, 6));
}

#[test]
fn cache_rules_go_with_the_model() {
    let rules = |model| {
        let rules = caching::of(model);
        (rules.min_tokens, rules.seconds, rules.drops_thinking)
    };
    assert_eq!(rules("claude-haiku-5-5"), (512, 300, false));
    assert_eq!(rules("eu.anthropic.claude-haiku-4-5-20251001-v1:0"), (4096, 300, true));
    assert_eq!(rules("claude-opus-5"), (512, 300, false));
    assert_eq!(rules("anthropic/claude-opus-4.7"), (2048, 300, false));
    assert_eq!(rules("claude-sonnet-4-5@20250929"), (1024, 300, true));
    assert_eq!(rules("gpt-5.6-sol"), (1024, 1800, false));
    assert_eq!(rules("gemini-3.5-flash"), (4096, 3600, false));
    assert_eq!(rules("a-model-of-no-known-maker"), (1024, 0, false));
}
