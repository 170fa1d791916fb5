//! Each stated limit, tried through the binary under a cap on memory and CPU time. Past a limit shim
//! refuses with the cause, or lets traffic through and names the gap. `tests/traffic` has the proxy's
//! limits on size, expansion and nesting.
//!
//! Only Linux enforces the cap on memory.

mod audit;
mod capped;
mod files;
mod hook;
mod proxy;
mod scan;
