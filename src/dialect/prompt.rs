//! A request in no provider's terms. It borrows the body, and can be neither printed nor stored.

use std::borrow::Cow;
use std::collections::HashMap;

use super::{MediaRule, caching};
use crate::json::{Kind, Value};
use crate::record::{Caching, Purpose};

#[derive(Default)]
pub struct Prompt<'a> {
    /// In the order that the model reads them.
    pub items: Vec<Item<'a>>,
    /// How many of the first items came from outside the list of messages.
    pub top: usize,
    /// Sent, but not shown to the model.
    pub aside: Vec<Item<'a>>,
    /// Its breakpoints count items here.
    pub caching: Caching,
    pub settings: Vec<(&'static str, Value<'a>)>,
    /// The id of the reply whose context this one continues on the server.
    pub after: Option<Cow<'a, str>>,
    /// Whether that context's top items apply to this one too.
    pub keeps_top: bool,
    pub purpose: Option<Purpose>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    System,
    /// The client's own words, in the middle of the conversation.
    Client,
    User,
    Model,
}

/// Ties a call to its results: its id, or its tool and which call of that tool it is.
#[derive(Clone, Hash)]
pub struct Link<'a>(pub Cow<'a, str>, pub u32);

impl<'a> Link<'a> {
    pub(super) fn by_id(id: Value<'a>) -> Self {
        Self(id.str(), 0)
    }

    /// Where calls need not have ids, the nth result of a tool answers its nth call. `seen` counts them.
    pub(super) fn by_id_or_turn(
        id: Value<'a>,
        tool: Value<'a>,
        seen: &mut HashMap<Cow<'a, str>, u32>,
    ) -> Self {
        let turn = seen.entry(tool.str()).or_default();
        *turn += 1;
        id.text().map_or(Self(tool.str(), *turn), |id| Self(id, 0))
    }
}

pub enum Item<'a> {
    Tool {
        name: Cow<'a, str>,
        definition: Value<'a>,
    },
    /// Tokens that the provider adds to explain tools to the model.
    Preamble(u32),
    Text {
        role: Role,
        text: Value<'a>,
    },
    /// `seal` is the signature or the encrypted reasoning, which is not text.
    Thinking {
        text: Value<'a>,
        seal: Value<'a>,
    },
    Call {
        link: Link<'a>,
        name: Cow<'a, str>,
        arguments: Value<'a>,
    },
    /// `content` is a string or any other JSON.
    Result {
        link: Link<'a>,
        content: Value<'a>,
    },
    /// `data` is base64, a data URL, or a reference to something that the provider fetches.
    Media {
        link: Option<Link<'a>>,
        rule: MediaRule,
        data: Value<'a>,
    },
    /// A history that the provider compacted, as text or sealed.
    Summary {
        text: Value<'a>,
        seal: Value<'a>,
    },
    Other(Value<'a>),
}

impl<'a> Prompt<'a> {
    /// Notes those of `names` that `object` has. A dot goes one level down.
    pub(super) fn note_settings(&mut self, object: Value<'a>, names: &[&'static str]) {
        let values = names.iter().map(|&name| (name, name.split('.').fold(object, Value::get)));
        self.settings.extend(values.filter(|(_, value)| value.is_present()));
    }

    /// Notes that the client asks for a cache entry after the items so far, if `mark` is there.
    pub(super) fn note_breakpoint(&mut self, mark: Value<'_>) {
        if mark.is_present() {
            self.caching.breakpoints.get_or_insert_default().push(self.items.len() as u32);
            self.caching.seconds = caching::lifetime(mark);
        }
    }

    /// Whether a system message here would open the conversation, not interrupt it.
    pub(super) fn is_at_start(&self) -> bool {
        matches!(
            self.items.last(),
            None | Some(Item::Tool { .. } | Item::Preamble(_) | Item::Text { role: Role::System, .. })
        )
    }
}

/// The parts of a `content` field, which is a list of them or just one.
pub(super) fn parts(content: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let alone = (content.is_present() && content.kind() != Kind::Array).then_some(content);
    alone.into_iter().chain(content.items())
}

/// A part's text, whether the part is a bare string or an object around one.
pub(super) fn text_of(part: Value<'_>) -> Option<Value<'_>> {
    [part, part.get("text")].into_iter().find(|text| text.kind() == Kind::String)
}
