//! The providers' APIs, one file each, read into one neutral [`Prompt`] and [`Reply`].
//! Nothing after this module reads a provider's JSON.

mod anthropic;
mod caching;
mod chat;
mod converse;
mod gemini;
mod interactions;
pub mod media;
mod ollama;
mod prompt;
pub mod quota;
mod reply;
mod responses;
mod side;
pub mod socket;
mod usage;

pub use media::{Media, MediaRule};
pub use prompt::{Item, Link, Prompt, Role};
pub use reply::{Channel, Output, Reply};
pub use side::SideEndpoint;
pub use usage::{count, tier};

use crate::json::{Kind, Value};
use crate::record::Purpose;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Anthropic,
    Responses,
    Chat,
    Gemini,
    Interactions,
    Converse,
    Ollama,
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
    /// `None` if `path` calls no model. Only its end counts, since gateways put what they like before it.
    pub fn of(path: &str, has_anthropic_version: bool) -> Option<Self> {
        let path = percent_encoding::percent_decode_str(path.trim_end_matches('/')).decode_utf8_lossy();
        let (parent, last) = path.rsplit_once('/')?;
        let call =
            |dialect, model: Option<&str>| Self { dialect, model: model.map(str::to_owned), purpose: None };
        if let Some((model, method)) = last.rsplit_once(':') {
            let model = parent.ends_with("/models").then_some(model);
            return Some(match method {
                "generateContent" | "streamGenerateContent" => call(Dialect::Gemini, model),
                "rawPredict" if model == Some("count-tokens") => return None,
                "rawPredict" | "streamRawPredict" if parent.contains("/anthropic/") => {
                    call(Dialect::Anthropic, model)
                }
                "rawPredict" | "streamRawPredict" => call(Dialect::Chat, model),
                _ => return None,
            });
        }
        let bedrock_model = parent
            .split_once("/model/")
            .map(|(_, model)| model)
            .filter(|model| !model.contains("embed") && !model.contains("rerank"));
        let is_under_api = ["/v1", "/v1beta"].iter().any(|root| parent.ends_with(root))
            || parent.contains("/openai/deployments/");
        Some(match (parent.rsplit('/').next()?, last) {
            (_, "messages") if has_anthropic_version || parent.ends_with("/v1") => {
                call(Dialect::Anthropic, None)
            }
            (_, "invoke" | "invoke-with-response-stream") => call(Dialect::Anthropic, Some(bedrock_model?)),
            (_, "converse" | "converse-stream") => call(Dialect::Converse, Some(bedrock_model?)),
            (_, "responses") => call(Dialect::Responses, None),
            ("responses", "compact") => {
                Self { purpose: Some(Purpose::Compaction), ..call(Dialect::Responses, None) }
            }
            ("chat", "completions") => call(Dialect::Chat, None),
            (_, "interactions") if is_under_api || parent.contains("/locations/") => {
                call(Dialect::Interactions, None)
            }
            (_, "completions" | "complete" | "realtime") if is_under_api => call(Dialect::Unreadable, None),
            ("images", "generations" | "edits") | ("audio", "speech" | "transcriptions" | "translations") => {
                call(Dialect::Unreadable, None)
            }
            (_, "chat") if parent == "/api" => call(Dialect::Ollama, None),
            // Ollama's plain completions, and Gemini Live.
            (_, "generate") if parent == "/api" => call(Dialect::Unreadable, None),
            _ if last.contains("BidiGenerateContent") => call(Dialect::Unreadable, None),
            _ => return None,
        })
    }
}

impl Dialect {
    /// The dialect in which `path` fetches or cancels a reply that an earlier call left to the background.
    pub fn of_stored_reply(path: &str) -> Option<Self> {
        match path.trim_end_matches("/cancel").rsplit('/').nth(1)? {
            "responses" => Some(Self::Responses),
            "interactions" => Some(Self::Interactions),
            _ => None,
        }
    }

    /// `None` if `body` is not in this dialect's shape. `model` is the one that the path names.
    pub fn prompt<'a>(self, body: Value<'a>, model: Option<&str>) -> Option<Prompt<'a>> {
        let named = body.get("model").str();
        let model = model.unwrap_or(&named);
        match self {
            Self::Anthropic => anthropic::prompt(body, model),
            Self::Responses => responses::prompt(body, model),
            Self::Chat => chat::prompt(body, model),
            Self::Gemini => gemini::prompt(body, model),
            Self::Interactions => interactions::prompt(body, model),
            Self::Converse => converse::prompt(body, model),
            Self::Ollama => ollama::prompt(body, model),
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
        reply.stated_cost = usage::stated_cost(event).or(reply.stated_cost);
        match self {
            Self::Anthropic => anthropic::read(event, reply),
            Self::Responses => responses::read(event, reply),
            Self::Chat => chat::read(event, reply),
            Self::Gemini => gemini::read(event, reply),
            Self::Interactions => interactions::read(event, reply),
            Self::Converse => converse::read(event, reply),
            Self::Ollama => ollama::read(event, reply),
            Self::Unreadable => {}
        }
    }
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
