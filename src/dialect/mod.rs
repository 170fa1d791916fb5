//! The providers' APIs, one file each, read into one neutral [`Prompt`] and [`Reply`].
//! Nothing after this module knows a provider.

mod anthropic;
mod chat;
mod gemini;
mod media;
mod prompt;
pub mod quota;
mod reply;
mod responses;
pub mod socket;

pub use media::MediaRule;
pub use prompt::{Item, Link, Prompt, Role};
pub use reply::{Channel, Output, Reply};

use crate::json::{Kind, Value};
use crate::record::Purpose;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    /// A model call that we can recognise and cannot read.
    Unreadable,
}

/// What a request's path says about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub dialect: Dialect,
    pub model: Option<String>,
    pub purpose: Option<Purpose>,
}

impl Endpoint {
    /// `None` if a POST to `path` is not a model call. Only the end of the path counts, since
    /// gateways put what they like before it.
    pub fn of(path: &str, has_anthropic_version: bool) -> Option<Self> {
        let path = percent_encoding::percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
        let (parent, last) = path.rsplit_once('/')?;
        let found = |dialect, model: Option<&str>| {
            Some(Self { dialect, model: model.map(str::to_owned), purpose: None })
        };
        let bedrock_model = parent.split_once("/model/").map(|(_, model)| model);
        if let Some((model, method)) = last.rsplit_once(':') {
            let model = parent.ends_with("/models").then_some(model);
            return match method {
                "generateContent" | "streamGenerateContent" => found(Dialect::Gemini, model),
                "rawPredict" | "streamRawPredict" if model == Some("count-tokens") => None,
                "rawPredict" | "streamRawPredict" if parent.contains("/anthropic/") => {
                    found(Dialect::Anthropic, model)
                }
                "rawPredict" | "streamRawPredict" => found(Dialect::Chat, model),
                _ => None,
            };
        }
        match last {
            "messages" if has_anthropic_version || parent.ends_with("/v1") => found(Dialect::Anthropic, None),
            "invoke" | "invoke-with-response-stream" => found(Dialect::Anthropic, Some(bedrock_model?)),
            "converse" | "converse-stream" => found(Dialect::Unreadable, Some(bedrock_model?)),
            "responses" => found(Dialect::Responses, None),
            "compact" if parent.ends_with("/responses") => {
                Some(Self { dialect: Dialect::Responses, model: None, purpose: Some(Purpose::Compaction) })
            }
            "completions" if parent.ends_with("/chat") => found(Dialect::Chat, None),
            "completions" | "complete" | "interactions" => found(Dialect::Unreadable, None),
            // Ollama's own API.
            "chat" | "generate" if parent == "/api" => found(Dialect::Unreadable, None),
            _ => None,
        }
    }
}

impl Dialect {
    /// `None` if `body` is not in this dialect's shape. `model` is the one that the path names.
    pub fn prompt<'a>(self, body: Value<'a>, model: Option<&str>) -> Option<Prompt<'a>> {
        let named = body.get("model").str();
        let model = model.unwrap_or(&named);
        match self {
            Self::Anthropic => anthropic::prompt(body, model),
            Self::Responses => responses::prompt(body, model),
            Self::Chat => chat::prompt(body, model),
            Self::Gemini => gemini::prompt(body, model),
            Self::Unreadable => None,
        }
    }

    /// Folds one event of a stream, or a whole body, into `reply`.
    pub fn read(self, event: Value<'_>, reply: &mut Reply) {
        // Without `alt=sse`, Gemini's stream is one array.
        if event.kind() == Kind::Array {
            return event.items().for_each(|item| self.read(item, reply));
        }
        reply.note_error(event.get("error"));
        match self {
            Self::Anthropic => anthropic::read(event, reply),
            Self::Responses => responses::read(event, reply),
            Self::Chat => chat::read(event, reply),
            Self::Gemini => gemini::read(event, reply),
            Self::Unreadable => {}
        }
    }
}

/// A counter of a usage block, in which an absent one is 0.
fn count(counter: Value<'_>) -> u64 {
    /// Far past any context, and small enough that no sum of them overflows.
    const MAX_TOKENS: u64 = 1 << 31;
    counter.count().unwrap_or(0).min(MAX_TOKENS)
}

/// The version in a model's id, as `(4, 7)` from `claude-opus-4-7` or `(5, 6)` from `gpt-5.6-sol`.
fn version(model: &str) -> (u32, u32) {
    let name = model.rsplit('/').next().unwrap_or(model);
    let mut numbers = name
        .split(['-', '.', '@'])
        .map(|word| word.parse().ok().filter(|&number: &u32| number < 100))
        .skip_while(Option::is_none);
    (numbers.next().flatten().unwrap_or(0), numbers.next().flatten().unwrap_or(0))
}

#[cfg(test)]
mod tests;
