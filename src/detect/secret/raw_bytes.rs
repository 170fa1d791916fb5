//! A key that is written byte by byte: as a list of numbers, or as a string with `\x` escapes.

use std::collections::BTreeSet;
use std::ops::Range;

use super::literal::{MAX_TYPE, quoted};
use super::name::Strength;
use crate::detect::bytes::{ALNUM, ByteSet, Cursor, DIGIT, SPACE, WORD};

/// The sizes of the keys of common ciphers and signatures.
const SIZES: [usize; 5] = [16, 24, 32, 48, 64];
/// Room for the largest of them, with each byte indented on a line of its own.
const MAX_LIST: usize = 2048;

/// The bytes that are assigned to the name which ends at `cursor`. A plain `key` is too often a test vector.
pub fn after_name(mut cursor: Cursor, strength: Strength) -> Option<Range<usize>> {
    if strength == Strength::Hint {
        return None;
    }
    let has_colon = cursor.eat(":");
    let mut typed = cursor;
    typed.skip(&const { WORD.and(" &[];") }, MAX_TYPE);
    if typed.eat_any(&["=", ":="]) {
        cursor = typed;
    } else if !has_colon {
        return None;
    }
    cursor.blanks();
    escaped(cursor).or_else(|| listed(cursor))
}

/// As Python prints what `os.urandom` drew. Text with escapes in it is UTF-8.
fn escaped(cursor: Cursor) -> Option<Range<usize>> {
    let span = quoted(cursor)?;
    let mut parts = std::str::from_utf8(&cursor.text[span.clone()]).ok()?.split("\\x");
    let mut bytes = Vec::from(parts.next()?);
    let plain = bytes.len();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    (bytes.len() > plain && bytes.len() >= SIZES[0] && is_drawn(&bytes)).then_some(span)
}

/// `{0x3a, 0x9f, …}`, which a type or a call may come before.
fn listed(mut cursor: Cursor) -> Option<Range<usize>> {
    let text = cursor.text;
    let lead = const { WORD.and(" .:&!([]{") }.end_within(text, cursor.at, MAX_TYPE);
    cursor.at += text[cursor.at..lead].iter().rposition(|byte| b"[{(".contains(byte))? + 1;
    cursor.skip(&SPACE, MAX_TYPE);
    DIGIT.at(text, cursor.at).then_some(())?;
    const LIST: ByteSet = ALNUM.and(", \t\r\n");
    let end = LIST.end_within(text, cursor.at, MAX_LIST);
    let span = const { SPACE.and(",") }.trim_end(text, cursor.at..end);
    let byte = |number: &str| match number.strip_prefix("0x") {
        Some(digits) => u8::from_str_radix(digits, 16).ok(),
        None => number.parse().ok(),
    };
    let numbers = std::str::from_utf8(&text[span.clone()]).ok()?.split(',');
    // A file viewer's line number comes before the first of each line.
    let bytes: Vec<u8> =
        numbers.map(|number| byte(number.split_whitespace().last()?)).collect::<Option<_>>()?;
    (SIZES.contains(&bytes.len()) && is_drawn(&bytes)).then_some(span)
}

fn is_drawn(bytes: &[u8]) -> bool {
    let distinct = BTreeSet::from_iter(bytes).len();
    distinct * 3 >= bytes.len() * 2 && !bytes.is_sorted() && std::str::from_utf8(bytes).is_err()
}
