//! Digits as people group them: `4111 1111`, `(415) 555-0132`, `078-05-1123`.

use std::ops::Range;

use super::Cue;
use crate::detect::bytes::{ByteSet, Cursor, DIGIT, WORD};

/// The shortest number of any entity, a local phone number, and the longest, a card.
pub const MIN_DIGITS: usize = 7;
const MAX_DIGITS: usize = 19;
/// `+33 1 42 68 53 00` has six.
const MAX_GROUPS: usize = 7;
const JOINER: ByteSet = ByteSet::of(" -.");
/// What a word processor makes of a space or a hyphen that must not break.
const TYPESET_JOINERS: [&str; 3] = ["\u{a0}", "\u{202f}", "\u{2011}"];

/// The groups of digits that start at one place. A recogniser may take only the first few.
pub struct Number<'a> {
    pub text: &'a [u8],
    pub start: usize,
    ends: [usize; MAX_GROUPS],
    lengths: [usize; MAX_GROUPS],
    groups: usize,
    digits: [u8; MAX_DIGITS],
}

impl<'a> Number<'a> {
    /// `None` when there are too few digits, or when they go on from a name, a decimal or another number.
    pub fn read(text: &'a [u8], start: usize) -> Option<Self> {
        let continues = const { ByteSet::of(".-") }.before(text, start) && DIGIT.before(text, start - 1);
        let is_mid_row = text[..start].ends_with(b" ")
            && DIGIT.before(text, start - 1)
            && DIGIT.end_within(text, start, 3) < start + 3;
        if continues || is_mid_row || WORD.before(text, start) {
            return None;
        }
        let (ends, lengths, digits) = ([0; MAX_GROUPS], [0; MAX_GROUPS], [0; MAX_DIGITS]);
        let mut number = Self { text, start, ends, lengths, groups: 0, digits };
        let mut cursor = Cursor { text, at: start };
        let mut count = 0;
        while number.groups < MAX_GROUPS {
            let from = cursor.at;
            cursor.skip(&DIGIT, MAX_DIGITS - count);
            let group = &text[from..cursor.at];
            if group.is_empty() || WORD.at(text, cursor.at) {
                break;
            }
            number.digits[count..count + group.len()].copy_from_slice(group);
            count += group.len();
            (number.ends[number.groups], number.lengths[number.groups]) = (cursor.at, group.len());
            number.groups += 1;
            cursor.eat(")");
            let _ = cursor.skip(&JOINER, 1) || cursor.eat_any(&TYPESET_JOINERS);
            cursor.eat("(");
        }
        (count >= MIN_DIGITS).then_some(number)
    }

    /// How many digits each group has.
    pub fn shape(&self) -> &[usize] {
        &self.lengths[..self.groups]
    }

    pub fn digits(&self, groups: usize) -> &[u8] {
        &self.digits[..self.lengths[..groups].iter().sum()]
    }

    pub fn span(&self, groups: usize) -> Range<usize> {
        self.start..self.ends[groups - 1]
    }

    /// The byte that parts the first `groups`, if it is the same each time.
    pub fn joiner(&self, groups: usize) -> Option<u8> {
        let first = *self.text.get(self.ends[0])?;
        self.ends[..groups - 1].iter().all(|&end| self.text[end] == first).then_some(first)
    }

    /// Whether the number can end after `groups`: what follows is no decimal, date or serial part.
    pub fn can_end(&self, groups: usize) -> bool {
        let end = self.ends[groups - 1];
        !(const { ByteSet::of(".-") }.at(self.text, end) && DIGIT.at(self.text, end + 1))
    }

    /// Whether the first `groups` are all there is, and not a stretch out of a row of numbers.
    pub fn stands_alone(&self, groups: usize) -> bool {
        let after_number = self.byte_before() == Some(b' ') && DIGIT.before(self.text, self.start - 1);
        groups == self.groups && self.can_end(groups) && !after_number
    }

    pub fn follows_iban_country(&self) -> bool {
        matches!(self.text[..self.start], [.., b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', b' '])
    }

    pub fn byte_before(&self) -> Option<u8> {
        self.text[..self.start].last().copied()
    }

    pub fn cue(&self) -> Option<Cue> {
        Cue::before(self.text, self.start)
    }
}
