//! The values that SQL's `INSERT` puts in a column such as `password`.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::name::strength;
use crate::detect::Finding;
use crate::detect::bytes::{ByteSet, Cursor, SPACE, WORD};
use crate::detect::rule::General;

const COLUMNS: ByteSet = WORD.and(" ,`\"[]");
/// Rows are read this far, which keeps them within the context that a stream holds.
const MAX_ROWS_LENGTH: usize = 16 << 10;

pub fn find(text: &[u8], names: &[Range<usize>], found: &mut Vec<Finding>) {
    // A name inside rows is no heading. Reading on from each would be slow when a row is never closed.
    let mut rows = 0..0;
    for name in names {
        if !rows.contains(&name.start) {
            rows = read_column(text, name, found).unwrap_or(rows);
        }
    }
}

/// Returns the rows that it read, if `name` heads a column of credentials.
fn read_column(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) -> Option<Range<usize>> {
    if !const { ByteSet::of(",)`\"]") }.at(text, name.end) {
        return None;
    }
    let mut cursor = Cursor { text: &text[..text.len().min(name.end + MAX_ROWS_LENGTH)], at: name.end };
    cursor.skip(&COLUMNS, MAX_TYPED);
    if !(cursor.eat(")") && cursor.skip(&SPACE, MAX_TYPED) && cursor.eat("values")) {
        return None;
    }
    let heading = &text[name.clone()];
    let (strength, rows_start) = (strength(heading)?, cursor.at);
    let earlier = &text[COLUMNS.start_within(text, name.start, MAX_TYPED)..name.start];
    let column = memchr::memchr_iter(b',', earlier).count();
    while let Some(cells) = row(&mut cursor) {
        if let Some(cell) = cells.get(column)
            && let [b'\'', value @ .., b'\''] = &text[cell.clone()]
            && is_credential(strength, Form::Quoted, heading, value)
        {
            found.push(Finding::new(General::Column, cell.start + 1..cell.end - 1));
        }
    }
    Some(rows_start..cursor.at)
}

/// The cells of the `(…)` at `cursor`, which moves past it.
fn row(cursor: &mut Cursor) -> Option<Vec<Range<usize>>> {
    let text = cursor.text;
    cursor.skip(&const { SPACE.and(",") }, MAX_TYPED);
    cursor.eat("(").then_some(())?;
    let (mut cells, mut start, mut depth, mut quoted) = (Vec::new(), cursor.at, 0, false);
    loop {
        let (at, byte) = (cursor.at, cursor.peek()?);
        cursor.at += 1;
        match byte {
            b'\'' => quoted = !quoted,
            b'\\' if quoted => cursor.at += usize::from(cursor.peek().is_some()),
            _ if quoted => {}
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            b',' | b')' if depth == 0 => {
                cells.push(SPACE.trim_end(text, SPACE.end_within(text, start, at - start)..at));
                start = cursor.at;
                if byte == b')' {
                    return Some(cells);
                }
            }
            _ => {}
        }
    }
}
