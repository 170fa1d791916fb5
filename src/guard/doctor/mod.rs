//! The checks behind `shim doctor`: of one agent's hooks, or of a repository's credential files.

pub mod client;
mod openings;
pub mod project;
mod surroundings;
mod trial;

use std::path::Path;

use serde::Serialize;

use crate::detect::{Detector, Entities};
use crate::terminal::Level;

/// Credential files and instruction files are small.
const MAX_READ_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    #[serde(rename = "status")]
    pub level: Level,
    pub detail: String,
}

impl Check {
    fn new(name: &'static str, level: Level, detail: impl Into<String>) -> Self {
        Self { name, level, detail: detail.into() }
    }
}

fn holds_a_credential(path: &Path) -> bool {
    let text = crate::files::read_small(path, MAX_READ_BYTES).unwrap_or_default();
    !Detector::new(Entities::CREDENTIALS).scan(text.as_bytes()).is_empty()
}
