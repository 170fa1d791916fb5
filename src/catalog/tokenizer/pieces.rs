//! Cuts text into words, numbers, punctuation and white space. No token lies across two such pieces.
//! The cuts are those of `tiktoken_rs::O200K_BASE_PAT_STR`, found without backtracking.

use super::layout::CLASS_PAGE;
use super::layout::class::{CASELESS, LOWER, MARK, NEWLINE, NUMBER, SPACE, SYMBOL, UPPER};

static PAGE_NUMBERS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/class-page-numbers"));
static PAGES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/class-pages"));

const EITHER_CASE: u8 = CASELESS | MARK;
/// In any case of letters, by which Unicode makes `ſ` an `s`.
const CONTRACTIONS: [&str; 8] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'ſ"];
const MAX_DIGITS: usize = 3;

pub struct Pieces<'a>(pub &'a str);

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        if self.0.is_empty() {
            return None;
        }
        let (piece, rest) = self.0.split_at(self.piece_end());
        self.0 = rest;
        Some(piece)
    }
}

impl Pieces<'_> {
    fn piece_end(&self) -> usize {
        let (first, after_first) = self.class_at(0);
        if first & (UPPER | LOWER | EITHER_CASE) != 0 {
            return self.word_end(0);
        }
        let (second, _) = self.class_at(after_first);
        match first {
            SPACE | SYMBOL if second & (UPPER | LOWER | EITHER_CASE) != 0 => self.word_end(after_first),
            NUMBER => self.number_end(),
            SYMBOL => self.punctuation_end(after_first),
            SPACE if second == SYMBOL && self.0.starts_with(' ') => self.punctuation_end(after_first),
            _ => self.white_space_end(),
        }
    }

    /// Capitals, then small letters, then perhaps a contraction.
    fn word_end(&self, start: usize) -> usize {
        let (mut at, mut after_either_case) = (start, None);
        let end = loop {
            match self.class_at(at) {
                (UPPER, next) => at = next,
                (CASELESS | MARK, next) => (at, after_either_case) = (next, Some(next)),
                (LOWER, next) => break self.run_end(next, LOWER | EITHER_CASE),
                // With no small letter, the last character that can pass for one ends the word.
                _ => break after_either_case.unwrap_or(at),
            }
        };
        end + contraction_length(&self.0.as_bytes()[end..])
    }

    fn number_end(&self) -> usize {
        let mut at = 0;
        for _ in 0..MAX_DIGITS {
            let (NUMBER, next) = self.class_at(at) else { break };
            at = next;
        }
        at
    }

    fn punctuation_end(&self, start: usize) -> usize {
        let mut at = self.run_end(start, SYMBOL | MARK);
        while let Some(b'\r' | b'\n' | b'/') = self.0.as_bytes().get(at) {
            at += 1;
        }
        at
    }

    /// Up to the last line break. Without one, the last space is left to whatever follows.
    fn white_space_end(&self) -> usize {
        let (mut at, mut last, mut after_newline) = (0, 0, None);
        while let (class @ (SPACE | NEWLINE), next) = self.class_at(at) {
            if class == NEWLINE {
                after_newline = Some(next);
            }
            (last, at) = (at, next);
        }
        after_newline.unwrap_or(if last == 0 || at == self.0.len() { at } else { last })
    }

    fn run_end(&self, mut at: usize, classes: u8) -> usize {
        loop {
            let (class, next) = self.class_at(at);
            if class & classes == 0 {
                return at;
            }
            at = next;
        }
    }

    /// The class of the character at a position, and the position after it. The end of the text has no class.
    #[inline(always)]
    fn class_at(&self, at: usize) -> (u8, usize) {
        let bytes = self.0.as_bytes();
        if at < bytes.len() && bytes[at] < 0x80 {
            return (PAGES[bytes[at] as usize], at + 1);
        }
        let Some(character) = self.0[at..].chars().next() else { return (0, at) };
        let page = PAGE_NUMBERS[character as usize / CLASS_PAGE] as usize;
        (PAGES[page * CLASS_PAGE + character as usize % CLASS_PAGE], at + character.len_utf8())
    }
}

fn contraction_length(text: &[u8]) -> usize {
    let [b'\'', ..] = text else { return 0 };
    let begins_text = |ending: &&str| {
        text.get(..ending.len()).is_some_and(|start| start.eq_ignore_ascii_case(ending.as_bytes()))
    };
    CONTRACTIONS.into_iter().find(begins_text).map_or(0, str::len)
}
