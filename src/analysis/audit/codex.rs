//! Codex's transcripts, as 0.177.4 writes them. A `response_item` goes to the model; an `event_msg`
//! is for the screen, and holds output that a script read and never passed on.

use std::path::Path;

use super::Event;
use super::gaps::Reason;
use crate::json::Value;
use crate::record::{Tokens, Usage};

#[derive(Default)]
pub(super) struct Reader {
    /// The oldest thread that the file holds lines of. An older Codex copies them into a fork.
    ancestor: Option<String>,
    model: String,
    tier: Option<String>,
    /// The file has a record for each call, which its `token_count` events repeat.
    has_records: bool,
}

impl super::Reader for Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> Result<(), Reason> {
        let (kind, payload) = (line.get("type").str(), line.get("payload"));
        if kind != "session_meta" && self.ancestor.is_none() || !payload.is_present() {
            return Err(Reason::UnknownFormat);
        }
        match (&*kind, &*payload.get("type").str()) {
            ("session_meta", _) => self.begin(payload, emit),
            ("response_item", _) => said(br#"{"input":["#, payload, b"]}", emit),
            ("turn_context", _) => self.model = payload.get("model").str().into_owned(),
            ("event_msg", "thread_settings_applied") => {
                self.tier = tier(payload.get("thread_settings"));
            }
            ("token_usage_record", _) => {
                self.has_records = true;
                let model = payload.get("model").text().unwrap_or(self.model.as_str().into());
                let id = payload.get("response_id").text().filter(|id| !id.is_empty());
                let id = id.as_ref().map_or(payload.raw(), |id| id.as_bytes());
                let usage = usage(payload.get("usage"), tier(payload).or(self.tier.clone()));
                emit(Event::Billed { id, model: &model, requested: None, usage });
            }
            ("event_msg", "token_count") if !self.has_records => self.count(payload.get("info"), emit),
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    fn begin(&mut self, meta: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        if self.ancestor.replace(meta.get("id").str().into_owned()).is_none() {
            // A subagent has a thread of its own and its parent's session.
            let id = meta.get("session_id").or(meta.get("id")).str();
            emit(Event::Session { id: &id, folder: Path::new(&*meta.get("cwd").str()) });
            let instructions = meta.get("base_instructions").get("text").or(meta.get("instructions"));
            said(br#"{"input":[],"instructions":"#, instructions, b"}", emit);
        }
    }

    /// The event comes again whenever a rate limit moves, so a call is known by the running total.
    fn count(&self, info: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        let usage = usage(info.get("last_token_usage"), self.tier.clone());
        if usage.total() != Tokens::default() {
            let ancestor = self.ancestor.as_deref().unwrap_or_default();
            let id = [ancestor.as_bytes(), info.get("total_token_usage").raw()].concat();
            emit(Event::Billed { id: &id, model: &self.model, requested: None, usage });
        }
    }
}

fn said(before: &[u8], item: Value<'_>, after: &[u8], emit: &mut dyn FnMut(Event<'_>)) {
    if item.is_present() {
        emit(Event::Said { request: &[before, item.raw(), after].concat(), failed: &[] });
    }
}

fn tier(holder: Value<'_>) -> Option<String> {
    holder.get("service_tier").text().filter(|tier| !matches!(&**tier, "default" | "auto")).map(Into::into)
}

/// The input count includes what was read from the cache and written to it.
fn usage(counts: Value<'_>, tier: Option<String>) -> Usage<String> {
    let count = |name| crate::dialect::count(counts.get(name));
    let (read, written) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    let fresh = count("input_tokens").saturating_sub(read + written);
    let tokens = Tokens { fresh, read, written, written_long: 0, output: count("output_tokens") };
    Usage { tier, ..Usage::of(tokens) }
}
