//! `shim doctor`

pub mod client;
mod project;
mod surroundings;
mod trial;

use std::path::Path;

use serde::Serialize;

use crate::agent::Client;
use crate::cli::output::{Exit, Level, status_line};
use crate::detect::{Detector, Entities};
use crate::environment::Environment;
use crate::failure::Result;

/// Credential files and instruction files are small.
const MAX_READ_BYTES: u64 = 1 << 20;

/// Check a client's hooks, or with no client, this repository's credential files
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim doctor claude\n  shim doctor --fix")]
pub struct Arguments {
    /// The client whose hooks to check
    client: Option<Client>,
    /// Append the missing lines to .gitignore
    #[arg(long, conflicts_with = "client")]
    fix: bool,
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        match self.client {
            Some(client) => client::run(client, self.json, environment),
            None => project::run(self.fix, self.json, environment),
        }
    }
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(rename = "status", serialize_with = "level_name")]
    level: Level,
    detail: String,
}

impl Check {
    fn new(name: &'static str, level: Level, detail: impl Into<String>) -> Self {
        Self { name, level, detail: detail.into() }
    }

    fn line(&self) -> String {
        status_line(self.level, &self.detail)
    }
}

fn level_name<S: serde::Serializer>(level: &Level, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(match level {
        Level::Pass => "pass",
        Level::Warn => "warn",
        Level::Fail => "fail",
    })
}

fn holds_a_credential(path: &Path) -> bool {
    let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_READ_BYTES);
    let text = is_readable.then(|| crate::files::read_text(path).ok()).flatten().unwrap_or_default();
    !Detector::new(Entities::CREDENTIALS).scan(text.as_bytes()).is_empty()
}
