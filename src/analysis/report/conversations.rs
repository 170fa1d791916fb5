//! A row for each of the client's conversations in a run.

use jiff::Timestamp;
use serde::Serialize;

use super::{Totals, rounded};
use crate::analysis::pricing::Prices;
use crate::record::{Exchange, Label, Run};

/// People know a conversation by this much of its id, as they know a commit.
const SHORTEST_ID: usize = 8;

#[derive(Serialize)]
pub struct ConversationRow {
    /// Null for the requests that name no conversation.
    pub id: Option<Label>,
    pub started_at: Timestamp,
    /// At its last request.
    pub branch: Option<Label>,
    pub requests: u64,
    pub spend_usd: Option<f64>,
    /// False if the spend is a floor.
    pub spend_complete: bool,
}

impl ConversationRow {
    pub fn all_in(run: &Run, prices: &Prices) -> Vec<Self> {
        let row = |(id, exchanges): (Option<&Label>, Vec<&Exchange>)| {
            let mut totals = Totals::default();
            exchanges.iter().for_each(|exchange| totals.add(exchange, prices.cost(exchange).as_ref()));
            Some(Self {
                id: id.cloned(),
                started_at: exchanges.first()?.call.at,
                branch: run.place_of(exchanges.last()?.call.number).and_then(|place| place.branch.clone()),
                requests: totals.requests,
                spend_usd: totals.spend.map(rounded),
                spend_complete: totals.is_spend_complete(),
            })
        };
        run.conversations().into_iter().filter_map(row).collect()
    }
}

/// Shortens conversations' ids as far as they can still be told apart.
pub(super) struct ShortIds<'a>(Vec<&'a str>);

impl<'a> ShortIds<'a> {
    pub fn among(rows: impl IntoIterator<Item = &'a ConversationRow>) -> Self {
        Self::new(rows.into_iter().filter_map(|row| row.id.as_deref()).collect())
    }

    pub fn new(mut ids: Vec<&'a str>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    pub fn of(&self, row: &ConversationRow) -> String {
        row.id.as_deref().map_or_else(|| "no id".to_owned(), |id| self.shorten(id))
    }

    pub fn shorten(&self, id: &str) -> String {
        let at = self.0.partition_point(|other| *other < id);
        let neighbours = [at.wrapping_sub(1), at + 1].into_iter().filter_map(|index| self.0.get(index));
        let shared =
            neighbours.map(|other| id.chars().zip(other.chars()).take_while(|(a, b)| a == b).count());
        // Some ids begin with the time, and the next conversation must not make this one ambiguous.
        let first_word = id.find('-').unwrap_or(2 * SHORTEST_ID).clamp(SHORTEST_ID, 2 * SHORTEST_ID);
        id.chars().take(shared.map(|length| length + 1).fold(first_word, usize::max)).collect()
    }
}
