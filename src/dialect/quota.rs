//! How much of a subscription is used, where a reply says so.

use hyper::HeaderMap;

use crate::json::Value;
use crate::record::Quota;

const CODEX_WINDOWS: [&str; 2] = ["primary", "secondary"];

pub fn from_headers(headers: &HeaderMap) -> Vec<Quota> {
    let number = |name: String| {
        headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok().filter(|number| number.abs() < 1e15)
    };
    let anthropic =
        [("5h", 5 * 60), ("7d", 7 * 24 * 60)].into_iter().filter_map(|(window, window_minutes)| {
            let field = |name| number(format!("anthropic-ratelimit-unified-{window}-{name}"));
            let used_percent = (field("utilization")? * 1e4).round() / 100.0;
            Some(Quota { window_minutes, used_percent, resets_at: field("reset").map(|at| at as u64) })
        });
    let codex = CODEX_WINDOWS.into_iter().filter_map(|window| {
        codex_window(|name| number(format!("x-codex-{window}-{}", name.replace('_', "-"))))
    });
    anthropic.chain(codex).collect()
}

/// Over WebSocket, Codex gets a `codex.rate_limits` event in place of headers.
pub(super) fn from_event(limits: Value<'_>) -> Vec<Quota> {
    CODEX_WINDOWS
        .into_iter()
        .filter_map(|window| {
            codex_window(|name| limits.get(window).get(name).number().filter(|number| number.is_finite()))
        })
        .collect()
}

fn codex_window(field: impl Fn(&str) -> Option<f64>) -> Option<Quota> {
    let window_minutes = field("window_minutes").filter(|&minutes| minutes > 0.0)? as u64;
    Some(Quota {
        window_minutes,
        used_percent: field("used_percent")?,
        resets_at: field("reset_at").map(|at| at as u64),
    })
}
