//! What the tests, the benchmarks and the tools share: the mock provider, sandboxes and made-up values.
#![allow(dead_code, unused_imports, reason = "the tests, each benchmark and each tool use their own share")]

pub mod agents;
pub mod busy;
pub mod captures;
pub mod fakes;
pub mod mock;
pub mod pictures;
pub mod resources;
pub mod runs;
pub mod sandbox;
pub mod servers;
pub mod watch;
