//! What is kept of one event. No field can hold a value, a command or a body.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::Client;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub(super) v: u32,
    pub at: Timestamp,
    pub client: Client,
    pub conversation: String,
    pub micros: u64,
    /// The tool and its file or host, after the detector has seen them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub source: String,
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
    /// A value reached the model through a door that was open.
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

impl Record {
    pub fn new(client: Client, conversation: String) -> Self {
        let (v, at, source) = (super::FORMAT, Timestamp::now(), String::new());
        Self {
            v,
            at,
            client,
            conversation,
            micros: 0,
            source,
            notes: Vec::new(),
            bytes_saved: 0,
            shown: false,
        }
    }

    pub fn count(&mut self, action: Action, name: &str) {
        match self.notes.iter_mut().find(|note| note.action == action && note.name == name) {
            Some(note) => note.count += 1,
            None => self.notes.push(Note { action, name: name.to_owned(), count: 1 }),
        }
    }
}
