//! One file of a path scan: its findings with their lines, less those that are excused.

use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::report::{Hit, ScanReport, Skip};
use super::stream::{Window, Windows};
use super::suppression::Suppressions;
use crate::detect::{Detector, Finding};
use crate::failure::{Code, Failure};
use crate::label::Scrubber;
use crate::project::Project;

/// Git looks this far for a zero byte to call a file binary.
const SNIFFED: u64 = 8000;

/// Says of a finding in a text whether it is to be judged.
pub(super) type Filter<'a> = &'a dyn Fn(&Finding, &[u8]) -> bool;

/// Shared by the threads of one scan.
pub struct Scanner<'a> {
    project: &'a Project,
    detector: Detector,
    scrubber: Scrubber,
    report: Mutex<&'a mut ScanReport>,
    /// Told of each stretch of bytes that has been scanned.
    progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Scanner<'a> {
    pub fn new(project: &'a Project, report: &'a mut ScanReport, progress: &'a (dyn Fn(u64) + Sync)) -> Self {
        Self {
            project,
            detector: project.detector(),
            scrubber: project.scrubber(),
            report: Mutex::new(report),
            progress,
        }
    }

    pub(super) fn cwd(&self) -> &Path {
        &self.project.folder
    }

    /// Scans `content` as the file at the absolute `path`.
    pub(super) fn scan(&self, path: &Path, mut content: impl Read, counts: Filter) -> io::Result<()> {
        let mut head = Vec::with_capacity(SNIFFED as usize);
        content.by_ref().take(SNIFFED).read_to_end(&mut head)?;
        if let Some(whole) = self.detector.key_file(path, &head) {
            let findings = Vec::from_iter(counts(&whole, &head).then_some(whole));
            self.record(&Window { text: &head, settled: 0..head.len(), findings }, 1, path, &|| {
                self.label(path)
            });
            self.report.lock().files += 1;
            return Ok(());
        }
        if head.contains(&0) && encoding_rs::Encoding::for_bom(&head).is_none() {
            self.skip(Skip::Binary, path);
            return Ok(());
        }
        let mut windows = Windows::new(head.chain(content), &self.detector).of_file(path);
        let label = OnceLock::new();
        let mut line = 1;
        while let Some(mut window) = windows.advance()? {
            window.findings.retain(|finding| counts(finding, window.text));
            line = self.record(&window, line, path, &|| label.get_or_init(|| self.label(path)).clone());
            (self.progress)(window.settled.len() as u64);
        }
        self.report.lock().files += 1;
        Ok(())
    }

    /// Takes the line on which `window` starts, and returns the one on which it ends.
    fn record(&self, window: &Window, mut line: u64, path: &Path, label: &dyn Fn() -> String) -> u64 {
        let newlines =
            |from: usize, to: usize| memchr::memchr_iter(b'\n', &window.text[from..to]).count() as u64;
        let comments = OnceLock::new();
        let mut counted_to = window.settled.start;
        for finding in &window.findings {
            let (entity, rule, start) = (finding.entity, self.detector.rule(finding), finding.span.start);
            line += newlines(counted_to, start);
            counted_to = start;
            if comments.get_or_init(|| Suppressions::in_text(window.text)).cover(start, entity, rule) {
                self.report.lock().suppressed += 1;
            } else if self.project.settings.allows(&self.detector, finding, window.text, Some(path)) {
                self.report.lock().allowed += 1;
            } else {
                self.report.lock().add(
                    entity,
                    self.project.settings.fail_on.is_met_by(rule.severity),
                    || Hit {
                        severity: rule.severity,
                        rule: rule.id,
                        entity,
                        vendor: rule.vendor,
                        name: rule.name.map(str::to_owned),
                        path: label(),
                        line,
                    },
                );
            }
        }
        self.report.lock().bytes += window.settled.len() as u64;
        line + newlines(counted_to, window.settled.end)
    }

    pub(super) fn skip(&self, reason: Skip, path: &Path) {
        self.report.lock().skip(reason, || self.label(path));
    }

    pub(super) fn unreadable(&self, path: &Path, cause: &io::Error) {
        self.fail(Failure::file(Code::PathUnreadable, "read", self.label(path).as_ref(), cause));
    }

    pub(super) fn fail(&self, failure: Failure) {
        self.report.lock().fail(failure);
    }

    /// `path` as it is shown: from the current folder, and without any value that its name holds.
    pub(super) fn label(&self, path: &Path) -> String {
        let near = path.strip_prefix(self.cwd()).unwrap_or(path);
        let name = if near.as_os_str().is_empty() { ".".into() } else { near.to_string_lossy() };
        self.scrubber.scrub(&name.replace(std::path::MAIN_SEPARATOR, "/"))
    }
}
