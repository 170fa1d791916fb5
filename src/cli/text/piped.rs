//! What `scan` and `redact` share: the detector over stdin, less what the allowlist excuses.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;

use serde::Serialize;

use crate::cli::output::{Status, document, eprint, warn};
use crate::detect::{Detector, Entity};
use crate::failure::{Failure, Result};
use crate::guard::scan::stream::{Window, Windows};
use crate::settings::Settings;

#[derive(Default, Serialize)]
pub struct Tally {
    pub counts: BTreeMap<Entity, u64>,
}

impl Tally {
    pub fn document(&self, command: &str) -> String {
        document(command, if self.counts.is_empty() { Status::Safe } else { Status::Findings }, self)
    }
}

/// Hands each window of stdin to `visit`, until the input ends or `visit` has had enough.
pub fn read(
    settings: &Settings,
    mut visit: impl FnMut(&Detector, Window) -> Result<ControlFlow<()>>,
) -> Result<Tally> {
    if io::stdin().is_terminal() {
        eprint("Reading from the terminal: paste the text, then press Ctrl-D.\n");
    }
    for warning in expiry_warnings(settings) {
        warn(&warning);
    }
    let detector = settings.detector();
    let mut windows = Windows::new(io::stdin().lock(), &detector);
    let mut tally = Tally::default();
    while let Some(mut window) = windows.advance().map_err(unreadable)? {
        window.findings.retain(|finding| !settings.allows(&detector, finding, window.text, None));
        for finding in &window.findings {
            *tally.counts.entry(finding.entity).or_default() += 1;
        }
        if visit(&detector, window)?.is_break() {
            break;
        }
    }
    Ok(tally)
}

pub fn expiry_warnings(settings: &Settings) -> impl Iterator<Item = String> {
    let expired = settings.allowlist.expired().iter();
    expired.map(|entry| format!("An allowlist entry has expired ({entry}). Renew it or remove it."))
}

pub fn unreadable(cause: io::Error) -> Failure {
    Failure::new(
        "STDIN_UNPROCESSABLE",
        format!("Could not read stdin: {cause}."),
        "Pipe in a file or some text.",
    )
}
