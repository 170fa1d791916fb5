//! An audit for a terminal. It ends with what to rotate.

use std::cmp::Reverse;

use anstyle::Style;

use super::summary::AuditReport;
use crate::analysis::report::text::Align::{Left, Right};
use crate::analysis::report::text::{Page, about, count};
use crate::terminal::{counted, grouped, some_of};

/// Of projects and of gaps. The rest are left to `--json`.
const MAX_ROWS: usize = 10;
/// Of a list in one cell or sentence. More would be clipped.
const MAX_NAMES: usize = 2;

pub fn text(report: &AuditReport) -> String {
    let mut page = Page::default();
    if let Some((first, last)) = report.first.zip(report.last) {
        let days = if first == last { format!("on {first}") } else { format!("from {first} to {last}") };
        let (sessions, projects) =
            (counted(report.sessions, "conversation"), counted(report.projects, "project"));
        page.heading(&format!("{sessions} in {projects} {days}"));
        spend(&mut page, report);
        reached(&mut page, report);
        projects_table(&mut page, report);
    }
    report.warnings.iter().for_each(|warning| page.warn(warning));
    gaps(&mut page, report);
    page.rotate(&report.values, |row| {
        let (sources, projects) =
            (some_of(&row.sources, MAX_NAMES), some_of(&row.extent.projects, MAX_NAMES));
        format!("{sources}, in {projects}, last on {}", row.extent.last)
    });
    page.finish()
}

fn spend(page: &mut Page, report: &AuditReport) {
    let (input, output) = (count(report.exact.input_tokens), count(report.exact.output_tokens));
    let spend =
        report.approximate.spend_usd.map(|amount| format!(", {} at list prices", about(Some(amount))));
    let requests = counted(report.requests, "request");
    let sentence = format!("{requests}: {input} tokens in, {output} out{}", spend.unwrap_or_default());
    page.paragraph(Style::new(), "  ", &sentence);
    if !report.approximate.unpriced_models.is_empty() {
        page.warn(&format!(
            "Spend is incomplete: no price is known for {}. Add it to prices.toml beside your settings.",
            some_of(&report.approximate.unpriced_models, MAX_NAMES)
        ));
    }
}

fn reached(page: &mut Page, report: &AuditReport) {
    if report.reached.is_empty() {
        page.gap();
        let limit = if report.is_complete() { "these transcripts" } else { "the lines that could be read" };
        page.paragraph(Style::new(), "", &format!("No sensitive value reached a model in {limit}."));
    } else {
        let mut entities: Vec<_> = report.reached.iter().collect();
        entities.sort_by_key(|(entity, reached)| (!entity.is_credential(), Reverse(reached.distinct)));
        let rows = entities.into_iter().map(|(entity, reached)| {
            // The JSON's name for the kinds of source, such as a prompt or a file, is `doors`.
            let mut sources: Vec<_> = reached.doors.iter().collect();
            sources.sort_by_key(|(_, values)| Reverse(**values));
            let sources = sources.iter().map(|(kind, values)| format!("{kind} {}", grouped(**values)));
            vec![
                entity.to_string(),
                grouped(reached.distinct),
                grouped(reached.sessions),
                some_of(sources, MAX_NAMES),
            ]
        });
        page.table(
            &[("Reached a model", Left), ("values", Right), ("conversations", Right), ("by", Left)],
            rows,
        );
    }
    let made_up = report.model_output.values().sum();
    if made_up > 0 {
        page.note(&format!("Not counted: {} that a model wrote first.", counted(made_up, "value")));
    }
    if report.masked.values > 0 {
        let (values, sessions) = (report.masked.values, report.masked.sessions);
        page.note(&format!(
            "Masked in time: {} in {}.",
            counted(values, "value"),
            counted(sessions, "conversation")
        ));
    }
}

fn projects_table(page: &mut Page, report: &AuditReport) {
    let mut projects: Vec<_> = report.by_project.iter().collect();
    projects.sort_by_key(|(_, row)| Reverse((row.counts.values().sum::<u64>(), row.requests)));
    let rows = projects.iter().take(MAX_ROWS).map(|(name, row)| {
        let spend = if row.requests == 0 { String::new() } else { about(row.spend_usd) };
        let values = grouped(row.counts.values().sum());
        vec![name.to_string(), values, grouped(row.sessions), grouped(row.requests), spend]
    });
    page.figures("By project", &["values", "conversations", "requests", "spend"], rows);
    page.rest(projects.len(), MAX_ROWS);
}

fn gaps(page: &mut Page, report: &AuditReport) {
    if report.is_complete() {
        return;
    }
    page.gap();
    let skipped = [(report.scanned.skipped_files, "file"), (report.scanned.skipped_lines, "line")];
    let skipped =
        skipped.iter().filter(|(number, _)| *number > 0).map(|&(number, noun)| counted(number, noun));
    let skipped = skipped.collect::<Vec<_>>().join(" and ");
    page.warn(&format!("This audit is incomplete: it skipped {skipped}."));
    for gap in report.gaps.iter().take(MAX_ROWS) {
        let line = gap.line.map(|line| format!(":{line}")).unwrap_or_default();
        let more =
            if gap.count > 1 { format!(" (like {} more)", grouped(gap.count - 1)) } else { String::new() };
        page.paragraph(Style::new(), "  ", &format!("{}{line}{more} {}", gap.file, gap.reason));
    }
    page.rest(report.gaps.len(), MAX_ROWS);
}
