//! The endpoints that are not model calls. The real clients need these few, and bear a 404 from the rest.

use serde_json::{Value, json};

use super::{Reply, Request};

const COPILOT_HOST: &str = "api.individual.githubcopilot.com";

pub fn answer(request: &Request) -> Reply {
    let body = match request.path() {
        path if path.ends_with("/count_tokens") => json!({ "input_tokens": request.body().len() / 4 }),
        path if path.ends_with(":countTokens") => json!({ "totalTokens": request.body().len() / 4 }),
        "/v1internal:loadCodeAssist" => {
            json!({ "currentTier": { "id": "standard-tier", "name": "Mock" }, "cloudaicompanionProject": "mock" })
        }
        path if path.starts_with("/v1internal:") => json!({}),
        path if path.ends_with("/tokeninfo") || path.ends_with("/userinfo") => {
            json!({ "expires_in": 3600, "scope": "mock", "email": "user@example.com" })
        }
        path if path.contains("/accounts/check") => chatgpt_accounts(),
        "/user" => json!({ "login": "mock", "id": 1 }),
        "/copilot_internal/user" => json!({
            "login": "mock", "copilot_plan": "individual", "access_type_sku": "monthly_subscriber",
            "chat_enabled": true, "cli_enabled": true, "analytics_tracking_id": "mock",
            "endpoints": { "api": format!("https://{COPILOT_HOST}") },
        }),
        "/models" if request.host == COPILOT_HOST => json!({ "data": [
            copilot_model("claude-sonnet-4.6", "Anthropic", &["/chat/completions", "/v1/messages"]),
            copilot_model("gpt-5.4", "OpenAI", &["/responses", "ws:/responses"]),
            copilot_model("gpt-4.1", "OpenAI", &["/chat/completions"]),
        ] }),
        _ => return Reply::json(404, &json!({ "error": { "message": "the mock has no such endpoint" } })),
    };
    Reply::json(200, &body)
}

fn chatgpt_accounts() -> Value {
    json!({
        "default_account_id": "mock",
        "account_ordering": ["mock"],
        "accounts": [{
            "id": "mock", "plan_type": "plus", "structure": "personal",
            "workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT",
        }],
    })
}

/// Copilot CLI picks its dialect from `endpoints`.
fn copilot_model(id: &str, vendor: &str, endpoints: &[&str]) -> Value {
    json!({
        "object": "model", "id": id, "name": id, "version": id, "vendor": vendor, "preview": false,
        "model_picker_enabled": true, "policy": { "state": "enabled" }, "supported_endpoints": endpoints,
        "capabilities": {
            "type": "chat", "family": id, "tokenizer": "o200k_base",
            "supports": { "streaming": true, "tool_calls": true },
            "limits": { "max_context_window_tokens": 200_000, "max_prompt_tokens": 128_000, "max_output_tokens": 64_000 },
        },
    })
}
