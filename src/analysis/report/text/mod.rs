//! Reports for a terminal of 80 columns. They carry colour codes, which the writer drops for a
//! pipe and under `NO_COLOR`. Every name from the wire goes through `terminal::printable`.

mod advice;
mod brief;
mod cells;
mod compare;
mod diff;
mod history;
mod hooks;
mod ledger;
mod notes;
mod page;
mod run;

pub use advice::advice;
pub(super) use advice::title as advice_title;
pub use brief::brief;
pub(super) use cells::file_name;
pub use compare::{compare, rotation};
pub use diff::diff;
pub(super) use diff::{change_cells, side_cells, signed_dollars};
pub use history::history;
pub use hooks::hook_lines;
pub use ledger::ledger;
pub use notes::warnings;
pub use page::{Align, Page};
pub use run::run;

use super::{PartRow, Spender, Summary};
use crate::record::{Basis, Cause, Label, PartKind, Traffic};
use crate::terminal::{counted, dollars, duration, grouped, size, some_of};

const UNKNOWN: &str = "unknown";
/// `--json` has the rest.
const NAMED_RUNS: usize = 3;

/// An inferred amount, or a word for why there is none.
pub fn about(amount: Option<f64>) -> String {
    amount.map_or_else(|| "unpriced".to_owned(), |amount| format!("~{}", dollars(amount)))
}

/// Marks an amount that is only a floor.
fn at_least(amount: String, is_complete: bool) -> String {
    if is_complete { amount } else { amount + "+" }
}

/// Writes the amounts of a column with the same number of places.
#[derive(Clone, Copy)]
pub(super) struct Amounts {
    places: usize,
}

impl Amounts {
    /// With the places that suit their total.
    pub fn beside(total: Option<f64>) -> Self {
        let places = match total.unwrap_or(0.0) {
            ..0.1 => 4,
            total if total < 1.0 => 3,
            _ => 2,
        };
        Self { places }
    }

    pub fn about(self, amount: Option<f64>) -> String {
        let (places, least) = (self.places, 0.1_f64.powi(self.places as i32));
        match amount {
            Some(amount) if amount > 0.0 && amount < least / 2.0 => format!("<${least:.places$}"),
            Some(amount) if amount < 1_000.0 => format!("~${amount:.places$}"),
            _ => about(amount),
        }
    }
}

/// An inferred count.
pub(super) fn roughly(tokens: u64) -> String {
    format!("~{}", grouped(tokens))
}

pub fn count(number: Option<u64>) -> String {
    number.map_or_else(|| UNKNOWN.to_owned(), grouped)
}

/// Never 0% for something, nor 100% for less than all.
pub fn percent(share: f64) -> String {
    match share {
        ..=0.0 | 1.0.. => format!("{:.0}%", share * 100.0),
        ..0.005 => "<1%".to_owned(),
        _ => format!("{:.0}%", (share * 100.0).min(99.0)),
    }
}

pub(super) fn part_name(kind: PartKind, name: &Label) -> String {
    match kind {
        PartKind::Tool => format!("{name} tool"),
        PartKind::McpServer => format!("{name} MCP server"),
        PartKind::Skill => format!("{name} skill"),
        PartKind::ToolResult => format!("{name} results"),
        _ => name.to_string(),
    }
}

pub fn cause_name(cause: Cause) -> String {
    cause.to_string().replace('_', " ")
}

pub(super) fn traffic_cells(row: &Traffic) -> Vec<String> {
    vec![
        row.host.to_string(),
        grouped(row.connections),
        grouped(row.requests),
        size(row.bytes_sent),
        size(row.bytes_received),
    ]
}

impl PartRow {
    pub(super) fn label(&self) -> String {
        part_name(self.kind, &self.name)
    }

    pub(super) fn cells(&self, amounts: Amounts) -> Vec<String> {
        let spend = amounts.about(self.spend_usd);
        vec![self.label(), roughly(self.size_tokens), grouped(self.requests), roughly(self.tokens), spend]
    }
}

impl Spender {
    pub(super) fn cells(&self, spend: String) -> Vec<String> {
        let (input, output) = (count(self.input_tokens), count(self.output_tokens));
        vec![self.name.clone(), grouped(self.requests), input, output, wait(self.first_token_ms), spend]
    }
}

pub(super) fn wait(milliseconds: Option<u32>) -> String {
    milliseconds.map(|ms| duration(f64::from(ms) / 1e3)).unwrap_or_default()
}

impl Summary {
    pub(super) fn amounts(&self) -> Amounts {
        Amounts::beside(self.approximate.spend_usd)
    }

    pub(super) fn about(&self, amount: Option<f64>) -> String {
        self.amounts().about(amount)
    }

    /// Names the run, or the conversation and its runs.
    pub fn subject(&self) -> String {
        match &self.conversation {
            Some(id) => {
                let noun = if self.runs.len() == 1 { "run" } else { "runs" };
                format!("Conversation {id}, from {noun} {}", some_of(&self.runs, NAMED_RUNS))
            }
            None => format!("Run {}", self.session),
        }
    }

    /// `14 requests in 6 min 10 s, 2 errors`.
    pub(super) fn activity(&self) -> String {
        let time = self.seconds.map(|seconds| format!(" in {}", duration(seconds))).unwrap_or_default();
        let extras = [(self.errors, "error"), (self.retries, "retry"), (self.duplicates, "duplicate")];
        let extras = extras
            .into_iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, noun)| format!(", {}", counted(number, noun)));
        let cancelled = (self.cancelled > 0).then(|| format!(", {} cancelled", grouped(self.cancelled)));
        format!("{}{time}{}", counted(self.requests, "request"), extras.chain(cancelled).collect::<String>())
    }

    /// What the figure for spend does and does not mean.
    pub(super) fn spend_note(&self) -> String {
        let listed = match self.spend_basis {
            Basis::Subscription => "what an API key would cost; you are on a subscription",
            Basis::Mixed => "what an API key would cost; part was on a subscription",
            Basis::ApiKey | Basis::Unknown => "at list prices",
        };
        let basis = match self.approximate.stated_spend_usd {
            None => listed.to_owned(),
            Some(stated) if Some(stated) < self.approximate.spend_usd => {
                format!("of which {} is the provider's own figure, and the rest is {listed}", dollars(stated))
            }
            Some(_) if self.spend_basis == Basis::Subscription => {
                "the provider's own figure; you are on a subscription".to_owned()
            }
            Some(_) => "the provider's own figure".to_owned(),
        };
        match (self.approximate.spend_usd, self.approximate.spend_complete) {
            (None, _) => String::new(),
            (_, true) => basis,
            (_, false) => format!("or more (incomplete), {basis}"),
        }
    }

    pub(super) fn spend(&self) -> String {
        match self.approximate.spend_usd {
            // Every call was refused, and a refusal is not billed.
            None if self.approximate.spend_complete => "none".to_owned(),
            None if self.approximate.unpriced_models.is_empty() => UNKNOWN.to_owned(),
            amount => self.about(amount),
        }
    }
}
