//! A path scan for people: the findings, worst first, then what was left out, then the verdict.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use crate::cli::output::{Level, status_line};
use crate::detect::Severity;
use crate::guard::scan::{Located, Outcome, Skip};
use crate::terminal::{counted, grouped, printable, wrapped};

/// Authors' addresses and sample IPs would push the credentials off the screen.
const MAX_PERSONAL_ROWS: usize = 40;
const MAX_NAMED_SKIPS: usize = 3;

pub fn render(outcome: &Outcome, warnings: &[String]) -> String {
    let credentials = outcome.findings.partition_point(|found| found.severity >= Severity::High);
    let shown = &outcome.findings[..outcome.findings.len().min(credentials + MAX_PERSONAL_ROWS)];
    let mut text = rows(shown);
    let hidden = outcome.total() - shown.len() as u64;
    if hidden > 0 {
        let which = if outcome.unlisted == 0 { "them all" } else { "more" };
        let _ = writeln!(text, "… and {} more; --json lists {which}.", grouped(hidden));
    }
    if !text.is_empty() {
        text.push('\n');
    }
    text.extend(left_out(outcome).map(|sentence| wrapped(&sentence, 0) + "\n"));
    text.extend(warnings.iter().map(|warning| status_line(Level::Warn, warning)));
    text.extend(outcome.errors.iter().map(|failure| status_line(Level::Fail, &failure.to_string())));
    text + &verdict(outcome)
}

fn rows(findings: &[Located]) -> String {
    let rule = |found: &Located| found.name.clone().unwrap_or_else(|| found.rule.to_owned());
    let width = findings.iter().map(|found| rule(found).len()).max().unwrap_or(0);
    findings.iter().fold(String::new(), |mut text, found| {
        let style = match found.severity {
            Severity::Critical | Severity::High => Style::new().bold().fg_color(Some(AnsiColor::Red.into())),
            Severity::Medium => Style::new().fg_color(Some(AnsiColor::Yellow.into())),
            Severity::Low => Style::new(),
        };
        let (severity, path) = (found.severity.name(), printable(&found.path));
        let _ = writeln!(text, "{style}{severity:8}{style:#}  {:width$}  {path}:{}", rule(found), found.line);
        text
    })
}

fn left_out(outcome: &Outcome) -> impl Iterator<Item = String> {
    let skipped = outcome.skipped.iter().map(|(reason, skipped)| {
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
    let excused = [(outcome.suppressed, "shim-ignore comments"), (outcome.allowed, "the allowlist")];
    let excused = excused.into_iter().filter(|(count, _)| *count > 0);
    skipped.chain(excused.map(|(count, by)| format!("{} excused by {by}.", counted(count, "finding"))))
}

fn verdict(outcome: &Outcome) -> String {
    let scanned = format!("{} ({})", counted(outcome.files, "file"), indicatif::DecimalBytes(outcome.bytes));
    let found = format!("{} in {scanned}", counted(outcome.total(), "finding"));
    match outcome {
        Outcome { unreadable: 1.., .. } => status_line(
            Level::Fail,
            &format!(
                "The scan is incomplete: {} could not be read. {found}.",
                counted(outcome.unreadable, "path")
            ),
        ),
        Outcome { failing: 1.., .. } => status_line(
            Level::Fail,
            &format!(
                "{found}, {} failing. Remove and rotate real credentials; mark a harmless line with `# shim-ignore`.",
                grouped(outcome.failing)
            ),
        ),
        _ if outcome.total() > 0 => {
            status_line(Level::Pass, &format!("{found}, none severe enough to fail."))
        }
        _ => status_line(Level::Pass, &format!("Nothing found in {scanned}.")),
    }
}
