//! What the hooks did, as lines for a terminal.

use unicode_width::UnicodeWidthStr;

use crate::record::Label;
use crate::record::hook::{Action, HookSummary, Overhead, Tally};
use crate::terminal::{WIDTH, clipped, counted, grouped};

/// Keeps the summary to one screen.
const MAX_ROWS_PER_ACTION: usize = 5;

/// Indented rows of at most 80 columns, with no heading and no colour.
pub fn hook_lines(hooks: &HookSummary) -> Vec<String> {
    let mut lines = Vec::new();
    if !hooks.earlier_conversations.is_empty() {
        lines.push(row("in", &counted(hooks.earlier_conversations.len() as u64 + 1, "conversation")));
    }
    for (action, tally) in &hooks.actions {
        let (label, advice) = wording(*action);
        let texts = rows(tally).into_iter().chain(advice.map(str::to_owned));
        lines.extend(texts.enumerate().map(|(index, text)| row(if index == 0 { label } else { "" }, &text)));
    }
    if hooks.bytes_saved > 0 {
        lines.push(row("saved", &format!("{} of tool results", counted(hooks.bytes_saved, "byte"))));
    }
    if hooks.damaged_lines > 0 {
        lines
            .push(row("missing", &format!("{} of the record", counted(hooks.damaged_lines, "damaged line"))));
    }
    if hooks.capped {
        lines.push(row("missing", "the latest events: the record is full, and the hooks go on"));
    }
    let Overhead { median, p95 } = hooks.overhead_ms;
    lines.push(row(
        "overhead",
        &format!("{median:.1} ms median, {p95:.1} ms p95, {}", counted(hooks.events, "event")),
    ));
    lines
}

const LABEL_COLUMNS: usize = 12;

fn row(label: &str, text: &str) -> String {
    format!("{:LABEL_COLUMNS$}{}", format!("  {label}"), clipped(text, WIDTH - LABEL_COLUMNS))
}

fn wording(action: Action) -> (&'static str, Option<&'static str>) {
    match action {
        Action::Unmasked => ("unmasked", Some("These reached the model. Rotate any credential among them.")),
        Action::NotInspected => ("unread", Some("shim could not inspect these. Run `shim doctor CLIENT`.")),
        Action::Refuse => ("stopped", None),
        Action::Mask => ("masked", None),
        Action::Report => ("reported", None),
        Action::Risky => {
            ("risky", Some("A heuristic. To refuse these, see the action guard in docs/hooks.md."))
        }
        Action::Marker => ("flagged", None),
        Action::Custom => ("custom", None),
        Action::ModelOutput => ("model", Some("The model wrote these itself. They are not leaks.")),
    }
}

fn rows(tally: &Tally) -> Vec<String> {
    let mut names: Vec<_> = tally.entities.iter().collect();
    // Credentials first, however few.
    names.sort_by_key(|(name, count)| {
        (!name.parse().is_ok_and(crate::detect::Entity::is_credential), std::cmp::Reverse(**count))
    });
    let shown = names.iter().take(MAX_ROWS_PER_ACTION).map(|(name, count)| {
        let head = format!("{} {name}", grouped(**count));
        let room = (WIDTH - LABEL_COLUMNS).saturating_sub(head.width() + "  ()".len());
        format!("{head}  ({})", listing(tally.sources.get(*name).map_or(&[], Vec::as_slice), room))
    });
    let hidden = names.len().saturating_sub(MAX_ROWS_PER_ACTION) as u64;
    shown.chain((hidden > 0).then(|| format!("and {}", counted(hidden, "other kind")))).collect()
}

/// As many whole `sources` as fit in `room` columns.
fn listing(sources: &[Label], room: usize) -> String {
    let with = |count: usize| sources[..count].join(", ") + if count < sources.len() { ", …" } else { "" };
    let fitting = (1..=sources.len()).rev().map(with).find(|text| text.width() <= room);
    fitting.unwrap_or_else(|| clipped(&with(sources.len().min(1)), room))
}
