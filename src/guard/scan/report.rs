//! What a path scan found, left out and could not read. It has no field that could hold a value.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::detect::{Entity, Severity};
use crate::failure::Failure;

/// How many credentials, and apart from them how many other findings, are listed. A log can hold
/// millions; the rest are counted.
const MAX_LISTED: usize = 20_000;
/// How many paths are named for each reason to skip, and how many errors.
const MAX_NAMED: usize = 1_000;

/// A finding, and where it stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hit {
    pub severity: Severity,
    pub rule: &'static str,
    pub entity: Entity,
    pub vendor: Option<&'static str>,
    /// The name of a custom pattern.
    pub name: Option<String>,
    pub path: String,
    pub line: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Ignored,
    Binary,
    Symlink,
    /// A pipe, a socket, a device or a submodule.
    Special,
}

#[derive(Default, Serialize)]
pub struct Skipped {
    pub count: u64,
    pub paths: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct ScanReport {
    pub files: u64,
    pub bytes: u64,
    /// Every finding, listed or not.
    pub counts: BTreeMap<Entity, u64>,
    /// How many findings are at or above the severity that fails the scan.
    pub failing: u64,
    pub findings: Vec<Hit>,
    pub unlisted: u64,
    /// Findings excused by a comment, and by the allowlist.
    pub suppressed: u64,
    pub allowed: u64,
    pub skipped: BTreeMap<Skip, Skipped>,
    pub unreadable: u64,
    pub errors: Vec<Failure>,
    #[serde(skip)]
    listed: [usize; 2],
}

impl ScanReport {
    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    pub(super) fn add(&mut self, entity: Entity, fails: bool, hit: impl FnOnce() -> Hit) {
        *self.counts.entry(entity).or_default() += 1;
        self.failing += u64::from(fails);
        let listed = &mut self.listed[usize::from(entity.is_credential())];
        if *listed < MAX_LISTED {
            *listed += 1;
            self.findings.push(hit());
        } else {
            self.unlisted += 1;
        }
    }

    pub(super) fn skip(&mut self, reason: Skip, path: impl FnOnce() -> String) {
        let skipped = self.skipped.entry(reason).or_default();
        skipped.count += 1;
        if skipped.paths.len() < MAX_NAMED {
            skipped.paths.push(path());
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.unreadable += 1;
        if self.errors.len() < MAX_NAMED {
            self.errors.push(failure);
        }
    }

    /// Puts the worst first, and the rest in an order that does not depend on the threads.
    pub fn sort(&mut self) {
        self.findings.sort_by(|a, b| {
            b.severity.cmp(&a.severity).then_with(|| (&a.path, a.line).cmp(&(&b.path, b.line)))
        });
        self.skipped.values_mut().for_each(|skipped| skipped.paths.sort());
        self.errors.sort_by(|a, b| a.error.cmp(&b.error));
    }
}
