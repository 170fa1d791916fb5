//! `--max-spend`: a running total, kept as each reply is recorded.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::analysis::pricing::Prices;
use crate::record::{Entry, Exchange, Outcome};
use crate::terminal::dollars;

pub struct SpendLimit {
    dollars: f64,
    prices: Prices,
    state: Mutex<State>,
    passed: Notify,
    halt: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// Calls of which some entry is still to come, and whether each has been charged.
    open: HashMap<u32, (Exchange, bool)>,
    spent: f64,
    reason: Option<String>,
}

impl SpendLimit {
    pub fn new(dollars: f64, prices: Prices) -> Self {
        Self { dollars, prices, state: Mutex::default(), passed: Notify::new(), halt: Arc::default() }
    }

    /// Why the limit tripped, if it has.
    pub fn reason(&self) -> Option<String> {
        self.state().reason.clone()
    }

    /// Set once the limit has tripped.
    pub(super) fn halt(&self) -> Arc<AtomicBool> {
        self.halt.clone()
    }

    pub(super) async fn passed(&self) {
        self.passed.notified().await;
    }

    pub(super) fn observe(&self, entry: &Entry) {
        let number = match entry {
            Entry::Call(call) => call.number,
            Entry::Request(request) => request.number,
            Entry::Reply(reply) => reply.number,
            _ => return,
        };
        let state = &mut *self.state();
        let (exchange, is_charged) = state.open.entry(number).or_default();
        match entry {
            Entry::Call(call) => exchange.call = call.clone(),
            Entry::Request(request) => exchange.request = Some(request.clone()),
            Entry::Reply(reply) => exchange.reply = Some(reply.clone()),
            _ => {}
        }
        // A reply that names its model is charged without waiting for its request to be inspected.
        let is_whole = exchange.reply.is_some() && exchange.request.is_some();
        if !*is_charged
            && (is_whole
                || exchange.reply.is_some()
                    && self.prices.cost(exchange).is_some_and(|cost| cost.unpriced.is_empty()))
        {
            *is_charged = true;
            if let Err(reason) = self.charge(exchange, &mut state.spent) {
                state.reason.get_or_insert(reason);
                self.halt.store(true, Ordering::Relaxed);
                self.passed.notify_one();
            }
        }
        if is_whole {
            state.open.remove(&number);
        }
    }

    fn charge(&self, exchange: &Exchange, spent: &mut f64) -> Result<(), String> {
        let limit = dollars(self.dollars);
        let Some(cost) = self.prices.cost(exchange) else {
            if matches!(exchange.outcome(), Some(Outcome::Complete | Outcome::CutOff)) {
                let number = exchange.call.number;
                return Err(format!(
                    "Request {number} came back with no usage, so the limit of {limit} cannot be kept. Have the client ask for usage, or drop the limit."
                ));
            }
            return Ok(());
        };
        if let Some(model) = cost.unpriced.first() {
            return Err(format!(
                "{model} has no price, so the limit of {limit} cannot be kept. Add it to {}.",
                self.prices.user_file().display()
            ));
        }
        *spent += cost.total();
        if *spent > self.dollars {
            Err(format!(
                "Spend reached ~{}, past the limit of {limit}. Raise the limit to go further.",
                dollars(*spent)
            ))
        } else {
            Ok(())
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
