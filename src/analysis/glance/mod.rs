//! What the status line shows, and how it is known without reading a run.
//!
//! While anyone shows a status line, each live run keeps a small digest of itself up to date. The status
//! line adds those to an index of its own, in which the runs that ended today are summed already. Both are
//! caches: where one is missing or out of date, the status line makes it from the run, once.

mod digest;
mod line;
mod today;

use std::ops::AddAssign;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use digest::Follower;
pub use line::Line;
pub use today::look;

use crate::environment::Environment;
use crate::record::Cause;
use crate::record::store::Store;

/// Where the runs and the user's prices are.
#[derive(Clone)]
pub struct Sources {
    pub store: Store,
    config_dir: PathBuf,
}

impl Sources {
    pub fn of(environment: &Environment) -> Self {
        Self { store: Store::new(&environment.state_dir()), config_dir: environment.config_dir() }
    }
}

#[derive(Default)]
pub struct Glance {
    /// Over all agents. `None` if the runs or the prices cannot be read.
    today: Option<Spend>,
    /// `None` if none of today's runs holds the conversation.
    alerts: Option<Alerts>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Spend {
    dollars: f64,
    /// Some of it is unpriced or unknown.
    is_floor: bool,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.dollars += other.dollars;
        self.is_floor |= other.is_floor;
    }
}

/// What has gone wrong in one conversation.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Alerts {
    leak: Option<Leak>,
    miss: Option<LastMiss>,
}

/// The credential that reached the provider last.
#[derive(Clone, Serialize, Deserialize)]
struct Leak {
    at: Timestamp,
    what: String,
    source: String,
    /// How many did before it.
    earlier: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct LastMiss {
    at: Timestamp,
    dollars: Option<f64>,
    tokens: u64,
    cause: Cause,
    culprit: String,
}

impl Alerts {
    /// The later of each, from two runs of a conversation.
    fn or_later(self, other: Self) -> Self {
        Self {
            leak: self.leak.into_iter().chain(other.leak).max_by_key(|leak| leak.at),
            miss: self.miss.into_iter().chain(other.miss).max_by_key(|miss| miss.at),
        }
    }
}
