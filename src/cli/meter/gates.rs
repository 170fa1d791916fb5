//! `--fail-on` and `--max-spend`, for runs that nobody is watching.

use serde::Serialize;

use crate::analysis::report::Summary;
use crate::record::Cause;
use crate::terminal::counted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    /// A credential reached the provider
    Secret,
    /// A sensitive value was sent and came back
    RoundTrip,
    /// The cache missed, other than for compaction
    CacheMiss,
    /// Something was not inspected or not counted
    Incomplete,
    #[value(skip)]
    MaxSpend,
}

#[derive(Serialize)]
pub struct Trip {
    pub gate: Gate,
    pub reason: String,
}

pub fn amount(text: &str) -> Result<f64, &'static str> {
    let dollars = text.trim().trim_start_matches('$').parse::<f64>().ok();
    dollars
        .filter(|dollars| dollars.is_finite() && *dollars >= 0.0)
        .ok_or("write an amount in dollars, such as 2.50")
}

pub fn tripped(gates: &[Gate], over_limit: Option<String>, summary: &Summary) -> Vec<Trip> {
    let misses = summary.cache_misses.iter().filter(|miss| miss.cause != Cause::Compacted).count() as u64;
    let unseen = summary.inspection_incomplete + summary.certificate_refusals.len() as u64;
    let checks = [
        (
            Gate::Secret,
            "secret",
            summary.values.rotate.len() as u64,
            "credential",
            "reached the provider. Run shim compare, and rotate what it lists.",
        ),
        (
            Gate::RoundTrip,
            "round-trip",
            summary.values.round_trips,
            "sensitive value",
            "came back in a reply. Run shim compare.",
        ),
        (
            Gate::CacheMiss,
            "cache-miss",
            misses,
            "request",
            "missed the cache. The report names each culprit.",
        ),
        (
            Gate::Incomplete,
            "incomplete",
            unseen,
            "request",
            "could not be fully measured. The report names each gap.",
        ),
    ];
    let failed = checks.into_iter().filter(|(gate, _, count, ..)| gates.contains(gate) && *count > 0);
    let mut trips: Vec<_> = failed
        .map(|(gate, flag, count, noun, rest)| Trip {
            gate,
            reason: format!("--fail-on {flag}: {} {rest}", counted(count, noun)),
        })
        .collect();
    trips.extend(
        over_limit.map(|reason| Trip { gate: Gate::MaxSpend, reason: format!("--max-spend: {reason}") }),
    );
    trips
}
