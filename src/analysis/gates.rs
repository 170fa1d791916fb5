//! `--fail-on`, `--max-spend` and the outcome of `--block`, for runs that nobody is watching.

use clap::ValueEnum;
use serde::Serialize;

use crate::analysis::measure::Verdict;
use crate::analysis::report::{Summary, ValueRow};
use crate::record::{Cause, Exchange, Gap, Run};
use crate::terminal::{counted, some_of};

/// How many values a gate names, so that its reason stays one sentence.
const MAX_LISTED: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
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
    #[value(skip)]
    Block,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Block {
    /// Vendors' formats, private keys and known values
    Secret,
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

/// The gates that found what they look for, or could not see all that they must.
pub fn tripped(gates: &[Gate], run: &Run, summary: &Summary) -> Vec<Trip> {
    let trip = |&gate: &Gate| {
        let reason = found(gate, summary).or_else(|| unjudged(gate, run))?;
        Some(Trip { gate, reason: format!("--fail-on {}: {reason}", gate.to_possible_value()?.get_name()) })
    };
    Gate::value_variants().iter().filter(|gate| gates.contains(gate)).filter_map(trip).collect()
}

/// `reason` is why the limit tripped while the run went on.
pub fn over_limit(reason: Option<String>, run: &Run) -> Option<Trip> {
    let reason = reason.or_else(|| unjudged(Gate::MaxSpend, run))?;
    Some(Trip { gate: Gate::MaxSpend, reason: format!("--max-spend: {reason}") })
}

/// The gate trips if it refused anything, or if an agent is known to have gone around it.
pub fn blocked(run: &Run) -> Option<Trip> {
    let reason = if run.blocked.is_empty() {
        let around = run.gaps.iter().find(|placed| Gate::Block.is_blinded_by(placed.gap))?;
        format!("Some traffic could not be judged. {}", around.sentence())
    } else {
        format!(
            "{} did not leave this machine. The report says why.",
            counted(run.blocked.len() as u64, "request")
        )
    };
    Some(Trip { gate: Gate::Block, reason: format!("--block secret: {reason}") })
}

fn found(gate: Gate, summary: &Summary) -> Option<String> {
    let listed = |is_wanted: fn(&ValueRow) -> bool| {
        let rows = summary.values.rows.iter().filter(|row| is_wanted(row));
        some_of(
            Vec::from_iter(rows.map(|row| format!("{} from {}", row.what_and_where(), row.source))),
            MAX_LISTED,
        )
    };
    let (count, noun, rest): (_, _, &str) = match gate {
        Gate::Secret => {
            let step = if summary.is_saved {
                "Run shim compare, and rotate what it lists".to_owned()
            } else {
                format!("Rotate {}", listed(ValueRow::should_be_rotated))
            };
            (summary.values.rotate.len() as u64, "credential", &format!("reached the provider. {step}."))
        }
        Gate::RoundTrip => {
            let step = if summary.is_saved {
                "Run shim compare".to_owned()
            } else {
                format!("Check the reply for {}", listed(|row| row.verdict == Verdict::RoundTrip))
            };
            (summary.values.round_trips, "sensitive value", &format!("came back in a reply. {step}."))
        }
        Gate::CacheMiss => (
            summary.cache_misses.iter().filter(|miss| miss.cause != Cause::Compacted).count() as u64,
            "request",
            "missed the cache. The report names each culprit.",
        ),
        Gate::Incomplete => (
            summary.inspection_incomplete + summary.certificate_refusals.len() as u64,
            "request",
            "could not be fully measured. The report names each gap.",
        ),
        Gate::MaxSpend | Gate::Block => return None,
    };
    (count > 0).then(|| format!("{} {rest}", counted(count, noun)))
}

/// Why `gate` cannot vouch for the run, though it found nothing.
fn unjudged(gate: Gate, run: &Run) -> Option<String> {
    if let Some(placed) = run.gaps.iter().find(|placed| gate.is_blinded_by(placed.gap)) {
        Some(format!("Some traffic could not be judged. {}", placed.sentence()))
    } else if let Some(exchange) = run.exchanges.iter().find(|exchange| gate.cannot_judge(exchange)) {
        Some(format!("Request {} could not be judged. The report says why.", exchange.call.number))
    } else if run.exchanges.is_empty() && run.start.client.is_some() {
        Some("No model call was seen, so any that was made went around shim. Check the command's proxy settings, and name its gateway with --host.".to_owned())
    } else {
        None
    }
}

impl Gate {
    fn is_blinded_by(self, gap: Gap) -> bool {
        match self {
            Self::Secret | Self::RoundTrip => gap.hides_text(),
            Self::CacheMiss => gap.hides_requests() && gap != Gap::NotCounted,
            Self::MaxSpend => gap.hides_requests(),
            Self::Block => matches!(gap, Gap::BackgroundRun | Gap::BackgroundUnmeasured | Gap::AgentUnseen),
            Self::Incomplete => gap.is_loss() || gap == Gap::OutlivesRun,
        }
    }

    fn cannot_judge(self, exchange: &Exchange) -> bool {
        let request_is_unread = exchange.request.as_ref().is_none_or(|request| request.gap.is_some());
        let is_unpriceable = exchange.lacks_usage() && exchange.unreported.is_none();
        match self {
            Self::Secret => request_is_unread,
            Self::RoundTrip => exchange.gaps().into_iter().any(Gap::hides_text),
            Self::CacheMiss => request_is_unread || is_unpriceable,
            // The limit itself judges each request whose entries were recorded.
            Self::MaxSpend => exchange.gaps().contains(&Gap::Unrecorded),
            Self::Incomplete => !exchange.gaps().is_empty(),
            // It reads each request itself, before the tap does.
            Self::Block => false,
        }
    }
}
