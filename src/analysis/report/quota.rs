//! A subscription's quota: how full it is, and how much of it some requests took.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::{Exchange, Quota, QuotaUse, Run};

#[derive(Clone, Copy, Serialize)]
pub struct QuotaPoints {
    pub window_minutes: u64,
    /// A whole window is 100. Null if there was only one reading.
    pub points: Option<f64>,
}

pub(super) fn latest(run: &Run) -> Vec<Quota> {
    let replies = run.exchanges.iter().filter_map(|exchange| exchange.reply.as_ref());
    let by_window: BTreeMap<_, _> =
        replies.flat_map(|reply| &reply.quota).map(|quota| (quota.window_minutes, quota.clone())).collect();
    by_window.into_values().collect()
}

pub(super) fn points<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> Vec<QuotaPoints> {
    let (mut used, mut readings) = (QuotaUse::default(), 0);
    for exchange in exchanges {
        used.add(exchange);
        readings += u64::from(exchange.reply.as_ref().is_some_and(|reply| !reply.quota.is_empty()));
    }
    let row = |(window_minutes, points): (u64, f64)| QuotaPoints {
        window_minutes,
        points: (readings > 1).then_some((points * 1e3).round() / 1e3),
    };
    used.points().map(row).collect()
}
