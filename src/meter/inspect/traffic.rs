//! Counts of what is not a model call, by host. Its bytes are never read.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use hyper::http::response;

use super::paths::Paths;
use crate::meter::tap::{Answer, Duplex, Ending, Exchange, Fault, Flow, Refusal};
use crate::record::{Label, Traffic};

/// A crawler started by the agent could reach any number of hosts. Past this they share one row.
const MAX_HOSTS: usize = 500;
const THE_REST: &str = "(more hosts)";

#[derive(Default)]
pub(super) struct Tally {
    pub paths: Paths,
    hosts: Mutex<BTreeMap<String, Arc<Mutex<Traffic>>>>,
    trust: Mutex<BTreeMap<String, Trust>>,
}

/// What clients made of our certificate for a host.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    Given,
    Refused(Refusal),
}

impl Tally {
    pub fn request(&self, host: &str) -> Exchange {
        let row = self.row(host);
        row.lock().requests += 1;
        Exchange { body: Counter::sent(&row), answer: Counter::received(&row) }
    }

    pub fn tunnel(&self, host: &str) -> Duplex {
        let row = self.row(host);
        row.lock().connections += 1;
        Duplex { sent: Counter::sent(&row), received: Counter::received(&row) }
    }

    /// Silence counts as a refusal only if no client ever did trust us for that host.
    pub fn note_trust(&self, host: &str, news: Trust) {
        let trust = &mut *self.trust.lock();
        let has_room = trust.len() < MAX_HOSTS;
        match (trust.get_mut(host), news) {
            (Some(known @ Trust::Refused(Refusal::Silent)), _)
            | (Some(known), Trust::Refused(Refusal::Stated)) => *known = news,
            (None, _) if has_room => drop(trust.insert(host.to_owned(), news)),
            _ => {}
        }
    }

    pub fn totals(&self, label: impl Fn(&str) -> Label) -> (Vec<Traffic>, Vec<Label>) {
        let mut traffic: Vec<_> = self
            .hosts
            .lock()
            .iter()
            .map(|(host, row)| Traffic { host: label(host), ..row.lock().clone() })
            .collect();
        traffic.sort_by_key(|row| std::cmp::Reverse(row.bytes_sent + row.bytes_received));
        (
            traffic,
            self.trust
                .lock()
                .iter()
                .filter(|(_, trust)| **trust != Trust::Given)
                .map(|(host, _)| label(host))
                .collect(),
        )
    }

    fn row(&self, host: &str) -> Arc<Mutex<Traffic>> {
        let mut hosts = self.hosts.lock();
        let name = if hosts.len() < MAX_HOSTS || hosts.contains_key(host) { host } else { THE_REST };
        hosts.entry(name.to_owned()).or_default().clone()
    }
}

struct Counter {
    row: Arc<Mutex<Traffic>>,
    field: fn(&mut Traffic) -> &mut u64,
}

impl Counter {
    fn sent(row: &Arc<Mutex<Traffic>>) -> Box<Self> {
        Box::new(Self { row: row.clone(), field: |row| &mut row.bytes_sent })
    }

    fn received(row: &Arc<Mutex<Traffic>>) -> Box<Self> {
        Box::new(Self { row: row.clone(), field: |row| &mut row.bytes_received })
    }
}

impl Flow for Counter {
    fn data(&mut self, bytes: &[u8]) {
        *(self.field)(&mut self.row.lock()) += bytes.len() as u64;
    }

    fn end(self: Box<Self>, _: Ending) {}
}

impl Answer for Counter {
    fn reply(self: Box<Self>, _: &response::Parts) -> Box<dyn Flow> {
        self
    }

    fn upgrade(self: Box<Self>, _: &response::Parts) -> Duplex {
        Duplex { sent: Self::sent(&self.row), received: self }
    }

    fn fail(self: Box<Self>, _: Fault) {}
}
