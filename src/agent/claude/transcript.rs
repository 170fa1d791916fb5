//! Claude Code's transcripts, as 2.1.358 writes them. Only `message`, an attachment's `rendered` and a
//! request's `shape` go to the model. The rest of a line, such as `toolUseResult`, is the client's own.

use std::collections::VecDeque;
use std::path::Path;

use super::replies::Replies;
use crate::agent::transcript::{self, Event, Transcripts, UnknownFormat};
use crate::dialect::Dialect;
use crate::json::Value;
use crate::record::PartKind;

pub const TRANSCRIPTS: Transcripts = Transcripts {
    home_variable: super::HOME_VARIABLE,
    folders: &["projects"],
    // Side calls are logged in `calls.jsonl.record`.
    endings: &[".jsonl", ".jsonl.record"],
    dialect: Dialect::Anthropic,
    thread: None,
    reader: || Box::new(Reader::default()),
};

/// More side calls than are ever in flight at once.
const MAX_OPEN_CALLS: usize = 64;

#[derive(Default)]
struct Reader {
    /// For each side call, the last of its lines so far and its model.
    side_calls: VecDeque<(String, String)>,
    replies: Replies,
}

impl transcript::Reader for Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> Result<(), UnknownFormat> {
        let kind = line.get("type").text().ok_or(UnknownFormat)?;
        if matches!(&*kind, "user" | "assistant" | "attachment") {
            let id = line.get("sessionId").text().ok_or(UnknownFormat)?;
            emit(Event::Conversation { id: &id, folder: Path::new(&*line.get("cwd").str()) });
            self.follow_side_call(line, emit);
        }
        let message = line.get("message");
        match &*kind {
            // The client writes its own errors and notices as a model's words.
            "assistant" if message.get("model").is("<synthetic>") => {}
            "assistant" => {
                said(message, emit);
                let id = &self.replies.identify(line).to_le_bytes();
                let requested = line.get("requestedModel").text();
                emit(Event::Billed { id, requested_model: requested.as_deref(), reply: message });
            }
            "user" => {
                self.replies.note_user_line(line);
                said(message, emit);
            }
            "attachment" => attachment(line, emit),
            "api-request-shape" => {
                let field = |name| Some(line.get("shape").get(name).raw()).filter(|raw| !raw.is_empty());
                let [system, tools] = ["system", "tools"].map(|name| field(name).unwrap_or(b"null"));
                let request = [br#"{"messages":[],"system":"#, system, br#","tools":"#, tools, b"}"].concat();
                emit(Event::Said { request: &request, failed: &[] });
            }
            _ => {}
        }
        Ok(())
    }
}

impl Reader {
    /// A side call, such as compaction, is a chain of lines: the first has the model and the last the usage.
    fn follow_side_call(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
        let (sent, came) = (line.get("attachment").get("sent"), line.get("attachment").get("came"));
        let parent = self.side_calls.iter().find(|(uuid, _)| line.get("parentUuid").is(uuid));
        let model = sent.get("model").text().map(Into::into).or(parent.map(|(_, model)| model.clone()));
        if came.is_present() {
            emit(Event::Billed {
                id: line.get("uuid").raw(),
                requested_model: model.as_deref(),
                reply: came,
            });
        } else if let Some(model) = model {
            self.side_calls.push_front((line.get("uuid").str().into_owned(), model));
            self.side_calls.truncate(MAX_OPEN_CALLS);
        }
    }
}

fn said(message: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
    let failures = message.get("content").items().filter(|part| part.get("is_error").bool() == Some(true));
    let failed: Vec<_> = failures.map(|part| part.get("tool_use_id").str().into_owned()).collect();
    emit(Event::Said { request: &[br#"{"messages":["#, message.raw(), b"]}"].concat(), failed: &failed });
}

fn attachment(line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
    let (attachment, rendered) = (line.get("attachment"), line.get("rendered"));
    let path = attachment.get("filename").or(attachment.get("path")).str();
    let content = attachment.get("content");
    // Older versions keep no rendering, only what it was made from.
    let (kind, name, made_from) = match &*attachment.get("type").str() {
        "file" => (PartKind::File, None, content.get("file").get("content")),
        "selected_lines_in_ide" => (PartKind::File, None, content),
        // The client noticed that a file it had read was changed, and sent the change.
        "edited_text_file" => (PartKind::File, Some("edited"), attachment.get("snippet")),
        "nested_memory" => (PartKind::Instructions, Some(&*path), content.get("content")),
        "queued_command" => (PartKind::Prompt, None, attachment.get("prompt")),
        "hook_additional_context" => (PartKind::Reminder, Some("hook"), content),
        kind if kind.starts_with("hook_") => (PartKind::Reminder, Some("hook"), Value::default()),
        _ => {
            for content in rendered.items().map(|part| part.get("content")).filter(|text| text.is_present()) {
                let request =
                    [br#"{"messages":[{"role":"system","content":"#, content.raw(), b"}]}"].concat();
                emit(Event::Said { request: &request, failed: &[] });
            }
            return;
        }
    };
    let file = (kind == PartKind::File).then_some(&*path);
    emit(Event::Attached { kind, name, file, text: rendered.or(made_from) });
}
