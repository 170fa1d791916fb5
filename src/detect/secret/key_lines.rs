//! The middle of a private key, as `sed -n 5,14p` or `git diff -U0` shows it: no armour, and no telling start.
//!
//! Such lines are taken for a key unless something shows that they are a certificate, text or other data.

use std::ops::Range;

use memchr::memmem;

use super::private_key::{BODY, starts_key};
use super::randomness::{has_shuffled_case, looks_random};
use crate::detect::bytes::{
    ALNUM, ByteSet, DIGIT, SPACE, ahead, behind, contains, line_ahead, line_behind, starts_with_any,
};
use crate::detect::rule::General;
use crate::detect::{Finding, encoded};

/// PEM and OpenSSH wrap their lines so. Mail and most other data are wrapped at 76.
const WIDTHS: [usize; 2] = [64, 70];
/// Both sides of a diff of an RSA key of 4,096 bits.
const MAX_LINES: usize = 104;
/// A line, with what grep puts before it.
const MAX_LINE: usize = 256;

/// `keys` are the spans of the keys that were found by their armour, in order.
pub fn find(text: &[u8], opaque: &[Range<usize>], keys: &[Range<usize>], found: &mut Vec<Finding>) {
    let mut done = 0;
    for run in BODY.runs_in(text, opaque, WIDTHS[0]).filter(|run| run.len() <= WIDTHS[1] + 1) {
        let next_key = keys.get(keys.partition_point(|key| key.end <= run.start));
        if run.start < done || next_key.is_some_and(|key| key.start <= run.start) {
            continue;
        }
        let Some(first) = content(text, run.end).filter(|line| WIDTHS.contains(&line.len())) else {
            continue;
        };
        let below = |line: &Range<usize>| {
            let start = line.end + 1 + ahead(text, line.end, 2).iter().position(|&byte| byte == b'\n')?;
            let next = content(text, start + line_ahead(text, start, MAX_LINE).len())?;
            let is_last =
                line.len() == first.len() && next.len() < first.len() && next.len().is_multiple_of(4);
            (next.len() == first.len()
                || is_last && (looks_random(&text[next.clone()]) || text[next.end - 1] == b'='))
                .then_some(next)
        };
        let lines: Vec<_> = std::iter::successors(Some(first.clone()), below).collect();
        let span = first.start..lines[lines.len() - 1].end;
        done = span.end;
        if (2..=MAX_LINES).contains(&lines.len())
            && !has_other_label(text, &span)
            && reads_as_key(text, &lines)
        {
            found.push(Finding::new(General::PrivateKey, span));
        }
    }
}

/// The base64 that ends its line at `end`, if only a line number, a file's name or a diff's marks come before it.
fn content(text: &[u8], end: usize) -> Option<Range<usize>> {
    const NUMBER: ByteSet = DIGIT.and(" \t+-:|>→");
    let line = line_behind(text, end, MAX_LINE);
    let mut start = BODY.start_within(line, line.len(), MAX_LINE);
    let length = line.len() - start;
    // A diff's sign is one of base64's characters.
    start += usize::from(line.get(start) == Some(&b'+') && (length % 4 == 1 || length == WIDTHS[1] + 1));
    let margin = line[..start].trim_ascii();
    let is_path = const { ByteSet::of("./_") }.any(margin)
        && !SPACE.any(margin)
        && const { ByteSet::of(":-") }.before(line, start);
    let ends_line = matches!(text.get(end), None | Some(b'\n' | b'\r'));
    let is_margin = NUMBER.all(margin) || is_path || margin.starts_with(b"@@ ");
    (ends_line && is_margin && start < line.len()).then(|| end - (line.len() - start)..end)
}

/// Whether the lines have the armour or the file name of something public, or go on from a line of data.
fn has_other_label(text: &[u8], span: &Range<usize>) -> bool {
    let (before, after) = (behind(text, span.start, MAX_LINE), ahead(text, span.end, MAX_LINE / 2));
    let edges = [(before, memmem::rfind(before, b"---BEGIN ")), (after, memmem::find(after, b"---END "))];
    let is_public = |(side, at): (&[u8], Option<usize>)| {
        at.is_some_and(|at| !contains(line_ahead(side, at, 64), "PRIVATE"))
    };
    let above = before[..memchr::memrchr(b'\n', before).unwrap_or(0)].trim_ascii_end();
    let is_continued = above.len() - ALNUM.start_within(above, above.len(), MAX_LINE) >= 16
        && const { ByteSet::of("\"',>") }.any(line_behind(above, above.len(), MAX_LINE));
    edges.into_iter().any(is_public)
        || is_continued
        || [".crt", ".cer", ".pub", ".sig", "base64,", "!!binary"].iter().any(|mark| contains(before, mark))
}

fn reads_as_key(text: &[u8], lines: &[Range<usize>]) -> bool {
    /// How DER, a public key, PNG, JPEG, GIF, gzip, zip, PDF, WOFF and WebAssembly start.
    const OTHER_STARTS: [&str; 12] = [
        "MII",
        "MIGf",
        "AAAAB3Nza",
        "iVBORw0K",
        "/9j/",
        "R0lGOD",
        "H4sI",
        "UEsDB",
        "JVBERi",
        "d09G",
        "AGFzbQ",
        "UklGR",
    ];
    let digits: Vec<u8> = lines.iter().flat_map(|line| &text[line.clone()]).copied().collect();
    if starts_key(&digits) {
        return true;
    }
    let bytes = encoded::decode(&digits);
    // The object identifiers of a certificate's names and extensions.
    let is_certificate = bytes.windows(4).any(|part| matches!(part, [6, 3, 0x55, 4 | 0x1d]));
    let high = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let is_noise = (bytes.len() / 5..bytes.len() * 3 / 4).contains(&high);
    is_noise && !is_certificate && has_shuffled_case(&digits) && !starts_with_any(&digits, &OTHER_STARTS)
}
