//! One project's view of a conversation: cuts it into passages, each with the door that it came by,
//! and names them as `shim compare` does.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agent::{Client, markers, tools};
use crate::catalog::{Allows, Catalog, Setup};
use crate::detect::{Detector, Finding};
use crate::dialect::{Dialect, Item, Role};
use crate::json::{Document, Value};
use crate::record::{Label, PartKind};

/// More calls than ever wait for their results at once.
const MAX_OPEN_CALLS: usize = 1_024;

#[derive(Clone, Copy)]
pub(super) enum Attachment {
    File,
    /// The client noticed that a file it had read was changed, and sent the change.
    Edited,
    Instructions,
    Prompt,
    Hook,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Door {
    /// Such as `Read`, `failed Bash` or `prompt`.
    pub kind: String,
    /// Such as `Read customers.csv`.
    pub source: String,
}

pub(super) struct Passage<'a> {
    /// `None` if the model wrote it.
    pub door: Option<Door>,
    /// The file that it is the text of.
    file: Option<PathBuf>,
    content: Content<'a>,
}

enum Content<'a> {
    Text(&'a str),
    Strings(Value<'a>),
}

impl Passage<'_> {
    /// Calls `visit(key, text)` for all that is to be scanned.
    pub fn for_each_text(&self, visit: &mut dyn FnMut(&str, &str)) {
        match self.content {
            Content::Text(text) => visit("", text),
            Content::Strings(value) => value.walk_strings(&mut |key, text| {
                let key = key.str();
                if !key.starts_with("encrypted_") {
                    visit(&key, &text.str());
                }
            }),
        }
    }
}

/// The newest tool calls of a transcript: id, tool and the file that it reads.
#[derive(Default)]
pub(super) struct Calls(VecDeque<(u64, Label, Option<String>)>);

pub(super) struct Lens {
    pub detector: Detector,
    allows: Box<Allows>,
    project: PathBuf,
    /// Only its labels are used.
    pub catalog: Arc<Catalog>,
}

impl Lens {
    pub fn new(mut setup: Setup) -> Self {
        let allows = std::mem::replace(&mut setup.allows, Box::new(|_, _, _, _| false));
        let (detector, project) = (setup.detector.clone(), setup.project.clone());
        Self { detector, allows, project, catalog: Catalog::new(setup, Box::new(|_| {})) }
    }

    pub fn label(&self, name: &str) -> Label {
        self.catalog.label(name)
    }

    pub fn path(&self, path: impl AsRef<Path>) -> Label {
        self.catalog.path_label(path.as_ref())
    }

    /// The findings in one of `passage`'s texts that the allowlist does not excuse.
    pub fn findings(&self, passage: &Passage<'_>, key: &str, text: &[u8]) -> Vec<Finding> {
        let mut found =
            if key.is_empty() { self.detector.scan(text) } else { self.detector.scan_under(key, text) };
        found.retain(|finding| !(self.allows)(&self.detector, finding, text, passage.file.as_deref()));
        found
    }

    pub fn attached<'a>(&self, kind: Attachment, path: &str, text: Value<'a>) -> Passage<'a> {
        let content = Content::Strings(text);
        match kind {
            Attachment::File => self.of_file("@file", "@", path, content),
            Attachment::Edited => self.of_file("edited file", "edited ", path, content),
            Attachment::Instructions => self.of_file("instructions", "", path, content),
            Attachment::Prompt => plain("prompt", content),
            Attachment::Hook => plain("hook", content),
        }
    }

    /// Visits the passages of a request in `client`'s dialect. False if it is too complex to read.
    pub fn passages(
        &self,
        client: Client,
        request: &[u8],
        failed: &[String],
        calls: &mut Calls,
        visit: &mut dyn FnMut(Passage<'_>),
    ) -> bool {
        let dialect = if client == Client::Codex { Dialect::Responses } else { Dialect::Anthropic };
        let Ok(document) = Document::parse(request) else { return false };
        let prompt = dialect.prompt(document.root(), None).unwrap_or_default();
        for item in prompt.items.iter().chain(&prompt.aside) {
            match *item {
                Item::Text { role: Role::Model, text } | Item::Thinking { text, .. } => {
                    visit(by_model(Content::Strings(text)))
                }
                Item::Text { role, text } => self.cut(role, &text.str(), visit),
                Item::Call { ref link, ref name, arguments } => {
                    let text = arguments.text().unwrap_or_else(|| String::from_utf8_lossy(arguments.raw()));
                    let document = Document::parse(text.as_bytes());
                    let parsed = document.as_ref().map(Document::root).ok();
                    let file = tools::file_read(name, parsed.unwrap_or_default(), &text);
                    calls.0.push_front((self.catalog.fingerprint(&link.0), self.label(name), file));
                    calls.0.truncate(MAX_OPEN_CALLS);
                    visit(by_model(parsed.map_or(Content::Text(&text), Content::Strings)));
                }
                Item::Result { ref link, content } => {
                    let has_failed = failed.iter().any(|id| *id == link.0);
                    visit(self.result(&link.0, has_failed, calls, Content::Strings(content)));
                }
                Item::Tool { definition, .. } => {
                    visit(plain("tool definition", Content::Strings(definition)))
                }
                Item::Summary { text, .. } => visit(plain("compaction summary", Content::Strings(text))),
                Item::Other(value) => visit(plain("unknown blocks", Content::Strings(value))),
                Item::Preamble(_) | Item::Media { .. } => {}
            }
        }
        true
    }

    fn result<'a>(&self, id: &str, has_failed: bool, calls: &Calls, content: Content<'a>) -> Passage<'a> {
        let id = self.catalog.fingerprint(id);
        let Some((_, tool, file)) = calls.0.iter().find(|call| call.0 == id) else {
            return plain("tool result", content);
        };
        let kind = if has_failed { format!("failed {tool}") } else { tool.to_string() };
        match file {
            Some(file) => self.of_file(&kind, &format!("{kind} "), file, content),
            None => plain(&kind, content),
        }
    }

    fn cut(&self, role: Role, text: &str, visit: &mut dyn FnMut(Passage<'_>)) {
        let unmarked = match role {
            Role::System => PartKind::System,
            Role::User => PartKind::Prompt,
            Role::Client | Role::Model => PartKind::Reminder,
        };
        for piece in markers::split(unmarked, text) {
            let content = Content::Text(piece.text);
            visit(match (piece.instructions, piece.kind) {
                (Some(path), _) => self.of_file("instructions", "", &path, content),
                (_, PartKind::Prompt) => plain("prompt", content),
                (_, PartKind::System) => plain("system prompt", content),
                (_, PartKind::Skills) => plain("skills list", content),
                (_, PartKind::Summary) => plain("compaction summary", content),
                (_, PartKind::File) => plain("@file", content),
                _ => plain("client reminder", content),
            });
        }
    }

    fn of_file<'a>(&self, kind: &str, lead: &str, path: &str, content: Content<'a>) -> Passage<'a> {
        let door = Door { kind: kind.into(), source: format!("{lead}{}", self.path(path)) };
        Passage { door: Some(door), file: Some(self.project.join(path)), content }
    }
}

fn plain<'a>(kind: &str, content: Content<'a>) -> Passage<'a> {
    Passage { door: Some(Door { kind: kind.into(), source: kind.into() }), file: None, content }
}

fn by_model(content: Content<'_>) -> Passage<'_> {
    Passage { door: None, file: None, content }
}
