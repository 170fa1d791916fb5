//! `shim audit`, on transcripts written here and on those that the real clients write.

#[cfg(feature = "real-clients")]
#[path = "../support/agents.rs"]
mod agents;
#[path = "../support/fakes.rs"]
mod fakes;
#[cfg(feature = "real-clients")]
#[path = "../support/mock/mod.rs"]
mod mock;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[cfg(feature = "real-clients")]
#[path = "../support/watch.rs"]
mod watch;

mod bad_input;
#[cfg(feature = "real-clients")]
mod real;
mod spend;
mod transcripts;
mod values;
