//! Lines that are one login each, with no word to say so: `.pgpass`, and `address:password` lists.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::name::Strength;
use crate::detect::Finding;
use crate::detect::bytes::{ByteSet, Cursor, DIGIT, LETTER, SPACE, WORD, line_behind, line_number_length};
use crate::detect::rule::General;

const FIELD: ByteSet = WORD.and(".-+*");

pub fn find(text: &[u8], found: &mut Vec<Finding>) {
    /// PostgreSQL's port and its neighbours, PgBouncer's, and any.
    static PORTS: LazyLock<[Finder; 3]> = LazyLock::new(|| [":543", ":6432:", ":*:"].map(Finder::new));
    let in_pgpass = PORTS.iter().flat_map(|port| port.find_iter(text)).filter_map(|at| pgpass(text, at));
    let after_address = memchr::memchr_iter(b'@', text).filter_map(|at| after_address(text, at));
    found.extend(in_pgpass.chain(after_address).map(|span| Finding::new(General::LoginList, span)));
}

/// `host:port:database:user:password`, from the colon before the port.
fn pgpass(text: &[u8], colon: usize) -> Option<Range<usize>> {
    let mut cursor = Cursor { text, at: colon + 1 };
    let is_name = |field: &[u8]| field == b"*" || LETTER.any(field);
    let is_entry = ends_first_field(text, colon)
        && const { DIGIT.and("*") }.all(field(&mut cursor)?)
        && is_name(field(&mut cursor)?)
        && is_name(field(&mut cursor)?);
    is_entry.then(|| password(cursor, Form::Quoted))?
}

/// `ada@example.org:password`, from the `@`.
fn after_address(text: &[u8], at: usize) -> Option<Range<usize>> {
    let mut cursor = Cursor { text, at: at + 1 };
    let is_address = field(&mut cursor)?.contains(&b'.') && ends_first_field(text, at);
    is_address.then(|| password(cursor, Form::Loose))?.filter(|span| !text[span.clone()].ends_with(b".git"))
}

fn ends_first_field(text: &[u8], end: usize) -> bool {
    let line = line_behind(text, end, MAX_TYPED);
    let first = line[line_number_length(line)..].trim_ascii_start();
    !first.is_empty() && FIELD.all(first)
}

/// The field at `cursor`, which moves past its colon.
fn field<'a>(cursor: &mut Cursor<'a>) -> Option<&'a [u8]> {
    let start = cursor.at;
    (cursor.skip(&FIELD, MAX_TYPED) && cursor.eat(":")).then(|| &cursor.text[start..cursor.at - 1])
}

/// The rest of the line. A colon in it would start another field, unless it is escaped.
fn password(mut cursor: Cursor, form: Form) -> Option<Range<usize>> {
    let start = cursor.at;
    cursor.skip(&const { SPACE.complement() }, MAX_TYPED);
    let value = &cursor.text[start..cursor.at];
    let is_last = !value.windows(2).any(|pair| pair[1] == b':' && pair[0] != b'\\');
    (is_last && cursor.at_line_end() && is_credential(Strength::Password, form, b"", value))
        .then_some(start..cursor.at)
}
