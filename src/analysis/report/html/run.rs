//! The page of one run or conversation.

use maud::{Markup, html};

use super::breakdown::Breakdown;
use super::{
    Document, context, credentials, figure, folded_table, list, suggestion, table, time_spent, token_figures,
};
use crate::analysis::measure::Verdict;
use crate::analysis::report::text::{count, traffic_cells, wait, warnings};
use crate::analysis::report::{Spender, Summary};
use crate::terminal::{counted, grouped, printable};

/// Under "What to do" the credentials have been listed already.
const OPEN_VALUES: usize = 5;
const OPEN_REQUESTS: usize = 5;

/// `hooks` is what the hooks did, as lines.
pub fn page(summary: &Summary, hooks: &[String]) -> String {
    let started = summary.started_at.to_zoned_datetime(jiff::tz::TimeZone::system());
    let breakdown = Breakdown { parts: &summary.parts, spend: summary.approximate.spend_usd };
    let misses = summary.cache_misses.iter().map(|miss| miss.cells(summary.amounts()));
    let misses = table(&["Cache miss", "Cause", "Culprit", "#Tokens", "#Extra spend"], misses);
    let spenders = html! { (spenders(summary, "Model", &summary.by_model)) (spenders(summary, "Agent", &summary.by_agent)) };
    let document = Document {
        title: &summary.title,
        when: &started.strftime("%-d %B %Y, %H:%M").to_string(),
        subject: format!("{} · {}", summary.activity(), summary.project),
        figures: figures(summary),
        warnings: warnings(summary),
        sections: vec![
            ("What to do", what_to_do(summary)),
            ("Context by request", html! { (context::draw(summary)) (misses) }),
            ("Spend by part", breakdown.draw(summary.approximate.output_spend_usd)),
            ("Dearest turns", turns(summary)),
            ("Where the time went", time_spent(summary.time)),
            ("Quota", quota(summary)),
            ("Who spent it", spenders),
            ("Sensitive values", values(summary)),
            ("Hooks", html! { @for line in hooks { pre { (printable(line)) } } }),
            ("Other traffic", traffic(summary)),
            ("Requests", requests(summary)),
        ],
        footer: format!(
            "{}. Counts are the provider's own; figures marked ~ are inferred. Prices were read on {}.",
            summary.subject(),
            summary.approximate.priced_on
        ),
    };
    document.render()
}

fn figures(summary: &Summary) -> Markup {
    let values = &summary.values;
    let output = match summary.cut_off {
        0 => "reasoning included".to_owned(),
        replies => counted(replies, "reply") + " cut off",
    };
    let rotate = match values.rotate.len() {
        0 => counted(values.round_trips, "round trip"),
        credentials => counted(credentials as u64, "credential") + " to rotate",
    };
    html! {
        (figure("Spend", &summary.spend(), &summary.spend_note(), false))
        (token_figures(summary.exact, summary.cache_hit_rate, &output))
        (figure("Sensitive values sent", &grouped(values.entities.values().sum()), &rotate, !values.rotate.is_empty()))
    }
}

fn what_to_do(summary: &Summary) -> Markup {
    let rotate = summary.values.rows.iter().filter(|row| row.should_be_rotated());
    let findings = summary.findings.iter().map(|finding| {
        let step = finding.step_with_saving(summary.amounts());
        suggestion(&summary.about(finding.spend_usd), "cost", [&finding.title, &finding.evidence, &step])
    });
    html! {
        (credentials(rotate.map(|row| (&*row.id, row.what_and_where(), row.origin())).collect()))
        (list("findings", findings))
    }
}

fn turns(summary: &Summary) -> Markup {
    table(&["Turn", "Started", "What it did", "#Requests", "#Spend"], summary.dearest_turns())
}

fn quota(summary: &Summary) -> Markup {
    html! { @for (quota, phrase) in summary.quota.iter().zip(summary.quota_phrases()) {
        @let used = quota.used_percent.clamp(0.0, 100.0);
        div.quota {
            div.meter { i.tools style={ "flex:" (used) } {} i.unmeasured style={ "flex:" (100.0 - used) } {} }
            p { (phrase) }
        }
    } }
}

fn values(summary: &Summary) -> Markup {
    let mut rows: Vec<_> = summary.values.rows.iter().collect();
    rows.sort_by_key(|row| row.rank());
    let cells = rows.iter().map(|row| {
        let verdict = match row.verdict {
            Verdict::Sent => "sent".to_owned(),
            Verdict::RoundTrip => format!("round trip: {}", row.came_back()),
            Verdict::ModelOnly => "written first by the model".to_owned(),
        };
        let mut cells = row.cells();
        cells[2] = row.first_sources();
        cells.insert(3, verdict);
        cells
    });
    let blocked = summary.blocked.sentences();
    let columns = ["Value", "What", "Came in by", "Verdict", "#First request", "#Times sent"];
    html! {
        (list("warnings", blocked.iter().map(|sentence| html! { "Blocked, and not sent: " (printable(sentence)) })))
        (folded_table(&columns, cells, OPEN_VALUES, None))
    }
}

fn spenders(summary: &Summary, heading: &str, spenders: &[Spender]) -> Markup {
    let rows = spenders.iter().map(|one| one.cells(summary.about(one.spend_usd)));
    table(&[heading, "#Requests", "#Input", "#Output", "#First token", "#Spend"], rows)
}

fn traffic(summary: &Summary) -> Markup {
    html! {
        (table(&["Host", "#Tunnels", "#Requests", "#Sent", "#Received"], summary.other_traffic.iter().map(traffic_cells)))
        (table(&["Path", "#Requests", "#Sent", "#Scanned"], summary.other_paths.iter().map(|row| row.cells())))
    }
}

fn requests(summary: &Summary) -> Markup {
    let rows = summary.exchanges.iter().map(|row| {
        let ending = row.error.as_deref().or(row.stop_reason.as_deref());
        let who = [Some(&*row.spender), row.model.as_deref(), ending];
        vec![
            format!("Request {}", row.request),
            Vec::from_iter(who.into_iter().flatten()).join(" · "),
            context::additions(row),
            count(row.usage.map(|usage| usage.cache_read_input_tokens)),
            count(row.usage.map(|usage| usage.cache_creation_input_tokens)),
            count(row.usage.map(|usage| usage.input_tokens)),
            count(row.usage.map(|usage| usage.output_tokens)),
            wait(row.first_token_ms),
            row.usage.map(|_| summary.about(row.spend_usd)).unwrap_or_default(),
        ]
    });
    let columns =
        ["Request", "Sent by", "Added", "#Read", "#Written", "#Fresh", "#Output", "#First token", "#Spend"];
    html! { @if summary.requests > 0 { div.dense { (folded_table(&columns, rows, OPEN_REQUESTS, None)) } } }
}
