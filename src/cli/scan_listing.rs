//! A path scan for people: the findings, worst first, then what was left out, then the verdict.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::output::{Level, status_line};
use crate::detect::Severity;
use crate::guard::scan::{Hit, ScanReport, Skip};
use crate::terminal::{counted, grouped, printable, size, wrapped};

/// Authors' addresses and sample IPs would push the credentials off the screen.
const MAX_PERSONAL_ROWS: usize = 40;
const MAX_NAMED_SKIPS: usize = 3;

pub fn render(report: &ScanReport, warnings: &[String]) -> String {
    let credentials = report.findings.partition_point(|found| found.severity >= Severity::High);
    let shown = &report.findings[..report.findings.len().min(credentials + MAX_PERSONAL_ROWS)];
    let mut text = rows(shown);
    let hidden = report.total() - shown.len() as u64;
    if hidden > 0 {
        let which = if report.unlisted == 0 { "them all" } else { "more" };
        let _ = writeln!(text, "… and {} more; --json lists {which}.", grouped(hidden));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text.extend(left_out(report).map(|sentence| wrapped(&sentence, 0) + "\n"));
    text.extend(warnings.iter().map(|warning| status_line(Level::Warn, warning)));
    text.extend(report.errors.iter().map(|failure| status_line(Level::Fail, &failure.to_string())));
    text + &verdict(report)
}

fn rows(findings: &[Hit]) -> String {
    let rule = |found: &Hit| found.name.clone().unwrap_or_else(|| found.rule.to_owned());
    let width = findings.iter().map(|found| rule(found).len()).max().unwrap_or(0);
    findings.iter().fold(String::new(), |mut text, found| {
        let style = match found.severity {
            Severity::Critical | Severity::High => AnsiColor::Red.on_default().bold(),
            Severity::Medium => AnsiColor::Yellow.on_default(),
            Severity::Low => Style::new(),
        };
        let (severity, path) = (found.severity, printable(&found.path));
        let _ = writeln!(text, "{style}{severity:8}{style:#}  {:width$}  {path}:{}", rule(found), found.line);
        text
    })
}

fn left_out(report: &ScanReport) -> impl Iterator<Item = String> {
    let skipped = report.skipped.iter().map(|(reason, skipped)| {
        let (noun, advice) = match reason {
            Skip::Ignored => ("ignored path", " --no-ignore scans them."),
            Skip::Binary => ("binary file", ""),
            Skip::Symlink => ("symlink", " Name a link to follow it."),
            Skip::Special => ("special file", ""),
        };
        let named = &skipped.paths[..skipped.paths.len().min(MAX_NAMED_SKIPS)];
        let more = if skipped.count > named.len() as u64 { ", …" } else { "" };
        format!("Skipped {} ({}{more}).{advice}", counted(skipped.count, noun), named.join(", "))
    });
    let excused = [(report.suppressed, "shim-ignore comments"), (report.allowed, "the allowlist")];
    let excused = excused.into_iter().filter(|(count, _)| *count > 0);
    skipped.chain(excused.map(|(count, by)| format!("{} excused by {by}.", counted(count, "finding"))))
}

fn verdict(report: &ScanReport) -> String {
    let scanned = format!("{} ({})", counted(report.files, "file"), size(report.bytes));
    let found = format!("{} in {scanned}", counted(report.total(), "finding"));
    let (level, sentence) = if report.unreadable > 0 {
        let paths = counted(report.unreadable, "path");
        (Level::Fail, format!("The scan is incomplete: {paths} could not be read. {found}."))
    } else if report.failing > 0 {
        let fix = "Remove and rotate real credentials; mark a harmless line with `# shim-ignore`.";
        (Level::Fail, format!("{found}, {} failing. {fix}", grouped(report.failing)))
    } else if report.total() > 0 {
        (Level::Pass, format!("{found}, none severe enough to fail."))
    } else {
        (Level::Pass, format!("Nothing found in {scanned}."))
    };
    status_line(level, &sentence)
}
