//! The JSON walker that the proxy and the hook share. It knows no API and no client.
//!
//! A document is an index over the caller's bytes. Strings are decoded only when asked for, so a
//! history that was seen before costs one pass, and every value knows its span, so a rewrite
//! keeps all other bytes. Lone surrogates and invalid UTF-8 are ordinary input: they read as U+FFFD.

mod index;
mod string;

use std::borrow::Cow;
use std::ops::Range;

use index::Node;
pub use index::{Error, MAX_DEPTH, MAX_NODES};
pub use string::decode as unescape;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// What [`Value::get`] gives for a key that is not there.
    Missing,
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// Has no `Debug`, like [`Value`]: both hold text from the wire.
pub struct Document<'a> {
    source: &'a [u8],
    nodes: Vec<Node>,
}

impl<'a> Document<'a> {
    pub fn parse(source: &'a [u8]) -> Result<Self, Error> {
        Ok(Self { source, nodes: index::build(source)? })
    }

    pub fn root(&self) -> Value<'_> {
        Value { source: self.source, nodes: &self.nodes }
    }
}

/// One value of a document. Asking it for what it is not gives nothing; it never fails.
#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    source: &'a [u8],
    /// This value's node and then its descendants'. An object's children alternate key and value.
    nodes: &'a [Node],
}

impl<'a> Value<'a> {
    pub fn kind(self) -> Kind {
        self.nodes.first().map_or(Kind::Missing, |node| node.kind)
    }

    /// Neither missing nor null.
    pub fn is_present(self) -> bool {
        !matches!(self.kind(), Kind::Missing | Kind::Null)
    }

    /// This value if it is present, or else `other`.
    pub fn or(self, other: Self) -> Self {
        if self.is_present() { self } else { other }
    }

    /// Where the value stands in the document, a string's quotes included.
    pub fn span(self) -> Range<usize> {
        self.nodes.first().map_or(0..0, |node| node.start as usize..node.end as usize)
    }

    pub fn raw(self) -> &'a [u8] {
        &self.source[self.span()]
    }

    /// The value under `key`. Of two equal keys the last counts, as in JavaScript and Python.
    pub fn get(self, key: &str) -> Self {
        self.entries().filter(|(name, _)| name.is(key)).last().map_or_else(Self::default, |(_, value)| value)
    }

    /// An array's items.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array)
    }

    /// An object's keys and values.
    pub fn entries(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    fn children(self, kind: Kind) -> impl Iterator<Item = Self> {
        let mut rest = if self.kind() == kind { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let (nodes, after) = rest.split_at(rest.first()?.size as usize);
            rest = after;
            Some(Self { source: self.source, nodes })
        })
    }

    /// A string's text.
    pub fn text(self) -> Option<Cow<'a, str>> {
        self.escaped().map(string::decode)
    }

    /// A string's text, or `""` for any other value.
    pub fn str(self) -> Cow<'a, str> {
        self.text().unwrap_or_default()
    }

    /// A string's bytes between its quotes, escapes and all.
    pub fn escaped(self) -> Option<&'a [u8]> {
        let raw = self.raw();
        (self.kind() == Kind::String).then(|| &raw[1..raw.len() - 1])
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        // An escape takes at most six bytes for each byte that it stands for.
        let may_be_escaped =
            |raw: &[u8]| (text.len()..=text.len() * 6).contains(&raw.len()) && raw.contains(&b'\\');
        match self.escaped() {
            None => false,
            // Most keys that are looked at are told from the wanted one by their first letter.
            Some([first, ..]) if first.is_ascii_alphabetic() && text.as_bytes().first() != Some(first) => {
                false
            }
            Some(raw) if may_be_escaped(raw) => string::decode(raw) == text,
            Some(raw) => raw == text.as_bytes(),
        }
    }

    pub fn number(self) -> Option<f64> {
        (self.kind() == Kind::Number).then(|| str::from_utf8(self.raw()).ok()?.parse().ok())?
    }

    /// A number that is not negative, without its fraction.
    pub fn count(self) -> Option<u64> {
        self.number().filter(|number| *number >= 0.0).map(|number| number as u64)
    }

    pub fn bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.raw() == b"true")
    }

    /// Calls `visit(key, string)` for each string value at or below this one, in document order.
    /// `key` is the nearest object key above it, and is missing at the top.
    pub fn walk_strings(self, visit: &mut impl FnMut(Self, Self)) {
        self.walk_under(Self::default(), visit);
    }

    fn walk_under(self, key: Self, visit: &mut impl FnMut(Self, Self)) {
        match self.kind() {
            Kind::String => visit(key, self),
            Kind::Array => self.items().for_each(|item| item.walk_under(key, visit)),
            Kind::Object => self.entries().for_each(|(key, value)| value.walk_under(key, visit)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
