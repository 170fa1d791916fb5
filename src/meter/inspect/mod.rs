//! Turns tapped bytes into a run's entries, on threads of its own.
//!
//! The proxy's thread only copies. Requests and replies each have a byte budget and a worker, so
//! usage is still read when requests come faster than they can be inspected. Whatever does not
//! fit is skipped and named as a gap; nothing here ever makes traffic wait.

mod account;
mod budget;
mod decoder;
mod gaps;
mod intake;
mod paths;
mod replies;
mod requests;
mod side;
mod socket;
mod traffic;
mod unfinished;

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use budget::{Budget, REPLY_BUDGET, REQUEST_BUDGET};
pub use gaps::Gaps;
use intake::Intake;
pub use intake::{model_call, obstacle_gap, query_text};
use replies::ReplyContext;
pub use requests::{decompressed, gap_of, parse};
use traffic::Tally;

use crate::catalog::Catalog;
use crate::meter::tap::Tap;
use crate::record::{Gap, Label, PathTraffic, Traffic};

const THREAD_NAME: &str = "shim-inspect";

pub struct Inspector {
    pub gaps: Arc<Gaps>,
    tally: Arc<Tally>,
    catalog: Arc<Catalog>,
    /// Nothing is sent on it. It closes when the last worker ends.
    workers: Receiver<()>,
}

impl Inspector {
    /// The workers run until the tap, and all that it gave out, has been dropped.
    /// `calls` is kept at the number of model calls that have begun.
    pub fn start(catalog: Arc<Catalog>, calls: Arc<AtomicU32>) -> io::Result<(Self, Arc<dyn Tap>)> {
        let (alive, workers) = mpsc::channel::<()>();
        let (jobs, job_queue) = mpsc::channel();
        let (events, event_queue) = mpsc::channel();
        let tally = Arc::new(Tally::default());
        let requests = requests::Queue { jobs, budget: Budget::new(REQUEST_BUDGET) };
        let context = ReplyContext {
            unfinished: Default::default(),
            catalog: catalog.clone(),
            budget: Budget::new(REPLY_BUDGET),
            requests: requests.clone(),
            calls: calls.clone(),
        };
        let (reply_budget, streams) = (context.budget.clone(), AtomicU32::new(0));
        let intake = Intake { requests, reply_budget, calls, streams, events, tally: tally.clone() };
        let gaps = Gaps::new(catalog.clone());
        let spawn = |work: Box<dyn FnOnce() + Send>| {
            let alive = alive.clone();
            thread::Builder::new().name(THREAD_NAME.into()).spawn(move || {
                work();
                drop(alive);
            })
        };
        let (for_requests, request_gaps, budget) =
            (catalog.clone(), gaps.clone(), intake.requests.budget.clone());
        spawn(Box::new(move || requests::work(for_requests, &request_gaps, budget, job_queue)))?;
        let reply_gaps = gaps.clone();
        spawn(Box::new(move || replies::work(&context, &reply_gaps, event_queue)))?;
        Ok((Self { gaps, tally, catalog, workers }, Arc::new(intake)))
    }

    /// Waits for the workers to record what they still hold. False if they have not by `patience`.
    pub fn drained(&self, patience: Duration) -> bool {
        self.workers.recv_timeout(patience) != Err(RecvTimeoutError::Timeout)
    }

    /// What went past that was not a model call, and the hosts for which our certificate was refused.
    pub fn other_traffic(&self) -> (Vec<Traffic>, Vec<Label>) {
        self.tally.totals(|host| self.catalog.label(host))
    }

    pub fn other_paths(&self) -> Vec<PathTraffic> {
        self.tally.paths.totals(|name| self.catalog.label(name))
    }
}

/// Runs `work`, and turns a panic in it into a gap.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Gap>) -> Result<T, Gap> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Gap::Panic))
}

#[cfg(test)]
mod tests;
