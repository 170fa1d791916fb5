//! Each stated limit, tried through the binary under a cap on memory and CPU time. Past a limit shim
//! refuses with the cause, or lets traffic through and names the gap. `tests/traffic` has the proxy's
//! limits on size, expansion and nesting.
//!
//! Only Linux enforces the cap on memory.
#![cfg(target_os = "linux")]

#[path = "../support/fakes.rs"]
mod fakes;
#[path = "../support/mock/mod.rs"]
mod mock;
#[path = "../support/sandbox.rs"]
mod sandbox;
#[path = "../support/watch.rs"]
mod watch;

mod audit;
mod capped;
mod files;
mod hook;
mod proxy;
mod scan;
