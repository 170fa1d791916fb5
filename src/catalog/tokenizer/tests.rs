//! Our count, held against tiktoken-rs's.

use fastrand::Rng;
use tiktoken_rs::o200k_base_singleton as o200k;

use super::*;

/// Something of each class of character, and each that the pattern names.
const FRAGMENTS: [&str; 52] = [
    "a",
    "the",
    "é",
    "ß",
    "я",
    "A",
    "HTTP",
    "Ж",
    "ǅ",
    "ʰ",
    "中",
    "の",
    "ก",
    "ب",
    "\u{301}",
    "\u{93e}",
    "\u{20dd}",
    "1",
    "2024",
    "٣",
    "Ⅷ",
    "½",
    " ",
    " ",
    "   ",
    "\t",
    "\n",
    "\r",
    "\r\n",
    "\u{b}",
    "\u{85}",
    "\u{a0}",
    "\u{2028}",
    "\u{3000}",
    "'",
    "'s",
    "'S",
    "'ſ",
    "'t",
    "'Re",
    "'vE",
    "'m",
    "'ll",
    "'D",
    "/",
    ".",
    "_",
    "==",
    "\0",
    "\u{200d}",
    "😀",
    "<|endoftext|>",
];

#[track_caller]
fn assert_same_count(text: &str) {
    assert_eq!(count(text), o200k().count_ordinary(text), "{text:?}");
}

#[test]
fn prose_and_code() {
    let files = [
        include_str!("../../../README.md"),
        include_str!("../../../docs/method.md"),
        include_str!("../../../LICENSE"),
        include_str!("../../meter/watch/sitecustomize.py"),
        include_str!("../mod.rs"),
    ];
    for file in files {
        assert_same_count(file);
        assert_same_count(&file.replace('\n', "\r\n").to_uppercase());
    }
}

#[test]
fn every_order_of_the_classes() {
    let mut random = Rng::with_seed(1);
    for _ in 0..30_000 {
        let length = random.usize(..10);
        assert_same_count(&String::from_iter((0..length).map(|_| random.choice(FRAGMENTS).unwrap())));
    }
}

/// The vocabulary is the widest sample of scripts that there is to hand.
#[test]
fn every_token_is_known_and_mixtures_of_them_count_alike() {
    let mut tokens = Vec::from_iter((0..).map_while(|rank| o200k().decode_bytes(&[rank]).ok()));
    assert_eq!(tokens.len(), 199_998);
    assert!(tokens.iter().all(|token| Merger::default().count(token) == 1));
    Rng::with_seed(2).shuffle(&mut tokens);
    for some in tokens.chunks(8).take(5_000) {
        assert_same_count(&String::from_utf8_lossy(&some.concat()));
    }
}

#[test]
fn any_characters_and_any_bytes() {
    let mut random = Rng::with_seed(3);
    for _ in 0..2_000 {
        let first = random.char(..'\u{20000}');
        let neighbours = String::from_iter((first..).take(8));
        assert_same_count(&format!("a{first}A{first} {first}1{neighbours}{}", random.char(..)));
        assert_same_count(&String::from_utf8_lossy(&Vec::from_iter((0..40).map(|_| random.u8(..)))));
    }
}

#[test]
fn long_runs_of_one_fragment() {
    for fragment in FRAGMENTS {
        for times in [2, 3, 7, 64, 129, 1_000] {
            assert_same_count(&fragment.repeat(times));
        }
    }
}

/// tiktoken-rs 0.12 panics on it.
#[test]
fn a_megabyte_of_spaces_is_weighed() {
    let chunks = (1 << 20) / CHUNK;
    let expected = chunks * o200k().count_ordinary(&" ".repeat(CHUNK));
    assert_eq!(weigh(&" ".repeat(1 << 20), Effort::Full) as usize, expected);
}
