//! The hooks and their installers, through the real binary.

#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/sandbox.rs"]
mod sandbox;

#[cfg(feature = "real-clients")]
#[path = "../support/agents.rs"]
mod agents;
#[cfg(feature = "real-clients")]
#[path = "../support/mock/mod.rs"]
mod mock;
#[cfg(feature = "real-clients")]
mod real;
#[cfg(feature = "real-clients")]
#[path = "../support/watch.rs"]
mod watch;

mod actions;
mod answers;
mod bad_input;
mod conversation;
mod doctor;
mod events;
mod folders;
mod install;
mod plugins;
mod policy;
mod protection;
mod repository;
mod write_back;
