//! An audit for a terminal. It ends with what to rotate.

use std::cmp::Reverse;

use anstyle::{AnsiColor, Style};

use super::summary::{Summary, ValueRow};
use crate::analysis::report::text::Align::{Left, Right};
use crate::analysis::report::text::{Page, about, count};
use crate::terminal::{counted, grouped};

/// Of projects and of gaps. The rest are left to `--json`.
const MAX_ROWS: usize = 10;
/// Of a list in one cell or sentence. More would be clipped.
const MAX_NAMES: usize = 2;

pub fn text(summary: &Summary) -> String {
    let mut page = Page::default();
    if let Some((first, last)) = summary.first.zip(summary.last) {
        let days = if first == last { format!("on {first}") } else { format!("from {first} to {last}") };
        let (sessions, projects) =
            (counted(summary.sessions, "session"), counted(summary.projects, "project"));
        page.heading(&format!("{sessions} in {projects} {days}"));
        spend(&mut page, summary);
        reached(&mut page, summary);
        projects_table(&mut page, summary);
    }
    gaps(&mut page, summary);
    rotate(&mut page, summary);
    page.finish()
}

fn spend(page: &mut Page, summary: &Summary) {
    let (input, output) = (count(summary.exact.input_tokens), count(summary.exact.output_tokens));
    let spend =
        summary.approximate.spend_usd.map(|amount| format!(", {} at list prices", about(Some(amount))));
    let requests = counted(summary.requests, "request");
    let sentence = format!("{requests}: {input} tokens in, {output} out{}", spend.unwrap_or_default());
    page.paragraph(Style::new(), "  ", &sentence);
    if !summary.approximate.unpriced_models.is_empty() {
        page.warn(&format!(
            "Spend is incomplete: no price is known for {}. Add it to prices.toml beside your settings.",
            some_of(summary.approximate.unpriced_models.iter())
        ));
    }
}

fn reached(page: &mut Page, summary: &Summary) {
    if summary.reached.is_empty() {
        page.gap();
        let limit = if summary.is_complete() { "these transcripts" } else { "the lines that could be read" };
        page.paragraph(Style::new(), "", &format!("No sensitive value reached a model in {limit}."));
    } else {
        let mut entities: Vec<_> = summary.reached.iter().collect();
        entities.sort_by_key(|(entity, reached)| (!entity.is_credential(), Reverse(reached.distinct)));
        let rows = entities.into_iter().map(|(entity, reached)| {
            let mut doors: Vec<_> = reached.doors.iter().collect();
            doors.sort_by_key(|(_, values)| Reverse(**values));
            let doors = doors.iter().map(|(door, values)| format!("{door} {}", grouped(**values)));
            let doors = some_of(doors);
            vec![entity.to_string(), grouped(reached.distinct), grouped(reached.sessions), doors]
        });
        page.table(&[("Reached a model", Left), ("values", Right), ("sessions", Right), ("by", Left)], rows);
    }
    let made_up = summary.model_output.values().sum();
    if made_up > 0 {
        page.note(&format!("Not counted: {} that a model wrote first.", counted(made_up, "value")));
    }
    if summary.masked.values > 0 {
        let (values, sessions) = (summary.masked.values, summary.masked.sessions);
        page.note(&format!(
            "Masked in time: {} in {}.",
            counted(values, "value"),
            counted(sessions, "session")
        ));
    }
}

fn projects_table(page: &mut Page, summary: &Summary) {
    let mut projects: Vec<_> = summary.by_project.iter().collect();
    projects.sort_by_key(|(_, row)| Reverse((row.counts.values().sum::<u64>(), row.requests)));
    let rows = projects.iter().take(MAX_ROWS).map(|(name, row)| {
        let spend = if row.requests == 0 { String::new() } else { about(row.spend_usd) };
        let values = grouped(row.counts.values().sum());
        vec![name.to_string(), values, grouped(row.sessions), grouped(row.requests), spend]
    });
    let columns =
        [("By project", Left), ("values", Right), ("sessions", Right), ("requests", Right), ("spend", Right)];
    page.table(&columns, rows);
    if projects.len() > MAX_ROWS {
        page.note(&format!("and {} more, which --json lists", grouped((projects.len() - MAX_ROWS) as u64)));
    }
}

fn gaps(page: &mut Page, summary: &Summary) {
    if summary.is_complete() {
        return;
    }
    page.gap();
    let skipped = [(summary.scanned.skipped_files, "file"), (summary.scanned.skipped_lines, "line")];
    let skipped =
        skipped.iter().filter(|(number, _)| *number > 0).map(|&(number, noun)| counted(number, noun));
    let skipped = skipped.collect::<Vec<_>>().join(" and ");
    page.warn(&format!("This audit is incomplete: it skipped {skipped}."));
    for gap in summary.gaps.iter().take(MAX_ROWS) {
        let line = gap.line.map(|line| format!(":{line}")).unwrap_or_default();
        let more =
            if gap.count > 1 { format!(" (like {} more)", grouped(gap.count - 1)) } else { String::new() };
        page.paragraph(Style::new(), "  ", &format!("{}{line}{more} {}", gap.file, gap.reason));
    }
    if summary.gaps.len() > MAX_ROWS {
        page.note("and more, which --json lists");
    }
}

fn rotate(page: &mut Page, summary: &Summary) {
    let mut rows = summary.values.iter().filter(|row| row.should_be_rotated()).peekable();
    if rows.peek().is_some() {
        page.gap();
        let red = Style::new().bold().fg_color(Some(AnsiColor::Red.into()));
        page.paragraph(red, "Rotate these credentials", ": they reached a provider.");
    }
    for row in rows {
        let (sources, projects) = (some_of(row.sources.iter()), some_of(row.projects.iter()));
        let sentence = format!("{}, from {sources}, in {projects}, last on {}", what(row), row.last);
        page.paragraph(Style::new(), &format!("  {}  ", row.id), &sentence);
    }
}

fn what(row: &ValueRow) -> String {
    crate::analysis::report::describe(row.entity, &row.rule, row.vendor.as_deref(), row.name.as_deref())
}

fn some_of(names: impl ExactSizeIterator<Item: ToString>) -> String {
    let rest = names.len().saturating_sub(MAX_NAMES);
    let shown = names.take(MAX_NAMES).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}
