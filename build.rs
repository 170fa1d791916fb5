//! Writes the tokenizer's two tables, which the binary then reads in place: the o200k vocabulary from tiktoken-rs,
//! and the class of each character from the Unicode data that tiktoken-rs's pattern is compiled with.

#[path = "src/catalog/tokenizer/layout.rs"]
mod layout;

use std::path::PathBuf;

use layout::{CLASS_PAGE, RANK_MASK, SLOTS, class};
use regex_syntax::hir::{Class, HirKind};

/// A later row overrides an earlier one.
const CLASSES: [(u8, &str); 8] = [
    (class::SYMBOL, r"\p{Any}"),
    (class::UPPER, r"[\p{Lu}\p{Lt}]"),
    (class::LOWER, r"\p{Ll}"),
    (class::CASELESS, r"[\p{Lm}\p{Lo}]"),
    (class::MARK, r"\p{M}"),
    (class::NUMBER, r"\p{N}"),
    (class::SPACE, r"\s"),
    (class::NEWLINE, r"[\r\n]"),
];

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("Cargo sets it"));
    std::fs::write(folder.join("vocabulary"), vocabulary())?;
    let (page_numbers, pages) = class_pages();
    std::fs::write(folder.join("class-page-numbers"), page_numbers)?;
    std::fs::write(folder.join("class-pages"), pages)
}

/// Tokens go in by rank, so the common ones are found in the first slot that is tried.
fn vocabulary() -> Vec<u8> {
    let o200k = tiktoken_rs::o200k_base().expect("tiktoken-rs carries this vocabulary");
    let mut slots = vec![0; SLOTS];
    // The special tokens come after a gap in the ranks, and ordinary text never gives one.
    for (rank, token) in (0..).map_while(|rank| Some((u64::from(rank), o200k.decode_bytes(&[rank]).ok()?))) {
        assert!(rank <= RANK_MASK);
        let (mut index, tag) = layout::first_slot_and_tag(&token);
        while slots[index] != 0 {
            assert_ne!(slots[index] & !RANK_MASK, tag, "two tokens have one tag");
            index = (index + 1) % SLOTS;
        }
        slots[index] = tag | rank;
    }
    slots.into_iter().flat_map(u64::to_le_bytes).collect()
}

/// Each page of code points has a number, and pages that are alike share one.
fn class_pages() -> (Vec<u8>, Vec<u8>) {
    let mut classes = vec![0; char::MAX as usize + 1];
    for (class, pattern) in CLASSES {
        let parsed = regex_syntax::parse(pattern).expect("the pattern is valid");
        let HirKind::Class(Class::Unicode(members)) = parsed.kind() else { panic!("{pattern} is no class") };
        for range in members.iter() {
            classes[range.start() as usize..=range.end() as usize].fill(class);
        }
    }
    let (mut numbers, mut pages) = (Vec::new(), Vec::new());
    for page in classes.chunks(CLASS_PAGE) {
        let number = pages.iter().position(|known| *known == page).unwrap_or(pages.len());
        if number == pages.len() {
            pages.push(page);
        }
        numbers.push(u8::try_from(number).expect("there are at most 256 distinct pages"));
    }
    (numbers, pages.concat())
}
