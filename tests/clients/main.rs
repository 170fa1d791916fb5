//! The real coding agents and SDKs under `shim watch`, against the mock. `.ci/clients` installs them.
#![cfg(feature = "real-clients")]

#[path = "../support/agents.rs"]
mod agents;
#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/mock/mod.rs"]
mod mock;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/watch.rs"]
mod watch;

mod claude;
mod every_agent;
mod interactive;
mod sdks;
mod tmux;
