//! Errors and gaps, each named, counted and given something to do.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::record::{Exchange, Gap, Label, Outcome, PlacedGap, Run};

#[derive(Serialize)]
pub struct ErrorRow {
    /// Such as `429 rate_limit_error`.
    pub error: String,
    pub fix: &'static str,
    pub requests: Vec<u32>,
}

#[derive(Serialize)]
pub struct GapRow {
    pub gap: Gap,
    pub explanation: &'static str,
    /// Empty for a gap that belongs to no model call.
    pub requests: Vec<u32>,
    /// Where such a gap was.
    pub place: Option<Label>,
}

/// What went wrong with a call, and what to do about it.
pub(super) fn name(exchange: &Exchange) -> Option<(String, &'static str)> {
    let (reply, host) = (exchange.reply.as_ref()?, &exchange.call.host);
    Some(match &reply.outcome {
        Outcome::Complete | Outcome::CutOff | Outcome::Cancelled => return None,
        Outcome::Unreachable => {
            (format!("502, {host} was unreachable"), "Check the network and HTTPS_PROXY.")
        }
        Outcome::Untrusted => (
            format!("502, the certificate of {host} is not trusted"),
            "If your network has its own CA, name it in NODE_EXTRA_CA_CERTS.",
        ),
        Outcome::ProxyRefused => {
            (format!("502, your proxy refused {host}"), "Check the credentials in HTTPS_PROXY.")
        }
        Outcome::Broken => {
            (format!("{host} broke off"), "If it recurs, check the proxies and gateways on the way.")
        }
        Outcome::Error(kind) => {
            let status = reply.status.unwrap_or(200);
            let fix = match status {
                401 | 403 => "Check the key or sign in again.",
                429 => "Wait, or run fewer agents at once.",
                ..300 | 500.. => "The provider failed: try again later.",
                _ => "See the client's own message.",
            };
            let kind = kind.as_deref().unwrap_or("error");
            (
                if status < 300 { format!("{kind} after HTTP {status}") } else { format!("{status} {kind}") },
                fix,
            )
        }
    })
}

pub(super) fn errors(run: &Run) -> Vec<ErrorRow> {
    let rows = grouped(run, |exchange| name(exchange).into_iter().collect());
    rows.map(|((error, fix), requests)| ErrorRow { error, fix, requests }).collect()
}

pub(super) fn gaps(run: &Run) -> Vec<GapRow> {
    let row = |gap: Gap, requests, place| GapRow { gap, explanation: gap.explanation(), requests, place };
    let of_requests = grouped(run, Exchange::gaps).map(|(gap, requests)| row(gap, requests, None));
    let placed = run.gaps.iter().filter(|placed| placed.gap.is_loss());
    of_requests
        .chain(placed.map(|PlacedGap { gap, place }| row(*gap, Vec::new(), Some(place.clone()))))
        .collect()
}

fn grouped<K: Ord>(run: &Run, keys: impl Fn(&Exchange) -> Vec<K>) -> impl Iterator<Item = (K, Vec<u32>)> {
    let mut groups: BTreeMap<K, Vec<u32>> = BTreeMap::new();
    for exchange in &run.exchanges {
        keys(exchange).into_iter().for_each(|key| groups.entry(key).or_default().push(exchange.call.number));
    }
    groups.into_iter()
}
