//! The one test crate. Each folder is an area, so `cargo test traffic::` runs one.

#[cfg(unix)]
mod always_on;
mod audit;
#[cfg(feature = "real-clients")]
mod clients;
#[cfg(unix)]
mod export;
mod fuzz;
mod guard;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(unix)]
mod meter;
mod support;
mod text;
#[cfg(unix)]
mod traffic;
