//! The members of a list, a map or an INI section whose own name says what they are: `passwords:`, `API_KEYS = [`.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::literal::{bare, is_expression, quoted};
use super::name::{Strength, is_harmless, strength};
use crate::detect::Finding;
use crate::detect::bytes::{
    BLANK, ByteSet, Cursor, QUOTE, SPACE, WORD, ahead, line_behind, line_number_length,
};
use crate::detect::rule::General;
use crate::detect::words::{WordList, words_backwards};

/// Members are read this far.
const REACH: usize = 2048;

/// Returns how far it read, if `name` opens such a collection.
pub fn find(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    if !const { QUOTE.and(":= ]") }.at(text, name.end) {
        return None;
    }
    let strength = strength_of_members(&text[name.clone()])?;
    let (members, is_code) = members(text, name)?;
    let mut cursor = Cursor { text: &text[..members.end], at: members.start };
    let mut key: &[u8] = b"";
    while cursor.at < members.end {
        if cursor.next_line() {
            key = b"";
        } else if let Some(next) = read_key(&mut cursor) {
            key = next;
        } else if const { SPACE.and(",-[]{}()") }.at(text, cursor.at) {
            cursor.at += 1;
        } else {
            let string = quoted(cursor);
            let span = string.clone().unwrap_or_else(|| bare(cursor.text, cursor.at));
            cursor.at = (span.end + usize::from(string.is_some())).max(cursor.at + 1).min(members.end);
            let value = &text[span.clone()];
            let is_literal = string.is_some() || !is_code && cursor.at_line_end() && !is_expression(value);
            if is_literal && !is_harmless(key) && is_credential(strength, Form::Loose, key, value) {
                found.push(Finding::new(General::Assignment, span));
            }
        }
    }
    Some(members.end)
}

fn strength_of_members(name: &[u8]) -> Option<Strength> {
    static PASSWORDS: WordList = WordList::new("passwords password");
    static OTHERS: WordList = WordList::new("secrets secret credentials creds tokens keys apikeys");
    // Where a Kubernetes Secret keeps the values that are not in base64.
    if name == b"stringData" {
        return Some(Strength::Password);
    }
    let last = words_backwards(name).next()?;
    if PASSWORDS.has(last) {
        return Some(Strength::Password);
    }
    let is_named =
        OTHERS.has(last) && (strength(name)? > Strength::Hint || last.eq_ignore_ascii_case(b"tokens"));
    is_named.then_some(Strength::Hint)
}

/// Where the members stand, and whether it is inside brackets, where a bare word is a variable.
fn members(text: &[u8], name: &Range<usize>) -> Option<(Range<usize>, bool)> {
    let before = line_behind(text, name.start, MAX_TYPED);
    let before = &before[line_number_length(before)..];
    let mut cursor = Cursor { text, at: name.end };
    if before == b"[" && cursor.eat("]") {
        return Some((lines_while(cursor, |_, line| !line.starts_with(b"[")), false));
    }
    cursor.skip(&QUOTE, 1);
    cursor.blanks();
    cursor.eat_any(&[":=", ":", "=>", "="]).then_some(())?;
    cursor.blanks();
    if cursor.eat_any(&["[", "{", "("]) {
        let inside = ahead(text, cursor.at, REACH);
        let length = inside.iter().position(|byte| b"]})".contains(byte)).unwrap_or(inside.len());
        return Some((cursor.at..cursor.at + length, true));
    }
    let is_member = |indent: usize, line: &[u8]| {
        indent > before.len() || indent == before.len() && line.starts_with(b"- ")
    };
    (BLANK.all(before) && cursor.at_line_end()).then(|| (lines_while(cursor, is_member), false))
}

/// The lines after `cursor` that pass `test`, which gets each one's indentation and content. An empty line ends them.
fn lines_while(cursor: Cursor, test: impl Fn(usize, &[u8]) -> bool) -> Range<usize> {
    let mut lines = ahead(cursor.text, cursor.at, REACH).split_inclusive(|&byte| byte == b'\n');
    let own = lines.next().map_or(0, <[u8]>::len);
    let passes = |line: &&[u8]| {
        let line = &line[line_number_length(line)..];
        !SPACE.all(line) && test(BLANK.end(line, 0), line.trim_ascii_start())
    };
    cursor.at..cursor.at + own + lines.take_while(passes).map(<[u8]>::len).sum::<usize>()
}

/// Steps over `name:` or `"name" =`.
fn read_key<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let mut next = *cursor;
    let is_quoted = next.skip(&QUOTE, 1);
    let start = next.at;
    if !WORD.at(next.text, start) || !next.skip(&const { WORD.and(".-@") }, 64) {
        return None;
    }
    let key = &next.text[start..next.at];
    if is_quoted && !next.skip(&QUOTE, 1) {
        return None;
    }
    next.blanks();
    // Base64 ends in `=`.
    let is_key =
        next.eat_any(&[":", "=>"]) || next.eat("=") && !const { ByteSet::of("=\r\n") }.at(next.text, next.at);
    is_key.then(|| {
        *cursor = next;
        key
    })
}
