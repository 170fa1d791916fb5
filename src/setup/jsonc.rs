//! Edits to JSON with comments that touch no other byte. Removing a member undoes adding it, exactly.
//! jsonc-parser's own editor cannot promise that: it spreads a one-line object over several lines.

use std::ops::Range;

use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, ParseResult};
use serde::Serialize;
use serde_json::Value;

/// Object keys, and array indices in decimal.
pub type Pointer<'a> = &'a [&'a str];

/// Text that is known to parse.
#[derive(Clone)]
pub struct Jsonc {
    byte_order_mark: &'static str,
    text: String,
}

struct Container {
    /// Between its brackets.
    inside: Range<usize>,
    members: Vec<Range<usize>>,
}

impl Jsonc {
    /// Fails with the line and what is wrong there, without quoting the file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
        syntax(text).map_err(|error| format!("line {}: {}", error.line_display(), error.kind()))?;
        Ok(Self { byte_order_mark: mark, text: text.to_owned() })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.byte_order_mark, self.text)
    }

    /// `None` for a file that holds no value at all.
    pub fn value(&self) -> Option<Value> {
        self.syntax().value.map(Value::from)
    }

    pub fn add_root(&mut self) {
        let newline = self.newline();
        let gap = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { newline };
        self.text.extend([gap, "{}", newline]);
    }

    /// What stands between the brackets of the object or array `at`.
    pub fn inside(&self, at: Pointer) -> Option<&str> {
        self.container(at).map(|container| &self.text[container.inside])
    }

    pub fn set_inside(&mut self, at: Pointer, text: &str) {
        if let Some(container) = self.container(at) {
            self.text.replace_range(container.inside, text);
        }
    }

    /// The value `at`, as it is written.
    pub fn written(&self, at: Pointer) -> Option<&str> {
        find(&self.syntax(), at).map(|node| &self.text[span(node)])
    }

    /// Puts back what [`Self::written`] gave. Text that is no value changes nothing.
    pub fn set_written(&mut self, at: Pointer, written: &str) {
        let Some(range) = find(&self.syntax(), at).map(span) else { return };
        let text = [&self.text[..range.start], written, &self.text[range.end..]].concat();
        if syntax(&text).is_ok() {
            self.text = text;
        }
    }

    /// Adds a last member to the container `at`, laid out like the file.
    pub fn append(&mut self, at: Pointer, key: Option<&str>, value: &Value) {
        let Some(Container { inside, members }) = self.container(at) else { return };
        let end = inside.start + self.text[inside.clone()].trim_end().len();
        let outer = self.indent_at(inside.start).to_owned();
        let indent = match members.first() {
            Some(first) if self.text[inside.start..first.start].contains('\n') => {
                Some(self.indent_at(first.start).to_owned())
            }
            Some(_) if !self.text[inside.clone()].contains('\n') => None,
            None if self.text.trim().lines().count() == 1 && !at.is_empty() => None,
            _ => Some(format!("{outer}{}", self.unit())),
        };
        let name = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let opening = indent.as_ref().map(|indent| format!("{}{indent}", self.newline())).unwrap_or_default();
        let mut member = format!("{opening}{name}{}", self.rendered(value, indent.as_deref()));
        if indent.is_some() && self.text[inside.clone()].is_empty() {
            member.extend([self.newline(), &outer]);
        }
        let last = members.last().map(|last| last.end);
        let trailing_comma = last.is_some_and(|last| self.comma(last..inside.end).is_some());
        self.text.insert_str(end, &(member + if trailing_comma { "," } else { "" }));
        if !trailing_comma && let Some(last) = last {
            self.text.insert(last, ',');
        }
    }

    pub fn replace(&mut self, at: Pointer, value: &Value) {
        let Some(range) = find(&self.syntax(), at).map(span) else { return };
        let indent = self.text[range.clone()].contains('\n').then(|| self.indent_at(range.start));
        let rendered = self.rendered(value, indent);
        self.text.replace_range(range, &rendered);
    }

    pub fn remove(&mut self, at: Pointer) {
        let Some(end) = find(&self.syntax(), at).map(|node| node.end()) else { return };
        let Some(Container { inside, members }) =
            at.split_last().and_then(|(_, above)| self.container(above))
        else {
            return;
        };
        let Some(index) = members.iter().position(|member| member.end == end) else { return };
        let after = self.comma(end..members.get(index + 1).map_or(inside.end, |next| next.start));
        let before =
            index.checked_sub(1).and_then(|previous| self.comma(members[previous].end..members[index].start));
        let mut start = self.text[..members[index].start].trim_end().len();
        // What follows must not slide up into a line comment.
        let rest = &self.text[after.map_or(end, |comma| comma + 1)..];
        if self.ends_line_comment(start) && !rest.trim_start_matches([' ', '\t']).starts_with(['\r', '\n']) {
            start = members[index].start;
        }
        if let Some(comma) = after {
            self.text.remove(comma);
        }
        self.text.replace_range(start..end, "");
        if after.is_none()
            && let Some(comma) = before
        {
            self.text.remove(comma);
        }
    }

    fn syntax(&self) -> ParseResult<'_> {
        syntax(&self.text).expect("edits keep the text valid")
    }

    fn container(&self, at: Pointer) -> Option<Container> {
        let syntax = self.syntax();
        let node = find(&syntax, at)?;
        let members = match node {
            Node::Object(object) => {
                object.properties.iter().map(|property| property.start()..property.end()).collect()
            }
            Node::Array(array) => array.elements.iter().map(span).collect(),
            _ => return None,
        };
        Some(Container { inside: node.start() + 1..node.end() - 1, members })
    }

    fn comma(&self, within: Range<usize>) -> Option<usize> {
        let commas = self.syntax().tokens.into_iter().flatten().filter(|token| token.token == Token::Comma);
        commas.map(|comma| comma.start()).find(|at| within.contains(at))
    }

    fn ends_line_comment(&self, at: usize) -> bool {
        let mut tokens = self.syntax().tokens.into_iter().flatten();
        tokens.any(|token| {
            matches!(token.token, Token::CommentLine(_)) && (token.start()..=token.end()).contains(&at)
        })
    }

    fn newline(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// The indentation of the line that holds the byte `at`.
    fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[self.text[..at].rfind('\n').map_or(0, |end| end + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// One level of indentation.
    fn unit(&self) -> &str {
        let first = self.container(&[]).and_then(|root| root.members.first().cloned());
        first.map(|member| self.indent_at(member.start)).filter(|unit| !unit.is_empty()).unwrap_or("  ")
    }

    /// On lines of its own under `indent`, or else on one line.
    fn rendered(&self, value: &Value, indent: Option<&str>) -> String {
        let Some(indent) = indent else { return value.to_string() };
        let mut bytes = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(self.unit().as_bytes());
        value
            .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))
            .expect("a value is JSON");
        String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{indent}", self.newline()))
    }
}

/// JSON with comments and trailing commas, and no other liberty: no client takes more.
fn syntax(text: &str) -> Result<ParseResult<'_>, jsonc_parser::errors::ParseError> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let collect =
        CollectOptions { comments: jsonc_parser::CommentCollectionStrategy::AsTokens, tokens: true };
    jsonc_parser::parse_to_ast(text, &collect, &options)
}

/// Of two equal keys the last counts, as it does for the clients.
fn find<'a>(syntax: &'a ParseResult, at: Pointer) -> Option<&'a Node<'a>> {
    at.iter().try_fold(syntax.value.as_ref()?, |node, step| match node {
        Node::Object(object) => object
            .properties
            .iter()
            .rfind(|property| property.name.as_str() == *step)
            .map(|found| &found.value),
        Node::Array(array) => array.elements.get(step.parse::<usize>().ok()?),
        _ => None,
    })
}

fn span(node: &Node) -> Range<usize> {
    node.start()..node.end()
}
