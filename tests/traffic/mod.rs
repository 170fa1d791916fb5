//! Traffic through the real binary, from a scripted client to the mock, and what shim then reports.

mod conversation;
mod measured;
mod samples;

mod bad_input;
mod cache;
mod connections;
mod dialects;
mod load;
mod media;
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
mod unjudged;
mod usage;
mod values;
mod websocket;
mod wire;
