//! A row for each stored run.

use jiff::Timestamp;
use serde::Serialize;

use super::{ConversationRow, Totals};
use crate::analysis::pricing::Prices;
use crate::record::{Label, Run};

#[derive(Serialize)]
pub struct RunRow {
    pub session: String,
    pub started_at: Timestamp,
    pub client: Label,
    pub project: Label,
    pub branch: Option<Label>,
    pub requests: u64,
    pub spend_usd: Option<f64>,
    pub bytes: u64,
    pub live: bool,
    pub conversations: Vec<ConversationRow>,
}

impl RunRow {
    pub fn of(run: &Run, live: bool, bytes: u64, prices: &Prices) -> Self {
        let mut totals = Totals::default();
        run.exchanges.iter().for_each(|exchange| totals.add(exchange, prices.cost(exchange).as_ref()));
        run.side_requests.iter().for_each(|side| totals.add_searches(side, prices));
        Self {
            session: run.id.clone(),
            started_at: run.start.at,
            client: run.start.client_name(),
            project: run.start.project.clone(),
            branch: run.branch().cloned(),
            requests: totals.requests,
            spend_usd: totals.spend,
            bytes,
            live,
            conversations: ConversationRow::all_in(run, prices),
        }
    }
}
