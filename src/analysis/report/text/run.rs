//! The report of one run. It leads with what a person can act on, and leaves out what is empty.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Align::{Bar, Left, Right};
use super::ledger::day_and_time;
use super::page::{BOLD, DIM, Page, RED, bar};
use super::{Amounts, cause_name, count, notes, percent, roughly, traffic_cells};
use crate::analysis::report::conversations::ShortIds;
use crate::analysis::report::{ConversationRow, PartRow, Spender, Summary, ValueRow, sum_known};
use crate::record::{PathTraffic, Purpose};
use crate::terminal::{clipped, counted, grouped, wrapped};

/// The rest of each list is in `--json` and `--html`.
const PARTS: usize = 6;
const MISSES: usize = 3;
const SPENDERS: usize = 5;
const HOSTS: usize = 3;
const PATHS: usize = 3;
const CREDENTIALS: usize = 3;
const LEAST_PAUSE_MS: u64 = 1_000;
const BAR_COLUMNS: usize = 24;

/// `hooks` is what the hooks did, as lines that are ready to print.
pub fn run(summary: &Summary, hooks: &[String]) -> String {
    let mut page = Page::default();
    let title = clipped(&summary.title, 24);
    page.line(&format!("{BOLD}{title}{BOLD:#}: {}", wrapped(&summary.activity(), title.width() + 2)));
    if summary.requests > 0 {
        totals(&mut page, summary);
        findings(&mut page, summary);
        sections(&mut page, summary);
        parts(&mut page, &summary.parts, summary.amounts());
        misses(&mut page, summary);
        spenders(&mut page, summary, "By model", &summary.by_model);
        if summary.by_agent.iter().any(|agent| agent.purpose != Some(Purpose::Main)) {
            spenders(&mut page, summary, "By agent", &summary.by_agent);
        }
        conversations(&mut page, summary);
    }
    if summary.requests > 0 || !summary.values.rows.is_empty() {
        values(&mut page, summary);
    }
    page.blocked(&summary.blocked);
    if !hooks.is_empty() {
        page.heading("Hooks");
        hooks.iter().for_each(|line| page.line(line));
    }
    traffic(&mut page, summary);
    paths(&mut page, &summary.other_paths);
    page.gap();
    summary.notes.iter().for_each(|note| page.note(&note.sentence()));
    notes::warnings(summary).iter().for_each(|warning| page.warn(warning));
    page.finish().trim_end().to_owned() + "\n"
}

fn totals(page: &mut Page, summary: &Summary) {
    let exact = summary.exact;
    let cache = summary.cache_hit_rate.map_or_else(String::new, |rate| {
        format!(
            "{} from the cache, {} written, {} fresh",
            percent(rate),
            count(exact.cache_creation_input_tokens),
            count(exact.uncached_input_tokens)
        )
    });
    let cut_off = if summary.cut_off > 0 {
        format!(", {} cut off", counted(summary.cut_off, "reply"))
    } else {
        String::new()
    };
    let rows = [
        ("Spend", summary.spend(), summary.spend_note()),
        (
            "Input",
            count(exact.input_tokens),
            format!("tokens{}{cache}", if cache.is_empty() { "" } else { ": " }),
        ),
        ("Output", count(exact.output_tokens), format!("tokens{cut_off}")),
    ];
    let width = rows.iter().map(|(_, figure, _)| figure.len()).max().unwrap_or(0);
    for (name, figure, note) in rows {
        page.line(&format!(
            "  {name:<7}{BOLD}{figure:>width$}{BOLD:#} {DIM}{}{DIM:#}",
            wrapped(&note, 10 + width)
        ));
    }
    for (index, quota) in summary.quota_phrases().iter().enumerate() {
        page.paragraph(Style::new(), if index == 0 { "  Quota  " } else { "         " }, quota);
    }
    // Under a second, the rest is the client's own work between requests.
    if summary.time.tools + summary.time.person >= LEAST_PAUSE_MS {
        page.paragraph(Style::new(), "  Time   ", &summary.time.phrase());
    }
}

fn findings(page: &mut Page, summary: &Summary) {
    let Some(width) = summary.findings.iter().map(|finding| summary.about(finding.spend_usd).len()).max()
    else {
        return;
    };
    page.heading("What to do");
    for finding in &summary.findings {
        let lead = format!("  {:>width$}  ", summary.about(finding.spend_usd));
        let indent = " ".repeat(lead.len());
        page.paragraph(BOLD, &lead, &finding.title);
        page.line(&format!("{indent}{DIM}{}{DIM:#}", wrapped(&finding.evidence, indent.len())));
        page.paragraph(Style::new(), &indent, &finding.step_with_saving(summary.amounts()));
    }
}

fn sections(page: &mut Page, summary: &Summary) {
    let Some(input) = summary.exact.input_tokens.filter(|&input| input > 0) else { return };
    let rows = summary.approximate.tokens_by_section.iter().filter(|(_, tokens)| **tokens > 0).map(
        |(section, &tokens)| {
            let share = tokens as f64 / input as f64;
            vec![section.name().to_owned(), roughly(tokens), percent(share), bar(share, BAR_COLUMNS)]
        },
    );
    page.table(&[("Input by section", Left), ("tokens", Right), ("", Right), ("", Bar)], rows);
}

/// The first `most` of `rows`, and the rest. A single row is not worth summing up.
fn split<T>(rows: &[T], most: usize) -> (&[T], &[T]) {
    rows.split_at(if rows.len() > most + 1 { most } else { rows.len() })
}

pub(super) fn parts(page: &mut Page, parts: &[PartRow], amounts: Amounts) {
    let (shown, rest) = split(parts, PARTS);
    if shown.is_empty() {
        return;
    }
    let tokens = roughly(rest.iter().map(|part| part.tokens).sum());
    let spend = amounts.about(sum_known(rest.iter().map(|part| part.spend_usd)));
    let rest = (!rest.is_empty())
        .then(|| vec![format!("{} more", rest.len()), String::new(), String::new(), tokens, spend]);
    let rows = shown.iter().map(|part| part.cells(amounts)).chain(rest);
    page.figures("Input by part", &["size", "requests", "tokens", "spend"], rows);
}

fn misses(page: &mut Page, summary: &Summary) {
    let mut misses: Vec<_> = summary.cache_misses.iter().collect();
    if misses.is_empty() {
        return;
    }
    misses.sort_by_key(|miss| std::cmp::Reverse(miss.tokens));
    let rest = misses.split_off(misses.len().min(MISSES));
    misses.sort_by_key(|miss| miss.request);
    page.heading("Cache misses");
    for miss in misses {
        let text = format!(
            "{} tokens, {}, {}: {}",
            grouped(miss.tokens),
            summary.about(miss.spend_usd),
            cause_name(miss.cause),
            miss.culprit
        );
        page.paragraph(Style::new(), &format!("  request {}  ", miss.request), &text);
    }
    if !rest.is_empty() {
        page.note(&format!(
            "and {} more, {}",
            rest.len(),
            summary.about(sum_known(rest.iter().map(|miss| miss.spend_usd)))
        ));
    }
}

fn spenders(page: &mut Page, summary: &Summary, heading: &str, spenders: &[Spender]) {
    let row = |one: &Spender| {
        one.cells(if one.input_tokens.is_some() { summary.about(one.spend_usd) } else { count(None) })
    };
    let (shown, rest) = split(spenders, SPENDERS);
    let sum = |field: fn(&Spender) -> Option<u64>| {
        count(rest.iter().filter_map(field).reduce(|sum, tokens| sum + tokens))
    };
    let spend = summary.about(sum_known(rest.iter().map(|spender| spender.spend_usd)));
    let (input, output) = (sum(|one| one.input_tokens), sum(|one| one.output_tokens));
    let total = vec![
        format!("{} more", rest.len()),
        sum(|one| Some(one.requests)),
        input,
        output,
        String::new(),
        spend,
    ];
    let rows = shown.iter().map(row).chain((!rest.is_empty()).then_some(total));
    page.figures(heading, &["requests", "input", "output", "first token", "spend"], rows);
}

fn conversations(page: &mut Page, summary: &Summary) {
    let all = &summary.conversations;
    if all.len() > 1 {
        let (ids, (shown, _)) = (ShortIds::among(all), split(all, SPENDERS));
        let cells = |row: &ConversationRow| {
            let spend = row.spend_usd.map(|dollars| summary.about(Some(dollars))).unwrap_or_default();
            vec![ids.of(row), day_and_time(row.started_at), grouped(row.requests), spend]
        };
        page.figures("By conversation", &["started", "requests", "spend"], shown.iter().map(cells));
        page.rest(all.len(), shown.len());
    }
}

fn values(page: &mut Page, summary: &Summary) {
    let values = &summary.values;
    if values.rows.is_empty() {
        page.gap();
        let scope = match (summary.inspection_incomplete, summary.blocked.requests) {
            (1.., _) => " in what was inspected",
            (0, 1..) => " in what was sent",
            (0, 0) => "",
        };
        return page.paragraph(BOLD, "Sensitive values", &format!(": none found{scope}"));
    }
    page.heading("Sensitive values");
    let listed = |counts: &std::collections::BTreeMap<_, u64>| {
        counts
            .iter()
            .map(|(entity, &number)| format!("{} {entity}", grouped(number)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    for (section, counts) in &values.entities_by_section {
        page.paragraph(Style::new(), &format!("  {:<13}", format!("in {}", section.name())), &listed(counts));
    }
    if !values.response_entities.is_empty() {
        let trips = counted(values.round_trips, "round trip");
        page.paragraph(
            Style::new(),
            "  in replies   ",
            &format!("{} ({trips})", listed(&values.response_entities)),
        );
    }
    if !summary.is_saved {
        page.rotate(&values.rows, ValueRow::first_sources);
    } else if !values.rotate.is_empty() {
        let credentials = counted(values.rotate.len() as u64, "credential");
        page.paragraph(
            RED,
            "  rotate       ",
            &format!("{credentials} reached the provider. Run shim compare."),
        );
        for row in values.rows.iter().filter(|row| row.should_be_rotated()).take(CREDENTIALS) {
            page.paragraph(
                Style::new(),
                &" ".repeat(15),
                &format!("{}, from {}", row.what_and_where(), row.first_sources()),
            );
        }
    }
}

fn traffic(page: &mut Page, summary: &Summary) {
    if summary.other_traffic.is_empty() {
        return;
    }
    let rows = summary.other_traffic.iter().take(HOSTS).map(traffic_cells);
    page.figures("Other traffic", &["tunnels", "requests", "sent", "received"], rows);
    let rest: Vec<_> = summary.other_traffic.iter().skip(HOSTS).map(|row| &*row.host).collect();
    match rest.len() {
        0 => {}
        1..=8 => page.note(&format!("and {}", rest.join(", "))),
        more => page.note(&format!("and {more} more hosts, which --json lists")),
    }
}

/// A request with no body is left to `--json` and `--html`.
fn paths(page: &mut Page, paths: &[PathTraffic]) {
    let sent = Vec::from_iter(paths.iter().filter(|row| row.bytes_sent > 0 || !row.scanned));
    let (shown, _) = split(&sent, PATHS);
    if !shown.is_empty() {
        page.figures("By path", &["requests", "sent", "scanned"], shown.iter().map(|row| row.cells()));
        page.rest(paths.len(), shown.len());
    }
}
