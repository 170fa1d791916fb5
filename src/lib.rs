//! shim shows what a coding agent sends to its model. `docs/architecture.md` maps these modules.
//! The library serves the `shim` binary and its tests; it is not a stable interface.

pub mod audit;
pub mod cli;
pub mod client;
pub mod detect;
pub mod environment;
pub mod failure;
pub mod files;
pub mod hook;
pub mod install;
pub mod json;
pub mod scan;
pub mod settings;
pub mod terminal;
