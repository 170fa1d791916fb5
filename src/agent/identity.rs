//! What the clients' headers say about a call: whose it is, what it is for and how it is paid.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName};
use hyper::http::request;

use crate::json::Document;
use crate::record::{Basis, Call, Purpose};

/// Of Claude Code, Codex, Copilot CLI and OpenCode. Gemini CLI sends none.
const CONVERSATION_HEADERS: [&str; 4] =
    ["x-claude-code-session-id", "session-id", "x-client-session-id", "x-opencode-session-id"];
const KEY_HEADERS: [&str; 3] = ["x-api-key", "x-goog-api-key", "api-key"];
/// Hosts that are reached only by signing in to a plan.
const SUBSCRIPTION_HOSTS: [&str; 4] =
    ["chatgpt.com", ".githubcopilot.com", ".ghe.com", "cloudcode-pa.googleapis.com"];
/// Hosts that bill by the token, whatever the credential looks like.
const METERED_HOSTS: [&str; 6] =
    ["api.openai.com", ".googleapis.com", ".amazonaws.com", ".api.aws", ".azure.com", "openrouter.ai"];

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn of(host: &str, head: &request::Parts) -> Call<String> {
    let get = |name| header(&head.headers, name);
    let mut call = Call {
        host: host.into(),
        basis: basis(host, &head.headers),
        conversation: CONVERSATION_HEADERS.into_iter().find_map(get).map(Into::into),
        agent_id: get("x-claude-code-agent-id").map(Into::into),
        agent_type: get("x-claude-code-agent-type").or_else(|| get("x-openai-subagent")).map(Into::into),
        purpose: get("x-claude-code-request-class").and_then(|class| match class {
            "main" => Some(Purpose::Main),
            "subagent" => Some(Purpose::Subagent),
            "compaction" => Some(Purpose::Compaction),
            "auxiliary" => Some(Purpose::Auxiliary),
            _ => None,
        }),
        ..Call::default()
    };
    if let Some(Ok(metadata)) = get("x-codex-turn-metadata").map(|json| Document::parse(json.as_bytes())) {
        let field = |name| metadata.root().get(name);
        if field("thread_source").is("thread_title") {
            call.purpose = Some(Purpose::Title);
        } else if field("request_kind").is("compaction") {
            call.purpose = Some(Purpose::Compaction);
        } else if field("thread_source").is("subagent") {
            call.agent_id = field("thread_id").text().map(Into::into);
        }
    }
    call
}

fn basis(host: &str, headers: &HeaderMap) -> Basis {
    let bearer =
        header(headers, AUTHORIZATION).and_then(|value| value.split_once(' ')).map_or("", |(_, token)| token);
    if bearer.starts_with("sk-ant-oat") || SUBSCRIPTION_HOSTS.iter().any(|end| host.ends_with(end)) {
        Basis::Subscription
    } else if KEY_HEADERS.iter().any(|name| headers.contains_key(*name))
        || bearer.starts_with("sk-")
        || METERED_HOSTS.iter().any(|end| host.ends_with(end))
    {
        Basis::ApiKey
    } else {
        Basis::Unknown
    }
}
