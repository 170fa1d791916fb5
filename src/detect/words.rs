//! The words inside names and sentences, and lists to look them up in.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::bytes::{LETTER, line_behind};
use super::placeholders;

/// No word on any list is longer.
const MAX_WORD: usize = 32;

/// Lower-case words parted by white space, indexed on first use.
pub struct WordList {
    source: &'static str,
    index: OnceLock<HashSet<&'static [u8]>>,
}

impl WordList {
    pub const fn new(source: &'static str) -> Self {
        Self { source, index: OnceLock::new() }
    }

    pub fn has(&self, word: &[u8]) -> bool {
        let index =
            self.index.get_or_init(|| self.source.split_ascii_whitespace().map(str::as_bytes).collect());
        word.len() <= MAX_WORD && index.contains(&*Lower::of(word))
    }
}

/// The end of a word in lower case, without allocating.
pub struct Lower {
    bytes: [u8; MAX_WORD],
    length: usize,
}

impl Lower {
    pub fn of(word: &[u8]) -> Self {
        Self::joined(b"", word)
    }

    pub fn joined(first: &[u8], second: &[u8]) -> Self {
        let second = &second[second.len().saturating_sub(MAX_WORD)..];
        let first = &first[(first.len() + second.len()).saturating_sub(MAX_WORD)..];
        let length = first.len() + second.len();
        let mut bytes = [0; MAX_WORD];
        bytes[..first.len()].copy_from_slice(first);
        bytes[first.len()..length].copy_from_slice(second);
        bytes.make_ascii_lowercase();
        Self { bytes, length }
    }
}

impl std::ops::Deref for Lower {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

/// The words of `text` from the last to the first: `newAPIKey_2` gives `Key`, `API` and `new`.
pub fn words_backwards(mut text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    std::iter::from_fn(move || {
        let end = text.iter().rposition(|&byte| LETTER.has(byte))? + 1;
        let stretch =
            |is: fn(&u8) -> bool| end - text[..end].iter().rev().take_while(|byte| is(byte)).count();
        let start = match stretch(u8::is_ascii_lowercase) {
            start if start == end => stretch(u8::is_ascii_uppercase),
            start if start > 0 && text[start - 1].is_ascii_uppercase() => start - 1,
            start => start,
        };
        let word = &text[start..end];
        text = &text[..start];
        Some(word)
    })
}

/// The words that lead up to `at` on its line, the nearest first.
pub fn words_before(text: &[u8], at: usize) -> impl Iterator<Item = &[u8]> + Clone {
    /// A label stands within a few words of its value.
    const REACH: usize = 64;
    words_backwards(after_placeholders(line_behind(text, at, REACH)))
}

/// `<PHONE_1>` is no label for what follows it, or redacting twice would find more than redacting once.
pub fn after_placeholders(text: &[u8]) -> &[u8] {
    &text[placeholders(text).last().map_or(0, |last| last.span.end)..]
}

/// Whether one of the `nearest` words before `at` is on `list`.
pub fn follows(text: &[u8], at: usize, nearest: usize, list: &WordList) -> bool {
    words_before(text, at).take(nearest).any(|word| list.has(word))
}
