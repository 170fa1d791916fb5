//! The commands that read runs, and the project's rules for its own docs and modules.

mod advice;
mod architecture;
#[cfg(feature = "real-clients")]
mod browser;
#[cfg(feature = "real-clients")]
mod chromium;
mod ci;
pub mod commands;
mod cuts;
mod docs;
mod findings;
mod gates;
mod history;
mod ledger;
mod lineage;
pub mod page;
mod routes;
mod status;
mod stored;
mod turns;
