//! From a credential's name to its value, in the syntaxes of common languages and config files.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::literal::{self, bare, quoted};
use super::name::{Strength, strength};
use crate::detect::Finding;
use crate::detect::bytes::{
    BLANK, ByteSet, Cursor, DIGIT, LETTER, QUOTE, SPACE, TOKEN, WORD, ahead, behind, contains, ends_with_any,
    line_ahead, line_behind, line_number_length,
};
use crate::detect::rule::General;
use crate::detect::words::{Lower, WordList, follows};

const MAX_TYPE: usize = 40;

/// A possible value: where it is, and how sure it is to be a literal.
type Value = (Range<usize>, Form);

struct Name<'a> {
    text: &'a [u8],
    span: Range<usize>,
    /// Just past the name, and past the quote and bracket that close it.
    after: Cursor<'a>,
    is_quoted: bool,
}

pub fn find(text: &[u8], span: &Range<usize>, found: &mut Vec<Finding>) {
    let written = &text[span.clone()];
    let name = Name::new(text, span.clone());
    let Some(strength) = strength(written).or_else(|| name.signs_url().then_some(Strength::Hint)) else {
        return;
    };
    // In a query, `key` is an API's key and not an index into something.
    let strength = if written == b"key" && ends_with_any(name.before(), &["?", "&"]) {
        Strength::Token
    } else {
        strength
    };
    let readings = [
        Name::assigned,
        Name::after_type,
        Name::in_pair,
        Name::as_argument,
        Name::in_sentence,
        Name::compared,
    ];
    let value = readings.iter().filter_map(|read| read(&name)).find_map(|(span, form)| {
        let span = literal::without_scheme(text, span);
        is_credential(strength, form, written, &text[span.clone()]).then_some(span)
    });
    found.extend(value.map(|span| Finding::new(General::Assignment, span)));
}

impl<'a> Name<'a> {
    fn new(text: &'a [u8], span: Range<usize>) -> Self {
        let mut after = Cursor { text, at: span.end };
        let is_quoted = after.skip(&QUOTE, 1);
        // A subscript ends, an array has a size, or Markdown's bold ends.
        if after.eat("[") {
            after.skip(&DIGIT, 4);
        }
        after.eat_any(&["]", "**"]);
        Self { text, span, after, is_quoted }
    }

    fn written(&self) -> &[u8] {
        &self.text[self.span.clone()]
    }

    fn before(&self) -> &[u8] {
        behind(self.text, self.span.start, 4)
    }

    fn line_before(&self) -> &[u8] {
        line_behind(self.text, self.span.start, MAX_TYPED)
    }

    fn is_flag(&self) -> bool {
        self.written().starts_with(b"-") && !self.starts_line() || self.written().starts_with(b"--")
    }

    fn in_query(&self) -> bool {
        ends_with_any(self.before(), &["?", "&", ";"]) && !self.before().ends_with(b"&&")
    }

    fn signs_url(&self) -> bool {
        self.in_query()
            && (self.written() == b"code" || ends_with_any(&Lower::of(self.written()), &["sig", "signature"]))
    }

    /// Indentation, a line number, a diff's sign or grep's `file:3:` may come first.
    fn starts_line(&self) -> bool {
        let before = self.line_before();
        let lead = before.trim_ascii_end();
        const { DIGIT.and(" \t+-#>|→\u{feff}") }.all(before)
            || lead.ends_with(b":") && DIGIT.before(lead, lead.len() - 1)
    }

    /// As in an INI file. Code that hands a variable on is nearly always inside a block.
    fn is_unindented(&self) -> bool {
        let before = self.line_before();
        line_number_length(before) == before.len() && !self.written().contains(&b'.')
    }

    /// In a query, or among the `name=value` pairs of a log line.
    fn is_among_pairs(&self, value_end: usize) -> bool {
        let follows_pair = matches!(self.before(), [.., last, b' '] if WORD.has(*last))
            && self.line_before().contains(&b'=');
        self.after.peek() == Some(b'=')
            && (self.in_query() || follows_pair)
            && self.text.get(value_end).is_none_or(|&next| const { SPACE.and("&") }.has(next))
    }

    /// `name = value`, `name: value`, `<name>value` and their kin.
    fn assigned(&self) -> Option<Value> {
        let mut cursor = self.after;
        let opens_tag = const { WORD.and(":") }.start_within(self.text, self.span.start, MAX_TYPE);
        if self.text[..opens_tag].ends_with(b"<") && cursor.peek() == Some(b' ') {
            cursor.skip(&const { ByteSet::of("<>/\n").complement() }, MAX_TYPED);
            return cursor.eat(">").then(|| element(cursor)).flatten();
        }
        if cursor.eat(">") {
            return element(cursor);
        }
        let spaced = cursor.blanks();
        if cursor.eat_any(&["===", "==", "!==", "!=", "||=", "??=", "||", "??", "or "]) {
            cursor.blanks();
            return Some((quoted(cursor)?, Form::Quoted))
                .filter(|(span, _)| !LETTER.all(&self.text[span.clone()]) || span.len() > 8);
        }
        let has_default = self.before().ends_with(b"${") && cursor.eat_any(&[":-", ":=", ":"]);
        if has_default {
            return Some((bare(self.text, cursor.at), Form::Quoted)).filter(|_| cursor.peek() != Some(b'?'));
        }
        let is_colon = !cursor.rest().starts_with(b"::")
            && !cursor.rest().starts_with(b":=")
            && cursor.eat_any(&[":", "："]);
        if !is_colon && !cursor.eat_any(&[":=", "::=", ":::=", "=>", "?=", "=", "<- ", "-> "]) {
            return None;
        }
        let in_resource_name =
            is_colon && self.before().ends_with(b":") && contains(self.line_before(), "arn:");
        // grep puts `token.txt:12:` before a line.
        let number_end = DIGIT.end(self.text, cursor.at);
        let is_place = is_colon
            && self.written().contains(&b'.')
            && number_end > cursor.at
            && self.text.get(number_end) == Some(&b':');
        if in_resource_name || is_place {
            return None;
        }
        cursor.eat_any(&["** ", " !!str"]);
        let is_tight = !(cursor.blanks() | spaced | is_colon);
        // `a ? "password" : "text"` gives two choices, not a name and a value.
        let is_choice =
            is_colon && self.is_quoted && ends_with_any(self.before(), &["? \"", "? '", "?\"", "?'"]);
        match string(cursor) {
            Some((span, _)) if is_choice => Some((span, Form::Loose)),
            Some(value) => Some(value),
            None if is_tight => self.bare_value(cursor, self.tight_form()),
            None => on_next_line(cursor).or_else(|| {
                self.bare_value(
                    cursor,
                    if is_colon || self.is_unindented() { Form::Setting } else { Form::Loose },
                )
            }),
        }
    }

    /// `NAME=value` is a literal in a shell, a query and a connection string. In a call it is a variable.
    fn tight_form(&self) -> Form {
        let is_variable = !self.written().iter().any(u8::is_ascii_lowercase);
        let is_property =
            self.written().contains(&b'.') && self.starts_line() && !self.written().starts_with(b"self.");
        let in_connection_string = self.in_query() && self.written()[0].is_ascii_uppercase();
        if is_variable || is_property || in_connection_string || self.is_flag() {
            Form::Quoted
        } else {
            Form::Setting
        }
    }

    fn bare_value(&self, cursor: Cursor, form: Form) -> Option<Value> {
        let text = self.text;
        let span = bare(text, cursor.at);
        let value = &text[span.clone()];
        let is_generic_type = text[span.end..].starts_with(b"<") && !text[span.end..].starts_with(b"</");
        let fills_line = |end| (Cursor { text, at: end }).at_line_end() && self.starts_line();
        // A generated password in a .env file has brackets and operators anywhere.
        let line = span.start..const { SPACE.complement() }.end_within(text, span.start, MAX_TYPED);
        if form == Form::Quoted && literal::is_jumble(&text[line.clone()]) && fills_line(line.end) {
            return Some((line, form));
        }
        if value.is_empty() || is_generic_type || literal::is_expression(value) {
            return None;
        }
        if form == Form::Quoted
            || form == Form::Setting && (fills_line(span.end) || self.is_among_pairs(span.end))
        {
            return Some((span, form));
        }
        let words_end = const { LETTER.and(" ") }.end_within(text, span.start, MAX_TYPED);
        if form == Form::Setting && words_end > span.end && fills_line(words_end) {
            return Some((BLANK.trim_end(text, span.start..words_end), form));
        }
        const { TOKEN.and("!@#$%^&*:|") }.all(value).then_some((span, Form::Loose))
    }

    /// `name: Type = "value"` and Go's `name string = "value"`.
    fn after_type(&self) -> Option<Value> {
        let mut cursor = self.after;
        let has_colon = cursor.eat_any(&[":", "?:", " :"]);
        cursor.blanks();
        let typed = if has_colon {
            cursor.peek() != Some(b'<') && cursor.skip(&const { WORD.and(" &'<>[]|.?;") }, MAX_TYPE)
        } else {
            cursor.eat_any(&["string ", "as string ", "[]byte "])
        };
        if !typed || !cursor.eat("=") {
            return None;
        }
        cursor.blanks();
        string(cursor)
    }

    /// The name is itself a value, and its partner follows: `name: DB_PASSWORD` above `value: …`.
    fn in_pair(&self) -> Option<Value> {
        const FILLER: ByteSet = SPACE.and("0123456789→,{<\"':");
        let mut cursor = self.after;
        if matches!(cursor.rest(), [b':', b'0'..=b'9', ..] | [b':', b' ', b'0'..=b'9', ..]) {
            return None;
        }
        let closes_element = cursor.eat_any(&["</key>", "</name>"]);
        cursor.skip(&FILLER, MAX_TYPED);
        static LABELS: WordList = WordList::new("name key variable");
        if follows(self.text, self.span.start, 1, &LABELS) {
            cursor.at += distance_to_partner(ahead(self.text, cursor.at, MAX_TYPED)).unwrap_or(0);
        }
        if !(cursor.eat_any(&["value", "default", "parametervalue"])
            || closes_element && cursor.eat("string"))
        {
            return None;
        }
        let partner = Name::new(self.text, cursor.at - 1..cursor.at);
        let (span, form) = partner.assigned()?;
        let is_yaml = form == Form::Loose && (Cursor { text: self.text, at: span.end }).at_line_end();
        Some((span, if is_yaml && self.text[cursor.at] == b':' { Form::Setting } else { form }))
    }

    /// `setPassword("value")`, `getenv("NAME", "value")` and `getenv("NAME") or "value"`.
    fn as_argument(&self) -> Option<Value> {
        let mut cursor = self.after;
        let is_setter = contains(&self.written().to_ascii_lowercase(), "setpass");
        let is_next = match self.is_quoted {
            true => cursor.eat_any(&[",", ") or", ") ||", ") ??", ") ?:", ").unwrap_or(", ").toBe(", ") =="]),
            false => cursor.eat("("),
        };
        cursor.blanks();
        cursor.next_line();
        static DEFINERS: WordList = WordList::new("define env getenv setenv");
        let is_definition = self.is_quoted && follows(self.text, self.span.start, 1, &DEFINERS);
        let form = if is_setter || is_definition { Form::Quoted } else { Form::Loose };
        Some((quoted(cursor).filter(|_| is_next)?, form))
    }

    /// `--password value`, `PASSWORD 'value'`, .netrc, and "the password is value".
    fn in_sentence(&self) -> Option<Value> {
        let mut cursor = self.after;
        if self.is_quoted || !cursor.blanks() {
            return None;
        }
        // A router's configuration gives the kind of encoding first.
        cursor.eat_any(&["0 ", "7 "]);
        let has_verb = skip_owner(&mut cursor)
            || cursor.eat_any(&["is: ", "is ", "was ", "- "])
            || self.written() != b"pass" && cursor.eat("to ");
        let line = self.line_before();
        let is_netrc =
            self.written() == b"password" && contains(line, "machine ") && contains(line, "login ");
        let is_directive = !self.written().iter().any(u8::is_ascii_lowercase) && !has_verb;
        if let Some(span) = quoted(cursor) {
            return Some((span, if is_directive || self.is_flag() { Form::Quoted } else { Form::Loose }));
        }
        let (span, _) = self.bare_value(cursor, Form::Loose)?;
        let value = &self.text[span.clone()];
        let ends_line = Cursor { text: self.text, at: span.end }.at_line_end();
        // In the middle of a sentence, `password SHA-256` is two words.
        let stands_out = has_verb
            || ends_line
            || self.is_flag()
            || super::randomness::looks_random(value) && value.len() >= 10;
        (is_netrc || stands_out).then_some((span, if is_netrc { Form::Quoted } else { Form::Loose }))
    }

    /// `"value" == name`.
    fn compared(&self) -> Option<Value> {
        let line = self.line_before();
        let operator = const { ByteSet::of(" =!") }.start_within(line, line.len(), 6);
        let (&quote, inside) = line[..operator].split_last().filter(|(quote, _)| QUOTE.has(**quote))?;
        if !matches!(line[operator..].trim_ascii(), b"==" | b"===" | b"!=" | b"!==") {
            return None;
        }
        let line_start = self.span.start - line.len();
        let span = line_start + memchr::memrchr(quote, inside)? + 1..line_start + inside.len();
        (!LETTER.all(&self.text[span.clone()])).then_some((span, Form::Quoted))
    }
}

/// Steps over "for the database is" and "for ada:", which part a name from its value in a sentence.
fn skip_owner(cursor: &mut Cursor) -> bool {
    const MAX_OWNER: usize = 48;
    let mut owner = *cursor;
    if !owner.eat_any(&["for ", "of ", "is generated for "]) {
        return false;
    }
    let end = const { WORD.and(" @.-'") }.end_within(owner.text, owner.at, MAX_OWNER);
    owner.at = memchr::memmem::find(&owner.text[owner.at..end], b" is ").map_or(end, |at| owner.at + at);
    let has_verb = owner.eat_any(&[" is ", ": "]);
    if has_verb {
        *cursor = owner;
    }
    has_verb
}

/// How far off `value` or `default` is, past other attributes but not past the end of this pair.
fn distance_to_partner(rest: &[u8]) -> Option<usize> {
    let first =
        |words: &[&str]| words.iter().filter_map(|word| memchr::memmem::find(rest, word.as_bytes())).min();
    let end = first(&["name", "key", "}", "/>", "</", "- ", "\n\n"]).unwrap_or(rest.len());
    first(&["value", "default"]).filter(|&partner| partner < end)
}

/// A string, alone or handed to something that wraps it: `Some("…")`, `[]byte("…")`, `["…"]`.
fn string(mut cursor: Cursor) -> Option<Value> {
    if let Some(span) = quoted(cursor) {
        return Some((span, Form::Quoted));
    }
    cursor.eat("new ");
    let start = cursor.at;
    cursor.skip(&const { WORD.and(".:!&[](") }, MAX_TYPE);
    let wrapper = &cursor.text[start..cursor.at];
    // `row["name"]` looks a value up.
    let wraps = wrapper.ends_with(b"(") || wrapper == b"[";
    if wrapper.contains(&b'(')
        && let Some(at) = memchr::memmem::find(line_ahead(cursor.text, start, MAX_TYPED), b"default=")
    {
        return Some((quoted(Cursor { at: start + at + "default=".len(), ..cursor })?, Form::Loose));
    }
    cursor.next_line();
    Some((quoted(cursor).filter(|_| wraps)?, Form::Loose))
}

/// A YAML block, or a string that a formatter moved down.
fn on_next_line(mut cursor: Cursor) -> Option<Value> {
    let is_block = cursor.eat_any(&["|-", "|+", "|", ">-", ">+", ">"]);
    cursor.eat("\\");
    cursor.blanks();
    if !cursor.next_line() {
        return None;
    }
    if is_block {
        let line = line_ahead(cursor.text, cursor.at, cursor.text.len()).trim_ascii_end();
        return Some((cursor.at..cursor.at + line.len(), Form::Quoted));
    }
    let span = quoted(cursor)?;
    (!cursor.text[span.end..].get(1..).is_some_and(|rest| rest.starts_with(b":")))
        .then_some((span, Form::Loose))
}

/// The text of an XML element, up to its closing tag.
fn element(mut cursor: Cursor) -> Option<Value> {
    let text = cursor.text;
    cursor.next_line();
    let is_data = cursor.eat("<![CDATA[");
    let start = cursor.at;
    cursor.skip(&TOKEN, usize::MAX);
    cursor.skip(
        if is_data {
            &const { ByteSet::of("]\n").complement() }
        } else {
            &const { ByteSet::of("<\n").complement() }
        },
        MAX_TYPED,
    );
    let span = SPACE.trim_end(text, start..cursor.at);
    cursor.next_line();
    cursor.eat_any(&["</", "]]>"]).then_some((span, Form::Quoted))
}
