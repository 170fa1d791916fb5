//! Codex's transcripts, as 0.177.4 writes them. A `response_item` goes to the model; an `event_msg`
//! is for the screen, and holds output that a script read and never passed on.

use std::path::Path;

use serde_json::json;

use crate::agent::transcript::{self, Event, Thread, Transcripts, UnknownFormat};
use crate::dialect::{Dialect, count};
use crate::json::{Document, Value};

pub const TRANSCRIPTS: Transcripts = Transcripts {
    home_variable: super::HOME_VARIABLE,
    folders: &["sessions", "archived_sessions"],
    // Old transcripts are compressed.
    endings: &[".jsonl", ".jsonl.zst"],
    dialect: Dialect::Responses,
    thread: Some(thread),
    reader: || Box::new(Reader::default()),
};

fn thread(line: Value<'_>) -> Option<Thread> {
    let meta = Some(line.get("payload")).filter(|_| line.get("type").is("session_meta"))?;
    let forked_from = meta.get("forked_from_id").text().map(Into::into);
    Some(Thread { id: meta.get("id").text()?.into(), forked_from })
}

#[derive(Default)]
struct Reader {
    /// The oldest thread that the file holds lines of. An older Codex copies them into a fork.
    ancestor: Option<String>,
    model: String,
    tier: Option<String>,
    /// The file has a record for each call, which its `token_count` events repeat.
    has_records: bool,
}

impl transcript::Reader for Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> Result<(), UnknownFormat> {
        let (kind, payload) = (line.get("type").str(), line.get("payload"));
        if kind != "session_meta" && self.ancestor.is_none() || !payload.is_present() {
            return Err(UnknownFormat);
        }
        match (&*kind, &*payload.get("type").str()) {
            ("session_meta", _) => self.begin(payload, emit),
            ("response_item", _) => said(br#"{"input":["#, payload, b"]}", emit),
            ("turn_context", _) => self.model = payload.get("model").str().into_owned(),
            ("event_msg", "thread_settings_applied") => {
                self.tier = payload.get("thread_settings").get("service_tier").text().map(Into::into);
            }
            ("token_usage_record", _) => {
                self.has_records = true;
                let id = payload.get("response_id").text().filter(|id| !id.is_empty());
                let id = id.as_ref().map_or(payload.raw(), |id| id.as_bytes());
                self.billed(id, payload, payload.get("usage"), emit);
            }
            ("event_msg", "token_count") if !self.has_records => self.count(payload.get("info"), emit),
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    fn begin(&mut self, meta: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        let oldest = meta.get("forked_from_id").text().unwrap_or_else(|| meta.get("id").str());
        if self.ancestor.replace(oldest.into_owned()).is_none() {
            // A subagent has a thread of its own and its parent's conversation.
            let id = meta.get("session_id").or(meta.get("id")).str();
            emit(Event::Conversation { id: &id, folder: Path::new(&*meta.get("cwd").str()) });
            let instructions = meta.get("base_instructions").get("text").or(meta.get("instructions"));
            said(br#"{"input":[],"instructions":"#, instructions, b"}", emit);
        }
    }

    /// The event comes again whenever a rate limit moves, so a call is known by the running total.
    fn count(&self, info: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        let counts = info.get("last_token_usage");
        if count(counts.get("input_tokens")) + count(counts.get("output_tokens")) > 0 {
            let ancestor = self.ancestor.as_deref().unwrap_or_default();
            let id = [ancestor.as_bytes(), info.get("total_token_usage").raw()].concat();
            self.billed(&id, info, counts, emit);
        }
    }

    /// Writes Codex's counts as the API sent them, so that they are read and priced as traffic is.
    fn billed(&self, id: &[u8], record: Value<'_>, counts: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        let tokens = |name| count(counts.get(name));
        let reply = json!({
            "model": record.get("model").text(),
            "service_tier": record.get("service_tier").text().as_deref().or(self.tier.as_deref()),
            "usage": {
                "input_tokens": tokens("input_tokens"),
                "input_tokens_details": {
                    "cached_tokens": tokens("cached_input_tokens"),
                    "cache_write_tokens": tokens("cache_write_input_tokens"),
                },
                "output_tokens": tokens("output_tokens"),
            },
        });
        if let Ok(reply) = Document::parse(reply.to_string().as_bytes()) {
            emit(Event::Billed { id, requested_model: Some(&self.model), reply: reply.root() });
        }
    }
}

fn said(before: &[u8], item: Value<'_>, after: &[u8], emit: &mut dyn FnMut(Event<'_>)) {
    if item.is_present() {
        emit(Event::Said { request: &[before, item.raw(), after].concat(), failed: &[] });
    }
}
