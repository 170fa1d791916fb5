//! Savings as points of a subscription's quota. No provider says how it counts, so a point is taken to cost
//! what the period's points did.

use serde::Serialize;

use crate::agent::Client;
use crate::record::{Basis, Exchange, QuotaUse};

/// Providers round a quota to whole points, so fewer say little.
const LEAST_POINTS: f64 = 5.0;
/// Below this share, the spend says more of an API key than of the subscription.
const LEAST_SUBSCRIBED_SHARE: f64 = 0.9;

#[derive(Serialize)]
pub struct QuotaSaving {
    pub client: Client,
    pub window_minutes: u64,
    /// Over all the windows of the period, where a whole window is 100.
    pub used_points: f64,
    pub saving_points: f64,
}

#[derive(Default)]
pub struct Quotas(Vec<OfClient>);

struct OfClient {
    client: Client,
    spend: f64,
    subscribed_spend: f64,
    quota: QuotaUse,
}

impl Quotas {
    pub fn add(&mut self, client: Option<Client>, exchange: &Exchange, spend: f64) {
        let Some(client) = client else { return };
        let index = self.0.iter().position(|known| known.client == client).unwrap_or_else(|| {
            self.0.push(OfClient { client, spend: 0.0, subscribed_spend: 0.0, quota: QuotaUse::default() });
            self.0.len() - 1
        });
        let of_client = &mut self.0[index];
        of_client.spend += spend;
        of_client.subscribed_spend += if exchange.call.basis == Basis::Subscription { spend } else { 0.0 };
        of_client.quota.add(exchange);
    }

    pub fn savings(&self, saving_of: impl Fn(Client) -> f64) -> Vec<QuotaSaving> {
        let is_subscribed =
            |of: &&OfClient| of.spend > 0.0 && of.subscribed_spend >= LEAST_SUBSCRIBED_SHARE * of.spend;
        let mut savings = Vec::new();
        for &OfClient { client, spend, ref quota, .. } in self.0.iter().filter(is_subscribed) {
            for (window_minutes, used_points) in quota.points().filter(|(_, points)| *points >= LEAST_POINTS)
            {
                let saving_points = used_points * saving_of(client) / spend;
                savings.push(QuotaSaving { client, window_minutes, used_points, saving_points });
            }
        }
        savings.retain(|saving| saving.saving_points > 0.0);
        savings
    }
}
