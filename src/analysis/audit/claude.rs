//! Claude Code's transcripts, as 2.1.358 writes them. Only `message`, an attachment's `rendered` and a
//! request's `shape` go to the model. The rest of a line, such as `toolUseResult`, is the client's own.

use std::collections::VecDeque;
use std::path::Path;

use super::Event;
use super::gaps::Reason;
use super::lens::Attachment;
use crate::dialect::{Dialect, Reply};
use crate::json::Value;

/// More side calls than are ever in flight at once.
const MAX_OPEN_CALLS: usize = 64;

#[derive(Default)]
pub(super) struct Reader {
    /// For each side call, the last of its lines so far and its model.
    side_calls: VecDeque<(String, String)>,
}

impl super::Reader for Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> Result<(), Reason> {
        let kind = line.get("type").text().ok_or(Reason::UnknownFormat)?;
        if matches!(&*kind, "user" | "assistant" | "attachment") {
            let id = line.get("sessionId").text().ok_or(Reason::UnknownFormat)?;
            emit(Event::Session { id: &id, folder: Path::new(&*line.get("cwd").str()) });
            self.follow_side_call(line, emit);
        }
        let message = line.get("message");
        match &*kind {
            // The client writes its own errors and notices as a model's words.
            "assistant" if message.get("model").is("<synthetic>") => {}
            "assistant" => {
                said(message, emit);
                billed(
                    message.get("id").or(line.get("uuid")),
                    message,
                    None,
                    line.get("requestedModel"),
                    emit,
                );
            }
            "user" => said(message, emit),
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
            billed(line.get("uuid"), came, model.as_deref(), Value::default(), emit);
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

fn billed(
    id: Value<'_>,
    message: Value<'_>,
    model: Option<&str>,
    requested: Value<'_>,
    emit: &mut dyn FnMut(Event<'_>),
) {
    let mut reply = Reply::default();
    Dialect::Anthropic.read(message, &mut reply);
    if let Some(usage) = reply.usage {
        let model = reply.model.as_deref().or(model).unwrap_or_default();
        emit(Event::Billed { id: id.raw(), model, requested: requested.text().as_deref(), usage });
    }
}

fn attachment(line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) {
    let (attachment, rendered) = (line.get("attachment"), line.get("rendered"));
    let path = attachment.get("filename").or(attachment.get("path")).str();
    let content = attachment.get("content");
    // Older versions keep no rendering, only what it was made from.
    let (kind, made_from) = match &*attachment.get("type").str() {
        "file" => (Attachment::File, content.get("file").get("content")),
        "selected_lines_in_ide" => (Attachment::File, content),
        "edited_text_file" => (Attachment::Edited, attachment.get("snippet")),
        "nested_memory" => (Attachment::Instructions, content.get("content")),
        "queued_command" => (Attachment::Prompt, attachment.get("prompt")),
        "hook_additional_context" => (Attachment::Hook, content),
        kind if kind.starts_with("hook_") => (Attachment::Hook, Value::default()),
        _ => {
            for content in rendered.items().map(|part| part.get("content")).filter(|text| text.is_present()) {
                let request =
                    [br#"{"messages":[{"role":"system","content":"#, content.raw(), b"}]}"].concat();
                emit(Event::Said { request: &request, failed: &[] });
            }
            return;
        }
    };
    emit(Event::Attached { kind, path: &path, text: rendered.or(made_from) });
}
