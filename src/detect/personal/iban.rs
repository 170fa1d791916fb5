//! IBANs: a country's length and the mod 97 check, however they are spaced, cased or wrapped.

use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, ByteSet, Cursor, DIGIT, LETTER};
use crate::detect::rule::General;

/// `digit` is the first check digit, just after the country.
pub fn at(text: &[u8], digit: usize) -> Option<Finding> {
    let start = digit.checked_sub(2)?;
    if !LETTER.at(text, start) || ALNUM.before(text, start) || !DIGIT.at(text, digit + 1) {
        return None;
    }
    let length = length_in([text[start], text[start + 1]].map(|letter| letter.to_ascii_uppercase()))?;
    let mut cursor = Cursor { text, at: digit + 2 };
    let mut remainder = 0;
    for _ in 4..length {
        let _ = cursor.skip(&const { ByteSet::of(" -") }, 2) || cursor.eat("\u{a0}");
        if cursor.eat_any(&["\n", "\r\n"]) {
            cursor.blanks();
        }
        remainder = fold(remainder, cursor.peek()?)?;
        cursor.at += 1;
    }
    let remainder =
        text[start..digit + 2].iter().try_fold(remainder, |remainder, &byte| fold(remainder, byte))?;
    // Every country's account number is largely digits; a sentence after `no12` is not.
    let numeric = DIGIT.count(&text[start..cursor.at]) * 3 >= length;
    (remainder == 1 && numeric && !ALNUM.at(text, cursor.at))
        .then(|| Finding::new(General::Iban, start..cursor.at))
}

fn fold(remainder: u32, byte: u8) -> Option<u32> {
    let value = char::from(byte).to_digit(36)?;
    Some((remainder * if value < 10 { 10 } else { 100 } + value) % 97)
}

/// The countries of the IBAN registry, by the length of their numbers.
fn length_in(country: [u8; 2]) -> Option<usize> {
    const LENGTHS: [(usize, &str); 18] = [
        (15, "NO"),
        (16, "BE"),
        (18, "DK FI FK FO GL NL SD AX"),
        (19, "MK SI"),
        (20, "AT BA EE KZ LT LU MN XK"),
        (21, "CH HR LI LV"),
        (22, "BG BH CR DE GB GE IE ME RS VA"),
        (23, "AE GI IL IQ OM SO TL"),
        (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
        (25, "LY PT ST"),
        (26, "IS TR"),
        (27, "BI DJ FR GR IT MC MR SM"),
        (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
        (29, "BR EG PS QA UA"),
        (30, "JO KW MU YE"),
        (31, "MT SC"),
        (32, "LC"),
        (33, "RU"),
    ];
    let lists = |countries: &str| countries.as_bytes().chunks(3).any(|listed| listed[..2] == country);
    LENGTHS.iter().find(|(_, countries)| lists(countries)).map(|(length, _)| *length)
}
