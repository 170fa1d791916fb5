//! `shim advise`.

use anstyle::Style;

use super::cells::window;
use super::page::{BOLD, DIM, Page, YELLOW};
use super::{about, percent};
use crate::analysis::advice::{Advice, LEAST_RUNS, Outcome, QuotaSaving, WhatIf};
use crate::analysis::report::AdviceReport;
use crate::terminal::{counted, dollars, printable, some_of, wrapped};

const NAMED_USERS: usize = 3;

/// `period` is as in `Last 30 days`, and `selection` is the options that chose the runs.
pub fn advice(report: &AdviceReport, period: &str, selection: &str) -> String {
    let mut page = Page::default();
    let floor = if report.spend_complete { "" } else { " or more" };
    let spent =
        format!("{period}: {}, {}{floor}.", counted(report.runs, "run"), about(Some(report.spend_usd)));
    if let Some(what_if) = &report.what_if {
        page.heading(&spent);
        answer(&mut page, what_if, report.spend_usd);
        return page.finish();
    }
    let verdict = match report.advice.len() {
        0 if report.runs < LEAST_RUNS.into() => {
            format!("Advice takes {LEAST_RUNS} runs. Until then, shim report has the findings of each.")
        }
        0 => "Nothing is worth changing.".to_owned(),
        count => format!(
            "{} would have saved {} ({}).",
            if count == 1 { "This change" } else { "These changes" },
            about(Some(report.saving_usd)),
            percent(report.saving_usd / report.spend_usd)
        ),
    };
    page.heading(&format!("{spent} {verdict}"));
    let width = report.advice.iter().map(|row| about(Some(row.saving_usd)).len()).max().unwrap_or(0);
    for row in &report.advice {
        let lead = format!("{:>3}  {:>width$}  ", row.id, about(Some(row.saving_usd)));
        let indent = " ".repeat(lead.len());
        page.paragraph(BOLD, &lead, &title(row, report));
        page.line(&format!("{indent}{DIM}{}{DIM:#}", wrapped(&row.evidence, indent.len())));
        page.paragraph(Style::new(), &indent, &row.step);
        if row.may_alter_answers {
            let ending = if row.change.is_some() { ", so `all` leaves it out" } else { "" };
            page.paragraph(Style::new(), &indent, &format!("This can change the agent's answers{ending}."));
        }
    }
    report.quota.iter().for_each(|saving| page.paragraph(Style::new(), "", &quota(saving)));
    let safe = report.advice.iter().filter(|row| row.change.is_some() && !row.may_alter_answers);
    let ids: Vec<_> = safe.map(|row| row.id.to_string()).collect();
    if !ids.is_empty() {
        page.line(&format!("Apply with: shim advise{} --apply {}", printable(selection), ids.join(",")));
    }
    if report.advice.iter().any(|row| !row.users.is_empty()) {
        page.line("Each person can apply theirs with shim advise --apply.");
    }
    for (client, runs) in report.too_few.iter().filter(|_| report.runs >= LEAST_RUNS.into()) {
        page.paragraph(
            Style::new(),
            "",
            &format!("{client} has {runs} of the {LEAST_RUNS} runs that advice takes."),
        );
    }
    if !report.applied.is_empty() {
        page.heading("Applied");
        report.applied.iter().for_each(|outcome| applied(&mut page, outcome));
    }
    page.finish()
}

pub(in crate::analysis::report) fn title(row: &Advice, report: &AdviceReport) -> String {
    let has_other_clients = report.advice.iter().any(|other| other.client != row.client);
    let client = row.client.filter(|_| has_other_clients).map(|client| client.title());
    let project = row.project.as_deref().filter(|_| row.change.is_none());
    let users = some_of(row.users.iter().map(|user| &**user), NAMED_USERS);
    let place: Vec<_> =
        client.into_iter().chain(project).chain(Some(&*users).filter(|users| !users.is_empty())).collect();
    if place.is_empty() { row.title.clone() } else { format!("{} ({})", row.title, place.join(", ")) }
}

fn quota(saving: &QuotaSaving) -> String {
    let window = window(saving.window_minutes);
    format!(
        "That is ~{:.0} of the {:.0} points that you used of {}'s {window} quota.",
        saving.saving_points,
        saving.used_points,
        saving.client.title()
    )
}

fn applied(page: &mut Page, outcome: &Outcome) {
    let lead = format!("{:>3}  ", outcome.id);
    page.paragraph(BOLD, &lead, &outcome.title);
    let predicted = format!(
        "Predicted {} ({} of the runs concerned).",
        about(Some(outcome.predicted_usd)),
        percent(outcome.predicted_share)
    );
    let (runs, indent) = (counted(outcome.runs, "run"), " ".repeat(lead.len()));
    match (outcome.works, outcome.saved_usd) {
        (Some(true), Some(saved)) => {
            let share = outcome.saved_share.filter(|&share| share > 0.0).map(|share| format!(" ({})", percent(share)));
            let result = if saved < 0.0 { "cost" } else { "saved" };
            let sentence = format!("It works: it {result} ~{}{} in {runs} since.", dollars(saved.abs()), share.unwrap_or_default());
            page.paragraph(Style::new(), &indent, &format!("{predicted} {sentence}"));
        }
        (Some(_), _) => page.paragraph(
            YELLOW,
            &format!("{indent}WARN "),
            &format!(
                "It did not take effect in the last run. Restart the agent, look for a setting that overrides it, \
                 or run shim advise --undo {}.",
                outcome.id
            ),
        ),
        (None, _) => page.paragraph(Style::new(), &indent, &format!("{predicted} No run has shown it yet.")),
    }
}

fn answer(page: &mut Page, what_if: &WhatIf, spend: f64) {
    let change = dollars(what_if.change_usd.abs());
    let share = percent(what_if.change_usd.abs() / spend.max(f64::MIN_POSITIVE));
    let difference = match what_if.change_usd {
        _ if change == dollars(0.0) => "the same".to_owned(),
        ..0.0 => format!("~{change} less ({share})"),
        _ => format!("~{change} more ({share})"),
    };
    page.paragraph(
        Style::new(),
        "",
        &format!("With that change: {}, which is {difference}.", about(Some(what_if.spend_usd))),
    );
    page.heading("It assumes");
    what_if.assumptions.iter().for_each(|assumption| page.paragraph(Style::new(), "  - ", assumption));
}
