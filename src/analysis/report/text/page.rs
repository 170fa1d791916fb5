//! Headings, tables and paragraphs, laid out for 80 columns.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{CellAlignment, Table, presets};
use unicode_width::UnicodeWidthStr;

use crate::analysis::report::{Blocked, ValueRow};
use crate::terminal::{WIDTH, clipped, counted, grouped, wrapped};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default().bold();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();
const GUTTER: usize = 2;
/// A column of text is never squeezed below this.
const NARROWEST: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Align {
    /// Text, which is clipped if the table is too wide.
    Left,
    /// Text that is of use only whole, and never is.
    Id,
    /// A number, which never is either.
    Right,
    /// A bar.
    Bar,
}

#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn finish(self) -> String {
        self.0
    }

    /// `text` has been made printable.
    pub(super) fn line(&mut self, text: &str) {
        self.0.push_str(text.trim_end());
        self.0.push('\n');
    }

    /// An empty line, unless the page is empty or ends with one.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn heading(&mut self, text: &str) {
        self.gap();
        self.line(&format!("{BOLD}{}{BOLD:#}", wrapped(text, 0)));
    }

    /// `lead` is text of our own, and `text` is wrapped to hang beside it.
    pub fn paragraph(&mut self, style: Style, lead: &str, text: &str) {
        self.line(&format!("{style}{lead}{style:#}{}", wrapped(text, lead.width())));
    }

    pub fn note(&mut self, text: &str) {
        self.line(&format!("  {DIM}{}{DIM:#}", wrapped(text, GUTTER)));
    }

    pub fn warn(&mut self, text: &str) {
        self.paragraph(YELLOW, "WARN ", text);
    }

    /// Says how many of `rows` were left out, if there are more than `shown`.
    pub fn rest(&mut self, rows: usize, shown: usize) {
        if rows > shown {
            self.note(&format!("and {} more, which --json lists", grouped((rows - shown) as u64)));
        }
    }

    /// The credentials to rotate among `rows`. `origin` completes "from …".
    pub fn rotate<E>(&mut self, rows: &[ValueRow<E>], origin: impl Fn(&ValueRow<E>) -> String) {
        for (index, row) in rows.iter().filter(|row| row.should_be_rotated()).enumerate() {
            if index == 0 {
                self.gap();
                self.paragraph(RED, "Rotate these credentials", ": they reached the provider.");
            }
            self.paragraph(
                Style::new(),
                &format!("  {}  ", row.id),
                &format!("{}, from {}", row.what_and_where(), origin(row)),
            );
        }
    }

    pub fn blocked(&mut self, blocked: &Blocked) {
        const MAX_ROWS: usize = 10;
        if blocked.requests > 0 {
            self.gap();
            self.paragraph(
                BOLD,
                "Blocked",
                &format!(": {} did not leave this machine.", counted(blocked.requests, "request")),
            );
            let sentences = blocked.sentences();
            sentences.iter().take(MAX_ROWS).for_each(|sentence| self.paragraph(Style::new(), "  ", sentence));
            self.rest(sentences.len(), MAX_ROWS);
        }
    }

    /// A table of names, under `heading`, and of the figures beside each.
    pub fn figures(&mut self, heading: &str, figures: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let figures = figures.iter().map(|name| (*name, Align::Right));
        self.table(&Vec::from_iter([(heading, Align::Left)].into_iter().chain(figures)), rows);
    }

    /// The first column's name is the table's heading, and its cells are indented under it.
    pub fn table(&mut self, columns: &[(&str, Align)], rows: impl IntoIterator<Item = Vec<String>>) {
        let indented = |mut row: Vec<String>| {
            row[0].insert_str(0, "  ");
            row
        };
        let header = columns.iter().map(|(name, _)| (*name).to_owned()).collect();
        let rows: Vec<Vec<String>> = [header].into_iter().chain(rows.into_iter().map(indented)).collect();
        let widths = fitted(columns, &rows);
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_rows(rows.iter().map(|row| {
            row.iter().zip(&widths).map(|(cell, &width)| clipped(cell, width)).collect::<Vec<_>>()
        }));
        for (column, (_, align)) in table.column_iter_mut().zip(columns) {
            column.set_padding((0, GUTTER as u16));
            column.set_cell_alignment(if *align == Align::Right {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        self.gap();
        let has_bar = columns.iter().any(|(_, align)| *align == Align::Bar);
        for (index, line) in table.lines().enumerate() {
            let line = line.trim_end();
            let _ = match (index, line.strip_prefix(columns[0].0), line.rfind(BLOCKS).filter(|_| has_bar)) {
                (0, Some(rest), _) => writeln!(self.0, "{BOLD}{}{BOLD:#}{DIM}{rest}{DIM:#}", columns[0].0),
                (_, _, Some(last)) => {
                    let (start, rest) = line.split_at(line.ceil_char_boundary(last + 1));
                    let name = start.trim_end_matches(BLOCKS);
                    writeln!(self.0, "{name}{CYAN}{}{CYAN:#}{rest}", &start[name.len()..])
                }
                _ => writeln!(self.0, "{line}"),
            };
        }
    }
}

/// Each column's width, with the widest columns of text narrowed until the table fits.
fn fitted(columns: &[(&str, Align)], rows: &[Vec<String>]) -> Vec<usize> {
    let widest = |index: usize| rows.iter().map(|row| clipped(&row[index], WIDTH).width()).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..columns.len()).map(widest).collect();
    while widths.iter().sum::<usize>() + GUTTER * (columns.len() - 1) > WIDTH {
        let is_text = |&index: &usize| {
            columns[index].1 == Align::Left && widths[index] > NARROWEST.max(columns[index].0.width())
        };
        let Some(index) = (0..columns.len()).filter(is_text).max_by_key(|&index| widths[index]) else {
            break;
        };
        widths[index] -= 1;
    }
    widths
}

const BLOCKS: [char; 8] = ['▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];

/// `share` of `columns`, in eighths. Anything above nothing shows.
pub(super) fn bar(share: f64, columns: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * (columns * 8) as f64).ceil() as usize;
    std::iter::repeat_n(BLOCKS[7], eighths / 8)
        .chain((eighths % 8).checked_sub(1).map(|index| BLOCKS[index]))
        .collect()
}
