//! Where each distinct sensitive value came in, how often it was sent and whether it came back.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Profile;
use crate::record::{Block, BlockId, PartKind, Section, ValueId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Text,
    Thinking,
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

pub struct Journey {
    pub value: ValueId,
    /// Every way by which it came in, the first one first.
    pub sources: Vec<String>,
    pub sections: BTreeSet<Section>,
    /// The number of the request that first carried it, or whose reply did. `None` if only a token count did.
    pub first_request: Option<u32>,
    pub times_sent: u64,
    pub returned_in: BTreeSet<Channel>,
    pub verdict: Verdict,
    /// The model wrote it first, from a context that we did not see whole, so it may be an echo.
    pub may_be_echo: bool,
    /// The last request that was counted in `times_sent`.
    last_counted: u32,
}

/// In the order that the values first appeared.
pub(super) fn journeys(profile: &Profile<'_>) -> Vec<Journey> {
    let run = profile.run;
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
        let number = exchange.call.number;
        if is_reply {
            exchange
                .reply
                .iter()
                .flat_map(|reply| &reply.blocks)
                .for_each(|&id| tracker.returned(profile, id, index));
            continue;
        }
        let aside = exchange.request.iter().flat_map(|request| &request.aside);
        for &id in profile.contexts[index].blocks.iter().chain(aside).filter(|&&id| has_values[id as usize]) {
            tracker.sent(profile, id, number, !std::mem::replace(&mut was_sent[id as usize], true));
        }
    }
    run.counted.iter().for_each(|&id| tracker.counted(run.block(id)));
    tracker.journeys
}

#[derive(Default)]
struct Tracker {
    journeys: Vec<Journey>,
    indices: foldhash::HashMap<ValueId, usize>,
}

impl Tracker {
    fn journey(&mut self, value: ValueId, first_request: Option<u32>, verdict: Verdict) -> &mut Journey {
        let index = *self.indices.entry(value).or_insert(self.journeys.len());
        if index == self.journeys.len() {
            let sources = Vec::from_iter((verdict == Verdict::ModelOnly).then(|| "model".to_owned()));
            self.journeys.push(Journey {
                value,
                sources,
                sections: BTreeSet::new(),
                first_request,
                times_sent: 0,
                returned_in: BTreeSet::new(),
                verdict,
                may_be_echo: false,
                last_counted: 0,
            });
        }
        &mut self.journeys[index]
    }

    fn sent(&mut self, profile: &Profile<'_>, id: BlockId, number: u32, is_new: bool) {
        let block = profile.run.block(id);
        let source = is_new.then(|| profile.parts.source(profile.run, id));
        for &value in &block.values {
            // In a resumed history even the model's own words are sent: where it got them is unknown.
            let journey = self.journey(value, Some(number), Verdict::Sent);
            let is_a_way_in = journey.sources.is_empty() || !block.kind.is_written_by_model();
            journey.times_sent += u64::from(std::mem::replace(&mut journey.last_counted, number) != number);
            if is_new {
                journey.sections.insert(block.section);
                journey
                    .sources
                    .extend(source.clone().filter(|source| is_a_way_in && !journey.sources.contains(source)));
            }
        }
    }

    fn counted(&mut self, block: &Block) {
        for &value in &block.values {
            let journey = self.journey(value, None, Verdict::Sent);
            if journey.first_request.is_none() {
                journey.sources = vec!["token count".to_owned()];
                journey.sections.insert(block.section);
                journey.times_sent += 1;
            }
        }
    }

    fn returned(&mut self, profile: &Profile<'_>, id: BlockId, exchange: usize) {
        let number = profile.run.exchanges[exchange].call.number;
        let block = profile.run.block(id);
        for &value in &block.values {
            let journey = self.journey(value, Some(number), Verdict::ModelOnly);
            journey.may_be_echo |= journey.times_sent == 0 && profile.contexts[exchange].has_unseen_start;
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
