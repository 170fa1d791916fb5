//! A report as one page. It has no script and loads nothing, and its policy forbids both, so a
//! name from the wire could do no harm even if it were not escaped.

mod breakdown;
mod context;
mod period;
mod plot;
mod run;

use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use period::period;
pub use run::page;

use super::Exact;
use super::text::{count, percent};
use crate::analysis::measure::Time;
use crate::terminal::{counted, duration, grouped, printable};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Keeps the page light. `--json` has every row.
const MAX_ROWS: usize = 2_000;
/// The rest of a table starts folded.
const OPEN_ROWS: usize = 10;
/// Every credential is listed, and past this many the rest start folded.
const OPEN_CREDENTIALS: usize = 30;

struct Document<'a> {
    title: &'a str,
    when: &'a str,
    /// What the page is of, under its title.
    subject: String,
    figures: Markup,
    warnings: Vec<String>,
    /// Each with its heading. One with no body is left out.
    sections: Vec<(&'a str, Markup)>,
    footer: String,
}

impl Document<'_> {
    fn render(self) -> String {
        let title = printable(self.title);
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) ", " (self.when) " · shim" }
                    style { (PreEscaped(STYLE)) }
                }
                body { main {
                    header {
                        p.mark { "shim" }
                        h1 { (title) }
                        p { (printable(&self.subject)) " · " (self.when) }
                    }
                    dl.figures { (self.figures) }
                    (list("warnings", self.warnings.iter().map(|warning| html! { (printable(warning)) })))
                    @for (heading, body) in &self.sections {
                        @if !body.0.is_empty() { section { h2 { (heading) } (body) } }
                    }
                    footer { (printable(&self.footer)) }
                } }
            }
        };
        page.into_string()
    }
}

/// Nothing, if there are no items.
fn list(class: &str, items: impl Iterator<Item = Markup>) -> Markup {
    let items = html! { @for item in items { li { (item) } } };
    html! { @if !items.0.is_empty() { ul class=(class) { (items) } } }
}

/// A column whose name starts with `#` holds numbers.
fn table(columns: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> Markup {
    folded_table(columns, rows, OPEN_ROWS, None)
}

/// The first `open` rows, and the rest folded. A link to `anchor` unfolds them.
fn folded_table(
    columns: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    open: usize,
    anchor: Option<&str>,
) -> Markup {
    let (length, rows) = (rows.len(), Vec::from_iter(rows.take(MAX_ROWS)));
    // Two rows are not worth a fold.
    let (top, rest) = rows.split_at(if length > open + 2 { open } else { length });
    let class = |column: &str| match column {
        "#Spend" | "#Extra spend" => Some("n spend"),
        _ => column.starts_with('#').then_some("n"),
    };
    let draw = |rows: &[Vec<String>], id: Option<&str>| {
        html! { table id=[id] {
            thead { tr { @for column in columns {
                th scope="col" class=[class(column)] { (column.trim_start_matches('#')) }
            } } }
            tbody { @for cells in rows {
                tr { @for (cell, column) in cells.iter().zip(columns) {
                    // On a narrow screen a row is a card, and each figure needs its own name.
                    td class=[class(column)] data-name=[column.strip_prefix('#')] { (printable(cell)) }
                } }
            } }
        } }
    };
    html! {
        @if !top.is_empty() { (draw(top, anchor.filter(|_| rest.is_empty()))) }
        @if !rest.is_empty() { details {
            summary {
                "Show " (grouped(rest.len() as u64)) " more"
                @if length > MAX_ROWS { ", of " (grouped((length - top.len()) as u64)) " that --json lists" }
            }
            (draw(rest, anchor))
        } }
    }
}

fn figure(name: &str, figure: &str, note: &str, is_alarm: bool) -> Markup {
    html! { div { dt { (name) } dd.figure { (figure) } dd.note.alarm[is_alarm] { (note) } } }
}

fn token_figures(exact: Exact, cache_hit_rate: Option<f64>, output_note: &str) -> Markup {
    let hits = cache_hit_rate.map(|rate| percent(rate) + " from the cache").unwrap_or_default();
    html! {
        (figure("Input tokens", &count(exact.input_tokens), &hits, false))
        (figure("Output tokens", &count(exact.output_tokens), output_note, false))
    }
}

/// Each credential's id, what it is, and what completes "from …".
fn credentials(rows: Vec<(&str, String, String)>) -> Markup {
    let (top, rest) = rows.split_at(rows.len().min(OPEN_CREDENTIALS));
    let items = |rows: &[(&str, String, String)]| {
        let item = |(id, what, origin): &(&str, String, String)| {
            html! { span.id { (id) } span { strong { (printable(what)) } ", from " (printable(origin)) } }
        };
        list("credentials", rows.iter().map(item))
    };
    html! { @if !rows.is_empty() { div.rotate {
        h3 { "Rotate " (counted(rows.len() as u64, "credential")) " that reached the provider" }
        (items(top))
        @if !rest.is_empty() { details { summary { "Show " (grouped(rest.len() as u64)) " more" } (items(rest)) } }
    } } }
}

/// An item under "What to do". `meaning` says whether `amount` is a cost or a saving.
fn suggestion(amount: &str, meaning: &str, [title, evidence, step]: [&str; 3]) -> Markup {
    html! {
        span.amount { (amount) small { (meaning) } }
        div { strong { (printable(title)) } p { (printable(evidence)) } p.step { (printable(step)) } }
    }
}

fn time_spent(time: Time) -> Markup {
    let all: f64 = time.uses().map(|(_, ms)| ms as f64).sum();
    let class = |name| match name {
        "model" => "output",
        "tools" => "tools",
        _ => "unmeasured",
    };
    let keys = time.uses().map(|(name, ms)| {
        let amount = format!("{} · {}", duration(ms as f64 / 1e3), percent(ms as f64 / all));
        html! { i class=(class(name)) {} (name) " " span { (amount) } }
    });
    html! { @if all > 0.0 {
        div.meter { @for (name, ms) in time.uses() { i class=(class(name)) style={ "flex:" (ms) } {} } }
        (list("legend", keys))
    } }
}
