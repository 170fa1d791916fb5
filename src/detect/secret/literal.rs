//! Where a written value starts and ends, and whether a bare one is code.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED};
use super::randomness::{has_word, looks_random};
use crate::detect::bytes::{
    ALNUM, ByteSet, Cursor, DIGIT, LETTER, QUOTE, SPACE, TOKEN, WORD, ahead, line_ahead, starts_with_any,
};

/// The longest type or wrapper that may stand between a name and its value.
pub const MAX_TYPE: usize = 40;

/// A possible value: where it is, and how sure it is to be a literal.
pub type Value = (Range<usize>, Form);

/// A bare value ends at white space, a quote, an escape or a tag.
const BARE: ByteSet = SPACE.and("\"'`\\<\0\x1b").complement();

/// The inside of the string at `cursor`, which may have a prefix such as `b`, `r#` or `@`.
pub fn quoted(mut cursor: Cursor) -> Option<Range<usize>> {
    let text = cursor.text;
    if cursor.eat_any(&["“", "‘"]) {
        let inside = ahead(text, cursor.at, MAX_TYPED);
        return Some(cursor.at..cursor.at + memchr::memmem::find(inside, b"\xe2\x80")?);
    }
    cursor.skip(&const { ByteSet::of("bBrRuUfLN@#") }, 2);
    let quote = cursor.peek().filter(|&byte| QUOTE.has(byte))?;
    cursor.at += if cursor.rest().starts_with(&[quote; 3]) { 3 } else { 1 };
    let start = cursor.at;
    let token_end = TOKEN.end(text, start);
    let mut end = token_end;
    while end < token_end + MAX_TYPED {
        match text.get(end) {
            Some(&byte) if byte == quote => {
                // In `"password: " + name + "!"` the quote that seemed to open a string closed one.
                let is_between_strings = const { ByteSet::of(" ,;)]}+.%") }.at(text, start)
                    && const { ByteSet::of(" ,([{+.:?|&") }.before(text, end)
                    || const { ByteSet::of(" ,;)") }.at(text, start) && text[..end].ends_with(b"=");
                return (!is_between_strings && !ALNUM.at(text, end + 1)).then_some(start..end);
            }
            // Output that was cut short loses the closing quote.
            None | Some(b'\n' | b'\r') => {
                return (end == token_end && looks_random(&text[start..end])).then_some(start..end);
            }
            Some(b'\\') => end += 2,
            Some(_) => end += 1,
        }
    }
    None
}

/// The unquoted value at `start`, without the punctuation of whatever holds it.
pub fn bare(text: &[u8], start: usize) -> Range<usize> {
    let token_end = const { ALNUM.and("+/_-.~") }.end(text, start);
    let limit = BARE.end_within(text, token_end, MAX_TYPED);
    let mut depth = 0u32;
    let ends_value = |&at: &usize| match text[at] {
        b'(' | b'[' | b'{' => {
            depth += 1;
            false
        }
        b')' | b']' | b'}' if depth > 0 => {
            depth -= 1;
            false
        }
        b')' | b']' | b'}' => !ALNUM.at(text, at + 1),
        b',' | b';' | b'&' => at + 1 == limit || starts_pair(text, at + 1),
        _ => false,
    };
    let is_endless = limit == token_end + MAX_TYPED;
    let end = (token_end..limit).find(ends_value).unwrap_or(if is_endless { start } else { limit });
    const { ByteSet::of(".,;:") }.trim_end(text, start..end)
}

/// Whether the next `name=` of a query, a connection string or an object starts at `at`.
fn starts_pair(text: &[u8], at: usize) -> bool {
    const MAX_NAME: usize = 40;
    let end = const { WORD.and(" -.;") }.end_within(text, at, MAX_NAME);
    end > at && matches!(text.get(end), Some(b'=' | b':'))
}

/// Whether a bare value is a call, a path through objects, or an operator and its operand.
pub fn is_expression(value: &[u8]) -> bool {
    const RANDOM_STRETCH: usize = 12;
    let (head, rest) = value.split_at(WORD.end(value, 0));
    let has_key_in_it = || {
        ALNUM.runs(value, RANDOM_STRETCH).any(|part| {
            let part = &value[part];
            DIGIT.any(part) && looks_random(part)
        })
    };
    let is_scrambled = |part: &[u8]| DIGIT.any(part) && LETTER.count(part) >= 2 && looks_random(part);
    if rest.is_empty() {
        let is_typed_number =
            matches!(&head[DIGIT.end(head, 0)..], b"i32" | b"u32" | b"i64" | b"u64" | b"usize");
        return is_typed_number || head.starts_with(b"0x") && head.len() <= "0x".len() + 16;
    }
    if head.is_empty() {
        return !(is_scrambled(value) && !const { ByteSet::of("([{.,") }.any(value)
            || TOKEN.all(value) && has_key_in_it());
    }
    let is_access = starts_with_any(
        rest,
        &["(", "[", "{", ".", "::", "->", "?", "!(", "!.", "![", "||", "&&", "=>", ",", ";", ")"],
    );
    let is_call = const { ByteSet::of("([") }.any(rest) && (head.len() < 4 || !is_scrambled(head));
    let is_typed = || head.len() >= 4 && is_scrambled(head) || ends_like_password(value);
    is_access && (is_call || !(has_key_in_it() || is_typed()))
}

/// Whether a value has digits, both cases and the symbols of a password generator, and no word to start it.
pub fn is_jumble(value: &[u8]) -> bool {
    let head = &value[..WORD.end(value, 0)];
    const { ByteSet::of("!@#$%^&*") }.any(value)
        && !QUOTE.any(value)
        && !value.contains(&b'\\')
        && DIGIT.any(value)
        && value.iter().any(u8::is_ascii_lowercase)
        && looks_random(value)
        && !has_word(head)
}

/// `Winter.2024!`: no name in any language starts with a digit.
fn ends_like_password(value: &[u8]) -> bool {
    let mut parts = value.split(|&byte| byte == b'.');
    LETTER.at(value, 0) && parts.nth(1).is_some_and(|part| DIGIT.end(part, 0) >= 2) && parts.next().is_none()
}

/// `span` without a leading `Bearer ` or its kin.
pub fn without_scheme(text: &[u8], span: Range<usize>) -> Range<usize> {
    let mut cursor = Cursor { text: &text[..span.end], at: span.start };
    cursor.eat_any(&["bearer ", "basic ", "token ", "bot ", "apikey ", "api-key ", "key "]);
    cursor.at..span.end
}

/// A string, alone or handed to something that wraps it: `Some("…")`, `[]byte("…")`, `["…"]`.
pub fn string(mut cursor: Cursor) -> Option<Value> {
    if let Some(span) = quoted(cursor) {
        return Some((span, Form::Quoted));
    }
    cursor.eat("new ");
    let start = cursor.at;
    if !cursor.eat("{") {
        cursor.skip(&const { WORD.and(".:!&[](") }, MAX_TYPE);
    }
    let wrapper = &cursor.text[start..cursor.at];
    // `row["name"]` looks a value up.
    let wraps = wrapper.ends_with(b"(") || matches!(wrapper, b"[" | b"{");
    if wrapper.contains(&b'(')
        && let Some(at) = memchr::memmem::find(line_ahead(cursor.text, start, MAX_TYPED), b"default=")
    {
        return Some((quoted(Cursor { at: start + at + "default=".len(), ..cursor })?, Form::Loose));
    }
    cursor.next_line();
    let span = quoted(cursor).filter(|_| wraps)?;
    let is_key = cursor.text[span.end..].get(1) == Some(&b':');
    (!is_key).then_some((span, Form::Loose))
}

/// A YAML block, a here document, or a string that a formatter moved down.
pub fn on_next_line(mut cursor: Cursor) -> Option<Value> {
    let is_heredoc = cursor.eat("<<") && cursor.skip(&const { WORD.and("-~'\"") }, 16);
    let is_block = is_heredoc || cursor.eat_any(&["|-", "|+", "|", ">-", ">+", ">"]);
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
pub fn element(mut cursor: Cursor) -> Option<Value> {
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

/// The next part of a long value that is split over strings. The last part ended at `end`, before its quote.
pub fn continuation(text: &[u8], end: usize) -> Option<Range<usize>> {
    let mut cursor = Cursor { text, at: end };
    cursor.skip(&QUOTE, 1).then_some(())?;
    cursor.skip(&const { ByteSet::of(" +\\") }, 4);
    cursor.next_line();
    cursor.eat("+ ");
    let span = quoted(cursor)?;
    let part = &text[span.clone()];
    let is_name = text[span.end..].get(1) == Some(&b':');
    (part.len() >= 8 && TOKEN.all(part) && looks_random(part) && !is_name).then_some(span)
}
