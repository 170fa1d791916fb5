//! The model APIs: each turns a request into a [`Prompt`], and a [`Turn`] into its own events.

mod anthropic;
mod chat;
mod converse;
mod gemini;
mod responses;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

pub use anthropic::event_stream_frame;

use super::cache::Cache;
use super::prompt::plain;
use super::turn::fresh_id;
use super::{Block, Call, Dialect, Kind, Model, Part, Prompt, Reply, Request, Turn, Usage};

/// Short enough that a key or an IBAN always spans several deltas.
const DELTA_CHARACTERS: usize = 11;

pub struct Answer {
    pub reply: Reply,
    /// The same answer as WebSocket messages.
    pub events: Vec<Value>,
}

/// All that goes into one answer.
struct Outcome<'a> {
    id: &'a str,
    prompt: &'a Prompt,
    turn: &'a Turn,
    usage: Usage,
}

#[derive(Default)]
pub struct Providers {
    cache: Mutex<Cache>,
    /// The context after each response, for requests that send only what is new.
    contexts: Mutex<HashMap<String, Vec<Block>>>,
}

impl Providers {
    pub fn advance(&self, time: Duration) {
        self.cache.lock().unwrap().advance(time);
    }

    /// `None` if the request is no model call.
    pub fn answer(&self, request: &Arc<Request>, model: &Model) -> Option<(Call, Answer)> {
        let prompt = self.read(request)?;
        let lookup = self.cache.lock().unwrap().look_up(&prompt);
        let mut turn = if prompt.json["generate"] == false { Turn::default() } else { model(&prompt) };
        self.cache.lock().unwrap().commit(&lookup);

        let usage = Usage { output: turn.parts.iter().map(Part::tokens).sum(), ..lookup.usage };
        let id = fresh_id(if prompt.dialect == Dialect::Anthropic { "msg" } else { "resp" });
        let outcome = Outcome { id: &id, prompt: &prompt, turn: &turn, usage };
        let mut answer = match prompt.dialect {
            Dialect::Anthropic => anthropic::answer(&outcome),
            Dialect::Responses => responses::answer(&outcome),
            Dialect::Chat => chat::answer(&outcome),
            Dialect::Gemini => gemini::answer(&outcome),
            Dialect::Converse => converse::answer(&outcome),
        };
        if prompt.dialect == Dialect::Responses || prompt.json["thread"].is_object() {
            let context = prompt.blocks.iter().cloned().chain(turn.parts.iter().map(Part::block)).collect();
            self.contexts.lock().unwrap().insert(id.clone(), context);
        }
        if let Some(delivery) = turn.delivery.take() {
            answer.reply = delivery(answer.reply);
        }
        Some((Call { prompt, id, said: turn.parts, usage }, answer))
    }

    fn read(&self, request: &Arc<Request>) -> Option<Prompt> {
        let dialect = dialect_of(request)?;
        let json = request.json();
        json.as_object()?;
        let mut blocks = match dialect {
            Dialect::Anthropic => anthropic::blocks(&json),
            Dialect::Responses => responses::blocks(&json),
            Dialect::Chat => chat::blocks(&json),
            Dialect::Gemini => gemini::blocks(&json),
            Dialect::Converse => converse::blocks(&json),
        };
        let previous =
            json["previous_response_id"].as_str().or(json["thread"]["previous_message_id"].as_str());
        if let Some(earlier) = previous.and_then(|id| self.contexts.lock().unwrap().get(id).cloned()) {
            blocks = continued(earlier, blocks);
        }
        let model = json.get("model").map_or_else(|| model_in_path(request.path()), plain);
        Some(Prompt { request: request.clone(), json, dialect, model, blocks })
    }
}

/// Tools and instructions that a chained request sends again stand in the context once.
fn continued(mut context: Vec<Block>, new: Vec<Block>) -> Vec<Block> {
    context.iter_mut().for_each(|block| block.breakpoint = None);
    for block in new {
        let is_standing = matches!(block.kind, Kind::Tool { .. } | Kind::System);
        if !(is_standing && context.iter().any(|earlier| earlier.text == block.text)) {
            context.push(block);
        }
    }
    context
}

fn dialect_of(request: &Request) -> Option<Dialect> {
    let endings = [
        (&["/messages", "/invoke", "/invoke-with-response-stream", "awPredict"][..], Dialect::Anthropic),
        (&["/responses", "/responses/compact"], Dialect::Responses),
        (&["/chat/completions"], Dialect::Chat),
        (&["/converse", "/converse-stream"], Dialect::Converse),
        (&[":generateContent", ":streamGenerateContent"], Dialect::Gemini),
    ];
    let row = endings.into_iter().find(|(all, _)| all.iter().any(|ending| request.path().ends_with(ending)));
    row.map(|(_, dialect)| dialect)
}

fn model_in_path(path: &str) -> String {
    let after = path.split('/').skip_while(|segment| !matches!(*segment, "model" | "models")).nth(1);
    let name = after.unwrap_or_default().split(':').next().unwrap_or_default();
    percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned()
}

fn deltas(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(DELTA_CHARACTERS).map(String::from_iter).collect()
}

/// A copy of the object `base` with the fields of `more`.
fn merged(base: &Value, more: Value) -> Value {
    let mut all = base.clone();
    all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    all
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, events: Vec::new() }
    }
}
