//! How many of the conversations in the clients' own files were measured.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::agent::Client;
use crate::agent::conversations::Kept;
use crate::environment::Environment;
use crate::record::{Label, Run};

/// A file's time comes from a coarser clock than a run's.
const SLACK: SignedDuration = SignedDuration::from_millis(100);

#[derive(Serialize)]
pub struct Coverage {
    pub since: Timestamp,
    pub measured: u64,
    pub seen: u64,
    /// Those that have conversations, or whose files could not be read.
    pub clients: Vec<ClientCoverage>,
}

#[derive(Serialize)]
pub struct ClientCoverage {
    pub client: Client,
    pub measured: u64,
    pub seen: u64,
    /// When a conversation that was not measured was last written to.
    pub last_unmeasured_at: Option<Timestamp>,
    /// Why its conversations could not be counted.
    pub error: Option<String>,
}

/// What the runs since a moment recorded. It takes one run at a time.
pub struct Recorded {
    since: Timestamp,
    conversations: HashSet<Label>,
    runs: Vec<Watched>,
}

struct Watched {
    /// `None` for a script, which may have started any.
    client: Option<Client>,
    during: RangeInclusive<Timestamp>,
    /// Some of its requests name no conversation, so only the time can say which they were.
    has_nameless: bool,
}

impl Recorded {
    pub fn since(since: Timestamp) -> Self {
        Self { since, conversations: HashSet::default(), runs: Vec::new() }
    }

    pub fn add(&mut self, run: &Run, is_live: bool) {
        let recent = run
            .exchanges
            .iter()
            .zip(run.owners())
            .filter(|(exchange, _)| exchange.last_moment() >= self.since);
        let owners: HashSet<_> = recent.map(|(_, owner)| owner).collect();
        self.conversations.extend(owners.iter().flatten().copied().cloned());
        let end = run.last_moment().checked_add(SLACK).ok().filter(|_| !is_live).unwrap_or(Timestamp::MAX);
        self.runs.push(Watched {
            client: run.start.client.as_deref().and_then(Client::from_id),
            during: run.start.at..=end,
            has_nameless: owners.contains(&None),
        });
    }

    pub fn coverage(&self, environment: &Environment) -> Coverage {
        let clients = Client::ALL.iter().filter_map(|&client| self.of_client(client, environment));
        let clients: Vec<_> = clients.filter(|row| row.seen > 0 || row.error.is_some()).collect();
        let measured = clients.iter().map(|row| row.measured).sum();
        Coverage { since: self.since, measured, seen: clients.iter().map(|row| row.seen).sum(), clients }
    }

    fn of_client(&self, client: Client, environment: &Environment) -> Option<ClientCoverage> {
        let conversations = client.agent().conversations.as_ref()?;
        let listed = (conversations.list)(environment, self.since);
        let error = listed.as_ref().err().cloned();
        let mut row = ClientCoverage { client, measured: 0, seen: 0, last_unmeasured_at: None, error };
        let mut all = listed.unwrap_or_default();
        all.sort_by_key(|kept| kept.written);
        let last_of_each: BTreeMap<&str, &Kept> = all.iter().map(|kept| (kept.id.as_str(), kept)).collect();
        for (id, kept) in last_of_each {
            let is_around = |run: &&Watched| {
                run.client.is_none_or(|own| own == client) && run.during.contains(&kept.written)
            };
            let around: Vec<_> = self.runs.iter().filter(is_around).collect();
            let is_named = self.conversations.contains(id);
            // Under watch it would have been recorded, had there been anything to record.
            if !is_named && !around.is_empty() && conversations.is_empty(kept) {
                continue;
            }
            row.seen += 1;
            if is_named || around.iter().any(|run| run.has_nameless) {
                row.measured += 1;
            } else {
                row.last_unmeasured_at = row.last_unmeasured_at.max(Some(kept.written));
            }
        }
        Some(row)
    }
}
