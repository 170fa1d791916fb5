//! Numbers that a state gives out: US social security, Turkish identity and tax numbers, Turkish plates.

use super::Cue;
use super::number::Number;
use crate::detect::Finding;
use crate::detect::bytes::{ByteSet, Cursor, DIGIT, WORD, behind};
use crate::detect::rule::General;
use crate::detect::words::{WordList, follows, words_backwards};

pub fn find(number: &Number) -> Option<Finding> {
    let cued = |cue| number.cue() == Some(cue);
    let (rule, groups) = match number.shape() {
        [11, ..] if is_tr_identity(number.digits(1)) && !is_quantity(number) => (General::TrNationalId, 1),
        [10, ..] if is_vkn(number.digits(1)) && cued(Cue::Vkn) => (General::TrVkn, 1),
        [3, 3, 4, ..] if is_vkn(number.digits(3)) && cued(Cue::Vkn) => (General::TrVkn, 3),
        [9, ..] if is_ssn(number.digits(1)) && cued(Cue::Ssn) => (General::UsSsn, 1),
        [3, 2, 4, ..] if is_ssn(number.digits(3)) && (is_written_as_ssn(number) || cued(Cue::Ssn)) => {
            (General::UsSsn, 3)
        }
        [3, 6, ..] | [5, 4, ..] if is_ssn(number.digits(2)) && (lost_a_dash(number) || cued(Cue::Ssn)) => {
            (General::UsSsn, 2)
        }
        _ => return None,
    };
    number.can_end(groups).then(|| Finding::new(rule, number.span(groups)))
}

fn is_quantity(number: &Number) -> bool {
    static QUANTITY: WordList =
        WordList::new("size bytes max min offset time timestamp ts seed run runs job jobs");
    number.byte_before() == Some(b'.') || follows(number.text, number.start, 1, &QUANTITY)
}

fn is_written_as_ssn(number: &Number) -> bool {
    let parted_alike = match number.joiner(3) {
        Some(b'-') => number.byte_before() != Some(b'-'),
        Some(b' ' | b'.') => number.stands_alone(3),
        _ => false,
    };
    parted_alike && number.digits(3) != b"123456789"
}

/// One dash could also make a range, which has no leading zero, or a ZIP code, which follows its state.
fn lost_a_dash(number: &Number) -> bool {
    let after_state = words_backwards(behind(number.text, number.start, 12))
        .next()
        .is_some_and(|word| word[0].is_ascii_uppercase());
    let starts_word = number.byte_before().is_none_or(|byte| byte.is_ascii_whitespace());
    number.joiner(2) == Some(b'-') && number.digits(1)[0] == b'0' && starts_word && !after_state
}

/// The Social Security Administration issues no part that is all zeros, and no area 666 or above 899.
pub fn is_ssn(digits: &[u8]) -> bool {
    /// Printed on a sample card in wallets from 1938, and void since.
    const VOID: &[u8] = b"078051120";
    digits.len() == 9
        && !matches!(&digits[..3], b"000" | b"666" | [b'9', ..])
        && &digits[3..5] != b"00"
        && &digits[5..] != b"0000"
        && digits != VOID
        && digits.iter().any(|&digit| digit != digits[0])
}

fn is_tr_identity(digits: &[u8]) -> bool {
    let value = |index: usize| i32::from(digits[index] - b'0');
    let odd: i32 = (0..9).step_by(2).map(value).sum();
    let even: i32 = (1..9).step_by(2).map(value).sum();
    value(0) != 0 && (odd * 7 - even).rem_euclid(10) == value(9) && (odd + even + value(9)) % 10 == value(10)
}

pub fn is_vkn(digits: &[u8]) -> bool {
    let [body @ .., check] = digits else { return false };
    let term = |(digit, place): (&u8, u32)| match (u32::from(digit - b'0') + place) % 10 {
        9 => 9,
        shifted => (shifted << place) % 9,
    };
    let sum: u32 = body.iter().zip((1..=9).rev()).map(term).sum();
    body.len() == 9 && (10 - sum % 10) % 10 == u32::from(check - b'0')
}

/// A province from 01 to 81, one to three letters, and as many digits as those leave room for.
pub fn plate(text: &[u8], start: usize) -> Option<Finding> {
    const LETTERS: ByteSet = ByteSet::of("ABCDEFGHIJKLMNOPRSTUVYZ");
    const GAP: ByteSet = ByteSet::of(" -");
    let mut cursor = Cursor { text, at: start };
    let mut part = |set: &ByteSet, limit| {
        cursor.skip(&GAP, 1);
        let from = cursor.at;
        cursor.skip(set, limit);
        &text[from..cursor.at]
    };
    let (province, letters, serial) = (part(&DIGIT, 3), part(&LETTERS, 3), part(&DIGIT, 5));
    let fits = matches!((letters.len(), serial.len()), (1, 4..=5) | (2, 3..=4) | (3, 2..=4));
    let in_turkey = province.len() == 2 && (&b"01"[..]..=b"81").contains(&province);
    (fits && in_turkey && !WORD.before(text, start) && !WORD.at(text, cursor.at))
        .then(|| Finding::new(General::TrLicensePlate, start..cursor.at))
}
