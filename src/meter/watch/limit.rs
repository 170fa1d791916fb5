//! `--max-spend`: a running total, and a gate that lets a model call through only while there is room.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::StatusCode;
use hyper::http::request;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::analysis::pricing::Prices;
use crate::meter::inspect::model_call;
use crate::meter::proxy::{Admission, Gate, Refused};
use crate::record::{Entry, Gap, Outcome, Run};
use crate::terminal::dollars;

/// How long a call waits to learn the size of an earlier one, whose upload may have stalled.
const UPLOAD_WAIT: Duration = Duration::from_secs(10);

pub struct SpendLimit {
    dollars: f64,
    prices: Prices,
    /// Whether each conversation that moves to the background gets a limit of its own there.
    is_for_each_run: bool,
    /// How many model calls have begun. The inspector counts them.
    pub(super) calls: Arc<AtomicU32>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    run: Run,
    /// How many calls have had their request inspected.
    sized: u32,
    /// What each call that has ended cost, by its number.
    ended: BTreeMap<u32, f64>,
    /// What the input of each that is under way is estimated to cost.
    under_way: BTreeMap<u32, f64>,
    searches: f64,
    /// Why the limit tripped.
    reason: Option<String>,
}

impl State {
    fn spent(&self) -> f64 {
        self.ended.values().sum::<f64>() + self.searches
    }
}

enum Verdict {
    Go,
    Stop,
    /// The size of an earlier call is not known yet.
    AwaitSize,
    /// The calls under way may use up the limit.
    AwaitReply,
}

impl SpendLimit {
    pub fn new(dollars: f64, prices: Prices) -> Self {
        Self {
            dollars,
            prices,
            is_for_each_run: false,
            calls: Arc::default(),
            state: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// The limit of `shim enable`, which the background service keeps too.
    pub fn for_each_run(dollars: f64, prices: Prices) -> Self {
        Self { is_for_each_run: true, ..Self::new(dollars, prices) }
    }

    /// Why the limit tripped, if it has.
    pub fn reason(&self) -> Option<String> {
        self.state.lock().reason.clone()
    }

    pub(super) async fn tripped(&self) {
        loop {
            let changed = self.changed.notified();
            if self.reason().is_some() {
                return;
            }
            changed.await;
        }
    }

    pub(super) fn observe(&self, entry: &Entry) {
        let state = &mut *self.state.lock();
        if let Err(reason) = self.count(entry, state) {
            state.reason.get_or_insert(reason);
        }
        self.changed.notify_waiters();
    }

    fn count(&self, entry: &Entry, state: &mut State) -> Result<(), String> {
        let limit = dollars(self.dollars);
        match entry {
            Entry::Request(_) => state.sized += 1,
            Entry::Side(side) => state.searches += self.prices.searches(side).unwrap_or(0.0),
            Entry::Gap(placed) if self.is_for_each_run && placed.gap == Gap::BackgroundRun => {}
            Entry::Gap(placed) if placed.gap.hides_requests() => {
                return Err(format!("The limit of {limit} cannot be kept. {}", placed.sentence()));
            }
            _ => {}
        }
        if let Some(index) = state.run.add(entry.clone()) {
            self.charge(index, state)?;
        }
        let spent = state.spent();
        if spent > self.dollars {
            return Err(format!(
                "Spend reached ~{}, past the limit of {limit}. Raise the limit to go further.",
                dollars(spent)
            ));
        }
        Ok(())
    }

    fn charge(&self, index: usize, state: &mut State) -> Result<(), String> {
        state.run.estimate(index);
        let (exchange, limit) = (&state.run.exchanges[index], dollars(self.dollars));
        let (number, cost) = (exchange.call.number, self.prices.cost(exchange));
        let amount = cost.as_ref().map_or(0.0, |cost| cost.total());
        if exchange.reply.is_none() {
            state.under_way.insert(number, amount);
            return Ok(());
        }
        state.under_way.remove(&number);
        state.ended.insert(number, amount);
        match cost {
            None if matches!(exchange.outcome(), Some(Outcome::Complete | Outcome::CutOff)) => Err(format!(
                "Request {number} came back with no usage, so the limit of {limit} cannot be kept. Have the client ask for usage, or drop the limit."
            )),
            // Until its request has been inspected, a call may yet turn out to name its model.
            Some(cost) if exchange.request.is_some() && !cost.unpriced.is_empty() => Err(format!(
                "{} has no price, so the limit of {limit} cannot be kept. Add it to {}.",
                cost.unpriced[0],
                self.prices.user_file().display()
            )),
            _ => Ok(()),
        }
    }

    fn verdict(&self) -> Verdict {
        let state = self.state.lock();
        let under_way: f64 = state.under_way.values().sum();
        if state.reason.is_some() {
            Verdict::Stop
        } else if under_way > 0.0 && state.spent() + under_way > self.dollars {
            Verdict::AwaitReply
        } else if state.sized < self.calls.load(Relaxed) {
            Verdict::AwaitSize
        } else {
            Verdict::Go
        }
    }
}

impl Gate for SpendLimit {
    /// A call is held, not refused, while others are under way: they may well cost less than their estimate.
    fn admit<'a>(&'a self, head: &request::Parts) -> Admission<'a> {
        let is_model_call = model_call(head).is_some();
        Box::pin(async move {
            loop {
                let changed = self.changed.notified();
                match if is_model_call { self.verdict() } else { Verdict::Go } {
                    Verdict::Go => return Ok(()),
                    Verdict::Stop => {
                        let message = "the limit set by --max-spend has been passed".to_owned();
                        return Err(Refused { status: StatusCode::PAYMENT_REQUIRED, message });
                    }
                    Verdict::AwaitReply => changed.await,
                    Verdict::AwaitSize if tokio::time::timeout(UPLOAD_WAIT, changed).await.is_err() => {
                        return Ok(());
                    }
                    Verdict::AwaitSize => {}
                }
            }
        })
    }
}
