//! How many points of a subscription's quota were used, going by the readings that replies carried.

use std::collections::BTreeMap;

use super::Exchange;

/// The time at which a window resets wavers by a few seconds from reply to reply.
const SAME_WINDOW_SECONDS: u64 = 120;

/// By the window's length in minutes.
#[derive(Default)]
pub struct QuotaUse(BTreeMap<u64, Window>);

struct Window {
    resets_at: Option<u64>,
    highest_percent: f64,
    points: f64,
}

impl QuotaUse {
    /// Exchanges come roughly in order of time. The first reading is only the starting point.
    pub fn add(&mut self, exchange: &Exchange) {
        for quota in exchange.reply.iter().flat_map(|reply| &reply.quota) {
            let first =
                Window { resets_at: quota.resets_at, highest_percent: quota.used_percent, points: 0.0 };
            let window = self.0.entry(quota.window_minutes).or_insert(first);
            match window.resets_at.zip(quota.resets_at) {
                Some((known, now)) if now + SAME_WINDOW_SECONDS < known => continue,
                Some((known, now)) if known + SAME_WINDOW_SECONDS < now => {
                    (window.resets_at, window.highest_percent) = (quota.resets_at, 0.0);
                }
                _ => {}
            }
            window.points += (quota.used_percent - window.highest_percent).max(0.0);
            window.highest_percent = window.highest_percent.max(quota.used_percent);
        }
    }

    /// Each window's length in minutes, and the points used in all windows of that length.
    pub fn points(&self) -> impl Iterator<Item = (u64, f64)> {
        self.0.iter().map(|(minutes, window)| (*minutes, window.points))
    }
}
