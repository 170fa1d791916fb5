//! A second look beside each finding, as the text will read once that is masked.
//!
//! One value can hide the next by running into it. Finding those now is what makes redacting twice the
//! same as redacting once.

use std::ops::Range;

use super::Finding;

/// How far from a finding its masking can change a verdict.
const NEAR: usize = 256;
/// The context that such a verdict needs on top.
const MARGIN: usize = 256;

/// What `scan` finds near the sorted `findings` when they are masked.
pub fn uncovered(text: &[u8], findings: &[Finding], scan: impl Fn(&[u8]) -> Vec<Finding>) -> Vec<Finding> {
    let clusters =
        findings.chunk_by(|earlier, later| later.span.start - earlier.span.end <= 2 * (NEAR + MARGIN));
    clusters.flat_map(|cluster| around(text, cluster, &scan)).collect()
}

fn around(text: &[u8], cluster: &[Finding], scan: impl Fn(&[u8]) -> Vec<Finding>) -> Vec<Finding> {
    let covered = cluster[0].span.start..cluster[cluster.len() - 1].span.end;
    let widened = |by: usize| covered.start.saturating_sub(by)..text.len().min(covered.end + by);
    let (near, read) = (widened(NEAR), widened(NEAR + MARGIN));

    let mut masked = Vec::with_capacity(read.len());
    let mut holes: Vec<Range<usize>> = Vec::with_capacity(cluster.len());
    let mut copied = read.start;
    for finding in cluster {
        masked.extend_from_slice(&text[copied..finding.span.start]);
        let start = masked.len();
        for part in ["<", finding.entity.name(), "_1>"] {
            masked.extend_from_slice(part.as_bytes());
        }
        holes.push(start..masked.len());
        copied = finding.span.end;
    }
    masked.extend_from_slice(&text[copied..read.end]);

    let original = |at: usize| match holes.partition_point(|hole| hole.start < at).checked_sub(1) {
        Some(last) => cluster[last].span.end + at.saturating_sub(holes[last].end),
        None => read.start + at,
    };
    let found = scan(&masked)
        .into_iter()
        .map(|found| Finding { span: original(found.span.start)..original(found.span.end), ..found });
    // What touches a cut edge may be a piece of something harmless.
    let is_cut = |span: &Range<usize>| {
        span.start == read.start && read.start > 0 || span.end == read.end && read.end < text.len()
    };
    found
        .filter(|found| found.span.start < near.end && found.span.end > near.start && !is_cut(&found.span))
        .collect()
}
