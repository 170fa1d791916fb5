//! From candidates to findings that never overlap.

use std::cmp::Reverse;
use std::ops::Range;

use super::rule::Source;
use super::{Custom, Entity, Finding, placeholders};

/// Credentials come first, then personal data, then custom patterns. Placeholders are never found again.
pub fn settle(text: &[u8], mut found: Vec<Finding>, custom: &[Custom]) -> Vec<Finding> {
    found.retain(|finding| !finding.span.is_empty());
    if found.is_empty() {
        return found;
    }
    for finding in &mut found {
        finding.span = whole_characters(text, &finding.span);
    }
    found.sort_by_key(|finding| (finding.span.start, Reverse(finding.span.end), finding.rule.0.rank()));
    let (credentials, rest): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|found| found.entity.is_credential());
    let (patterns, mut personal): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|found| found.entity == Entity::Custom);

    let mut settled = joined(credentials, |later, first| later.rule.0.rank() < first.rule.0.rank());
    // `password@host` is no address, and the host must stay readable.
    let taken = spans(&settled);
    personal.retain(|finding| overlapping(&taken, &finding.span).is_empty());
    settled.extend(joined(personal, |_, _| false));
    settled.sort_by_key(|finding| finding.span.start);
    if patterns.is_empty() {
        return settled;
    }

    let score = |finding: &Finding| match finding.rule.0 {
        Source::Custom(index) => custom[index].score(),
        _ => 0.0,
    };
    let patterns = joined(patterns, |later, first| score(later) > score(first));
    let issued: Vec<_> = placeholders(text).map(|placeholder| placeholder.span).collect();
    settled.extend(outside(outside(patterns, &spans(&settled)), &issued));
    settled.sort_by_key(|finding| finding.span.start);
    settled
}

fn spans(findings: &[Finding]) -> Vec<Range<usize>> {
    findings.iter().map(|finding| finding.span.clone()).collect()
}

/// Joins sorted findings that overlap, so that no part of either is left showing.
fn joined(sorted: Vec<Finding>, outranks: impl Fn(&Finding, &Finding) -> bool) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::with_capacity(sorted.len());
    for finding in sorted {
        let Some(last) = kept.last_mut().filter(|last| finding.span.start < last.span.end) else {
            kept.push(finding);
            continue;
        };
        let span = last.span.start..last.span.end.max(finding.span.end);
        if outranks(&finding, last) {
            *last = finding;
        }
        if last.span.start != span.start {
            last.decoded = None;
        }
        last.span = span;
    }
    kept
}

fn overlapping<'a>(sorted: &'a [Range<usize>], span: &Range<usize>) -> &'a [Range<usize>] {
    let rest = &sorted[sorted.partition_point(|other| other.end <= span.start)..];
    &rest[..rest.partition_point(|other| other.start < span.end)]
}

/// The parts of `findings` that none of the sorted spans `taken` covers.
fn outside(findings: Vec<Finding>, taken: &[Range<usize>]) -> Vec<Finding> {
    let mut parts = Vec::new();
    for finding in findings {
        let mut start = finding.span.start;
        let end = finding.span.end..finding.span.end;
        for hole in overlapping(taken, &finding.span).iter().chain([&end]) {
            if start < hole.start {
                parts.push(Finding { span: start..hole.start, ..finding.clone() });
            }
            start = hole.end;
        }
    }
    parts
}

/// `span`, widened where an end falls inside a UTF-8 character.
fn whole_characters(text: &[u8], span: &Range<usize>) -> Range<usize> {
    const MAX_CONTINUATION: usize = 3;
    let around = |at: usize| {
        (at.saturating_sub(MAX_CONTINUATION)..at).find_map(|start| {
            let length = text[start].leading_ones() as usize;
            let character = text.get(start..start + length).filter(|_| start + length > at)?;
            str::from_utf8(character).is_ok().then_some(start..start + length)
        })
    };
    around(span.start).map_or(span.start, |split| split.start)
        ..around(span.end).map_or(span.end, |split| split.end)
}
