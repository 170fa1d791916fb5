//! Context by request: a stacked bar for each, with cache misses marked.

use maud::{Markup, html};

use super::list;
use crate::analysis::report::text::cause_name;
use crate::analysis::report::{ExchangeRow, Summary};
use crate::record::Section;
use crate::terminal::{grouped, printable};

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 280.0;
/// Room for the axes' labels, and above for a miss's mark.
const LEFT: f64 = 44.0;
const RIGHT: f64 = 16.0;
const BOTTOM: f64 = 24.0;
const TOP: f64 = 22.0;
const WIDEST_BAR: f64 = 56.0;
/// With more requests than this, each bar is the largest of several.
const MAX_BARS: usize = 300;

/// The sections of the prompt as it was sent. A further pass reads the same context again: it adds to the
/// bill, and not to the context.
fn context(row: &ExchangeRow) -> impl Iterator<Item = (Section, u64)> {
    row.tokens_by_section.iter().map(|(&section, &tokens)| match section {
        Section::Other => (section, tokens.saturating_sub(row.later_pass_tokens)),
        _ => (section, tokens),
    })
}

fn input(row: &ExchangeRow) -> u64 {
    context(row).map(|(_, tokens)| tokens).sum()
}

/// The least of 1, 2 and 5 times a power of ten that covers `most` in five steps.
fn step(most: u64) -> u64 {
    (0..19)
        .flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)))
        .find(|&step| step >= most.div_ceil(5))
        .unwrap_or(most)
}

fn short(tokens: u64) -> String {
    match tokens {
        ..1_000 => tokens.to_string(),
        1_000..1_000_000 => format!("{}k", tokens as f64 / 1e3),
        _ => format!("{}M", tokens as f64 / 1e6),
    }
}

/// A coordinate, to a tenth of a unit.
fn at(coordinate: f64) -> String {
    format!("{coordinate:.1}")
}

pub(super) fn draw(summary: &Summary) -> Markup {
    let Some(most) = summary.exchanges.iter().map(input).max().filter(|&most| most > 0) else {
        return html! {};
    };
    let grid_step = step(most);
    let ceiling = most.next_multiple_of(grid_step);
    let y = |tokens: u64| HEIGHT - BOTTOM - (HEIGHT - BOTTOM - TOP) * tokens as f64 / ceiling as f64;
    let groups: Vec<_> = summary.exchanges.chunks(summary.exchanges.len().div_ceil(MAX_BARS)).collect();
    let slot = (WIDTH - LEFT - RIGHT) / groups.len() as f64;
    let label_every = step(groups.len() as u64 / 4) as usize;
    let mut totals = Section::ALL.map(|section| (section, 0));
    for (section, tokens) in summary.exchanges.iter().flat_map(context) {
        totals[section as usize].1 += tokens;
    }
    let present = totals.iter().filter(|(_, tokens)| *tokens > 0);
    let keys = present.map(|(section, tokens)| {
        html! { i class=(section.name()) {} (section.name()) " " span { "~" (grouped(*tokens)) } }
    });
    let miss_key = (!summary.cache_misses.is_empty()).then(|| html! { b.alarm { "▼" } " cache miss" });
    let description = "Input tokens of each request, by section. The table of requests has the figures.";
    html! {
        (list("legend", keys.chain(miss_key)))
        div.scroll { svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(description) {
            @for tokens in (0..=ceiling).step_by(grid_step as usize) {
                path.grid d={ "M" (LEFT) " " (at(y(tokens))) "H" (WIDTH) } {}
                text x=(LEFT - 8.0) y=(at(y(tokens))) dy="4" text-anchor="end" { (short(tokens)) }
            }
            @for (index, group) in groups.iter().enumerate() {
                @let middle = LEFT + slot * (index as f64 + 0.5);
                (bar(summary, group, middle, (slot * 0.78).min(WIDEST_BAR), &y))
                @if (index + 1) % label_every == 0 {
                    text x=(at(middle)) y=(HEIGHT - 6.0) text-anchor="middle" { (group[group.len() - 1].request) }
                }
            }
        } }
    }
}

fn bar(summary: &Summary, group: &[ExchangeRow], middle: f64, width: f64, y: &impl Fn(u64) -> f64) -> Markup {
    let Some(row) = group.iter().max_by_key(|row| input(row)) else { return html! {} };
    let sections = || context(row).filter(|(_, tokens)| *tokens > 0);
    let below = |section: Section| {
        context(row).filter(|(lower, _)| *lower < section).map(|(_, tokens)| tokens).sum::<u64>()
    };
    let requests = group[0].request..=group[group.len() - 1].request;
    let miss = summary.cache_misses.iter().find(|miss| requests.contains(&miss.request));
    html! { g.bar {
        title {
            "Request " (row.request) ": " (grouped(input(row))) " tokens"
            @for (section, tokens) in sections() { "\n" (section.name()) " ~" (grouped(tokens)) }
            @if let Some(miss) = miss {
                "\nCache miss in request " (miss.request) ", " (cause_name(miss.cause)) ": "
                (printable(&miss.culprit.to_string()))
            }
        }
        @for (section, tokens) in sections() {
            @let (bottom, top) = (y(below(section)), y(below(section) + tokens));
            rect class=(section.name()) x=(at(middle - width / 2.0)) y=(at(top))
                width=(at(width)) height=(at(bottom - top)) {}
        }
        @if miss.is_some() { path.miss d={ "M" (at(middle)) " " (at(y(input(row)) - 4.0)) "l-6 -11h12z" } {} }
    } }
}
