//! A reply in no provider's terms, built up one event at a time. It holds text, so it can be
//! neither printed nor stored.

use std::collections::BTreeMap;

use crate::json::Value;
use crate::record::{MissReason, Quota, Usage};

/// Many times the longest reply that a model may write.
const MAX_TEXT: usize = 8 << 20;
/// What one output costs to hold beyond its text, so that endless empty ones reach the limit too.
const OUTPUT_COST: usize = 128;

#[derive(Default)]
pub struct Reply {
    pub id: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage<String>>,
    /// It may come in another event than the counts.
    pub(super) stated_cost: Option<f64>,
    pub stop_reason: Option<String>,
    /// The model was stopped at a limit.
    pub cut_off: bool,
    /// The API's last event has been seen.
    pub finished: bool,
    /// The error's type, which may be empty. Its message is never read: it can quote the request.
    pub error: Option<String>,
    pub miss: Option<MissReason>,
    pub history_edited: bool,
    pub quota: Vec<Quota>,
    /// Deltas are joined here, so that a value is found wherever the stream cut it.
    outputs: BTreeMap<(u64, u64), Output>,
    held: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Text,
    Thinking,
    ToolCall,
}

pub struct Output {
    pub channel: Channel,
    /// For a call, its arguments.
    pub text: String,
    pub call_id: String,
    pub tool: String,
}

impl Reply {
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.outputs.values()
    }

    /// The usage, once the last event has been read.
    pub fn take_usage(&mut self) -> Option<Usage<String>> {
        let mut usage = self.usage.take()?;
        // Words cannot be written in no tokens, so that count is missing.
        usage.partial |= usage.total().output == 0 && self.outputs().any(|output| !output.text.is_empty());
        usage.stated_cost = self.stated_cost.filter(|_| !usage.partial);
        Some(usage)
    }

    pub fn held(&self) -> usize {
        self.held.min(MAX_TEXT)
    }

    /// Some text was dropped. Usage is read all the same.
    pub fn overflowed(&self) -> bool {
        self.held > MAX_TEXT
    }

    /// Adds `text` to the output at `place`, beginning one if there is none.
    pub(super) fn write(&mut self, place: (u64, u64), channel: Channel, text: &str) {
        self.held += text.len() + if self.outputs.contains_key(&place) { 0 } else { OUTPUT_COST };
        if !self.overflowed() {
            let new = || Output { channel, text: String::new(), call_id: String::new(), tool: String::new() };
            self.outputs.entry(place).or_insert_with(new).text.push_str(text);
        }
    }

    /// Adds a call's arguments: an object, or a piece of one as a string. A stream may open each call with
    /// an empty object, which is left out.
    pub(super) fn write_arguments(&mut self, place: (u64, u64), arguments: Value<'_>) {
        let whole = || arguments.entries().next().map(|_| String::from_utf8_lossy(arguments.raw()));
        if let Some(text) = arguments.text().or_else(whole) {
            self.write(place, Channel::ToolCall, &text);
        }
    }

    /// Names the call at `place`. Empty names leave the earlier ones.
    pub(super) fn name_call(&mut self, place: (u64, u64), id: &str, tool: &str) {
        self.held += id.len() + tool.len();
        self.write(place, Channel::ToolCall, "");
        if let Some(output) = self.outputs.get_mut(&place) {
            for (field, name) in [(&mut output.call_id, id), (&mut output.tool, tool)] {
                if !name.is_empty() {
                    name.clone_into(field);
                }
            }
        }
    }

    /// Forgets the output at `place`, because its final form is about to be written.
    pub(super) fn erase(&mut self, place: (u64, u64)) {
        if !self.overflowed()
            && let Some(output) = self.outputs.remove(&place)
        {
            self.held -= output.text.len() + OUTPUT_COST;
        }
    }

    pub(super) fn output_count(&self) -> u64 {
        self.outputs.len() as u64
    }

    pub(super) fn note_identity(&mut self, id: Value<'_>, model: Value<'_>) {
        for (field, value) in [(&mut self.id, id), (&mut self.model, model)] {
            if let Some(text) = value.text().filter(|text| !text.is_empty()) {
                *field = Some(text.into_owned());
            }
        }
    }

    pub(super) fn note_stop(&mut self, reason: Value<'_>, limits: &[&str]) {
        if let Some(reason) = reason.text().filter(|reason| !reason.is_empty()) {
            self.cut_off = limits.contains(&&*reason);
            self.stop_reason = Some(reason.into_owned());
        }
    }

    /// `error` is an error object of any of the APIs, or absent.
    pub(super) fn note_error(&mut self, error: Value<'_>) {
        if error.is_present() {
            let name = ["code", "status", "type"].into_iter().find_map(|key| error.get(key).text());
            self.error = Some(name.unwrap_or_default().into_owned());
        }
    }
}
