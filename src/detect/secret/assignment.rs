//! From a credential's name to its value, in the syntaxes of common languages and config files.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::literal::{self, MAX_TYPE, Value, bare, element, on_next_line, quoted, string};
use super::name::{Strength, strength};
use super::randomness::looks_random;
use super::{pair, raw_bytes};
use crate::detect::Finding;
use crate::detect::bytes::{
    ALNUM, BLANK, ByteSet, Cursor, DIGIT, LETTER, QUOTE, SPACE, TOKEN, WORD, ahead, behind, contains,
    ends_with_any, line_ahead, line_behind, line_number_length,
};
use crate::detect::rule::General;
use crate::detect::words::{Lower, WordList, follows};

struct Name<'a> {
    text: &'a [u8],
    span: Range<usize>,
    /// Just past the name, and past the quote and bracket that close it.
    after: Cursor<'a>,
    is_quoted: bool,
}

pub fn find(text: &[u8], span: &Range<usize>, found: &mut Vec<Finding>) {
    let written = &text[span.clone()];
    if written == b"SecureString" {
        return pair::find_secure_string(text, span, found);
    }
    let name = Name::new(text, span.clone());
    let Some(strength) = strength(written).or_else(|| name.signs_url().then_some(Strength::Hint)) else {
        return;
    };
    let strength = match strength {
        // In a query, `key` is an API's key and not an index into something.
        _ if matches!(written, b"key" | b"sig") && ends_with_any(name.before(), &["?", "&"]) => {
            Strength::Token
        }
        // What a secret is compared with is one, and not the name of one.
        Strength::Secret if name.is_compared() && Lower::of(written).ends_with(b"secret") => {
            Strength::Password
        }
        strength => strength,
    };
    let readings = [
        Name::unpacked,
        Name::assigned,
        Name::after_type,
        Name::in_pair,
        Name::as_argument,
        Name::in_sentence,
        Name::compared,
        Name::returned,
        Name::in_next_cell,
        Name::announced,
    ];
    let value = readings.iter().filter_map(|read| read(&name)).find_map(|(span, form)| {
        let span = literal::without_scheme(text, span);
        is_credential(strength, form, written, &text[span.clone()]).then_some(span)
    });
    match value {
        Some(first) => {
            let parts = std::iter::successors(Some(first), |part| literal::continuation(text, part.end));
            found.extend(parts.map(|span| Finding::new(General::Assignment, span)));
        }
        None => match raw_bytes::after_name(name.after, strength) {
            Some(span) => found.push(Finding::new(General::Assignment, span)),
            None => pair::find(text, span, strength, found),
        },
    }
}

/// The value of the field or flag `name`, whose own name says nothing: `value: …`, `--value …`.
pub fn value_of_field(text: &[u8], name: Range<usize>) -> Option<Value> {
    let field = Name::new(text, name);
    let mut cursor = field.after;
    if field.before().ends_with(b"--") && cursor.blanks() {
        return Some((quoted(cursor).unwrap_or_else(|| bare(text, cursor.at)), Form::Quoted));
    }
    let (span, form) = field.assigned()?;
    let is_yaml = form == Form::Loose && (Cursor { text, at: span.end }).at_line_end() && cursor.eat(":");
    Some((span, if is_yaml { Form::Setting } else { form }))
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

    /// Whether only settings and comments stand between this line and an INI file's `[section]` above it.
    fn is_in_section(&self) -> bool {
        const REACH: usize = 1024;
        let above = behind(self.text, self.span.start, REACH).rsplit(|&byte| byte == b'\n').skip(1);
        let mut lines = above.map(|line| line[line_number_length(line)..].trim_ascii());
        let is_setting =
            |line: &[u8]| line.contains(&b'=') || matches!(line.first(), None | Some(b'#' | b';'));
        self.starts_line()
            && matches!(lines.find(|line| !is_setting(line)), Some([b'[', name @ .., b']']) if const { WORD.and(" .-:\"") }.all(name))
    }

    fn is_compared(&self) -> bool {
        let mut cursor = self.after;
        cursor.blanks();
        cursor.eat_any(&["==", "!="])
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
        cursor.eat(" { get; set; }");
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
        // OpenSSL's lists of ciphers have `:!PSK:` and `:DHE-PSK:` among their members.
        let is_cipher = is_colon
            && self.written().ends_with(b"PSK")
            && (self.before().ends_with(b"!") || contains(self.line_before(), "AES"));
        if in_resource_name || is_place || is_cipher {
            return None;
        }
        cursor.eat_any(&["** ", " !!str", "</b>", "</strong>", " <string>"]);
        cursor.eat_any(&[" <code>", " <b>", " <strong>"]);
        let is_tight = !(cursor.blanks() | spaced | is_colon);
        // `a ? "password" : "text"` gives two choices, not a name and a value.
        let is_choice =
            is_colon && self.is_quoted && ends_with_any(self.before(), &["? \"", "? '", "?\"", "?'"]);
        match string(cursor) {
            Some((span, _)) if is_choice => Some((span, Form::Loose)),
            Some(value) => Some(value),
            None if !is_colon && !cursor.at_line_end() && self.is_in_section() => {
                self.bare_value(cursor, Form::Quoted).and_then(|(span, form)| {
                    // The rest of the line may be further words of it.
                    self.bare_value(cursor, Form::Setting)
                        .filter(|(words, _)| words.end > span.end)
                        .or(Some((span, form)))
                })
            }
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
        let is_literal = form == Form::Quoted || form == Form::Setting && !text[line.clone()].contains(&b'=');
        if is_literal && literal::is_jumble(&text[line.clone()]) && fills_line(line.end) {
            return Some((line, Form::Quoted));
        }
        // In a connection string only a semicolon ends a value.
        let phrase_end = const { ALNUM.and(" ") }.end_within(text, span.start, MAX_TYPED);
        if form == Form::Quoted && self.before().ends_with(b";") && text.get(phrase_end) == Some(&b';') {
            return Some((span.start..phrase_end, form));
        }
        if value.is_empty() || is_generic_type || literal::is_expression(value) {
            return None;
        }
        // `password=raw_value`, on a line of its own inside a call.
        let is_argument = value.contains(&b'_') && self.after.peek() == Some(b'=') && !self.is_unindented();
        let form = if form == Form::Setting && is_argument && !DIGIT.any(value) { Form::Loose } else { form };
        if form == Form::Quoted
            || form == Form::Setting && (fills_line(span.end) || self.is_among_pairs(span.end))
        {
            return Some((span, form));
        }
        if form == Form::Setting && phrase_end > span.end && fills_line(phrase_end) {
            return Some((BLANK.trim_end(text, span.start..phrase_end), form));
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
        let is_labelled = follows(self.text, self.span.start, 1, &LABELS);
        if is_labelled {
            cursor.at += distance_to_partner(ahead(self.text, cursor.at, MAX_TYPED)).unwrap_or(0);
        }
        if !(cursor.eat_any(&["value", "default", "parametervalue"])
            || closes_element && cursor.eat("string"))
        {
            return None;
        }
        // A diff may show two values, and `pair` finds both.
        let is_yaml = self.text.get(cursor.at) == Some(&b':') && !self.is_quoted && is_labelled;
        value_of_field(self.text, cursor.at - 1..cursor.at).filter(|_| !is_yaml)
    }

    /// `setPassword("value")`, `getenv("NAME", "value")` and `getenv("NAME") or "value"`.
    fn as_argument(&self) -> Option<Value> {
        let mut cursor = self.after;
        static COMPARERS: WordList = WordList::new("strcmp strncmp strcasecmp strcpy strncpy equals digest");
        let lower = Lower::of(self.written());
        let is_setter =
            contains(&lower, "setpass") || contains(&lower, "withpass") || *lower == *b".password";
        let is_symbol = ends_with_any(self.before(), &[" :", "(:"])
            && self.line_before().trim_ascii_start().starts_with(b"set");
        let is_next = match self.is_quoted {
            true => cursor.eat_any(&[
                ",",
                ") or",
                ") ||",
                ") ??",
                ") ?:",
                ").unwrap_or(",
                ").toBe(",
                ") ==",
                ").type(",
                ").fill(",
                ").send_keys(",
                ").sendKeys(",
            ]),
            false => {
                cursor.eat("(")
                    || cursor.eat(",") && (is_symbol || follows(self.text, self.span.start, 1, &COMPARERS))
            }
        };
        cursor.blanks();
        cursor.next_line();
        static DEFINERS: WordList = WordList::new("define env getenv setenv property put");
        let is_definition = self.is_quoted && follows(self.text, self.span.start, 1, &DEFINERS);
        let form = if is_setter || is_definition || is_symbol { Form::Quoted } else { Form::Loose };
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
        let is_sql = line.ends_with(b" with ") && cursor.peek() == Some(b'\'') && contains(line, " user ");
        let is_directive = (!self.written().iter().any(u8::is_ascii_lowercase) || is_sql) && !has_verb;
        let is_certain = is_netrc || line == b"ENV " || matches!(self.written(), b"-storepass" | b"-keypass");
        if let Some(span) = quoted(cursor) {
            return Some((span, if is_directive || self.is_flag() { Form::Quoted } else { Form::Loose }));
        }
        let (span, _) = self.bare_value(cursor, Form::Loose)?;
        let value = &self.text[span.clone()];
        let ends_statement = is_directive && self.text.get(span.end) == Some(&b';');
        let ends_line = Cursor { text: self.text, at: span.end + usize::from(ends_statement) }.at_line_end();
        // In the middle of a sentence, `password SHA-256` is two words.
        let stands_out = has_verb || ends_line || self.is_flag() || looks_random(value) && value.len() >= 10;
        (is_certain || stands_out).then_some((span, if is_certain { Form::Quoted } else { Form::Loose }))
    }

    /// `"value" == name`.
    fn compared(&self) -> Option<Value> {
        let line = self.line_before();
        let call = line.strip_suffix(b".equals(").map(<[u8]>::len);
        let operator = call.unwrap_or_else(|| const { ByteSet::of(" =!") }.start_within(line, line.len(), 6));
        let (&quote, inside) = line[..operator].split_last().filter(|(quote, _)| QUOTE.has(**quote))?;
        if call.is_none() && !matches!(line[operator..].trim_ascii(), b"==" | b"===" | b"!=" | b"!==") {
            return None;
        }
        let line_start = self.span.start - line.len();
        let span = line_start + memchr::memrchr(quote, inside)? + 1..line_start + inside.len();
        (!LETTER.all(&self.text[span.clone()])).then_some((span, Form::Quoted))
    }

    /// `user, password = "ada", "value"`.
    fn unpacked(&self) -> Option<Value> {
        let mut cursor = self.after;
        if !self.before().ends_with(b", ") || !cursor.eat_any(&[" = ", " := "]) {
            return None;
        }
        cursor.at = quoted(cursor)?.end + 1;
        cursor.eat(", ").then(|| Some((quoted(cursor)?, Form::Quoted)))?
    }

    /// `getPassword() { return "value"; }` and `password by lazy { "value" }`.
    fn returned(&self) -> Option<Value> {
        let mut cursor = self.after;
        if cursor.eat_any(&["() {", "():", "() string {"]) {
            cursor.blanks();
            cursor.next_line();
            cursor.eat("return ").then_some(())?;
        } else {
            cursor.eat_any(&[" by lazy { ", "() => "]).then_some(())?;
        }
        Some((quoted(cursor)?, Form::Loose))
    }

    /// A row of a table of settings, or of psql's expanded display: `smtp_password | value`.
    fn in_next_cell(&self) -> Option<Value> {
        let mut cursor = self.after;
        cursor.blanks();
        let is_drawn = cursor.eat_any(&["| ", "│ ", "</td><td>", "</th><td>", "</dt><dd>"]);
        let has_next = is_drawn
            || cursor.eat_any(&[",", ";"]) && !BLANK.at(self.text, cursor.at) && self.is_unindented();
        if !has_next {
            return None;
        }
        cursor.blanks();
        let span = cursor.at
            ..const { SPACE.and(",;|<\"'`").complement() }.end_within(self.text, cursor.at, MAX_TYPED);
        let value = &self.text[span.clone()];
        // The next cell may as well be a heading or a type: `address1`, `varchar(255)`.
        let is_unlike_name = DIGIT.count(value) >= 2
            && value.iter().any(u8::is_ascii_uppercase)
            && value.iter().any(u8::is_ascii_lowercase)
            || value.len() >= 10 && looks_random(value);
        cursor.at = span.end;
        cursor.blanks();
        let ends_cell = cursor.at_line_end()
            || cursor.eat_any(&["|", "│", "</"])
            || !is_drawn && cursor.eat_any(&[",", ";"]);
        // `Ed25519PrivateKey | X25519PrivateKey` is a union of types.
        let is_code = literal::is_expression(value) || strength(value).is_some();
        (is_unlike_name && ends_cell && !is_code).then_some((span, Form::Loose))
    }

    /// "Initial password:" or "the password for ada is:", with the value on a line of its own below.
    fn announced(&self) -> Option<Value> {
        const MAX_LINES: usize = 3;
        let mut cursor = self.after;
        cursor.skip(&const { WORD.and(" @.-'") }, 64);
        cursor.eat_any(&[":**", ":", "："]).then_some(())?;
        cursor.blanks();
        for _ in 0..MAX_LINES {
            cursor.next_line().then_some(())?;
            if !cursor.eat("```") && !cursor.at_line_end() {
                let line = line_ahead(self.text, cursor.at, MAX_TYPED).trim_ascii_end();
                let is_code = literal::is_expression(line)
                    || const { ByteSet::of(":=(<,") }.any(&line[..line.len().saturating_sub(2)]);
                let is_value = !is_code && !line.ends_with(b":") && !QUOTE.any(line);
                return is_value.then_some((cursor.at..cursor.at + line.len(), Form::Loose));
            }
        }
        None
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
