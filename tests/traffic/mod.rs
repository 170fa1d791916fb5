//! Traffic through the real binary, from a scripted client to the mock, and what shim then reports.

pub mod conversation;
mod measured;
pub mod samples;

mod bad_input;
mod block;
mod cache;
mod causes;
mod connections;
mod dialects;
mod load;
mod lookup;
mod makers;
mod media;
#[cfg(target_os = "linux")]
mod memory;
mod more_apis;
mod parts;
mod prices;
mod process;
mod recall;
mod replay;
mod resumed;
mod routes;
mod silence;
#[cfg(target_os = "linux")]
mod soak;
mod statusline;
mod store;
mod unjudged;
mod usage;
mod values;
mod websocket;
mod wire;
