//! A name that is itself data, with its value in another field of the same record: `name: DB_PASSWORD` and
//! `value: …`. Fields are told by their words, so whatever grep or a diff puts before each line does no harm.

use std::ops::Range;

use super::assignment::value_of_field;
use super::judge::{Form, MAX_TYPED, is_credential};
use super::name::Strength;
use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, ByteSet, Cursor, QUOTE, WORD, ahead, behind};
use crate::detect::rule::General;
use crate::detect::words::{WordList, words_backwards};

/// A record's other fields, such as a description, may stand between the two.
const REACH: usize = 400;

static LABELS: WordList = WordList::new("name key variable");
static VALUES: WordList = WordList::new("value default");

struct Field {
    name: Range<usize>,
    is_label: bool,
    is_value: bool,
    /// It is the first of its record.
    opens_record: bool,
    /// It holds further fields, as `valueFrom:` does.
    opens_block: bool,
}

/// `name` says that a value is a credential of this `strength`.
pub fn find(text: &[u8], name: &Range<usize>, strength: Strength, found: &mut Vec<Finding>) {
    let label = label_of(text, name, &LABELS);
    if label.is_some() || is_parent(text, name) {
        read_record(text, name, label, strength, found);
    }
}

/// AWS Systems Manager marks a secret by its type, whatever it is named.
pub fn find_secure_string(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) {
    static TYPE: WordList = WordList::new("type");
    if let Some(label) = label_of(text, name, &TYPE) {
        read_record(text, name, Some(label), Strength::Password, found);
    } else if text[..name.start].ends_with(b"\t") && text[name.end..].starts_with(b"\t") {
        let end = const { ByteSet::of("\t\r\n").complement() }.end_within(text, name.end + 1, MAX_TYPED);
        let value = &text[name.end + 1..end];
        if is_credential(Strength::Password, Form::Loose, b"", value) {
            found.push(Finding::new(General::Assignment, name.end + 1..end));
        }
    }
}

fn read_record(
    text: &[u8],
    name: &Range<usize>,
    label: Option<Field>,
    strength: Strength,
    found: &mut Vec<Finding>,
) {
    let after = ahead(text, name.end, REACH);
    let end = ["}", "/>", "\n\n", "\n\r\n", "\n--\n"]
        .iter()
        .filter_map(|end| memchr::memmem::find(after, end.as_bytes()))
        .min();
    let is_parent = label.is_none();
    let mut values: Vec<_> = fields(text, name.end..name.end + end.unwrap_or(after.len()))
        .take_while(|field| !field.is_label && !field.opens_block && (is_parent || !field.opens_record))
        .filter(|field| field.is_value)
        .collect();
    if let Some(label) = label.filter(|label| values.is_empty() && !label.opens_record) {
        let start = const { ByteSet::of("{}<").complement() }.start_within(text, label.name.start, REACH);
        let earlier: Vec<_> = fields(text, start..label.name.start).collect();
        let own = earlier.iter().rposition(|field| field.opens_record || field.is_label).unwrap_or(0);
        // A record that has a label already is another one, unless this name is only its type.
        let is_other = earlier.get(own).is_some_and(|field| field.is_label) && label.is_label;
        values.extend(earlier.into_iter().skip(own).filter(|field| field.is_value && !is_other));
    }
    for (span, form) in values.iter().filter_map(|field| value_of_field(text, field.name.clone())) {
        if is_credential(strength, form, &text[name.clone()], &text[span.clone()]) {
            found.push(Finding::new(General::Assignment, span));
        }
    }
}

/// The field whose value is `name`, or a path that ends in it, if its last word is among `labels`.
fn label_of(text: &[u8], name: &Range<usize>, labels: &WordList) -> Option<Field> {
    let path_start = const { WORD.and("/.-") }.start_within(text, name.start, MAX_TYPED);
    let end = const { ByteSet::of("\"':= ") }.start_within(text, path_start, 8);
    let span = WORD.start_within(text, end, 32)..end;
    let is_label = end < path_start && labels.has(words_backwards(&text[span.clone()]).next()?);
    is_label.then(|| field(text, span))?
}

/// `"db_password": {`, or `db_password:` at the end of its line.
fn is_parent(text: &[u8], name: &Range<usize>) -> bool {
    field(text, name.clone()).is_some_and(|field| field.opens_block)
}

fn fields(text: &[u8], within: Range<usize>) -> impl Iterator<Item = Field> {
    let words = WORD.runs(&text[within.clone()], 2);
    words.filter_map(move |word| field(text, within.start + word.start..within.start + word.end))
}

fn field(text: &[u8], name: Range<usize>) -> Option<Field> {
    let mut cursor = Cursor { text, at: name.end };
    cursor.skip(&QUOTE, 1);
    cursor.blanks();
    let before = behind(text, name.start, 3);
    if !cursor.eat_any(&[":", "=>", "="]) && !before.ends_with(b"--") {
        return None;
    }
    cursor.blanks();
    let last = words_backwards(&text[name.clone()]).next()?;
    // grep ends its line numbers with a dash too.
    let is_item = before.ends_with(b"- ") && !ALNUM.before(text, name.start - 2);
    let lead = const { ByteSet::of("\"' \t\r\n") }.start_within(text, name.start, 64);
    Some(Field {
        is_label: LABELS.has(last),
        is_value: VALUES.has(last),
        opens_record: is_item || text[..lead].ends_with(b"{"),
        opens_block: cursor.at_line_end() && !VALUES.has(last)
            || cursor.peek() == Some(b'{') && !cursor.rest().starts_with(b"{{"),
        name,
    })
}
