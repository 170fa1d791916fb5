//! The gaps of a run that belong to no model call, each recorded once.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::catalog::Catalog;
use crate::record::{Entry, Gap, PlacedGap};

/// Paths hold ids, so there is no end of places. Past this, one gap of each kind stands for the rest.
const MAX_PLACES: usize = 200;

pub struct Gaps {
    catalog: Arc<Catalog>,
    recorded: Mutex<BTreeSet<PlacedGap>>,
}

impl Gaps {
    pub(super) fn new(catalog: Arc<Catalog>) -> Arc<Self> {
        Arc::new(Self { catalog, recorded: Mutex::default() })
    }

    pub fn record(&self, gap: Gap, place: &str) {
        let mut recorded = self.recorded.lock();
        let place = if recorded.len() < MAX_PLACES { place } else { "other places" };
        let gap = PlacedGap { gap, place: self.catalog.label(place) };
        if recorded.insert(gap.clone()) {
            self.catalog.record(Entry::Gap(gap));
        }
    }
}
