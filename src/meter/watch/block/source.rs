//! How a string came into a request: by which tool, from which file. The prompt is read for this only
//! once a string has turned out to hold something.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use crate::agent::markers;
use crate::agent::tools::Subject;
use crate::catalog::Catalog;
use crate::catalog::origin::Origin;
use crate::catalog::splitter::plain_kind;
use crate::dialect::{Dialect, Item, Link, Role};
use crate::json::{Document, Value};
use crate::record::PartKind;

/// Has no `Debug`: its name has not been scrubbed.
#[derive(Clone, Default)]
pub(super) struct Source {
    /// Such as `Read deploy.env`, `prompt` or `CLAUDE.md`.
    pub name: String,
    pub origin: Arc<Origin>,
    /// It is in every conversation from the start, so that a new one is no way out.
    pub is_loaded_at_start: bool,
}

impl Source {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    fn loaded_at_start(self) -> Self {
        Self { is_loaded_at_start: true, ..self }
    }
}

/// The sources in one request.
pub(super) struct Sources<'a> {
    root: Value<'a>,
    dialect: Option<Dialect>,
    catalog: &'a Catalog,
    items: OnceCell<Vec<Item<'a>>>,
}

/// The sources in one string. A client may join several files and a prompt into one.
pub(super) struct StringSources<'a, 'b> {
    request: &'b Sources<'a>,
    string: Value<'a>,
    /// Each with the offset at which it begins.
    stretches: OnceCell<Vec<(usize, Source)>>,
}

impl StringSources<'_, '_> {
    /// `text` is the string's own.
    pub fn at(&self, text: &str, offset: usize) -> Source {
        let stretches = self.stretches.get_or_init(|| self.request.stretches(self.string, text));
        let index = stretches.partition_point(|(start, _)| *start <= offset).saturating_sub(1);
        stretches.get(index).map_or_else(|| Source::named("prompt"), |(_, source)| source.clone())
    }
}

impl<'a> Sources<'a> {
    pub fn new(root: Value<'a>, dialect: Option<Dialect>, catalog: &'a Catalog) -> Self {
        Self { root, dialect, catalog, items: OnceCell::new() }
    }

    pub fn of(&self, string: Value<'a>) -> StringSources<'a, '_> {
        StringSources { request: self, string, stretches: OnceCell::new() }
    }

    fn stretches(&self, string: Value<'_>, text: &str) -> Vec<(usize, Source)> {
        let items = self.items.get_or_init(|| {
            let prompt = self.dialect.and_then(|dialect| dialect.prompt(self.root, None)).unwrap_or_default();
            prompt.items.into_iter().chain(prompt.aside).collect()
        });
        let holds_it = |item: &Item<'_>| content(item).span().contains(&string.span().start);
        let Some(index) = items.iter().rposition(holds_it) else {
            return vec![(0, Source::named("the request's body"))];
        };
        let source = match &items[index] {
            Item::Text { role, .. } => return self.pieces(*role, text, &items[..index]),
            Item::Result { link, .. } | Item::Media { link: Some(link), .. } => {
                self.result(link, &items[..index])
            }
            Item::Tool { name, .. } => Source::named(&format!("{name} definition")).loaded_at_start(),
            Item::Media { .. } => Source::named("attached file"),
            _ => Source::named("earlier history"),
        };
        vec![(0, source)]
    }

    /// On a WebSocket the call is not sent again, and is known only from the reply that made it.
    fn result(&self, link: &Link<'_>, earlier: &[Item<'_>]) -> Source {
        let in_request = earlier.iter().rev().find_map(|item| match item {
            Item::Call { link: own, name, arguments } if (&own.0, own.1) == (&link.0, link.1) => {
                Some(Arc::new(self.call(name, *arguments)))
            }
            _ => None,
        });
        let origin =
            in_request.or_else(|| self.catalog.origin(self.catalog.fingerprint(link))).unwrap_or_default();
        let tool = origin.tool.as_deref().unwrap_or("tool result");
        let name = match &origin.file {
            Some(file) => format!("{tool} {}", self.catalog.path_label(file)),
            None => tool.to_owned(),
        };
        Source { name, origin, is_loaded_at_start: false }
    }

    fn call(&self, tool: &str, arguments: Value<'_>) -> Origin {
        let text = arguments.text().unwrap_or_else(|| String::from_utf8_lossy(arguments.raw()));
        let document = Document::parse(text.as_bytes());
        let file = Subject::of(tool, document.as_ref().map(Document::root).unwrap_or_default(), &text).file;
        Origin::of_call(tool, file.map(|file| self.catalog.setup().project.join(file)), &text)
    }

    fn pieces(&self, role: Role, text: &str, earlier: &[Item<'_>]) -> Vec<(usize, Source)> {
        // An attached file's text takes its name from the announcement before it.
        let (mut announced, mut is_announced) = (None, false);
        if let Some(Item::Text { role, text }) = earlier.last() {
            let before = text.str();
            announced = markers::split(plain_kind(*role, false), &before)
                .into_iter()
                .rev()
                .find_map(|piece| piece.announces);
            is_announced = markers::is_bare_announcement(&before);
        }
        let mut stretches = Vec::new();
        for piece in markers::split(plain_kind(role, is_announced), text) {
            announced = piece.announces.or(announced);
            let source = match (piece.kind, &piece.instructions, &announced) {
                (_, Some(path), _) => self.file("", path).loaded_at_start(),
                (PartKind::File, _, Some(path)) => self.file("@", path),
                (PartKind::File, ..) => Source::named("attached file"),
                (PartKind::Prompt, ..) => Source::named("prompt"),
                (PartKind::ModelText | PartKind::Summary, ..) => Source::named("earlier history"),
                (PartKind::Reminder, ..) => Source::named("client reminder"),
                (PartKind::Instructions, ..) => Source::named("instructions").loaded_at_start(),
                (PartKind::Skills, ..) => Source::named("skills list").loaded_at_start(),
                (PartKind::McpServer, ..) => Source::named("an MCP server's instructions").loaded_at_start(),
                _ => Source::named("system prompt").loaded_at_start(),
            };
            stretches.push((piece.text.as_ptr().addr().saturating_sub(text.as_ptr().addr()), source));
        }
        stretches
    }

    fn file(&self, prefix: &str, path: &str) -> Source {
        let name = format!("{prefix}{}", self.catalog.path_label(Path::new(path)));
        let origin = Arc::new(Origin::of_file(self.catalog.setup().project.join(path)));
        Source { name, origin, is_loaded_at_start: false }
    }
}

fn content<'a>(item: &Item<'a>) -> Value<'a> {
    match *item {
        Item::Tool { definition: content, .. }
        | Item::Text { text: content, .. }
        | Item::Thinking { text: content, .. }
        | Item::Summary { text: content, .. }
        | Item::Call { arguments: content, .. }
        | Item::Result { content, .. }
        | Item::Media { data: content, .. }
        | Item::Other(content) => content,
        Item::Preamble(_) => Value::default(),
    }
}
