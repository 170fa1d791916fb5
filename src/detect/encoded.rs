//! Credentials inside base64.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Finding;
use super::bytes::{BASE64, ByteSet, Cursor};

/// Twelve bytes: nothing shorter holds a name and a value, or a vendor's token.
const MIN_LENGTH: usize = 16;
/// Encoders wrap their lines at 60, 64 or 76 characters.
const WRAPPED_WIDTHS: [usize; 3] = [60, 64, 76];
const PADDING: ByteSet = ByteSet::of("=");

/// Adds a finding for each credential that `scan` sees in a stretch of base64 text. Together they cover
/// the whole stretch, since any part that was left could be the rest of a value.
pub fn find(
    text: &[u8],
    opaque: &[Range<usize>],
    found: &mut Vec<Finding>,
    scan: impl Fn(&[u8]) -> Vec<Finding>,
) {
    let mut done = 0;
    for run in BASE64.runs_in(text, opaque, MIN_LENGTH) {
        if run.start < done || !starts_as_text(&text[run.clone()]) {
            continue;
        }
        let blob = run.start..wrapped_end(text, run);
        done = blob.end;
        cover(text, blob.clone(), scan(&decode(&text[blob])), found);
    }
}

/// Cuts `blob` after each of the `inner` findings, at a whole group of four characters.
fn cover(text: &[u8], blob: Range<usize>, inner: Vec<Finding>, found: &mut Vec<Finding>) {
    let mut digits = blob.clone().filter(|&at| BASE64.has(text[at]));
    let (mut start, mut groups) = (blob.start, 0);
    let first = found.len();
    for finding in inner {
        let Some(offset) = finding.span.start.checked_sub(groups * 3) else { continue };
        let more = finding.span.end.div_ceil(3) - groups;
        let end = digits.nth(more * 4 - 1).map_or(blob.end, |last| last + 1);
        found.push(Finding {
            span: start..end,
            decoded: Some(offset..offset + finding.span.len()),
            ..finding
        });
        (start, groups) = (end, groups + more);
    }
    if let Some(last) = found[first..].last_mut() {
        last.span.end = blob.end;
    }
}

/// Where the base64 that starts with `first` ends, counting the lines that it is wrapped onto.
fn wrapped_end(text: &[u8], first: Range<usize>) -> usize {
    let mut line = first.clone();
    while WRAPPED_WIDTHS.contains(&line.len()) && line.len() == first.len() {
        let mut next = Cursor { text, at: line.end };
        next.eat("\r");
        if !next.eat("\n") {
            break;
        }
        next.blanks();
        let start = next.at;
        next.skip(&BASE64, first.len());
        let end = next.at;
        next.skip(&PADDING, 2);
        if end == start || !(next.at - start).is_multiple_of(4) || !next.at_line_end() {
            break;
        }
        line = start..end;
    }
    PADDING.end_within(text, line.end, 2)
}

/// Names, hashes and images fail this within a few characters.
fn starts_as_text(run: &[u8]) -> bool {
    const SAMPLED_GROUPS: usize = 15;
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    run.chunks_exact(4).take(SAMPLED_GROUPS).enumerate().all(|(index, group)| {
        let bits = group.iter().fold(0, |bits, &digit| bits << 6 | sextet(digit));
        bits.to_be_bytes()[1..]
            .iter()
            .all(|&byte| is_text(byte) || index * 4 >= MIN_LENGTH && !byte.is_ascii())
    })
}

fn sextet(digit: u8) -> u32 {
    u32::from(match digit {
        b'A'..=b'Z' => digit - b'A',
        b'a'..=b'z' => digit - b'a' + 26,
        b'0'..=b'9' => digit - b'0' + 52,
        b'+' | b'-' => 62,
        _ => 63,
    })
}

/// Reads either alphabet, wrapped or not, and text that was cut off at any length.
pub fn decode(text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len() / 4 * 3 + 2);
    let (mut bits, mut held) = (0u32, 0);
    for &digit in text.iter().filter(|&&digit| BASE64.has(digit)) {
        (bits, held) = (bits << 6 | sextet(digit), held + 6);
        if held >= 8 {
            held -= 8;
            bytes.push((bits >> held) as u8);
        }
    }
    bytes
}

/// What `base64` makes of a value, with and without a line break after it, and what `base64 -d` makes of it.
pub fn base64_forms(value: &[u8]) -> Vec<Vec<u8>> {
    let encoded = [value, &[value, b"\n"].concat()].map(|bytes| encode(bytes).into_bytes());
    let decoded = STANDARD.decode(value).ok().map(|bytes| bytes.trim_ascii().to_vec());
    encoded.into_iter().chain(decoded.filter(|bytes| bytes.iter().all(u8::is_ascii_graphic))).collect()
}

pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}
