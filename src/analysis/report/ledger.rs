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
    /// False if the spend is a floor.
    pub spend_complete: bool,
    /// Those that a run inside this one saved too. They count on that run's row.
    pub inner_requests: u64,
    pub bytes: u64,
    pub live: bool,
    pub conversations: Vec<ConversationRow>,
}

impl RunRow {
    pub fn of(mut run: Run, live: bool, bytes: u64, prices: &Prices) -> Self {
        let all_requests = run.exchanges.len() as u64;
        run.exchanges.retain(|exchange| !exchange.call.saved_by_inner_run);
        run.side_requests.retain(|side| !side.saved_by_inner_run);
        let (is_floor, mut conversations) =
            (run.may_lack_requests(live), ConversationRow::all_in(&run, prices));
        if is_floor {
            for row in &mut conversations {
                row.spend_complete &= row.id.as_ref().is_some_and(|id| !run.only(id).may_lack_requests(live));
            }
        }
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
            spend_complete: totals.is_spend_complete() && !is_floor,
            inner_requests: all_requests - totals.requests,
            bytes,
            live,
            conversations,
        }
    }
}
