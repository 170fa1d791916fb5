//! Cuts a prompt's items and a reply's outputs into the blocks that a person can act on.

use std::borrow::Cow;

use super::tokenizer::Effort;
use super::{BlockRef, Catalog};
use crate::agent::{markers, tools};
use crate::dialect::media;
use crate::dialect::{Channel, Item, Link, Media, Output, Role};
use crate::json::{Document, Kind, Value};
use crate::record::{Fingerprint, PartKind, Purpose, Section, Sizing};

/// A block that still has its text.
#[derive(Default)]
pub struct PendingBlock<'a> {
    pub section: Section,
    pub kind: PartKind,
    pub name: Option<Cow<'a, str>>,
    pub server: Option<Cow<'a, str>>,
    pub file: Option<String>,
    pub files: Vec<String>,
    pub inner_tools: Vec<String>,
    pub program: Option<String>,
    pub skill: Option<String>,
    pub next_skill: Option<String>,
    pub subagent: Option<String>,
    pub task: Option<Fingerprint>,
    pub link: Option<Fingerprint>,
    pub content: Content<'a>,
    /// A hash of what belongs to the block and is not text.
    pub seal: u128,
    pub sizing: Sizing,
    /// In place of the text's own.
    pub weight: Option<(u32, Sizing)>,
}

#[derive(Default)]
pub enum Content<'a> {
    #[default]
    None,
    Text(Cow<'a, str>),
    /// Arguments or a structured result, which the model sees without JSON's escapes.
    Fields(Value<'a>),
    /// A tool's definition, which the model sees as JSON.
    Schema(Value<'a>),
}

impl Content<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        let mut joined = String::new();
        let mut add = |key: &str, text: &str| joined.extend([key, " ", text, "\n"]);
        match self {
            Self::None => {}
            Self::Text(text) => return Cow::Borrowed(text),
            Self::Fields(value) => leaves("", *value, &mut add),
            Self::Schema(value) => {
                fields(*value).for_each(|(key, value)| add(&key.str(), &String::from_utf8_lossy(value.raw())))
            }
        }
        Cow::Owned(joined)
    }

    /// Calls `visit(key, text)` for all that is to be scanned.
    pub fn for_each_text(&self, visit: &mut dyn FnMut(&str, &str)) {
        match self {
            Self::None => {}
            Self::Text(text) => visit("", text),
            Self::Fields(value) | Self::Schema(value) => leaves("", *value, visit),
        }
    }
}

/// An object's entries but `cache_control`, which moves from request to request and is not content.
pub fn fields(object: Value<'_>) -> impl Iterator<Item = (Value<'_>, Value<'_>)> {
    object.entries().filter(|(key, _)| !key.is("cache_control"))
}

/// What a provider encrypts for itself: ciphertext, in which a detector would find only noise.
pub fn is_sealed(key: &str) -> bool {
    matches!(key, "encrypted_content" | "encrypted_index" | "encrypted_stdout" | "thoughtSignature")
}

fn leaves(key: &str, value: Value<'_>, visit: &mut dyn FnMut(&str, &str)) {
    match value.kind() {
        Kind::Array => value.items().for_each(|item| leaves(key, item, visit)),
        Kind::Object => fields(value).for_each(|(key, value)| leaves(&key.str(), value, visit)),
        Kind::String if is_sealed(key) => {}
        Kind::String => visit(key, &value.str()),
        _ => visit(key, &String::from_utf8_lossy(value.raw())),
    }
}

/// What a text is, apart from the stretches of it that a client marks as something else.
pub fn plain_kind(role: Role, is_announced: bool) -> PartKind {
    match role {
        Role::System => PartKind::System,
        Role::Client => PartKind::Reminder,
        Role::User if is_announced => PartKind::File,
        Role::User => PartKind::Prompt,
        Role::Model => PartKind::ModelText,
    }
}

/// What one item of a prompt came to.
#[derive(Default)]
pub struct ItemBlocks {
    pub blocks: Vec<BlockRef>,
    /// It announces a file, and the next item is that file's text.
    pub announces_file: bool,
    pub purpose: Option<Purpose>,
}

pub struct Splitter<'a> {
    pub catalog: &'a Catalog,
    pub effort: Effort,
}

impl Splitter<'_> {
    pub fn item(&self, item: &Item<'_>, is_announced: bool) -> ItemBlocks {
        let message = |kind| PendingBlock { section: Section::Messages, kind, ..PendingBlock::default() };
        let sealed = |kind, text: Value<'_>, seal: Value<'_>| {
            let sizing = if seal.is_present() { Sizing::Opaque } else { Sizing::Text };
            self.list(&PendingBlock {
                content: Content::Text(text.str()),
                seal: self.catalog.key((), seal.raw()),
                sizing,
                ..message(kind)
            })
        };
        let block = match *item {
            Item::Text { role, text } => return self.text(role, &text.str(), is_announced),
            Item::Tool { ref name, definition } => self.list(&PendingBlock {
                section: Section::Tools,
                name: Some(name.clone()),
                content: Content::Schema(definition),
                ..message(PartKind::Tool)
            }),
            Item::Preamble(tokens) => self.list(&PendingBlock {
                section: Section::Tools,
                seal: tokens.into(),
                weight: Some((tokens, Sizing::Fixed)),
                ..message(PartKind::Overhead)
            }),
            Item::Thinking { text, seal } => sealed(PartKind::Thinking, text, seal),
            Item::Summary { text, seal } => sealed(PartKind::Summary, text, seal),
            Item::Call { ref link, ref name, arguments } => self.call(
                link,
                name,
                &arguments.text().unwrap_or_else(|| String::from_utf8_lossy(arguments.raw())),
            ),
            Item::Result { ref link, content } => {
                let mut sizing = Sizing::Text;
                content.walk_strings(&mut |key, _| {
                    sizing = if is_sealed(&key.str()) { Sizing::Opaque } else { sizing }
                });
                let text = content.text();
                let next_skill = text.as_deref().and_then(markers::announced_skill).map(Into::into);
                let content = text.map_or(Content::Fields(content), Content::Text);
                self.list(&PendingBlock {
                    next_skill,
                    link: Some(self.catalog.fingerprint(link)),
                    content,
                    sizing,
                    ..message(PartKind::ToolResult)
                })
            }
            Item::Media { ref link, rule, data } => {
                let link = link.as_ref().map(|link| self.catalog.fingerprint(link));
                let media = Media::of(data.escaped().unwrap_or_default());
                let weight = Some(rule.weigh(&media));
                self.list(&PendingBlock {
                    section: Section::Images,
                    link,
                    seal: self.catalog.key((rule, media.hash), &[]),
                    content: media::text_of(&data.str())
                        .map_or(Content::None, |text| Content::Text(text.into())),
                    weight,
                    ..message(PartKind::Image)
                })
            }
            Item::Other(value) => self.list(&PendingBlock {
                content: Content::Fields(value),
                sizing: Sizing::Opaque,
                ..PendingBlock::default()
            }),
        };
        ItemBlocks { blocks: vec![block], ..ItemBlocks::default() }
    }

    pub fn output(&self, output: &Output) -> BlockRef {
        let (kind, sizing) = match output.channel {
            Channel::ToolCall => {
                return self.call(&Link(output.call_id.as_str().into(), 0), &output.tool, &output.text);
            }
            Channel::Text => (PartKind::ModelText, Sizing::Text),
            Channel::Thinking => (PartKind::Thinking, Sizing::Opaque),
        };
        self.list(&PendingBlock {
            section: Section::Messages,
            kind,
            content: Content::Text(output.text.as_str().into()),
            sizing,
            ..PendingBlock::default()
        })
    }

    /// `arguments` is JSON, or free text for a custom tool or a call that was cut off.
    fn call(&self, link: &Link<'_>, tool: &str, arguments: &str) -> BlockRef {
        let document = Document::parse(arguments.as_bytes());
        let parsed = document.as_ref().map(Document::root).ok();
        let tools::Subject { file, files, program, skill } =
            tools::Subject::of(tool, parsed.unwrap_or_default(), arguments);
        let (task, subagent) = tools::delegation(parsed.unwrap_or_default());
        self.list(&PendingBlock {
            section: Section::Messages,
            kind: PartKind::ToolCall,
            name: Some(tool.into()),
            server: tools::resource_server(tool, parsed.unwrap_or_default()),
            file,
            files,
            inner_tools: tools::called_by_script(tool, arguments).unwrap_or_default(),
            program,
            skill,
            subagent,
            task: task.map(|task| self.task(&task)),
            link: Some(self.catalog.fingerprint(link)),
            content: parsed.map_or(Content::Text(arguments.into()), Content::Fields),
            ..PendingBlock::default()
        })
    }

    fn text(&self, role: Role, text: &str, is_announced: bool) -> ItemBlocks {
        let section = if role == Role::System { Section::System } else { Section::Messages };
        let pieces = markers::split(plain_kind(role, is_announced), text);
        // An attached file's text takes its name from the announcement before it.
        let attachment = self.catalog.fingerprint("attachment");
        let blocks = pieces.iter().map(|piece| {
            let prompt = (piece.kind == PartKind::Prompt).then_some(piece.text);
            self.list(&PendingBlock {
                section,
                kind: piece.kind,
                name: piece.instructions.as_deref().map(Into::into),
                server: piece.server.map(Into::into),
                file: piece.announces.clone(),
                skill: piece.skill.map(Into::into),
                next_skill: prompt.and_then(markers::announced_skill).map(Into::into),
                task: prompt.map(|prompt| self.task(prompt)),
                link: (piece.announces.is_some() || piece.kind == PartKind::File).then_some(attachment),
                content: Content::Text(piece.text.into()),
                ..PendingBlock::default()
            })
        });
        ItemBlocks {
            blocks: blocks.collect(),
            announces_file: markers::is_bare_announcement(text),
            purpose: match role {
                Role::System => markers::purpose(text),
                _ => pieces
                    .iter()
                    .any(|piece| piece.kind == PartKind::Prompt && markers::asks_for_summary(piece.text))
                    .then_some(Purpose::Compaction),
            },
        }
    }

    fn task(&self, text: &str) -> Fingerprint {
        self.catalog.fingerprint(("task", text.trim()))
    }

    fn list(&self, pending: &PendingBlock<'_>) -> BlockRef {
        self.catalog.list(pending, self.effort)
    }
}
