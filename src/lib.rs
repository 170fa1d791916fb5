//! shim shows what a coding agent sends to its model. `docs/architecture.md` maps these modules.
//! The library serves the `shim` binary and its tests; it is not a stable interface.

pub mod audit;
pub mod cli;
pub mod client;
pub mod demo;
pub mod detect;
pub mod dialect;
pub mod environment;
pub mod failure;
pub mod files;
pub mod hook;
pub mod hosts;
pub mod inspect;
pub mod install;
pub mod json;
pub mod launch;
pub mod measure;
pub mod pricing;
pub mod proxy;
pub mod record;
pub mod report;
pub mod scan;
pub mod settings;
pub mod store;
pub mod tap;
pub mod terminal;
pub mod watch;
pub mod wire;
