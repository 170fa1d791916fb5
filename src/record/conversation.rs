//! Which of the client's conversations each request of a run belongs to.

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::{End, Exchange, Gap, Label, Purpose, Run};

/// Says that a [`Run`] is one conversation, put together from the runs that hold it.
#[derive(Debug, Clone, PartialEq)]
pub struct Whole {
    pub conversation: Label,
    /// Each run's id, after the number that its first request has here.
    pub runs: Vec<(u32, String)>,
}

impl Run {
    /// For each exchange, its conversation. Subagents and side requests have the one that they serve.
    pub fn owners(&self) -> Vec<Option<&Label>> {
        // A subagent's own subagent may name only its parent.
        let calls = self.exchanges.iter().map(|exchange| &exchange.call);
        let parents: HashMap<_, _> =
            calls.filter_map(|call| call.agent_id.as_ref().zip(call.conversation.as_ref())).collect();
        let root = |id| {
            std::iter::successors(Some(id), |id| parents.get(id).copied()).take(parents.len() + 1).last()
        };
        let named = |index: usize| {
            let call = &self.exchanges[index].call;
            root(call.conversation.as_ref().or_else(|| self.place_of(call.number)?.conversation.as_ref())?)
        };
        let mut owners: Vec<_> = (0..self.exchanges.len()).map(named).collect();
        let working = self.exchanges.iter().zip(&owners).filter(|(exchange, _)| !is_side_request(exchange));
        let working: Vec<_> = working.map(|(exchange, owner)| (exchange.call.at, *owner)).collect();
        let real: HashSet<_> = working.iter().map(|(_, owner)| *owner).collect();
        for (exchange, owner) in self.exchanges.iter().zip(&mut owners) {
            // A client may ask for a title under an id that it uses for nothing else.
            let is_stray = owner.is_none() || exchange.call.purpose == Some(Purpose::Title);
            if is_stray && !real.contains(owner) {
                let distance = |(at, _): &&(Timestamp, _)| at.duration_since(exchange.call.at).abs();
                *owner = working.iter().min_by_key(distance).map_or(*owner, |(_, nearest)| *nearest);
            }
        }
        owners
    }

    /// Each conversation with its exchanges, in the order that they began. Requests that name none stand
    /// together under `None`.
    pub fn conversations(&self) -> Vec<(Option<&Label>, Vec<&Exchange>)> {
        let (mut groups, mut indices) = (Vec::new(), HashMap::default());
        for (exchange, owner) in self.exchanges.iter().zip(self.owners()) {
            let index = *indices.entry(owner).or_insert_with(|| {
                groups.push((owner, Vec::new()));
                groups.len() - 1
            });
            groups[index].1.push(exchange);
        }
        groups
    }

    /// The index of the last exchange that had begun by `at`, or else of the first.
    pub fn call_before(&self, at: Timestamp) -> Option<usize> {
        let begun = self.exchanges.partition_point(|exchange| exchange.call.at <= at);
        (!self.exchanges.is_empty()).then(|| begun.saturating_sub(1))
    }

    /// The run as if it had held this conversation alone. What is sent between model calls goes with the
    /// call before it. Other traffic cannot be shared out, so it stays only if there was nothing else.
    pub fn only(&self, conversation: &str) -> Self {
        let is_ours =
            Vec::from_iter(self.owners().iter().map(|owner| owner.is_some_and(|id| &**id == conversation)));
        let mut run = self.clone();
        if is_ours.iter().all(|&ours| ours) {
            return run;
        }
        let was_ours = |at| self.call_before(at).is_some_and(|index| is_ours[index]);
        let mut kept = is_ours.iter();
        run.exchanges.retain(|_| kept.next() == Some(&true));
        run.side_requests.retain(|side| was_ours(side.at));
        run.blocked.retain(|blocked| was_ours(blocked.at));
        // A client gives its terminal up when it moves a conversation to the background, so one that another
        // followed stayed. A script can start a client again, and then nothing is known.
        let last_work = self.exchanges.iter().rposition(|exchange| exchange.purpose() == Purpose::Main);
        if self.start.client.is_some() && last_work.is_some_and(|last| !is_ours[last]) {
            run.gaps.retain(|placed| !matches!(placed.gap, Gap::BackgroundRun | Gap::BackgroundUnmeasured));
        }
        let counted = self.counted.iter().copied().zip(self.counted_at.iter().copied());
        (run.counted, run.counted_at) = counted.filter(|(_, at)| was_ours(*at)).unzip();
        run.start.at = run.exchanges.first().map_or(self.start.at, |first| first.call.at);
        let last = run.exchanges.iter().map(Exchange::last_moment).fold(run.start.at, Timestamp::max);
        let seconds = last.duration_since(run.start.at).as_secs_f64();
        run.end = run.end.map(|end| End { seconds, traffic: Vec::new(), paths: Vec::new(), ..end });
        run
    }
}

fn is_side_request(exchange: &Exchange) -> bool {
    // The warm-up for a title is one too.
    matches!(exchange.purpose(), Purpose::Title | Purpose::Classifier | Purpose::Auxiliary)
        || exchange.call.purpose == Some(Purpose::Title)
}
