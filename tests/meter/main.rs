//! The commands that read runs, and the project's rules for its own docs and modules.
#![cfg(unix)]

#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/mock/mod.rs"]
mod mock;
#[path = "../support/runs.rs"]
mod runs;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/watch.rs"]
mod watch;

mod architecture;
#[cfg(feature = "real-clients")]
mod browser;
mod commands;
mod docs;
mod findings;
mod gates;
mod history;
mod lineage;
mod page;
mod routes;
mod stored;
