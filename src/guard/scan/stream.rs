//! The detector over input of any size, in bounded memory.
//!
//! Input is read in windows that overlap. Their edges depend on the bytes alone, never on how reads
//! happened to cut them, and each finding is taken from the window that saw both sides of it.

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use crate::detect::{Detector, Finding};

/// How much each window settles. No single value can be longer.
const STEP: usize = 1024 * 1024;
/// How much is read on either side of that. The largest private keys are a fifth of it.
const CONTEXT: usize = 64 * 1024;
/// A first line of up to this length is shown to every window, as it may hold a table's headings.
const MAX_HEADINGS: usize = 2048;

/// One stretch of the input. `findings` lie inside `settled`, and the rest of `text` is context.
pub struct Window<'a> {
    pub text: &'a [u8],
    pub settled: Range<usize>,
    pub findings: Vec<Finding>,
}

pub struct Windows<'a, R> {
    input: R,
    detector: &'a Detector,
    path: Option<&'a Path>,
    buffer: Vec<u8>,
    /// Where in `buffer` the part that is not yet settled starts.
    next: usize,
    /// The length of the first line, which stays at the front of `buffer`.
    headings: Option<usize>,
    ended: bool,
    step: usize,
    context: usize,
}

impl<'a, R: Read> Windows<'a, R> {
    pub fn new(input: R, detector: &'a Detector) -> Self {
        Self::with_sizes(input, detector, STEP, CONTEXT)
    }

    /// Small windows let a test put an edge everywhere.
    pub fn with_sizes(input: R, detector: &'a Detector, step: usize, context: usize) -> Self {
        let buffer = Vec::with_capacity(context);
        Self { input, detector, path: None, buffer, next: 0, headings: None, ended: false, step, context }
    }

    /// The input is the content of the file `path`.
    pub fn of_file(self, path: &'a Path) -> Self {
        Self { path: Some(path), ..self }
    }

    pub fn advance(&mut self) -> io::Result<Option<Window<'_>>> {
        if self.ended {
            return Ok(None);
        }
        self.drop_settled();
        let full = self.next + self.step + self.context;
        let wanted = full.saturating_sub(self.buffer.len());
        self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer)?;
        self.ended = self.buffer.len() < full;

        let mut settled = self.next..if self.ended { self.buffer.len() } else { self.next + self.step };
        let mut findings = match self.path {
            Some(path) => self.detector.scan_file(path, &self.buffer),
            None => self.detector.scan(&self.buffer),
        };
        findings.retain(|finding| finding.span.end > settled.start && finding.span.start < settled.end);
        if let Some(first) = findings.first_mut() {
            first.span.start = first.span.start.max(settled.start);
        }
        // A value that runs out of the window is left to the next one, which starts with it.
        let is_cut =
            |last: &mut Finding| !self.ended && last.span.end == full && last.span.start > settled.start;
        settled.end = match findings.pop_if(is_cut) {
            Some(cut) => cut.span.start,
            None => findings.last().map_or(settled.end, |last| last.span.end.max(settled.end)),
        };
        self.next = settled.end;
        Ok(Some(Window { text: &self.buffer, settled, findings }))
    }

    fn drop_settled(&mut self) {
        if self.next <= self.context {
            return;
        }
        let headings = *self.headings.get_or_insert_with(|| {
            let front = &self.buffer[..MAX_HEADINGS.min(self.next)];
            memchr::memchr(b'\n', front).map_or(0, |newline| newline + 1)
        });
        let earliest = (self.next - self.context).max(headings);
        let first_half = &self.buffer[earliest..earliest.midpoint(self.next)];
        let keep = earliest + memchr::memchr(b'\n', first_half).map_or(0, |newline| newline + 1);
        self.buffer.drain(headings..keep);
        self.next -= keep - headings;
    }
}
