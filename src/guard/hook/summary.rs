//! What the hooks did in one conversation, as data and as lines for a terminal.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthStr;

use super::state::{Action, Journal};
use crate::agent::Client;
use crate::terminal::{WIDTH, clipped, counted, grouped};

/// Enough to find where a value came from; the count says how much there was.
const MAX_SOURCES: usize = 8;
/// Keeps the summary to one screen.
const MAX_ROWS_PER_ACTION: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The client's id for the conversation.
    pub conversation: String,
    pub client: Client,
    pub first: Timestamp,
    pub last: Timestamp,
    pub events: u64,
    /// The events that gave something to tell.
    pub acted: u64,
    pub actions: BTreeMap<Action, Tally>,
    pub bytes_saved: u64,
    pub overhead_ms: Overhead,
    pub damaged_lines: u64,
    /// The record reached its size limit, and later events are missing from it.
    pub capped: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// By entity, the distinct values; by marker, risk or cause, the events.
    pub entities: BTreeMap<String, u64>,
    /// Under the same names, where they were met first.
    pub sources: BTreeMap<String, Vec<String>>,
    pub events: u64,
}

/// The time inside a hook process, which leaves out starting it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Overhead {
    pub median: f64,
    pub p95: f64,
}

impl Summary {
    pub(super) fn of(journal: &Journal) -> Option<Self> {
        let records = &journal.records;
        let (first, last) = (records.first()?, records.last()?);
        let mut actions = BTreeMap::<Action, Tally>::new();
        for record in records {
            for (index, note) in record.notes.iter().enumerate() {
                let tally = actions.entry(note.action).or_default();
                tally.events +=
                    u64::from(record.notes[..index].iter().all(|earlier| earlier.action != note.action));
                *tally.entities.entry(note.name.clone()).or_default() += note.count;
                let sources = tally.sources.entry(note.name.clone()).or_default();
                if sources.len() < MAX_SOURCES && !sources.contains(&record.source) {
                    sources.push(record.source.clone());
                }
            }
        }
        let mut micros: Vec<_> = records.iter().map(|record| record.micros).collect();
        micros.sort_unstable();
        let percentile = |percent: usize| micros[(micros.len() * percent).div_ceil(100) - 1] as f64 / 1000.0;
        Some(Self {
            conversation: first.conversation.clone(),
            client: first.client,
            first: first.at,
            last: last.at,
            events: records.len() as u64,
            acted: records.iter().filter(|record| !record.notes.is_empty()).count() as u64,
            actions,
            bytes_saved: records.iter().map(|record| record.bytes_saved).sum(),
            overhead_ms: Overhead { median: percentile(50), p95: percentile(95) },
            damaged_lines: journal.damaged,
            capped: journal.capped,
        })
    }

    /// Indented rows of at most 80 columns, with no heading and no colour.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (action, tally) in &self.actions {
            let (label, advice) = wording(*action);
            let texts = tally.rows().into_iter().chain(advice.map(str::to_owned));
            lines.extend(
                texts.enumerate().map(|(index, text)| row(if index == 0 { label } else { "" }, &text)),
            );
        }
        if self.bytes_saved > 0 {
            lines.push(row("saved", &format!("{} of tool results", counted(self.bytes_saved, "byte"))));
        }
        if self.damaged_lines > 0 {
            lines.push(row(
                "missing",
                &format!("{} of the record", counted(self.damaged_lines, "damaged line")),
            ));
        }
        if self.capped {
            lines.push(row("missing", "the latest events: the record is full, and the hooks go on"));
        }
        let Overhead { median, p95 } = self.overhead_ms;
        lines.push(row(
            "overhead",
            &format!("{median:.1} ms median, {p95:.1} ms p95, {}", counted(self.events, "event")),
        ));
        lines
    }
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
        Action::Risky => ("risky", Some("A heuristic. To refuse these, set [action_guard] profile.")),
        Action::Marker => ("flagged", None),
        Action::Custom => ("custom", None),
        Action::ModelOutput => ("model", Some("The model wrote these itself. They are not leaks.")),
    }
}

impl Tally {
    fn rows(&self) -> Vec<String> {
        let mut names: Vec<_> = self.entities.iter().collect();
        // Credentials first, however few.
        names.sort_by_key(|(name, count)| {
            (!name.parse().is_ok_and(crate::detect::Entity::is_credential), std::cmp::Reverse(**count))
        });
        let shown = names.iter().take(MAX_ROWS_PER_ACTION).map(|(name, count)| {
            let head = format!("{} {name}", grouped(**count));
            let room = (WIDTH - LABEL_COLUMNS).saturating_sub(head.width() + "  ()".len());
            format!("{head}  ({})", listing(self.sources.get(*name).map_or(&[], Vec::as_slice), room))
        });
        let hidden = names.len().saturating_sub(MAX_ROWS_PER_ACTION) as u64;
        shown.chain((hidden > 0).then(|| format!("and {}", counted(hidden, "other kind")))).collect()
    }
}

/// As many whole `sources` as fit in `room` columns.
fn listing(sources: &[String], room: usize) -> String {
    let with = |count: usize| sources[..count].join(", ") + if count < sources.len() { ", …" } else { "" };
    let fitting = (1..=sources.len()).rev().map(with).find(|text| text.width() <= room);
    fitting.unwrap_or_else(|| clipped(&with(sources.len().min(1)), room))
}
