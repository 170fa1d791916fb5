//! Payment cards: an issuer's range, its length, and Luhn's check.

use super::Cue;
use super::number::Number;
use crate::detect::Finding;
use crate::detect::bytes::{DIGIT, HEX, ahead, behind};
use crate::detect::rule::General;
use crate::detect::words::{WordList, follows};

/// One long number in ten passes Luhn's check, so a label that names it as something else is believed.
pub static OTHER_NUMBER: WordList = WordList::new(
    "id ids trace span seed hash nonce time timestamp ts ns nanos micros offset size bytes max min mask \
     inode serial checksum crc sequence seq return int long",
);

pub fn find(number: &Number) -> Option<Finding> {
    let groupings: &[usize] = match number.shape() {
        [13..=19, ..] => &[1],
        [4, 4, 4, 4, 3, ..] => &[5, 4],
        [4, 4, 4, 1..=4, ..] => &[4],
        [4, 6, 4 | 5, ..] => &[3],
        _ => return None,
    };
    let groups =
        *groupings.iter().find(|&&groups| number.can_end(groups) && is_valid(number.digits(groups)))?;
    let is_other = match groups {
        1 => {
            is_in_number_table(number)
                || matches!(number.byte_before(), Some(b'.' | b'-'))
                || follows(number.text, number.start, 1, &OTHER_NUMBER)
        }

        _ => {
            number.joiner(groups).is_none_or(|joiner| joiner == b'.')
                || is_in_hex_dump(number, groups)
                || number.follows_iban_country()
        }
    };
    (!is_other || number.cue() == Some(Cue::Card))
        .then(|| Finding::new(General::CreditCard, number.span(groups)))
}

/// Code lists its constants with a comma and a space, and its 64-bit ones have more digits than most cards.
fn is_in_number_table(number: &Number) -> bool {
    let is_listed = matches!(number.text[number.span(1).end..], [b',', b' ', b'0'..=b'9', ..]);
    number.digits(1).len() > 16 || is_listed && number.byte_before() == Some(b'(')
}

/// Whether the group of four before or after the number has a hex letter in it.
fn is_in_hex_dump(number: &Number, groups: usize) -> bool {
    let span = number.span(groups);
    [behind(number.text, span.start, 6), ahead(number.text, span.end, 6)].iter().any(|side| {
        let group = side.trim_ascii();
        group.len() == 4 && HEX.all(group) && DIGIT.any(group) && !DIGIT.all(group)
    })
}

pub fn is_valid(digits: &[u8]) -> bool {
    digits.len() >= 13 && has_issuer(digits) && passes_luhn(digits)
}

fn has_issuer(digits: &[u8]) -> bool {
    let prefix = digits[..4].iter().fold(0, |prefix, digit| prefix * 10 + u32::from(digit - b'0'));
    match (prefix, digits.len()) {
        (4000..=4999, 13 | 16 | 19) => true,                        // Visa
        (5100..=5599 | 2221..=2720, 16) => true,                    // Mastercard
        (3400..=3499 | 3700..=3799, 15) => true,                    // American Express
        (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16) => true, // Diners Club
        (3528..=3589, 16..=19) | (1800 | 2131, 15) => true,         // JCB
        (6011 | 6200..=6299 | 6440..=6599, 16..=19) => true,        // Discover, UnionPay
        (5018..=5020 | 5038 | 5600..=5899 | 6304 | 6700..=6799, 16..=19) => true, // Maestro, Dankort
        (2200..=2204 | 6000..=6099 | 6360..=6399 | 9792, 16) => true, // Mir, RuPay, Elo, Troy
        (1000..=1399, 15) => true, // UATP, short of the range where timestamps begin
        _ => false,
    }
}

fn passes_luhn(digits: &[u8]) -> bool {
    let weighted = digits.iter().rev().zip([1, 2].into_iter().cycle());
    let products = weighted.map(|(digit, weight)| u32::from(digit - b'0') * weight);
    products.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}
