//! The calls that transcripts record, each counted once however many lines and files repeat it.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use xxhash_rust::xxh3::xxh3_64;

use super::lens::Lens;
use crate::analysis::pricing::Prices;
use crate::analysis::report::Totals;
use crate::record::{Label, Usage};

/// Years of heavy use, in 40 MB of ids.
const MAX_CALLS: usize = 2_000_000;
/// A call waits for this many later ones, in case another line has newer counts for it.
const MAX_UNSETTLED: usize = 256;

pub(super) struct Call {
    project: Label,
    time: Timestamp,
    model: Option<Label>,
    requested: Option<Label>,
    usage: Usage,
}

impl Call {
    pub fn new(
        names: &Lens,
        project: Label,
        time: Timestamp,
        (model, requested): (&str, Option<&str>),
        usage: Usage<String>,
    ) -> Self {
        let label = |name: Option<&str>| name.filter(|name| !name.is_empty()).map(|name| names.label(name));
        let model = label(Some(model));
        let usage = names.catalog.usage(usage, model.as_ref());
        Self { project, time, model, requested: label(requested), usage }
    }
}

pub(super) struct Spending<'a> {
    pub prices: &'a Prices,
    pub total: Totals,
    pub by_project: BTreeMap<Label, Totals>,
    seen: HashSet<u64>,
    unsettled: VecDeque<(u64, Call)>,
}

impl<'a> Spending<'a> {
    pub fn new(prices: &'a Prices) -> Self {
        let (total, by_project, seen, unsettled) = Default::default();
        Self { prices, total, by_project, seen, unsettled }
    }

    /// False if there was no room to count it.
    pub fn note(&mut self, id: &[u8], call: Call) -> bool {
        let id = xxh3_64(id);
        if let Some((_, earlier)) = self.unsettled.iter_mut().rfind(|(other, _)| *other == id) {
            *earlier = call;
        } else if self.seen.len() == MAX_CALLS {
            return self.seen.contains(&id);
        } else if self.seen.insert(id) {
            self.unsettled.push_back((id, call));
            self.settle_beyond(MAX_UNSETTLED);
        }
        true
    }

    /// A transcript has ended.
    pub fn settle(&mut self) {
        self.settle_beyond(0);
    }

    fn settle_beyond(&mut self, kept: usize) {
        for (_, call) in self.unsettled.drain(..self.unsettled.len().saturating_sub(kept)) {
            let day = TimeZone::UTC.to_datetime(call.time).date();
            let cost = self.prices.cost_of(&call.usage, call.model.as_ref(), call.requested.as_ref(), day);
            self.total.add_usage(&call.usage, &cost);
            self.by_project.entry(call.project).or_default().add_usage(&call.usage, &cost);
        }
    }
}
