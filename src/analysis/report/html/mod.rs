//! The report as one page. It has no script and loads nothing, and its policy forbids both, so a
//! name from the wire could do no harm even if it escaped [`Text`].

mod breakdown;
mod chart;

use std::fmt::{self, Display};

use super::text::{cause_name, count, percent, traffic_cells, warnings};
use super::{Spender, Summary};
use crate::analysis::measure::Verdict;
use crate::terminal::{counted, duration, grouped, printable};

const STYLE: &str = include_str!("style.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Keeps the page light. `--json` has every row.
const MAX_ROWS: usize = 2_000;
/// A longer table starts folded.
const OPEN_ROWS: usize = 12;

/// Text that stays text, in an element or an attribute.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(self.0).chars().try_for_each(|c| {
            if matches!(c, '<' | '>' | '&' | '"' | '\'') {
                write!(f, "&#{};", c as u32)
            } else {
                write!(f, "{c}")
            }
        })
    }
}

/// `hooks` is what the hooks did, as lines.
pub fn page(summary: &Summary, hooks: &[String]) -> String {
    let (title, session) = (Text(&summary.title), Text(&summary.session));
    let when =
        summary.started_at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%-d %B %Y, %H:%M");
    let sections = [
        figures(summary),
        list("warnings", warnings(summary).iter().map(|warning| Text(warning).to_string())),
        section("What to do", &findings(summary)),
        section("Context by request", &(chart::draw(summary) + &misses(summary))),
        section("Spend by part", &breakdown::draw(summary)),
        section("Sensitive values", &values(summary)),
        section(
            "Who spent it",
            &(spenders(summary, "Model", &summary.by_model) + &spenders(summary, "Agent", &summary.by_agent)),
        ),
        section("Hooks", &hooks.iter().map(|line| format!("<pre>{}</pre>", Text(line))).collect::<String>()),
        section("Other traffic", &traffic(summary)),
        section("Requests", &requests(summary)),
    ];
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}, {when} · shim</title>
<style>{STYLE}</style>
</head>
<body><main>
<header><p class="mark">shim</p><h1>{title}</h1><p>{} · {} · {when}</p></header>
{}
<footer>Run {session}. Counts are the provider's own; figures marked ~ are inferred. Prices were read on {}.</footer>
</main></body>
</html>
"#,
        Text(&summary.activity()),
        Text(&summary.project),
        sections.join("\n"),
        summary.approximate.priced_on,
    )
}

fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("<section><h2>{heading}</h2>{body}</section>") }
}

/// `items` are markup.
fn list(class: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("<li>{item}</li>")).collect();
    if items.is_empty() { items } else { format!(r#"<ul class="{class}">{items}</ul>"#) }
}

/// A column whose name starts with `#` holds numbers. Cells are text.
fn table(columns: &[&str], rows: impl ExactSizeIterator<Item = Vec<String>>) -> String {
    let class = |column: &str| if column.starts_with('#') { r#" class="n""# } else { "" };
    let head: String = columns
        .iter()
        .map(|column| format!(r#"<th scope="col"{}>{}</th>"#, class(column), column.trim_start_matches('#')))
        .collect();
    let row = |cells: Vec<String>| {
        let cells: String = cells
            .iter()
            .zip(columns)
            .map(|(cell, column)| format!("<td{}>{}</td>", class(column), Text(cell)))
            .collect();
        format!("<tr>{cells}</tr>")
    };
    let (length, subject) = (rows.len(), columns[0].to_lowercase());
    let body: String = rows.take(MAX_ROWS).map(row).collect();
    let table = format!(
        r#"<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"#
    );
    match length {
        0 => String::new(),
        1..=OPEN_ROWS => table,
        _ if length <= MAX_ROWS => {
            format!(
                "<details><summary>Show {} rows by {subject}</summary>{table}</details>",
                grouped(length as u64)
            )
        }
        _ => format!(
            "<details><summary>Show the first {} of {} rows by {subject}</summary>{table}</details>",
            grouped(MAX_ROWS as u64),
            grouped(length as u64)
        ),
    }
}

fn figures(summary: &Summary) -> String {
    let values = &summary.values;
    let hits =
        summary.cache_hit_rate.map(|rate| format!("{} from the cache", percent(rate))).unwrap_or_default();
    let rotate = if values.rotate.is_empty() {
        counted(values.round_trips, "round trip")
    } else {
        counted(values.rotate.len() as u64, "credential") + " to rotate"
    };
    let figures = [
        ("Spend", summary.spend(), summary.spend_note(), ""),
        ("Input tokens", count(summary.exact.input_tokens), hits, ""),
        (
            "Output tokens",
            count(summary.exact.output_tokens),
            if summary.cut_off > 0 {
                format!("{} cut off", counted(summary.cut_off, "reply"))
            } else {
                "reasoning included".to_owned()
            },
            "",
        ),
        (
            "Sensitive values sent",
            grouped(values.entities.values().sum()),
            rotate,
            if values.rotate.is_empty() { "" } else { " alarm" },
        ),
    ];
    let figures = figures.map(|(name, figure, note, class)| {
        format!(
            r#"<div><dt>{name}</dt><dd class="figure">{}</dd><dd class="note{class}">{note}</dd></div>"#,
            Text(&figure)
        )
    });
    format!(r#"<dl class="figures">{}</dl>"#, figures.concat())
}

fn findings(summary: &Summary) -> String {
    let items = summary.findings.iter().map(|finding| {
        let [title, evidence, step] = [&finding.title, &finding.evidence, &finding.step].map(|text| Text(text));
        format!(r#"<span class="amount">{}</span><div><strong>{title}</strong><p>{evidence}</p><p class="step">{step}</p></div>"#, Text(&summary.about(finding.spend_usd)))
    });
    list("findings", items)
}

fn misses(summary: &Summary) -> String {
    let rows = summary.cache_misses.iter().map(|miss| {
        vec![
            format!("Request {}", miss.request),
            cause_name(miss.cause).to_owned(),
            miss.culprit.to_string(),
            grouped(miss.tokens),
            summary.about(miss.spend_usd),
        ]
    });
    table(&["Cache miss", "Cause", "Culprit", "#Tokens", "#Extra spend"], rows)
}

fn values(summary: &Summary) -> String {
    let mut rows: Vec<_> = summary.values.rows.iter().collect();
    rows.sort_by_key(|row| row.rank());
    let rotate = rows.iter().filter(|row| row.should_be_rotated()).take(OPEN_ROWS);
    let rotate = list(
        "warnings alarm",
        rotate.map(|row| {
            format!(
                "Rotate <strong>{}</strong> from {}. It reached the provider.",
                Text(&row.what()),
                Text(&row.source)
            )
        }),
    );
    let cells = rows.iter().map(|row| {
        let verdict = match row.verdict {
            Verdict::Sent => "sent".to_owned(),
            Verdict::RoundTrip => format!("round trip: {}", row.came_back()),
            Verdict::ModelOnly => "written first by the model".to_owned(),
        };
        vec![
            row.id.clone(),
            row.what(),
            row.source.clone(),
            verdict,
            row.extent.first_request.map(|number| number.to_string()).unwrap_or_default(),
            grouped(row.extent.times_sent),
        ]
    });
    rotate + &table(&["Value", "What", "Came in by", "Verdict", "#First request", "#Times sent"], cells)
}

fn wait(milliseconds: Option<u32>) -> String {
    milliseconds.map(|ms| duration(f64::from(ms) / 1e3)).unwrap_or_default()
}

fn spenders(summary: &Summary, heading: &str, spenders: &[Spender]) -> String {
    let rows = spenders.iter().map(|one| {
        vec![
            one.name.clone(),
            grouped(one.requests),
            count(one.input_tokens),
            count(one.output_tokens),
            wait(one.first_token_ms),
            summary.about(one.spend_usd),
        ]
    });
    table(&[heading, "#Requests", "#Input", "#Output", "#First token", "#Spend"], rows)
}

fn traffic(summary: &Summary) -> String {
    let rows = summary.other_traffic.iter().map(traffic_cells);
    table(&["Host", "#Tunnels", "#Requests", "#Sent", "#Received"], rows)
}

fn requests(summary: &Summary) -> String {
    let rows = summary.exchanges.iter().map(|row| {
        let ending = row.error.as_deref().or(row.stop_reason.as_deref()).unwrap_or_default();
        let names = [
            format!("Request {}", row.request),
            row.model.as_deref().unwrap_or_default().to_owned(),
            ending.to_owned(),
        ];
        let counts = row.usage.map_or([None; 4], |usage| {
            [
                usage.cache_read_input_tokens,
                usage.cache_creation_input_tokens,
                usage.input_tokens,
                usage.output_tokens,
            ]
            .map(Some)
        });
        names
            .into_iter()
            .chain(counts.map(count))
            .chain([
                wait(row.first_token_ms),
                row.usage.map(|_| summary.about(row.spend_usd)).unwrap_or_default(),
            ])
            .collect()
    });
    table(
        &["Request", "Model", "Ended", "#Read", "#Written", "#Fresh", "#Output", "#First token", "#Spend"],
        rows,
    )
}
