//! What `scan` and `redact` share: the detector over stdin, less what the allowlist excuses.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::ops::ControlFlow;

use super::output::{Status, document, eprint, warn};
use crate::detect::{Detector, Entity};
use crate::failure::{Code, Failure, Result};
use crate::guard::scan::stream::{Window, Windows};
use crate::settings::Settings;

pub type Counts = BTreeMap<Entity, u64>;

pub fn as_json(command: &str, counts: &Counts) -> String {
    let status = if counts.is_empty() { Status::Safe } else { Status::Findings };
    document(command, status, &serde_json::json!({ "counts": counts }))
}

/// Hands each window of stdin to `visit`, until the input ends or `visit` has had enough.
pub fn read(
    settings: &Settings,
    mut visit: impl FnMut(&Detector, Window) -> Result<ControlFlow<()>>,
) -> Result<Counts> {
    if io::stdin().is_terminal() {
        eprint("Reading from the terminal: paste the text, then press Ctrl-D.\n");
    }
    for warning in expiry_warnings(settings) {
        warn(&warning);
    }
    let detector = settings.detector();
    let mut windows = Windows::new(io::stdin().lock(), &detector);
    let mut counts = Counts::new();
    while let Some(mut window) = windows.advance().map_err(unreadable)? {
        window.findings.retain(|finding| !settings.allows(&detector, finding, window.text, None));
        for finding in &window.findings {
            *counts.entry(finding.entity).or_default() += 1;
        }
        if visit(&detector, window)?.is_break() {
            break;
        }
    }
    Ok(counts)
}

pub fn expiry_warnings(settings: &Settings) -> impl Iterator<Item = String> {
    let expired = settings.allowlist.expired().iter();
    expired.map(|entry| format!("An allowlist entry has expired ({entry}). Renew it or remove it."))
}

pub fn unreadable(cause: io::Error) -> Failure {
    Failure::new(
        Code::StdinUnprocessable,
        format!("Could not read stdin: {cause}."),
        "Pipe in a file or some text.",
    )
}
