//! The cases in `cases/`: one a line, each a way in which a value hides or ordinary text looks like one.
//!
//! `«…»` marks what must be found, and nothing else may be. `⏎`, `⇥` and `␛` are a newline, a tab and an
//! escape. `{pw}`, `{uuid}`, `{basic}` and `{hex32}` with its kin are filled with made-up values.

use base64::Engine;
use regex::{Captures, Regex};
use shim_cli::detect::Detector;

use crate::support::fakes;

pub const SECRETS: &str = include_str!("cases/secrets.txt");
pub const PERSONAL: &str = include_str!("cases/personal.txt");
pub const QUIET: &str = include_str!("cases/quiet.txt");

/// The cases of `file`, still with their marks.
pub fn filled(file: &str, seed: u64) -> Vec<String> {
    let slot = Regex::new(r"\{([a-z]+)(\d*)\}").unwrap();
    let mut random = fastrand::Rng::with_seed(seed);
    let lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    lines
        .map(|line| {
            let fill = |slot: &Captures| {
                value(&slot[1], slot[2].parse().ok(), random.u64(..)).unwrap_or(slot[0].to_owned())
            };
            slot.replace_all(line, fill).replace('⏎', "\n").replace('⇥', "\t").replace('␛', "\x1b")
        })
        .collect()
}

fn value(kind: &str, length: Option<usize>, seed: u64) -> Option<String> {
    let of = |range: std::ops::RangeInclusive<char>| range.collect::<String>();
    let (lower, upper, digits) = (of('a'..='z'), of('A'..='Z'), of('0'..='9'));
    let hex = |length| fakes::from_alphabet(seed, "0123456789abcdef", length);
    let alphabet = match kind {
        "pw" => return Some(fakes::password(seed)),
        "uuid" => return Some(format!("{}-{}-4{}-a{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12))),
        "basic" => {
            return Some(base64::prelude::BASE64_STANDARD.encode(format!("ada:{}", fakes::password(seed))));
        }
        "hex" => return Some(hex(length?)),
        "mixed" => return Some(fakes::opaque(seed, length?)),
        "base" => lower + &upper + &digits + "+/",
        "letters" => lower + &upper,
        "lower" => lower + &digits,
        "upper" => upper + &digits,
        "digits" => digits,
        _ => return None,
    };
    Some(fakes::from_alphabet(seed, &alphabet, length?))
}

pub fn unmarked(case: &str) -> String {
    case.replace(['«', '»'], "")
}

pub fn marked(detector: &Detector, text: &str) -> String {
    let mut marked = text.to_owned();
    for finding in detector.scan(text.as_bytes()).iter().rev() {
        marked.insert(finding.span.end, '»');
        marked.insert(finding.span.start, '«');
    }
    marked
}

fn check(file: &str) {
    let detector = Detector::default();
    let cases = (1..=3).flat_map(|seed| filled(file, seed));
    let wrong: Vec<_> = cases
        .map(|case| (marked(&detector, &unmarked(&case)), case))
        .filter(|(got, wanted)| got != wanted)
        .map(|(got, wanted)| format!("wanted {wanted:?}\n   got {got:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn credentials_are_found_exactly() {
    check(SECRETS);
}

#[test]
fn personal_data_is_found_exactly() {
    check(PERSONAL);
}

#[test]
fn code_placeholders_and_what_names_nobody_are_left_alone() {
    check(QUIET);
}
