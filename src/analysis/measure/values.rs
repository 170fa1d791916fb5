//! Where each distinct sensitive value came in, how often it was sent and whether it came back.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::context::Context;
use super::parts::{Parts, Source};
use crate::record::{Block, Call, PartKind, Run, Section, ValueId};

/// Of a journey that is joined from several. It is enough to find where a value lives.
const MAX_JOINED_SOURCES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "lowercase")]
pub enum Channel {
    Text,
    Thinking,
    #[strum(to_string = "tool call")]
    ToolCall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Sent,
    RoundTrip,
    /// The model wrote it first, even if the history then carried it back.
    ModelOnly,
}

#[derive(Clone)]
pub struct Journey {
    pub value: ValueId,
    /// Every way by which it came in, the first one first.
    pub sources: Vec<Source>,
    pub sections: BTreeSet<Section>,
    /// The number of the request that first carried it, or whose reply did. `None` if no model call did.
    pub first_request: Option<u32>,
    pub times_sent: u64,
    pub returned_in: BTreeSet<Channel>,
    pub verdict: Verdict,
    /// The model wrote it first, but we did not see all that it had read, so it may be an echo.
    pub may_be_echo: bool,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    /// When it was last sent in anything but the model's own words.
    pub last_came_in: Option<Timestamp>,
    /// The last request that was counted in `times_sent`.
    last_counted: u32,
}

impl Journey {
    /// Adds the same value's journey in another run. The earlier one says who had the value first.
    pub fn join(&mut self, mut other: Self) {
        let order = |journey: &Self| (journey.first_seen, journey.verdict == Verdict::ModelOnly);
        if order(&other) < order(self) {
            std::mem::swap(self, &mut other);
        }
        other.sources.retain(|source| !self.sources.contains(source));
        self.sources.append(&mut other.sources);
        self.sources.truncate(MAX_JOINED_SOURCES);
        self.last_seen = self.last_seen.max(other.last_seen);
        self.last_came_in = self.last_came_in.max(other.last_came_in);
        if self.verdict == Verdict::Sent && other.verdict != Verdict::Sent {
            self.verdict = Verdict::RoundTrip;
        }
    }
}

/// In the order that the values first appeared.
pub(super) fn journeys(run: &Run, contexts: &[Context<'_>], parts: &Parts) -> Vec<Journey> {
    let mut tracker = Tracker::default();
    let has_values: Vec<bool> = run.blocks.iter().map(|block| !block.values.is_empty()).collect();
    let mut was_sent = vec![false; run.blocks.len()];
    // A reply comes after every request that began before it ended, whatever their numbers.
    let requests =
        run.exchanges.iter().enumerate().map(|(index, exchange)| (exchange.began_ms(), index, false));
    let replies =
        run.exchanges.iter().enumerate().map(|(index, exchange)| (exchange.ended_ms(), index, true));
    let mut moments: Vec<_> = requests.chain(replies).collect();
    moments.sort_unstable();
    for (_, index, is_reply) in moments {
        let exchange = &run.exchanges[index];
        if is_reply {
            exchange.reply.iter().flat_map(|reply| &reply.blocks).for_each(|&id| {
                tracker.returned(run.block(id), &exchange.call, contexts[index].has_unseen_start)
            });
            continue;
        }
        let aside = exchange.request.iter().flat_map(|request| &request.aside);
        for &id in contexts[index].blocks.iter().chain(aside).filter(|&&id| has_values[id as usize]) {
            let is_new = !std::mem::replace(&mut was_sent[id as usize], true);
            tracker.sent(run.block(id), &exchange.call, is_new.then(|| parts.source(run, id)));
        }
    }
    run.counted.iter().for_each(|&id| tracker.sent_aside(run.block(id), "token count"));
    for side in &run.side_requests {
        side.blocks.iter().for_each(|&id| tracker.sent_aside(run.block(id), &side.place));
    }
    tracker.journeys
}

#[derive(Default)]
struct Tracker {
    journeys: Vec<Journey>,
    indices: foldhash::HashMap<ValueId, usize>,
}

impl Tracker {
    fn journey(&mut self, value: ValueId, call: Option<&Call>, verdict: Verdict) -> &mut Journey {
        let at = call.map(|call| call.at).unwrap_or_default();
        let index = *self.indices.entry(value).or_insert(self.journeys.len());
        if index == self.journeys.len() {
            self.journeys.push(Journey {
                value,
                sources: Vec::new(),
                sections: BTreeSet::new(),
                first_request: call.map(|call| call.number),
                times_sent: 0,
                returned_in: BTreeSet::new(),
                verdict,
                may_be_echo: false,
                first_seen: at,
                last_seen: at,
                last_came_in: None,
                last_counted: 0,
            });
        }
        let journey = &mut self.journeys[index];
        journey.last_seen = journey.last_seen.max(at);
        journey
    }

    /// `source` is given the first time that `block` is sent.
    fn sent(&mut self, block: &Block, call: &Call, source: Option<Source>) {
        let is_by_model = block.kind.is_written_by_model();
        for &value in &block.values {
            // In a resumed history even the model's own words are sent: where it got them is unknown.
            let journey = self.journey(value, Some(call), Verdict::Sent);
            let is_a_way_in =
                !is_by_model || (journey.sources.is_empty() && journey.verdict != Verdict::ModelOnly);
            journey.times_sent += u64::from(journey.last_counted != call.number);
            journey.last_counted = call.number;
            if !is_by_model {
                journey.last_came_in = journey.last_came_in.max(Some(call.at));
            }
            if let Some(source) = &source {
                journey.sections.insert(block.section);
                if is_a_way_in && !journey.sources.contains(source) {
                    journey.sources.push(source.clone());
                }
            }
        }
    }

    /// `block` went in a request that called no model.
    fn sent_aside(&mut self, block: &Block, place: &str) {
        for &value in &block.values {
            let journey = self.journey(value, None, Verdict::Sent);
            if journey.first_request.is_none() {
                journey.sections.insert(block.section);
                journey.times_sent += 1;
            }
            // A token count repeats a prompt, and says nothing new of a value that a model call carried.
            let is_news = journey.first_request.is_none() || block.section == Section::Other;
            let source = Source { kind: place.into(), name: place.into() };
            if is_news && !journey.sources.contains(&source) {
                journey.sources.push(source);
            }
        }
    }

    fn returned(&mut self, block: &Block, call: &Call, has_unseen_start: bool) {
        for &value in &block.values {
            let journey = self.journey(value, Some(call), Verdict::ModelOnly);
            journey.may_be_echo |= journey.times_sent == 0 && has_unseen_start;
            journey.returned_in.insert(match block.kind {
                PartKind::Thinking => Channel::Thinking,
                PartKind::ToolCall => Channel::ToolCall,
                _ => Channel::Text,
            });
            if journey.verdict == Verdict::Sent {
                journey.verdict = Verdict::RoundTrip;
            }
        }
    }
}
