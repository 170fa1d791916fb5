//! What is stored about hook events. No field can hold a value, a command or a body.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Label;

/// The version of every stored line.
pub const FORMAT: u32 = 1;
/// Enough to find where a value came from; the count says how much there was.
const MAX_SOURCES: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HookEvent {
    pub(super) v: u32,
    pub at: Timestamp,
    /// The agent's id.
    pub client: Label,
    /// Empty if the event could not be inspected.
    pub conversation: Label,
    pub micros: u64,
    /// The tool and its file or host.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub source: Label,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    pub bytes_saved: u64,
    /// The person was shown the summary at this event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shown: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub action: Action,
    /// An entity, a marker, a risk or a cause.
    pub name: String,
    pub count: u64,
}

/// In the order of the summary, which leads with what a person must act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A value reached the model through a channel that was open.
    Unmasked,
    NotInspected,
    /// A prompt, call or read was stopped.
    Refuse,
    Mask,
    /// A value was typed or put in a call, and passed.
    Report,
    /// The action guard would have refused a call under a stricter profile.
    Risky,
    Marker,
    /// Which of the user's own patterns matched.
    Custom,
    ModelOutput,
}

impl HookEvent {
    pub fn new(client: Label) -> Self {
        Self { v: FORMAT, at: Timestamp::now(), client, ..Self::default() }
    }

    pub fn count(&mut self, action: Action, name: &str) {
        match self.notes.iter_mut().find(|note| note.action == action && note.name == name) {
            Some(note) => note.count += 1,
            None => self.notes.push(Note { action, name: name.to_owned(), count: 1 }),
        }
    }
}

/// One conversation's events, as they were read.
#[derive(Default)]
pub struct HookLog {
    pub events: Vec<HookEvent>,
    /// Lines that are torn or of another format.
    pub damaged_lines: u64,
    /// It reached its size limit, and later events are missing from it.
    pub capped: bool,
}

/// What the hooks did in one conversation, or in all those of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HookSummary {
    /// The client's id for the conversation, or for the last one if there are several.
    pub conversation: Label,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_conversations: Vec<Label>,
    pub client: Label,
    pub first: Timestamp,
    pub last: Timestamp,
    pub events: u64,
    /// The events that gave something to tell.
    pub acted: u64,
    pub actions: BTreeMap<Action, Tally>,
    pub bytes_saved: u64,
    pub overhead_ms: Overhead,
    pub damaged_lines: u64,
    pub capped: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// By entity, the distinct values; by marker, risk or cause, the events.
    pub entities: BTreeMap<String, u64>,
    /// Under the same names, where they were met first.
    pub sources: BTreeMap<String, Vec<Label>>,
    pub events: u64,
}

/// The time inside a hook process, which leaves out starting it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Overhead {
    pub median: f64,
    pub p95: f64,
}

impl HookSummary {
    pub fn of(logs: &[HookLog]) -> Option<Self> {
        let mut events: Vec<_> = logs.iter().flat_map(|log| &log.events).collect();
        events.sort_by_key(|event| event.at);
        let mut conversations: Vec<Label> = Vec::new();
        for id in events.iter().map(|event| &event.conversation).filter(|id| !id.is_empty()) {
            if !conversations.contains(id) {
                conversations.push(id.clone());
            }
        }
        let (first, last) = (events.first()?, events.last()?);
        let mut actions = BTreeMap::<Action, Tally>::new();
        for event in &events {
            for (index, note) in event.notes.iter().enumerate() {
                let tally = actions.entry(note.action).or_default();
                tally.events +=
                    u64::from(event.notes[..index].iter().all(|earlier| earlier.action != note.action));
                *tally.entities.entry(note.name.clone()).or_default() += note.count;
                let sources = tally.sources.entry(note.name.clone()).or_default();
                if sources.len() < MAX_SOURCES && !sources.contains(&event.source) {
                    sources.push(event.source.clone());
                }
            }
        }
        let mut micros: Vec<_> = events.iter().map(|event| event.micros).collect();
        micros.sort_unstable();
        let percentile = |percent: usize| micros[(micros.len() * percent).div_ceil(100) - 1] as f64 / 1000.0;
        Some(Self {
            conversation: conversations.pop().unwrap_or_default(),
            earlier_conversations: conversations,
            client: last.client.clone(),
            first: first.at,
            last: last.at,
            events: events.len() as u64,
            acted: events.iter().filter(|event| !event.notes.is_empty()).count() as u64,
            actions,
            bytes_saved: events.iter().map(|event| event.bytes_saved).sum(),
            overhead_ms: Overhead { median: percentile(50), p95: percentile(95) },
            damaged_lines: logs.iter().map(|log| log.damaged_lines).sum(),
            capped: logs.iter().any(|log| log.capped),
        })
    }
}
