//! The report as one page. It has no script and loads nothing, and its policy forbids both, so a
//! name from the wire could do no harm even if it were not escaped.

mod breakdown;
mod chart;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::text::{cause_name, count, percent, traffic_cells, wait, warnings};
use super::{Spender, Summary};
use crate::analysis::measure::Verdict;
use crate::terminal::{counted, grouped, printable};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Keeps the page light. `--json` has every row.
const MAX_ROWS: usize = 2_000;
/// A longer table starts folded.
const OPEN_ROWS: usize = 12;

/// `hooks` is what the hooks did, as lines.
pub fn page(summary: &Summary, hooks: &[String]) -> String {
    let title = printable(&summary.title);
    let when =
        summary.started_at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%-d %B %Y, %H:%M");
    let sections = [
        ("What to do", findings(summary)),
        ("Context by request", html! { (chart::draw(summary)) (misses(summary)) }),
        ("Spend by part", breakdown::draw(summary)),
        ("Sensitive values", values(summary)),
        (
            "Who spent it",
            html! {
                (spenders(summary, "Model", &summary.by_model))
                (spenders(summary, "Agent", &summary.by_agent))
            },
        ),
        ("Hooks", html! { @for line in hooks { pre { (printable(line)) } } }),
        ("Other traffic", traffic(summary)),
        ("Requests", requests(summary)),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) ", " (when) " · shim" }
                style { (PreEscaped(STYLE)) }
            }
            body { main {
                header {
                    p.mark { "shim" }
                    h1 { (title) }
                    p { (summary.activity()) " · " (printable(&summary.project)) " · " (when) }
                }
                (figures(summary))
                (list("warnings", warnings(summary).iter().map(|warning| html! { (printable(warning)) })))
                @for (heading, body) in sections {
                    @if !body.0.is_empty() { section { h2 { (heading) } (body) } }
                }
                footer {
                    (printable(&summary.subject())) ". Counts are the provider's own; figures marked ~ are "
                    "inferred. Prices were read on " (summary.approximate.priced_on) "."
                }
            } }
        }
    };
    page.into_string()
}

/// Nothing, if there are no items.
fn list(class: &str, items: impl Iterator<Item = Markup>) -> Markup {
    let items = html! { @for item in items { li { (item) } } };
    html! { @if !items.0.is_empty() { ul class=(class) { (items) } } }
}

/// A column whose name starts with `#` holds numbers.
fn table(columns: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> Markup {
    let class = |column: &str| column.starts_with('#').then_some("n");
    let length = rows.len();
    let table = html! {
        div.scroll { table {
            thead { tr { @for column in columns {
                th scope="col" class=[class(column)] { (column.trim_start_matches('#')) }
            } } }
            tbody { @for cells in rows.take(MAX_ROWS) {
                tr { @for (cell, column) in cells.iter().zip(columns) {
                    td class=[class(column)] { (printable(cell)) }
                } }
            } }
        } }
    };
    match length {
        0 => html! {},
        1..=OPEN_ROWS => table,
        _ => html! { details {
            summary {
                "Show " @if length > MAX_ROWS { "the first " (grouped(MAX_ROWS as u64)) " of " }
                (grouped(length as u64)) " rows by " (columns[0].to_lowercase())
            }
            (table)
        } },
    }
}

fn figures(summary: &Summary) -> Markup {
    let values = &summary.values;
    let hits = summary.cache_hit_rate.map(|rate| percent(rate) + " from the cache").unwrap_or_default();
    let output = match summary.cut_off {
        0 => "reasoning included".to_owned(),
        replies => counted(replies, "reply") + " cut off",
    };
    let rotate = match values.rotate.len() {
        0 => counted(values.round_trips, "round trip"),
        credentials => counted(credentials as u64, "credential") + " to rotate",
    };
    let figure = |name: &str, figure: String, note: String, is_alarm: bool| {
        html! { div { dt { (name) } dd.figure { (figure) } dd.note.alarm[is_alarm] { (note) } } }
    };
    html! { dl.figures {
        (figure("Spend", summary.spend(), summary.spend_note(), false))
        (figure("Input tokens", count(summary.exact.input_tokens), hits, false))
        (figure("Output tokens", count(summary.exact.output_tokens), output, false))
        (figure("Sensitive values sent", grouped(values.entities.values().sum()), rotate, !values.rotate.is_empty()))
    } }
}

fn findings(summary: &Summary) -> Markup {
    let items = summary.findings.iter().map(|finding| {
        html! {
            span.amount { (summary.about(finding.spend_usd)) }
            div {
                strong { (printable(&finding.title)) }
                p { (printable(&finding.evidence)) }
                p.step { (finding.step) }
            }
        }
    });
    list("findings", items)
}

fn misses(summary: &Summary) -> Markup {
    let rows = summary.cache_misses.iter().map(|miss| {
        vec![
            format!("Request {}", miss.request),
            cause_name(miss.cause),
            miss.culprit.to_string(),
            grouped(miss.tokens),
            summary.about(miss.spend_usd),
        ]
    });
    table(&["Cache miss", "Cause", "Culprit", "#Tokens", "#Extra spend"], rows)
}

fn values(summary: &Summary) -> Markup {
    let mut rows: Vec<_> = summary.values.rows.iter().collect();
    rows.sort_by_key(|row| row.rank());
    let rotate = rows.iter().filter(|row| row.should_be_rotated()).take(OPEN_ROWS);
    let rotate = rotate.map(|row| {
        html! { "Rotate " strong { (printable(&row.what_and_where())) } " from " (printable(&row.source)) ". It reached the provider." }
    });
    let cells = rows.iter().map(|row| {
        let verdict = match row.verdict {
            Verdict::Sent => "sent".to_owned(),
            Verdict::RoundTrip => format!("round trip: {}", row.came_back()),
            Verdict::ModelOnly => "written first by the model".to_owned(),
        };
        let mut cells = row.cells();
        cells.insert(3, verdict);
        cells
    });
    html! {
        (list("warnings alarm", rotate))
        (list("warnings", summary.blocked.sentences().iter().map(|sentence| html! { "Blocked, and not sent: " (printable(sentence)) })))
        (table(&["Value", "What", "Came in by", "Verdict", "#First request", "#Times sent"], cells))
    }
}

fn spenders(summary: &Summary, heading: &str, spenders: &[Spender]) -> Markup {
    let rows = spenders.iter().map(|one| one.cells(summary.about(one.spend_usd)));
    table(&[heading, "#Requests", "#Input", "#Output", "#First token", "#Spend"], rows)
}

fn traffic(summary: &Summary) -> Markup {
    let rows = summary.other_traffic.iter().map(traffic_cells);
    table(&["Host", "#Tunnels", "#Requests", "#Sent", "#Received"], rows)
}

fn requests(summary: &Summary) -> Markup {
    let rows = summary.exchanges.iter().map(|row| {
        let ending = row.error.as_deref().or(row.stop_reason.as_deref()).unwrap_or_default();
        vec![
            format!("Request {}", row.request),
            row.model.as_deref().unwrap_or_default().to_owned(),
            ending.to_owned(),
            count(row.usage.map(|usage| usage.cache_read_input_tokens)),
            count(row.usage.map(|usage| usage.cache_creation_input_tokens)),
            count(row.usage.map(|usage| usage.input_tokens)),
            count(row.usage.map(|usage| usage.output_tokens)),
            wait(row.first_token_ms),
            row.usage.map(|_| summary.about(row.spend_usd)).unwrap_or_default(),
        ]
    });
    table(
        &["Request", "Model", "Ended", "#Read", "#Written", "#Fresh", "#Output", "#First token", "#Spend"],
        rows,
    )
}
