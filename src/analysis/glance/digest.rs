//! One run in a few hundred bytes: its spend by the quarter hour, and the alerts of its conversations.
//! Alerts come from the report's own measuring, which is done only after a request that could change them.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Alerts, LastMiss, Leak, Sources, Spend};
use crate::analysis::pricing::Prices;
use crate::analysis::report::{MissRow, Summary, Totals};
use crate::failure::Result;
use crate::record::store::Store;
use crate::record::{BlockId, Exchange, Label, Purpose, Run, ValueId};

/// Midnight falls on a quarter hour in every time zone.
const QUARTER_HOUR: i64 = 15 * 60;
/// In seconds. No local day is longer.
const LONGEST_DAY: i64 = 26 * 3600;

#[derive(Serialize, Deserialize)]
pub(super) struct Digest {
    /// As [`Prices::stamp`].
    prices: String,
    /// How many bytes of the run it covers.
    length: u64,
    /// The run itself wrote it, and will write the next.
    is_kept: bool,
    /// The run has more to tell in a moment: a request is still being inspected, or the next digest is due.
    pub is_behind: bool,
    pub has_end: bool,
    may_lack_requests: bool,
    /// By the second at which each quarter hour began.
    quarters: BTreeMap<i64, Spend>,
    /// `None` for a conversation that would have to be measured, and that nobody asked about.
    pub conversations: BTreeMap<Label, Option<Alerts>>,
}

impl Digest {
    /// The stored digest if it will do, or else a new one, in which the conversation `asked` is measured.
    pub fn of(id: &str, is_live: bool, asked: &str, stamp: &str, sources: &Sources) -> Result<Self> {
        let Sources { store, config_dir } = sources;
        let length = store.metadata(id).map_or(0, |file| file.len());
        let stored = std::fs::read(store.digest_path(id)).ok();
        let will_do = |digest: &Self| {
            digest.prices == stamp
                && (digest.length == length || digest.is_kept && is_live)
                && digest.conversations.get(asked).is_none_or(Option::is_some)
        };
        if let Some(digest) = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).filter(will_do) {
            return Ok(Self { is_behind: digest.is_behind || digest.length != length, ..digest });
        }
        let (mut notes, run) = (Notes::new(Prices::load(config_dir)?, stamp), store.load(id)?);
        (0..run.exchanges.len()).for_each(|index| notes.note(&run, index));
        notes.measure(&run, store, |conversation| conversation == asked);
        let digest = notes.digest(&run, length);
        // The index remembers all that is needed of any other run.
        if !digest.has_end || digest.conversations.contains_key(asked) {
            digest.save(id, store);
        }
        Ok(digest)
    }

    /// `since` is a local midnight.
    pub fn spend_since(&self, since: Timestamp, is_live: bool) -> Spend {
        let is_floor = self.may_lack_requests || !self.has_end && !is_live;
        let mut spend = Spend::default();
        for (_, quarter) in self.quarters.range(since.as_second()..) {
            spend += Spend { is_floor: is_floor || quarter.is_floor, ..*quarter };
        }
        spend
    }

    fn save(&self, id: &str, store: &Store) {
        store.save_glance(&store.digest_path(id), &serde_json::to_vec(self).expect("a digest is plain data"));
    }
}

/// Keeps the digest of a live run, by reading what has been added to its file.
pub struct Follower {
    sources: Sources,
    run: Run,
    length: u64,
    notes: Option<Notes>,
}

impl Follower {
    pub fn new(id: &str, sources: Sources) -> Self {
        Self { sources, run: Run { id: id.to_owned(), ..Run::default() }, length: 0, notes: None }
    }

    /// Gives `None` if the run or the prices could not be read. The next call tries again.
    pub fn catch_up(&mut self) -> Option<()> {
        let Sources { store, config_dir } = &self.sources;
        let (stamp, mut changed) = (Prices::stamp(config_dir), Vec::new());
        let prices = match &self.notes {
            Some(notes) if notes.stamp == stamp => None,
            _ => Some(Prices::load(config_dir).ok()?),
        };
        let (entries, length) = store.entries_from(&self.run.id, self.length).ok()?;
        self.length = length;
        for entry in entries {
            changed.extend(self.run.add(entry));
        }
        if let Some(prices) = prices {
            self.notes = Some(Notes::new(prices, &stamp));
            changed.push(0);
        }
        let notes = self.notes.as_mut()?;
        // A call whose entry comes late moves those after it, so they are all noted again.
        for index in changed.into_iter().min().unwrap_or(usize::MAX)..self.run.exchanges.len() {
            self.run.estimate(index);
            notes.note(&self.run, index);
        }
        notes.measure(&self.run, store, |_| true);
        Digest { is_kept: true, ..notes.digest(&self.run, length) }.save(&self.run.id, store);
        Some(())
    }
}

/// What is known of a run so far.
struct Notes {
    prices: Prices,
    stamp: String,
    /// When each call began and what it cost, by its number.
    charges: HashMap<u32, (Timestamp, Spend)>,
    /// The credentials that have been seen in each conversation.
    credentials: HashSet<(Label, ValueId)>,
    /// The calls whose use of the cache has been looked at.
    checked: HashSet<u32>,
    conversations: BTreeMap<Label, Option<Alerts>>,
}

impl Notes {
    fn new(prices: Prices, stamp: &str) -> Self {
        let (charges, credentials, checked, conversations) = Default::default();
        Self { prices, stamp: stamp.to_owned(), charges, credentials, checked, conversations }
    }

    fn note(&mut self, run: &Run, index: usize) {
        let exchange = &run.exchanges[index];
        if exchange.call.saved_by_inner_run {
            // The request's entry can come first, and does not tell that it is another run's to count.
            self.charges.remove(&exchange.call.number);
        } else {
            let mut totals = Totals::default();
            totals.add(exchange, self.prices.cost(exchange).as_ref());
            let is_floor = exchange.reply.is_some() && !totals.is_spend_complete();
            let spend = Spend { dollars: totals.spend.unwrap_or(0.0), is_floor };
            self.charges.insert(exchange.call.number, (exchange.call.at, spend));
        }
        let Some(conversation) = &exchange.call.conversation else { return };
        self.conversations.entry(conversation.clone()).or_insert_with(|| Some(Alerts::default()));
        let Some(request) = &exchange.request else { return };
        self.note_credentials(run, conversation, exchange.blocks.iter().chain(&request.aside));
        if exchange.usage().is_some()
            && self.checked.insert(exchange.call.number)
            && may_have_missed(run, index)
        {
            self.conversations.insert(conversation.clone(), None);
        }
    }

    fn note_credentials<'a>(
        &mut self,
        run: &Run,
        conversation: &Label,
        blocks: impl Iterator<Item = &'a BlockId>,
    ) {
        for value in blocks.flat_map(|&id| &run.block(id).values).filter_map(|id| run.values.get(id)) {
            if value.entity.is_credential() && self.credentials.insert((conversation.clone(), value.id)) {
                self.conversations.insert(conversation.clone(), None);
            }
        }
    }

    fn measure(&mut self, run: &Run, store: &Store, is_wanted: impl Fn(&str) -> bool) {
        let sides = run.side_requests.iter().flat_map(|side| side.blocks.iter().map(|id| (id, side.at)));
        for (block, at) in run.counted.iter().zip(run.counted_at.iter().copied()).chain(sides) {
            if let Some(conversation) =
                run.call_before(at).and_then(|index| run.exchanges[index].call.conversation.as_ref())
            {
                self.note_credentials(run, conversation, [block].into_iter());
            }
        }
        for (conversation, alerts) in &mut self.conversations {
            if alerts.is_none() && is_wanted(conversation) {
                *alerts = Some(alerts_of(&run.only(conversation), &self.prices, store));
            }
        }
    }

    fn digest(&self, run: &Run, length: u64) -> Digest {
        let searches =
            run.side_requests.iter().filter(|side| side.web_searches > 0 && !side.saved_by_inner_run);
        let searches = searches.map(|side| {
            (side.at, Spend { dollars: self.prices.searches(side).unwrap_or(0.0), is_floor: false })
        });
        let mut quarters = BTreeMap::<i64, Spend>::new();
        for (at, spend) in self.charges.values().copied().chain(searches) {
            *quarters.entry(at.as_second() - at.as_second().rem_euclid(QUARTER_HOUR)).or_default() += spend;
        }
        let mut uninspected = run.exchanges.iter().rev().take_while(|exchange| exchange.request.is_none());
        Digest {
            prices: self.stamp.clone(),
            length,
            is_kept: false,
            is_behind: uninspected.any(|exchange| exchange.reply.is_some()),
            has_end: run.end.is_some(),
            may_lack_requests: run.may_lack_requests(run.end.is_none()),
            quarters: quarters.split_off(&(Timestamp::now().as_second() - LONGEST_DAY)),
            conversations: self.conversations.clone(),
        }
    }
}

/// The misses of side requests are small and many, and would hide the one that matters.
fn is_work(exchange: &Exchange) -> bool {
    matches!(exchange.purpose(), Purpose::Main | Purpose::Subagent | Purpose::Compaction)
}

/// False if the request read all that its agent's last one left in the cache, or begins a history.
fn may_have_missed(run: &Run, index: usize) -> bool {
    let (earlier, exchange) = (&run.exchanges[..index], &run.exchanges[index]);
    let is_same_agent = |other: &&Exchange| {
        is_work(other)
            && (&other.call.conversation, &other.call.agent_id)
                == (&exchange.call.conversation, &exchange.call.agent_id)
    };
    let read = exchange.usage().map_or(0, |usage| usage.first().read);
    is_work(exchange)
        && match earlier.iter().rev().filter(is_same_agent).find_map(Exchange::usage) {
            Some(last) => read == 0 || read < last.first().read + last.first().written,
            None => exchange.blocks.iter().any(|&id| run.block(id).kind.is_written_by_model()),
        }
}

fn alerts_of(run: &Run, prices: &Prices, store: &Store) -> Alerts {
    let summary = Summary::of(run, prices, Some(store));
    let exchange = |number| run.exchanges.iter().rfind(|exchange| exchange.call.number == number);
    let sent: Vec<_> = summary.values.rows.iter().filter(|row| row.should_be_rotated()).collect();
    let leak = sent.last().map(|row| Leak {
        at: row.extent.first_request.and_then(exchange).map_or(run.last_moment(), |first| first.call.at),
        what: row.what(),
        source: row.source.clone(),
        earlier: sent.len() - 1,
    });
    let miss = |row: &MissRow| {
        let at = exchange(row.request).filter(|exchange| is_work(exchange))?.call.at;
        Some(LastMiss {
            at,
            dollars: row.spend_usd,
            tokens: row.tokens,
            cause: row.cause,
            culprit: row.culprit.to_string(),
        })
    };
    Alerts { leak, miss: summary.cache_misses.iter().rev().find_map(miss) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Call, Entry, Request};

    #[test]
    fn a_request_that_is_recorded_before_its_call_is_not_charged_if_an_inner_run_saved_it() {
        for (saved_by_inner_run, charges) in [(false, 1), (true, 0)] {
            let (mut run, mut notes) = (Run::default(), Notes::new(Prices::built_in(), ""));
            let request = Entry::Request(Request { number: 1, ..Request::default() });
            for entry in [request, Entry::Call(Call { number: 1, saved_by_inner_run, ..Call::default() })] {
                let index = run.add(entry).unwrap();
                notes.note(&run, index);
            }
            assert_eq!(notes.charges.len(), charges);
        }
    }
}
