//! Sets of bytes and a cursor: what the recognisers read text with. Neither needs compiling at run time.

use std::ops::Range;

pub struct ByteSet([bool; 256]);

pub const DIGIT: ByteSet = ByteSet::of("0123456789");
pub const HEX: ByteSet = DIGIT.and("abcdefABCDEF");
pub const LETTER: ByteSet = ByteSet::of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
pub const ALNUM: ByteSet = LETTER.and("0123456789");
pub const WORD: ByteSet = ALNUM.and("_");
/// Both alphabets of base64, without padding.
pub const BASE64: ByteSet = ALNUM.and("+/_-");
/// What machine-made credentials are written in.
pub const TOKEN: ByteSet = BASE64.and(".~=");
pub const BLANK: ByteSet = ByteSet::of(" \t");
pub const SPACE: ByteSet = BLANK.and("\r\n");
pub const QUOTE: ByteSet = ByteSet::of("\"'`");

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

impl ByteSet {
    pub const fn of(members: &str) -> Self {
        Self([false; 256]).and(members)
    }

    pub const fn and(mut self, members: &str) -> Self {
        let mut index = 0;
        while index < members.len() {
            self.0[members.as_bytes()[index] as usize] = true;
            index += 1;
        }
        self
    }

    pub const fn complement(mut self) -> Self {
        let mut index = 0;
        while index < self.0.len() {
            self.0[index] = !self.0[index];
            index += 1;
        }
        self
    }

    pub const fn has(&self, byte: u8) -> bool {
        self.0[byte as usize]
    }

    pub fn at(&self, text: &[u8], at: usize) -> bool {
        text.get(at).is_some_and(|&byte| self.has(byte))
    }

    pub fn before(&self, text: &[u8], at: usize) -> bool {
        at > 0 && self.at(text, at - 1)
    }

    pub fn all(&self, text: &[u8]) -> bool {
        text.iter().all(|&byte| self.has(byte))
    }

    pub fn any(&self, text: &[u8]) -> bool {
        text.iter().any(|&byte| self.has(byte))
    }

    pub fn count(&self, text: &[u8]) -> usize {
        text.iter().filter(|&&byte| self.has(byte)).count()
    }

    /// Where the run of members that goes on from `from` ends.
    pub fn end(&self, text: &[u8], from: usize) -> usize {
        self.end_within(text, from, usize::MAX)
    }

    pub fn end_within(&self, text: &[u8], from: usize, limit: usize) -> usize {
        let rest = &text[from..text.len().min(from.saturating_add(limit))];
        from + rest.iter().position(|&byte| !self.has(byte)).unwrap_or(rest.len())
    }

    /// Where the run of members that leads up to `to` starts.
    pub fn start_within(&self, text: &[u8], to: usize, limit: usize) -> usize {
        to - behind(text, to, limit).iter().rev().take_while(|&&byte| self.has(byte)).count()
    }

    /// `span` without the members at its end.
    pub fn trim_end(&self, text: &[u8], span: Range<usize>) -> Range<usize> {
        span.start..self.start_within(text, span.end, span.len())
    }

    /// The runs that lie inside the spans `within`.
    pub fn runs_in<'a>(
        &'a self,
        text: &'a [u8],
        within: &'a [Range<usize>],
        shortest: usize,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        within.iter().flat_map(move |outer| {
            self.runs(&text[outer.clone()], shortest)
                .map(|run| outer.start + run.start..outer.start + run.end)
        })
    }

    /// Every whole run of at least `shortest` members. It probes that far ahead and reads backwards,
    /// so most bytes of ordinary text are never looked at.
    pub fn runs<'a>(&'a self, text: &'a [u8], shortest: usize) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut start = 0;
        std::iter::from_fn(move || {
            while let Some(window) = text.get(start..start + shortest) {
                match window.iter().rposition(|&byte| !self.has(byte)) {
                    Some(gap) => start += gap + 1,
                    None => {
                        let run = start..self.end(text, start + shortest);
                        start = run.end + 1;
                        return Some(run);
                    }
                }
            }
            None
        })
    }
}

/// The first place from `from` on whose byte passes `test`. Written so that a test made of comparisons
/// is run on sixteen bytes at once.
#[inline]
pub fn next_where(text: &[u8], from: usize, test: impl Fn(u8) -> bool) -> Option<usize> {
    let (blocks, tail) = text[from..].as_chunks::<16>();
    for (index, block) in blocks.iter().enumerate() {
        let passed = u128::from_le_bytes(block.map(|byte| u8::from(test(byte))));
        if passed != 0 {
            return Some(from + index * 16 + passed.trailing_zeros() as usize / 8);
        }
    }
    Some(text.len() - tail.len() + tail.iter().position(|&byte| test(byte))?)
}

/// Up to `limit` bytes before `at`.
pub fn behind(text: &[u8], at: usize, limit: usize) -> &[u8] {
    &text[at.saturating_sub(limit)..at]
}

/// Up to `limit` bytes from `at` on.
pub fn ahead(text: &[u8], at: usize, limit: usize) -> &[u8] {
    &text[at..text.len().min(at + limit)]
}

/// Up to `limit` bytes before `at`, on its own line.
pub fn line_behind(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let before = behind(text, at, limit);
    &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..]
}

/// Up to `limit` bytes from `at` on, on its own line.
pub fn line_ahead(text: &[u8], at: usize, limit: usize) -> &[u8] {
    let after = ahead(text, at, limit);
    &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())]
}

pub fn contains(text: &[u8], part: &str) -> bool {
    let part = part.as_bytes();
    text.windows(part.len()).any(|window| window[0] == part[0] && window == part)
}

pub fn starts_with_any(text: &[u8], prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
}

pub fn ends_with_any(text: &[u8], suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| text.ends_with(suffix.as_bytes()))
}

/// The length of the line number that `cat -n`, grep or an agent's file viewer put before `line`.
pub fn line_number_length(line: &[u8]) -> usize {
    let mut cursor = Cursor { text: line, at: 0 };
    cursor.skip(&BLANK, 8);
    let numbered = cursor.skip(&DIGIT, 8) && cursor.eat_any(&["\t", "→", ":", "|", " |"]);
    if numbered { cursor.at } else { 0 }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    /// Wider than any alignment of a column of values.
    const MAX_BLANKS: usize = 64;

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    /// Steps over `expected`, in either case, if it comes next.
    pub fn eat(&mut self, expected: &str) -> bool {
        let found = ahead(self.text, self.at, expected.len()).eq_ignore_ascii_case(expected.as_bytes());
        self.at += if found { expected.len() } else { 0 };
        found
    }

    pub fn eat_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|choice| self.eat(choice))
    }

    /// Steps over up to `limit` members of `set`, and says whether there were any.
    pub fn skip(&mut self, set: &ByteSet, limit: usize) -> bool {
        let from = self.at;
        self.at = set.end_within(self.text, from, limit);
        self.at > from
    }

    pub fn blanks(&mut self) -> bool {
        self.skip(&BLANK, Self::MAX_BLANKS)
    }

    /// Steps over a line break, the next line's number and its indentation.
    pub fn next_line(&mut self) -> bool {
        let broke = self.eat_any(&["\n", "\r\n"]);
        if broke {
            self.at += line_number_length(self.rest());
            self.blanks();
        }
        broke
    }

    /// Whether only blanks or a comment are left on the line.
    pub fn at_line_end(mut self) -> bool {
        let spaced = self.blanks();
        matches!(self.peek(), None | Some(b'\n' | b'\r')) || spaced && self.peek() == Some(b'#')
    }
}
