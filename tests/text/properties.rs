//! What holds for any text. The texts are the cases, joined and mutated by a seeded generator.

use std::io::Read;

use fastrand::Rng;
use shim_cli::detect::{Detector, Entities, Finding, Numbering, Reveal, canonical, redact};
use shim_cli::guard::scan::stream::Windows;

use crate::support::fakes;
use crate::text::cases;

/// `SHIM_FUZZ_ROUNDS=1000000` turns the mutation test into a fuzzer.
fn rounds() -> u64 {
    std::env::var("SHIM_FUZZ_ROUNDS").map_or(3_000, |rounds| rounds.parse().unwrap())
}

fn corpus() -> Vec<String> {
    let cases = [cases::SECRETS, cases::PERSONAL, cases::QUIET].map(|file| cases::filled(file, 7)).concat();
    let whole = [fakes::private_key(1), fakes::github_token(1), "ağaç 界 🙂".to_owned()];
    cases.iter().map(|case| cases::unmarked(case)).chain(whole).collect()
}

fn joined(corpus: &[String], random: &mut Rng, count: usize, separator: &str) -> Vec<u8> {
    (0..count).flat_map(|_| [random.choice(corpus).unwrap(), separator]).collect::<String>().into_bytes()
}

fn mutated(corpus: &[String], random: &mut Rng) -> Vec<u8> {
    const PIECES: [&str; 22] = [
        "\\", "\\u00", "%", "%2", "&#", "\x1b[", "\0", "\"", "'", "\n", "\r\n", "=", ":", "@", "://",
        "-----", "ş", "界", " ", ",", "(", "“",
    ];
    let separator = random.choice(["\n", " ", ""]).unwrap();
    let mut text = joined(corpus, random, 2, separator);
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=text.len());
        let end = text.len().min(start + random.usize(..12));
        match random.u8(..6) {
            0 => drop(text.drain(start..end)),
            1 => text.truncate(start),
            2 => drop(text.drain(..start)),
            3 => text.insert(start, random.u8(..)),
            4 => drop(text.splice(start..start, text[start..end].repeat(3))),
            _ => drop(text.splice(start..start, random.choice(PIECES).unwrap().bytes())),
        }
    }
    text
}

fn redacted(text: &[u8], findings: &[Finding], numbering: &mut Numbering) -> Vec<u8> {
    redact(text, findings, &Reveal::default(), |finding, value| numbering.number(finding.entity, value))
}

fn redacted_whole(detector: &Detector, text: &[u8]) -> String {
    String::from_utf8_lossy(&redacted(text, &detector.scan(text), &mut Numbering::default())).into_owned()
}

#[test]
fn spans_are_sorted_apart_and_on_whole_characters() {
    let (corpus, detector) = (corpus(), Detector::new(Entities::ALL));
    for seed in 0..rounds() {
        let mut random = Rng::with_seed(seed);
        let text = mutated(&corpus, &mut random);
        let key = random.choice(["", "", "password", "phone"]).unwrap();
        let findings = detector.scan_under(key, &text);
        assert!(findings.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start), "seed {seed}");
        for finding in &findings {
            assert!(!canonical(finding, &text).is_empty(), "seed {seed}");
            let edges = [finding.span.start, finding.span.end];
            assert!(
                str::from_utf8(&text)
                    .ok()
                    .is_none_or(|text| edges.iter().all(|&at| text.is_char_boundary(at)))
            );
        }
    }
}

#[test]
fn redacting_twice_changes_nothing() {
    let (corpus, detector) = (corpus(), Detector::default());
    for seed in 0..rounds() / 3 {
        let mut random = Rng::with_seed(seed);
        let text =
            if seed % 2 == 0 { joined(&corpus, &mut random, 4, "\n") } else { mutated(&corpus, &mut random) };
        let once = redacted_whole(&detector, String::from_utf8_lossy(&text).as_bytes());
        assert_eq!(
            redacted_whole(&detector, once.as_bytes()),
            once,
            "seed {seed}: {:?}",
            String::from_utf8_lossy(&text)
        );
    }
}

/// Gives out a few bytes at a time, as a pipe may.
struct Trickle<'a>(&'a [u8], Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let most = buffer.len().min(self.1.usize(1..200));
        self.0.read(&mut buffer[..most])
    }
}

#[test]
fn the_result_does_not_depend_on_where_reads_and_windows_cut_the_input() {
    let (corpus, detector) = (corpus(), Detector::default());
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let text = joined(&corpus, &mut random, 200, "\n\n");
        let step = random.usize(300..3_000);
        let mut windows = Windows::with_sizes(Trickle(&text, random), &detector, step, 2_048);
        let (mut streamed, mut numbering) = (Vec::new(), Numbering::default());
        while let Some(window) = windows.advance().unwrap() {
            let part = redacted(&window.text[..window.settled.end], &window.findings, &mut numbering);
            streamed.extend_from_slice(&part[window.settled.start..]);
        }
        assert_eq!(String::from_utf8_lossy(&streamed), redacted_whole(&detector, &text), "seed {seed}");
    }
}

#[test]
fn a_tables_headings_hold_in_every_window() {
    let rows: String = (0..300).map(|row| format!("user{row},{}\n", fakes::password(row))).collect();
    let (text, detector) = (format!("name,password\n{rows}"), Detector::default());
    let mut windows = Windows::with_sizes(text.as_bytes(), &detector, 500, 200);
    let mut found = 0;
    while let Some(window) = windows.advance().unwrap() {
        found += window.findings.len();
    }
    assert_eq!(found, 300);
}
