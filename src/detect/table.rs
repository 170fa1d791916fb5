//! Values that only their column's heading gives away, in CSV, TSV and tables drawn with bars.

use std::ops::Range;

use super::Finding;
use super::bytes::{
    BLANK, BYTE_ORDER_MARK, ByteSet, DIGIT, QUOTE, WORD, line_ahead, line_behind, line_number_length,
};
use super::personal::{self, Cue};
use super::rule::General;
use super::secret::{self, Strength};

const DELIMITER: ByteSet = ByteSet::of(",;\t|");
const PADDING: ByteSet = QUOTE.and(" ");
/// A line of headings is no longer, and neither is a heading.
const MAX_HEADER: usize = 2048;
const MAX_HEADING: usize = 48;

enum Column {
    Credential(Strength, Range<usize>),
    Personal(Cue),
}

pub fn find(text: &[u8], names: &[Range<usize>], found: &mut Vec<Finding>) {
    let mut done = 0;
    for name in names {
        if name.start < done || !borders_delimiter(text, name) {
            continue;
        }
        let start = name.start - line_behind(text, name.start, MAX_HEADER).len();
        let header = start..name.end + line_ahead(text, name.end, MAX_HEADER).len();
        done = header.end;
        if header.len() < MAX_HEADER {
            done = read_table(text, header, found).unwrap_or(done);
        }
    }
}

/// A heading may be several words, of which `name` is one.
fn borders_delimiter(text: &[u8], name: &Range<usize>) -> bool {
    const FILLER: ByteSet = WORD.and("\" ");
    DELIMITER.at(text, FILLER.end_within(text, name.end, MAX_HEADING))
        || DELIMITER.before(text, FILLER.start_within(text, name.start, MAX_HEADING))
}

/// Returns where the table ends, if `header` starts one.
fn read_table(text: &[u8], header: Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    let mut end = header.end;
    let header = content(text, header);
    let line = &text[header.clone()];
    let delimiter = *line.iter().find(|&&byte| DELIMITER.has(byte))?;
    let is_heading =
        |&byte: &u8| byte == delimiter || !byte.is_ascii() || const { WORD.and(" \".-/#") }.has(byte);
    // Code puts a space after its commas, and ends a line of arguments or a statement with a delimiter.
    let is_code = || line.ends_with(&[delimiter]) || line.windows(2).any(|pair| pair == [delimiter, b' ']);
    if !line.iter().all(is_heading) || delimiter != b'|' && is_code() {
        return None;
    }
    // A row of data can hold a word such as "key". No heading is a decimal.
    let is_decimal = |cell: &[u8]| cell.contains(&b'.') && const { DIGIT.and(".-") }.all(cell);
    if cells(text, header.clone(), delimiter).any(|cell| is_decimal(&text[cell])) {
        return None;
    }
    let columns: Vec<_> = cells(text, header, delimiter).map(|heading| column(text, heading)).collect();
    if columns.iter().all(Option::is_none) {
        return None;
    }
    let mut row = Vec::new();
    while let Some(newline) = text[end..].iter().take(2).position(|&byte| byte == b'\n') {
        let start = end + newline + 1;
        let line = start..start + line_ahead(text, start, text.len()).len();
        row.clear();
        row.extend(cells(text, content(text, line.clone()), delimiter).take(columns.len() + 1));
        if row.len() == columns.len() {
            found.extend(
                columns.iter().zip(&row).filter_map(|(column, cell)| judge(text, column.as_ref()?, cell)),
            );
        } else if line.is_empty() || !const { ByteSet::of("-+=|: ") }.all(&text[line.clone()]) {
            break;
        }
        end = line.end;
    }
    Some(end)
}

fn content(text: &[u8], line: Range<usize>) -> Range<usize> {
    let bytes = &text[line.clone()];
    // Without indentation, a number and a tab are the first cell of a row.
    let numbered = if BLANK.at(bytes, 0) || !bytes.contains(&b'\t') { line_number_length(bytes) } else { 0 };
    let marked = if bytes[numbered..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    line.start + numbered + marked..line.end
}

fn cells(text: &[u8], line: Range<usize>, delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let mut start = line.start;
    let mut quoted = false;
    let ends_cell = move |&byte: &u8| {
        quoted ^= byte == b'"';
        byte == delimiter && !quoted
    };
    text[line].split(ends_cell).map(move |cell| {
        let span = PADDING.end_within(text, start, cell.len())..start + cell.len();
        start += cell.len() + 1;
        PADDING.trim_end(text, span)
    })
}

fn column(text: &[u8], heading: Range<usize>) -> Option<Column> {
    let name = Some(&text[heading.clone()]).filter(|name| name.len() <= MAX_HEADING)?;
    let credential = secret::strength(name).map(|strength| Column::Credential(strength, heading));
    credential.or_else(|| Cue::of_name(name).map(Column::Personal))
}

fn judge(text: &[u8], column: &Column, cell: &Range<usize>) -> Option<Finding> {
    let value = &text[cell.clone()];
    let rule = match column {
        Column::Credential(strength, heading) => {
            secret::is_cell_credential(*strength, &text[heading.clone()], value).then_some(General::Column)
        }
        Column::Personal(cue) => personal::cued_number(*cue, value),
    };
    Some(Finding::new(rule?, cell.clone()))
}
