//! Values that only their column's heading gives away: in CSV and TSV as people save them, in tables drawn
//! with bars, and in columns that a program has aligned with spaces.

use std::ops::Range;

use super::Finding;
use super::bytes::{
    BYTE_ORDER_MARK, ByteSet, Cursor, DIGIT, QUOTE, WORD, contains, line_ahead, line_behind,
    line_number_length,
};
use super::personal::{self, Cue};
use super::rule::General;
use super::secret::{self, Strength};
use super::words::{WordList, words_backwards};

const DELIMITER: ByteSet = ByteSet::of(",;\t|");
const BOX_BAR: &str = "│";
/// What parts the cells of a table that is aligned with spaces.
const GAP: &str = "  ";
const PADDING: ByteSet = QUOTE.and(" ");
/// What the lines between rows are drawn with, box characters included.
const RULE: ByteSet = ByteSet::of("-+=|: ─┼├┤┌┐└┘┬┴═╞╪╡");
/// A line of headings is no longer, and neither is a heading.
const MAX_HEADER: usize = 2048;
const MAX_HEADING: usize = 48;
/// A quote that is not closed this soon opened no cell.
const MAX_QUOTED: usize = 8 << 10;
/// A table of accounts goes on after this many lines in a row that do not fit it, such as a note.
const MAX_STRAY_LINES: usize = 2;

enum Column {
    Credential(Strength, Range<usize>),
    Personal(Cue),
}

struct Table<'a> {
    text: &'a [u8],
    delimiter: &'static str,
    /// A file viewer or grep has put a number before each line.
    is_numbered: bool,
}

pub fn find(text: &[u8], names: &[Range<usize>], found: &mut Vec<Finding>) {
    let mut done = 0;
    for name in names {
        if name.start < done || !could_be_heading(text, name) {
            continue;
        }
        let before = line_behind(text, name.start, MAX_HEADER);
        let start = name.start - before.rsplit(|&byte| byte == b'\r').next().map_or(0, <[u8]>::len);
        let header = start..name.end + line_ahead(text, name.end, MAX_HEADER).len();
        done = header.end;
        if header.len() < MAX_HEADER {
            done = read_table(text, header, found).unwrap_or(done);
        }
    }
}

/// A heading may be several words, of which `name` is one.
fn could_be_heading(text: &[u8], name: &Range<usize>) -> bool {
    const FILLER: ByteSet = WORD.and("\"' ");
    let end = FILLER.end_within(text, name.end, MAX_HEADING);
    let start = FILLER.start_within(text, name.start, MAX_HEADING);
    DELIMITER.at(text, end)
        || DELIMITER.before(text, start)
        || text[end..].starts_with(BOX_BAR.as_bytes())
        || text[name.end..].starts_with(GAP.as_bytes())
        || matches!(text.get(name.end), Some(b'\n' | b'\r')) && (start == 0 || text[start - 1] == b'\n')
}

/// Returns where the table ends, if `header` starts one.
fn read_table(text: &[u8], header: Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    let (table, headings) = Table::under(text, header.clone())?;
    let columns: Vec<_> = headings.iter().map(|heading| column(text, heading.clone())).collect();
    if columns.iter().all(Option::is_none) {
        return None;
    }
    static ACCOUNTS: WordList = WordList::new("user username login email mail account name");
    let names_account =
        |heading: &Range<usize>| words_backwards(&text[heading.clone()]).any(|word| ACCOUNTS.has(word));
    let is_saved = table.is_saved();
    let is_of_accounts = table.delimiter != GAP && headings.iter().any(names_account);
    let (mut end, mut strays, mut follows_gap) = (header.end, 0, false);
    let (mut cursor, mut row) = (Cursor { text, at: end }, Vec::new());
    while cursor.eat_any(&["\r\n", "\n", "\r"]) {
        let line = table.content(cursor.at);
        cursor.at = table.read_cells(line.clone(), &mut row);
        if row.is_empty() || RULE.all(&text[line.clone()]) {
            follows_gap |= row.is_empty();
            if row.is_empty() && !is_saved {
                break;
            }
            continue;
        }
        // Empty cells at the end of a row may have been left out, and some programs add one.
        let fits = row.len() == columns.len() || is_saved && (2..columns.len()).contains(&row.len());
        let is_next_header = || follows_gap && row.iter().any(|cell| is_heading(text, cell));
        if is_next_header() || !fits && (!is_of_accounts || !is_saved || strays == MAX_STRAY_LINES) {
            break;
        }
        strays = if fits { 0 } else { strays + 1 };
        if fits {
            let is_account = is_of_accounts && (row.len() == columns.len() || table.delimiter != ",");
            let cells = columns.iter().zip(&row);
            found.extend(cells.filter_map(|(column, cell)| judge(text, column.as_ref()?, cell, is_account)));
            (end, follows_gap) = (cursor.at, false);
        }
    }
    Some(end)
}

impl<'a> Table<'a> {
    /// The table that `header` starts, and its headings, unless the line is code or prose.
    fn under(text: &'a [u8], header: Range<usize>) -> Option<(Self, Vec<Range<usize>>)> {
        let mut table =
            Self { text, delimiter: GAP, is_numbered: line_number_length(&text[header.clone()]) > 0 };
        let content = table.content(header.start);
        let line = &text[content.clone()];
        let first = line.iter().find(|&&byte| DELIMITER.has(byte));
        table.delimiter =
            match [",", ";", "\t", "|"].into_iter().find(|mark| mark.as_bytes().first() == first) {
                Some(mark) => mark,
                None if contains(line, BOX_BAR) => BOX_BAR,
                None => GAP,
            };
        // A heading may have a remark in brackets, as a call never has: after a space.
        let has_remark = contains(line, " (") && contains(line, ")");
        let is_allowed = |byte: &u8| {
            first == Some(byte)
                || !byte.is_ascii()
                || const { WORD.and(" \"'.-/#+*?") }.has(*byte)
                || has_remark && b"()".contains(byte)
        };
        if !line.iter().all(is_allowed) {
            return None;
        }
        let mut headings = Vec::new();
        table.read_cells(content, &mut headings);
        // A row of data can hold a word such as "key". No heading is a decimal.
        let is_decimal = |cell: &[u8]| cell.contains(&b'.') && const { DIGIT.and(".-") }.all(cell);
        let is_indented = line.starts_with(b"  ") || line.starts_with(b"\t") && table.delimiter == "\t";
        // Code too puts a space after its commas, and ends a line with a delimiter. But it is indented.
        let is_like_code =
            line.ends_with(table.delimiter.as_bytes()) || contains(line, &format!("{} ", table.delimiter));
        let mut below = Cursor { text, at: header.end };
        let is_underlined = below.next_line() && below.rest().starts_with(b"---");
        let is_table = match table.delimiter {
            GAP if headings.len() == 1 => is_underlined || header.start == 0 && !is_indented,
            GAP => is_underlined || !is_indented,
            "|" | BOX_BAR => true,
            _ => headings.len() > 1 && !(is_like_code && (is_indented || line.starts_with(b" "))),
        };
        (is_table && !headings.iter().any(|cell| is_decimal(&text[cell.clone()])))
            .then_some((table, headings))
    }

    /// Whether it is a file that a spreadsheet may have saved, and not a drawing for the eye.
    fn is_saved(&self) -> bool {
        matches!(self.delimiter, "," | ";" | "\t")
    }

    /// The line that starts at `start`, without its number.
    fn content(&self, start: usize) -> Range<usize> {
        let line = line_ahead(self.text, start, self.text.len());
        let numbered = if self.is_numbered { line_number_length(line) } else { 0 };
        let marked = if line[numbered..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        start + numbered + marked..start + line.len()
    }

    /// Puts the cells of the row that starts with `line` in `cells`, less the empty ones at its end. Returns
    /// where the row ends, which is on a later line if a quoted cell holds a line break.
    fn read_cells(&self, mut line: Range<usize>, cells: &mut Vec<Range<usize>>) -> usize {
        let text = self.text;
        cells.clear();
        loop {
            let start = const { ByteSet::of(" ") }.end_within(text, line.start, line.len());
            let unquoted = self.closing_quote(start).unwrap_or(start);
            if unquoted > line.end {
                line.end = unquoted + line_ahead(text, unquoted, text.len()).len();
            }
            let length = memchr::memmem::find(&text[unquoted..line.end], self.delimiter.as_bytes());
            let end = length.map_or(line.end, |length| unquoted + length);
            cells.push(PADDING.trim_end(text, PADDING.end_within(text, start, end - start)..end));
            if length.is_none() {
                break;
            }
            line.start = end + self.delimiter.len();
        }
        // In a drawn table an empty last cell still counts, since rows are matched by their length.
        while (self.is_saved() || self.delimiter == GAP || cells.len() == 1)
            && cells.pop_if(|cell| cell.start == cell.end).is_some()
        {}
        line.end
    }

    /// Where the quoted cell at `start` ends. Inside it, two quotes stand for one.
    fn closing_quote(&self, start: usize) -> Option<usize> {
        let inside = self.text[start..].strip_prefix(b"\"").filter(|_| self.is_saved())?;
        let mut quotes = memchr::memchr_iter(b'"', &inside[..inside.len().min(MAX_QUOTED)]);
        while let Some(quote) = quotes.next() {
            match inside.get(quote + 1) {
                Some(b'"') => drop(quotes.next()),
                Some(next) if !DELIMITER.has(*next) && !next.is_ascii_whitespace() => return None,
                _ => return Some(start + 1 + quote),
            }
        }
        None
    }
}

fn is_heading(text: &[u8], cell: &Range<usize>) -> bool {
    !const { DIGIT.and("@") }.any(&text[cell.clone()]) && column(text, cell.clone()).is_some()
}

fn column(text: &[u8], heading: Range<usize>) -> Option<Column> {
    let name = Some(&text[heading.clone()]).filter(|name| name.len() <= MAX_HEADING)?;
    let credential = secret::strength(name).map(|strength| Column::Credential(strength, heading));
    credential.or_else(|| Cue::of_name(name).map(Column::Personal))
}

fn judge(text: &[u8], column: &Column, cell: &Range<usize>, is_account: bool) -> Option<Finding> {
    let value = &text[cell.clone()];
    let rule = match column {
        Column::Credential(strength, heading) => {
            secret::is_cell_credential(*strength, &text[heading.clone()], value, is_account)
                .then_some(General::Column)
        }
        Column::Personal(cue) => personal::cued_number(*cue, value),
    };
    Some(Finding::new(rule?, cell.clone()))
}
