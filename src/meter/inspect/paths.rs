//! Counts of the requests to a measured host that call no model, by path, and whether each was scanned.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::meter::tap::{Ending, Flow};
use crate::record::{Label, PathTraffic};

/// A client uses a few dozen. Past this they share one row.
const MAX_PATHS: usize = 200;
/// A version, such as `v1beta1`, is shorter than this.
const SHORTEST_ID: usize = 12;
/// Far longer than the path of any API.
const MAX_PATH_BYTES: usize = 1_000;

#[derive(Default)]
pub(super) struct Paths(Mutex<BTreeMap<(String, String), PathCounter>>);

#[derive(Clone, Default)]
pub(super) struct PathCounter(Arc<Mutex<Counts>>);

#[derive(Default)]
struct Counts {
    requests: u64,
    bytes_sent: u64,
    /// Bodies and queries that have not been scanned, or not yet.
    unscanned: u64,
}

impl Paths {
    pub fn request(&self, host: &str, path: &str) -> PathCounter {
        let (mut rows, mut key) = (self.0.lock(), (host.to_owned(), without_ids(path)));
        if key.1.len() > MAX_PATH_BYTES || rows.len() >= MAX_PATHS && !rows.contains_key(&key) {
            key = (String::new(), "(more paths)".to_owned());
        }
        let counter = rows.entry(key).or_default().clone();
        counter.0.lock().requests += 1;
        counter
    }

    /// Those that were not scanned come first, and then those that were sent the most.
    pub fn totals(&self, label: impl Fn(&str) -> Label) -> Vec<PathTraffic> {
        let row = |((host, path), counter): (&(String, String), &PathCounter)| {
            let Counts { requests, bytes_sent, unscanned } = *counter.0.lock();
            PathTraffic {
                host: label(host),
                path: label(path),
                requests,
                bytes_sent,
                scanned: unscanned == 0,
            }
        };
        let mut rows = Vec::from_iter(self.0.lock().iter().map(row));
        rows.sort_by_key(|row| (row.scanned, std::cmp::Reverse(row.bytes_sent)));
        rows
    }
}

impl PathCounter {
    pub fn note_unscanned(&self) {
        self.0.lock().unscanned += 1;
    }

    /// Takes back one [`Self::note_unscanned`].
    pub fn note_scanned(&self) {
        self.0.lock().unscanned -= 1;
    }
}

impl Flow for PathCounter {
    fn data(&mut self, bytes: &[u8]) {
        self.0.lock().bytes_sent += bytes.len() as u64;
    }

    fn end(self: Box<Self>, _: Ending) {}
}

/// An id names an account or a file, and would give each request a row of its own. A segment with escapes
/// could hide a value from the scrubber.
fn without_ids(path: &str) -> String {
    let is_id = |word: &str| {
        let count = |wanted: fn(&u8) -> bool| word.bytes().filter(wanted).count();
        let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
        let is_long_and_mixed = word.len() >= SHORTEST_ID && (digits > 0 || 3 * capitals > word.len());
        digits > 0 && digits == word.len() || is_long_and_mixed || word.contains('%')
    };
    // Google writes a method after a colon, as in `v1internal:loadCodeAssist`.
    let piece = |piece| match str::trim_end_matches(piece, ['/', ':']) {
        word if is_id(word) => piece.replacen(word, "*", 1),
        _ => piece.to_owned(),
    };
    path.split_inclusive(['/', ':']).map(piece).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_id_goes_and_a_method_stays() {
        for (path, shown) in [
            ("/v1internal:loadCodeAssist", "/v1internal:loadCodeAssist"),
            ("/v1/files/7:download", "/v1/files/*:download"),
            ("/api/eval/sdk-aBCdefGHIjKlmNOp/a%40b", "/api/eval/*/*"),
        ] {
            assert_eq!(super::without_ids(path), shown);
        }
    }
}
