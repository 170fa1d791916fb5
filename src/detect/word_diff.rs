//! Seeing through `git diff --word-diff`, which puts `[-old-]{+new+}` between a name and its values.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::Finding;
use super::bytes::{line_ahead, line_behind};

/// The lines this near to a change may name its value.
const CONTEXT: usize = 256;
const MAX_CHANGE: usize = 2048;
const MARK: usize = "[-".len();

/// One `[-…-]` or `{+…+}`, with its marks.
struct Change {
    span: Range<usize>,
    is_addition: bool,
}

/// Adds to `found` what `recognise` sees around the changes, as the text was before them and as it is after.
pub fn see_through(text: &[u8], found: &mut Vec<Finding>, recognise: impl Fn(&[u8]) -> Vec<Finding>) {
    let changes = changes(text);
    let mut seen = Vec::new();
    for near in changes.chunk_by(|earlier, later| later.span.start - earlier.span.end <= 4 * CONTEXT) {
        let (first, last) = (near[0].span.start.saturating_sub(CONTEXT), near[near.len() - 1].span.end);
        let around =
            first - line_behind(text, first, CONTEXT).len()..last + line_ahead(text, last, CONTEXT).len();
        for is_new in [false, true] {
            seen.extend(one_side(text, around.clone(), near, is_new, &recognise));
        }
    }
    seen.sort_by_key(|finding| finding.span.start);
    // Read as it stands, a value runs on into the mark that closes it.
    found.retain(|raw| {
        let same = seen.get(seen.partition_point(|finding| finding.span.start < raw.span.start));
        !same.is_some_and(|finding| {
            let mark = text[finding.span.end..].first_chunk::<MARK>();
            finding.span.start == raw.span.start && matches!(mark, Some(b"-]" | b"+}"))
        })
    });
    found.extend(seen);
}

fn changes(text: &[u8]) -> Vec<Change> {
    static OPENERS: LazyLock<[Finder; 2]> = LazyLock::new(|| ["[-", "{+"].map(Finder::new));
    let mut changes = Vec::new();
    for (opener, closer) in OPENERS.iter().zip([b"-]", b"+}"]) {
        let mut done = 0;
        for start in opener.find_iter(text) {
            if start >= done {
                let rest = line_ahead(text, start + MARK, MAX_CHANGE);
                let length = memmem::find(rest, closer);
                done = start + MARK + length.unwrap_or(rest.len());
                let is_addition = closer == b"+}";
                changes.extend(length.map(|_| Change { span: start..done + MARK, is_addition }));
            }
        }
    }
    changes.sort_by_key(|change| change.span.start);
    changes.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    changes
}

fn one_side(
    text: &[u8],
    around: Range<usize>,
    changes: &[Change],
    is_new: bool,
    recognise: impl Fn(&[u8]) -> Vec<Finding>,
) -> Vec<Finding> {
    // For each byte of `side`, its place in `text`.
    let mut places = Vec::with_capacity(around.len());
    let mut copied = around.start;
    for Change { span, is_addition } in changes {
        places.extend(copied..span.start);
        if *is_addition == is_new {
            places.extend(span.start + MARK..span.end - MARK);
        }
        copied = span.end;
    }
    places.extend(copied..around.end);
    let side: Vec<u8> = places.iter().map(|&at| text[at]).collect();
    let found = recognise(&side).into_iter().filter(|finding| !finding.span.is_empty());
    let placed = found.map(|finding| Finding {
        span: places[finding.span.start]..places[finding.span.end - 1] + 1,
        ..finding
    });
    let touches_change = |finding: &Finding| {
        let next = changes.get(changes.partition_point(|change| change.span.end <= finding.span.start));
        next.is_some_and(|change| change.span.start < finding.span.end)
    };
    placed.filter(touches_change).collect()
}
