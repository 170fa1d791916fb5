//! Credentials in HTTP's `Authorization` and `Cookie` headers.

use std::ops::Range;

use super::judge::{Form, is_credential, is_stand_in};
use super::name::Strength;
use crate::detect::bytes::{BASE64, ByteSet, Cursor, DIGIT, LETTER, SPACE, TOKEN, WORD, starts_with_any};
use crate::detect::rule::General;
use crate::detect::words::Lower;
use crate::detect::{Finding, encoded};

/// What may stand between a header's name and its value, in a request or in code.
const BETWEEN: ByteSet = ByteSet::of("\"'`]:=>, \t");
const VALUE: ByteSet = TOKEN.and(":|%");

/// Returns how far it read, if `name` is one of these headers or their schemes.
pub fn find(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    let mut cursor = Cursor { text, at: name.end };
    let word = Lower::of(&text[name.clone()]);
    let span = match &*word {
        b"bearer" if cursor.blanks() => token(cursor),
        b"basic" if cursor.blanks() => login(cursor),
        _ if word.ends_with(b"authorization") && cursor.skip(&BETWEEN, 8) => {
            let has_scheme = cursor.skip(&const { LETTER.and("-") }, 24) && cursor.blanks();
            token(cursor).filter(|_| has_scheme)
        }
        b"cookie" | b"set-cookie" | b"--cookie" | b"document.cookie" if cursor.skip(&BETWEEN, 8) => {
            return Some(cookies(cursor, found));
        }
        _ => None,
    }?;
    found.push(Finding::new(General::Authorization, span.clone()));
    Some(span.end)
}

fn token(cursor: Cursor) -> Option<Range<usize>> {
    let text = cursor.text;
    let span = const { ByteSet::of(".:") }.trim_end(text, cursor.at..VALUE.end(text, cursor.at));
    let value = &text[span.clone()];
    // `Digest realm="…"` and `AWS4-HMAC-SHA256 Credential=…` go on with named parts.
    let has_parts = value.windows(2).any(|pair| pair[0] == b'=' && pair[1] != b'=');
    let form = if DIGIT.any(value) { Form::Quoted } else { Form::Loose };
    (!has_parts && is_credential(Strength::Secret, form, b"", value)).then_some(span)
}

/// `Basic` is a common word, so what follows has to decode to `user:password`.
fn login(cursor: Cursor) -> Option<Range<usize>> {
    let text = cursor.text;
    let span = cursor.at..const { ByteSet::of("=") }.end_within(text, BASE64.end(text, cursor.at), 2);
    let plain = encoded::decode(&text[span.clone()]);
    let (user, password) = plain.split_at(plain.iter().position(|&byte| byte == b':')?);
    let secret = if password.len() > 1 { &password[1..] } else { user };
    let is_text = plain.iter().all(|byte| (b' '..=b'~').contains(byte));
    (is_text && plain.len() >= 6 && !is_stand_in(secret)).then_some(span)
}

fn cookies(mut cursor: Cursor, found: &mut Vec<Finding>) -> usize {
    const ANALYTICS: [&str; 6] = ["_ga", "_gid", "_gcl", "_fbp", "__utm", "_hj"];
    let text = cursor.text;
    loop {
        let name = cursor.at;
        if !cursor.skip(&const { WORD.and(".-") }, 128) || !cursor.eat("=") {
            return name;
        }
        let start = cursor.at;
        cursor.skip(&const { SPACE.and(";\"'`\\,<").complement() }, usize::MAX);
        if !starts_with_any(&text[name..], &ANALYTICS)
            && is_credential(Strength::Token, Form::Quoted, b"", &text[start..cursor.at])
        {
            found.push(Finding::new(General::Cookie, start..cursor.at));
        }
        if !cursor.eat(";") {
            return cursor.at;
        }
        cursor.blanks();
    }
}
