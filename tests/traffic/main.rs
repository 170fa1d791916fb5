//! Traffic through the real binary, from a scripted client to the mock, and what shim then reports.
#![cfg(unix)]

#[path = "../support/captures.rs"]
mod captures;
#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/mock/mod.rs"]
mod mock;
#[path = "../support/resources.rs"]
mod resources;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/watch.rs"]
mod watch;

mod conversation;
mod measured;
mod samples;

mod bad_input;
mod cache;
mod dialects;
mod load;
#[cfg(target_os = "linux")]
mod memory;
mod parts;
mod prices;
mod process;
mod replay;
mod routes;
mod silence;
#[cfg(target_os = "linux")]
mod soak;
mod store;
mod usage;
mod values;
mod websocket;
mod wire;
