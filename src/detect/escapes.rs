//! Seeing through backslash escapes, URL encoding, HTML entities, colour codes and UTF-16.

use std::ops::Range;

use super::Finding;
use super::bytes::{ByteSet, Cursor, DIGIT, HEX, ahead};

/// JSON inside JSON inside JSON writes a quote after seven backslashes.
const MAX_BACKSLASHES: usize = 15;

/// Bytes that stand for one character, or for none.
struct Escape {
    span: Range<usize>,
    meaning: Option<char>,
}

/// A run of lines with their escapes undone.
#[derive(Default)]
struct Plain {
    text: Vec<u8>,
    start: usize,
    /// For each escape: its span in `text`, and in the original.
    edits: Vec<(Range<usize>, Range<usize>)>,
}

/// Adds to `found` what `recognise` sees in the lines that hold escapes, once those are undone.
/// Drops findings that cut an escape in two, as `nada@…` does in `\nada@…`.
pub fn see_through(text: &[u8], found: &mut Vec<Finding>, recognise: impl Fn(&[u8]) -> Vec<Finding>) {
    let mut escapes = escapes(text).peekable();
    if escapes.peek().is_none() {
        return;
    }
    found.sort_by_key(|finding| finding.span.start);
    let mut raw = std::mem::take(found).into_iter().peekable();
    let mut plain = Plain::default();
    while let Some(first) = escapes.peek() {
        let start = memchr::memrchr(b'\n', &text[..first.span.start]).map_or(0, |newline| newline + 1);
        let mut end = line_end(text, start);
        // A value may go on in the next line, so neighbouring lines are read together.
        let mut reach = line_end(text, end);
        let in_reach = std::iter::from_fn(|| {
            let escape = escapes.next_if(|escape| escape.span.start < reach)?;
            if escape.span.start >= end {
                (end, reach) = (reach, line_end(text, reach));
            }
            Some(escape)
        });
        let copied = plain.fill(text, start, in_reach);
        plain.text.extend_from_slice(&text[copied..end]);
        while let Some(finding) = raw.next_if(|finding| finding.span.start < end) {
            if !plain.cuts_escape(finding.span.start) && !plain.cuts_escape(finding.span.end) {
                found.push(finding);
            }
        }
        let seen = recognise(&plain.text).into_iter();
        found.extend(seen.map(|finding| Finding { span: plain.original(&finding.span), ..finding }));
    }
    found.extend(raw);
}

/// `text` with its escapes undone.
pub fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut plain = Plain::default();
    let copied = plain.fill(text, 0, escapes(text));
    plain.text.extend_from_slice(&text[copied..]);
    plain.text
}

fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |newline| from + newline + 1)
}

impl Plain {
    /// Copies `text` from `start` up to the end of the last of `escapes`, and returns that place.
    fn fill(&mut self, text: &[u8], start: usize, escapes: impl Iterator<Item = Escape>) -> usize {
        self.text.clear();
        self.edits.clear();
        self.start = start;
        let mut copied = start;
        for Escape { span, meaning } in escapes {
            self.text.extend_from_slice(&text[copied..span.start]);
            let at = self.text.len();
            if let Some(meaning) = meaning {
                self.text.extend_from_slice(meaning.encode_utf8(&mut [0; 4]).as_bytes());
            }
            copied = span.end;
            self.edits.push((at..self.text.len(), span));
        }
        copied
    }

    fn cuts_escape(&self, at: usize) -> bool {
        let next = self.edits.partition_point(|(_, original)| original.end <= at);
        self.edits.get(next).is_some_and(|(_, original)| original.start < at)
    }

    /// A colour code at either edge of `span` stays outside it.
    fn original(&self, span: &Range<usize>) -> Range<usize> {
        let shifted = |passed: usize, at: usize| match passed.checked_sub(1).map(|last| &self.edits[last]) {
            Some((plain, original)) => original.end + at.saturating_sub(plain.end),
            None => self.start + at,
        };
        let before = self.edits.partition_point(|(plain, _)| plain.end <= span.start);
        let inside = self.edits.partition_point(|(plain, _)| plain.start < span.end);
        shifted(before, span.start)..shifted(inside, span.end)
    }
}

fn escapes(text: &[u8]) -> impl Iterator<Item = Escape> {
    let printable = memchr::memchr3_iter(b'\\', b'%', b'&', text);
    let (mut printable, mut control) = (printable.peekable(), memchr::memchr2_iter(0x1b, 0, text).peekable());
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let first_control =
                control.next_if(|control| printable.peek().is_none_or(|other| control < other));
            let start = first_control.or_else(|| printable.next())?;
            if start < at {
                continue;
            }
            let mut cursor = Cursor { text, at: start + 1 };
            let meaning = match text[start] {
                b'\\' => backslash(&mut cursor),
                b'%' => percent(&mut cursor).map(Some),
                b'&' => entity(&mut cursor).map(Some),
                0x1b => colour(&mut cursor).then_some(None),
                _ => is_utf16_padding(text, start).then_some(None),
            };
            if let Some(meaning) = meaning {
                at = cursor.at;
                return Some(Escape { span: start..at, meaning });
            }
        }
    })
}

/// Any number of backslashes count as one, which undoes every level of nesting at once.
fn backslash(cursor: &mut Cursor) -> Option<Option<char>> {
    cursor.skip(&const { ByteSet::of("\\") }, MAX_BACKSLASHES);
    let mut after_escape = *cursor;
    if after_escape.eat_any(&["u001b", "x1b", "033", "e"]) && colour(&mut after_escape) {
        *cursor = after_escape;
        return Some(None);
    }
    let letter = cursor.peek()?;
    cursor.at += 1;
    Some(Some(match letter {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        // Markdown, as a fetched page is turned into.
        b'_' => '_',
        b'"' | b'\'' | b'/' => letter.into(),
        // Beyond the Latin letters, no rule reads what the escape stands for.
        b'u' => hex(cursor, 4).filter(|&meaning| is_text(meaning) && meaning < '\u{250}')?,
        _ => return None,
    }))
}

fn percent(cursor: &mut Cursor) -> Option<char> {
    let once = hex(cursor, 2).filter(|&meaning| meaning.is_ascii() && is_text(meaning))?;
    let mut again = *cursor;
    match hex(&mut again, 2).filter(|twice| once == '%' && twice.is_ascii_punctuation()) {
        Some(twice) => {
            *cursor = again;
            Some(twice)
        }
        None => Some(once),
    }
}

fn entity(cursor: &mut Cursor) -> Option<char> {
    const NAMED: [(&str, char); 5] =
        [("quot;", '"'), ("amp;", '&'), ("apos;", '\''), ("lt;", '<'), ("gt;", '>')];
    if !cursor.eat("#") {
        let plausible = matches!(cursor.peek()?, b'q' | b'a' | b'l' | b'g');
        return NAMED.iter().find(|(name, _)| plausible && cursor.eat(name)).map(|(_, meaning)| *meaning);
    }
    let radix = if cursor.eat("x") { 16 } else { 10 };
    let start = cursor.at;
    cursor.skip(&HEX, 3);
    let code = u8::from_str_radix(str::from_utf8(&cursor.text[start..cursor.at]).ok()?, radix).ok()?;
    (cursor.eat(";") && code.is_ascii_graphic()).then_some(code.into())
}

/// What follows the escape character in a colour code, or in the "erase line" that grep adds to each.
fn colour(cursor: &mut Cursor) -> bool {
    const MAX_PARAMETERS: usize = 40;
    cursor.eat("[") && {
        cursor.skip(&const { DIGIT.and(";:") }, MAX_PARAMETERS);
        cursor.eat_any(&["m", "K"])
    }
}

/// Windows programs write UTF-16, in which every other byte of Latin text is zero.
fn is_utf16_padding(text: &[u8], at: usize) -> bool {
    let pairs_up = |pair: &[u8]| matches!(pair, [letter, 0] if *letter != 0);
    pairs_up(ahead(text, at + 1, 2)) || at >= 2 && text[at - 2] == 0 && text[at - 1] != 0
}

fn hex(cursor: &mut Cursor, digits: usize) -> Option<char> {
    let written = cursor.rest().get(..digits)?;
    let code =
        written.iter().try_fold(0, |code, &digit| Some(code * 16 + char::from(digit).to_digit(16)?))?;
    cursor.at += digits;
    char::from_u32(code)
}

fn is_text(meaning: char) -> bool {
    !meaning.is_control() || matches!(meaning, '\n' | '\r' | '\t')
}
