//! Counts of what is not a model call, by host. Its bytes are never read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use hyper::http::response;

use super::lock;
use crate::record::{Label, Traffic};
use crate::tap::{Answer, Duplex, Ending, Exchange, Fault, Flow};

/// A crawler started by the agent could reach any number of hosts. Past this they share one row.
const MAX_HOSTS: usize = 500;
const THE_REST: &str = "(more hosts)";

#[derive(Default)]
pub(super) struct Tally {
    hosts: Mutex<BTreeMap<String, Arc<Mutex<Traffic>>>>,
    refusals: Mutex<BTreeSet<String>>,
}

impl Tally {
    pub fn request(&self, host: &str) -> Exchange {
        let row = self.row(host);
        lock(&row).requests += 1;
        Exchange { body: Counter::sent(&row), answer: Counter::received(&row) }
    }

    pub fn tunnel(&self, host: &str) -> Duplex {
        let row = self.row(host);
        lock(&row).connections += 1;
        Duplex { sent: Counter::sent(&row), received: Counter::received(&row) }
    }

    pub fn certificate_refused(&self, host: &str) {
        let mut refusals = lock(&self.refusals);
        if refusals.len() < MAX_HOSTS {
            refusals.insert(host.to_owned());
        }
    }

    pub fn totals(&self, label: impl Fn(&str) -> Label) -> (Vec<Traffic>, Vec<Label>) {
        let mut traffic: Vec<_> = lock(&self.hosts)
            .iter()
            .map(|(host, row)| Traffic { host: label(host), ..lock(row).clone() })
            .collect();
        traffic.sort_by_key(|row| std::cmp::Reverse(row.bytes_sent + row.bytes_received));
        (traffic, lock(&self.refusals).iter().map(|host| label(host)).collect())
    }

    fn row(&self, host: &str) -> Arc<Mutex<Traffic>> {
        let mut hosts = lock(&self.hosts);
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
        *(self.field)(&mut lock(&self.row)) += bytes.len() as u64;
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
