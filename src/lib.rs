//! shim shows what a coding agent sends to its model. `docs/architecture.md` maps these modules.
//! The library serves the `shim` binary and its tests; it is not a stable interface.

pub mod agent;
pub mod analysis;
pub mod catalog;
pub mod cli;
pub mod detect;
pub mod dialect;
pub mod environment;
pub mod failure;
pub mod files;
pub mod guard;
pub mod json;
pub mod label;
pub mod log;
pub mod meter;
pub mod project;
pub mod providers;
pub mod record;
pub mod settings;
pub mod setup;
pub mod terminal;
