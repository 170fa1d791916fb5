//! Private keys: in armour or without, line-numbered, split over strings, or cut off at either end.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::{self, Finder};

use super::randomness::{is_monotonous, looks_random};
use super::stand_in::has_word_between_slashes;
use crate::detect::bytes::{
    ALNUM, BASE64, ByteSet, Cursor, HEX, ahead, behind, contains, ends_with_any, starts_with_any,
};
use crate::detect::rule::General;
use crate::detect::{Finding, encoded};

pub const BODY: ByteSet = ALNUM.and("+/=");
/// A line of a key is longer, apart from the last.
const MIN_LINE: usize = 16;
/// Between two lines: quotes, a line number, or a file's name from grep.
const MAX_GAP: usize = 96;
/// Before the first line: headers such as `DEK-Info` and `Comment`.
const MAX_HEADERS: usize = 256;
const DASHES: ByteSet = ByteSet::of("- ");
const LABEL: ByteSet = ByteSet::of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ");

pub fn find(text: &[u8], opaque: &[Range<usize>], found: &mut Vec<Finding>) {
    static MARKER: LazyLock<Finder> = LazyLock::new(|| Finder::new("PRIVATE KEY"));
    let first = found.len();
    let mut done = 0;
    for at in MARKER.find_iter(text) {
        let span = match armour(text, at) {
            _ if at < done => continue,
            Some((line, Edge::Begin)) => body_end(text, line.end).map(|end| line.start..end),
            Some((line, Edge::End)) => body_start(text, done, line.start).map(|start| start..line.end),
            None => continue,
        };
        done = span.as_ref().map_or(at, |span| span.end);
        found.extend(span.map(|span| Finding::new(General::PrivateKey, span)));
    }
    let armoured: Vec<_> = found[first..].iter().map(|key| key.span.clone()).collect();
    super::key_lines::find(text, opaque, &armoured, found);
    let mut done = 0;
    for mut run in const { ALNUM.and("+/") }.runs_in(text, opaque, 40) {
        // The sign of a diff's added line.
        run.start += usize::from(text[run.start] == b'+' && starts_key(&text[run.start + 1..run.end]));
        if run.start >= done && (starts_key(&text[run.clone()]) || follows_putty_header(text, run.start)) {
            let next = armoured.get(armoured.partition_point(|key| key.end <= run.start));
            if next.is_none_or(|key| key.start > run.start) {
                done = unarmoured_end(text, run.clone());
                found.push(Finding::new(General::PrivateKey, run.start..done));
            }
        }
    }
}

enum Edge {
    Begin,
    End,
}

/// The `-----BEGIN … PRIVATE KEY-----` or `END` line around `marker`.
fn armour(text: &[u8], marker: usize) -> Option<(Range<usize>, Edge)> {
    const MAX_LABEL: usize = 32;
    let label = LABEL.start_within(text, marker, MAX_LABEL)..LABEL.end_within(text, marker, MAX_LABEL);
    let edge = match text[label.clone()].trim_ascii_start() {
        words if words.starts_with(b"BEGIN ") => Edge::Begin,
        words if words.starts_with(b"END ") => Edge::End,
        _ => return None,
    };
    let dashes = const { &ByteSet::of("-") };
    let line = dashes.start_within(text, label.start, 5)..dashes.end_within(text, label.end, 5);
    (line.start < label.start).then_some((line, edge))
}

fn is_key_line(run: &[u8]) -> bool {
    let is_full =
        run.len() >= 60 && !has_word_between_slashes(run) || run.len() >= 40 && !run.contains(&b'/');
    is_full && !const { ByteSet::of("xX=") }.all(run) || looks_random(run) && !is_monotonous(run)
}

/// Where the key whose lines follow `from` ends: after its `END` line, or where it was cut.
fn body_end(text: &[u8], from: usize) -> Option<usize> {
    let mut last: Option<usize> = None;
    loop {
        let at = last.unwrap_or(from);
        let gap = if last.is_some() { MAX_GAP } else { MAX_HEADERS };
        let window = ahead(text, at, gap + MIN_LINE * 4);
        let marker = memmem::find(window, b"PRIVATE KEY");
        let before_armour = &window[..memmem::find(window, b"----").unwrap_or(window.len())];
        let line = BODY
            .runs(before_armour, MIN_LINE)
            .find(|run| run.start <= gap && is_key_line(&window[run.clone()]));
        match (line, marker.and_then(|marker| armour(text, at + marker))) {
            (Some(line), _) => last = Some(BODY.end(text, at + line.end)),
            (None, Some((line, Edge::End))) => return last.map(|_| line.end),
            (None, _) => return last.map(|end| short_line_end(text, end)),
        }
    }
}

/// Takes in a last line that is too short to be told by its look.
fn short_line_end(text: &[u8], end: usize) -> usize {
    let mut cursor = Cursor { text, at: end };
    let is_line = cursor.next_line() && cursor.skip(&BODY, MIN_LINE) && cursor.at_line_end();
    if is_line && (text[cursor.at - 1] == b'=' || cursor.at == text.len()) { cursor.at } else { end }
}

/// Where the lines that lead up to an `END` line start, no earlier than `floor`.
fn body_start(text: &[u8], floor: usize, end: usize) -> Option<usize> {
    let mut first = None;
    loop {
        let at = first.unwrap_or(end);
        let window = behind(text, at, (MAX_GAP + MIN_LINE * 4).min(at.saturating_sub(floor)));
        let offset = memmem::rfind(window, b"----").map_or(0, |armour| DASHES.end(window, armour));
        let lines = BODY.runs(&window[offset..], MIN_LINE).map(|run| run.start + offset..run.end + offset);
        let Some(line) =
            lines.filter(|run| window.len() - run.end <= MAX_GAP && is_key_line(&window[run.clone()])).last()
        else {
            return first;
        };
        let inside = at - window.len() + line.start;
        first = Some(BODY.start_within(text, inside, inside - floor));
    }
}

/// The fixed start of OpenSSH's format, and of DER for PKCS #1, PKCS #8 and SEC 1 keys, in base64.
pub fn starts_key(run: &[u8]) -> bool {
    const WHOLE: [&str; 6] =
        ["b3BlbnNzaC1rZXktdjE", "MHcCAQEEI", "MHQCAQEEI", "MIGHAgEAMBMG", "MIGkAgEBBD", "MC4CAQAwBQYDK2V"];
    starts_with_any(run, &WHOLE)
        || run.starts_with(b"MII")
            && starts_with_any(run.get(6..).unwrap_or_default(), &["IBAAJ", "IBAAK", "IBADANBgkq"])
}

/// Whether `head` starts a private key in DER.
pub fn is_binary_key(head: &[u8]) -> bool {
    starts_key(encoded::encode(ahead(head, 0, 48)).as_bytes())
}

fn follows_putty_header(text: &[u8], start: usize) -> bool {
    contains(behind(text, start, 32), "Private-Lines:")
}

/// With no armour to go by, a key goes on only while its lines are full.
fn unarmoured_end(text: &[u8], first: Range<usize>) -> usize {
    let mut line = first.clone();
    while line.len() == first.len() {
        let mut cursor = Cursor { text, at: line.end };
        if !cursor.next_line() {
            break;
        }
        let start = cursor.at;
        if !cursor.skip(&BODY, first.len())
            || !(cursor.at - start).is_multiple_of(4)
            || BASE64.at(text, cursor.at)
        {
            break;
        }
        line = start..cursor.at;
    }
    BODY.end(text, line.end)
}

/// The private members of the JSON Web Key whose `kty` is `name`. Returns where its object ends.
pub fn find_in_jwk(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    const MAX_SIDE: usize = 4096;
    const PRIVATE: [&[u8]; 7] = [b"d", b"p", b"q", b"dp", b"dq", b"qi", b"k"];
    const INSIDE: ByteSet = ByteSet::of("{}").complement();
    if &text[name.clone()] != b"kty" {
        return None;
    }
    let start = INSIDE.start_within(text, name.start, MAX_SIDE);
    let object = &text[start..INSIDE.end_within(text, name.end, MAX_SIDE)];
    for run in BASE64.runs(object, 20) {
        let member_end = const { ByteSet::of("\"': ") }.start_within(object, run.start, 6);
        if PRIVATE.contains(&&object[ALNUM.start_within(object, member_end, 3)..member_end]) {
            found.push(Finding::new(General::PrivateKey, start + run.start..start + run.end));
        }
    }
    Some(start + object.len())
}

/// The private parts of .NET's `<RSAKeyValue>`, or an OpenVPN static key. Returns how far it read.
pub fn find_in_envelope(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) -> Option<usize> {
    const MAX_LENGTH: usize = 8192;
    const PRIVATE: [&str; 6] = ["<D>", "<P>", "<Q>", "<DP>", "<DQ>", "<InverseQ>"];
    let (before, rest) = (&text[..name.start], ahead(text, name.end, MAX_LENGTH));
    let is_xml = &text[name.clone()] == b"RSAKeyValue" && before.ends_with(b"<");
    if !is_xml && !before.ends_with(b"BEGIN OpenVPN Static ") {
        return None;
    }
    let inside =
        &rest[..memmem::find(rest, if is_xml { b"</RSAKey" } else { b"-----END" }).unwrap_or(rest.len())];
    let placed =
        |run: Range<usize>| Finding::new(General::PrivateKey, name.end + run.start..name.end + run.end);
    let mut runs = BODY.runs(inside, 32);
    if is_xml {
        found.extend(runs.filter(|run| ends_with_any(&inside[..run.start], &PRIVATE)).map(placed));
    } else if let Some(first) = runs.next().filter(|run| looks_random(&inside[run.clone()])) {
        let lines = runs.take_while(|run| HEX.all(&inside[run.clone()])).take(15);
        found.push(placed(first.start..lines.last().map_or(first.end, |last| last.end)));
    }
    Some(name.end + inside.len())
}

/// A key's lines joined, without armour, line numbers or quotes.
pub fn key_material(key: &[u8]) -> Option<Vec<u8>> {
    let lines = BODY.runs(key, MIN_LINE).map(|run| &key[run]).filter(|line| is_key_line(line));
    Some(lines.flatten().copied().collect::<Vec<u8>>()).filter(|material| !material.is_empty())
}
