//! Phone numbers: international and some national ones by their shape, and any other beside a cue.

use std::ops::RangeInclusive;

use super::Cue;
use super::card::OTHER_NUMBER;
use super::number::Number;
use crate::detect::Finding;
use crate::detect::bytes::{
    ALNUM, ByteSet, Cursor, DIGIT, LETTER, WORD, ahead, behind, contains, line_behind,
};
use crate::detect::rule::General;
use crate::detect::words::{WordList, after_placeholders, follows, words_before};

/// From a local number to the longest that E.164 allows.
const LENGTHS: RangeInclusive<usize> = 7..=15;
/// With its country code, hardly any number is shorter.
const MIN_INTERNATIONAL: usize = 10;

pub fn find(number: &Number) -> Option<Finding> {
    let text = number.text;
    let groups =
        (1..=number.shape().len()).rev().find(|&groups| LENGTHS.contains(&number.digits(groups).len()))?;
    let plus = number.byte_before() == Some(b'+');
    let groups = if plus { international(number, groups) } else { national(number, groups) }
        .or_else(|| is_cued(number, groups).then_some(groups))
        .filter(|&groups| number.can_end(groups))?;
    let mut span = number.span(groups);
    span.start -= usize::from(plus);
    let closes_first = text[span.clone()].iter().find(|byte| matches!(byte, b'(' | b')')) == Some(&b')');
    span.start -= usize::from(closes_first && text[..span.start].ends_with(b"("));
    Some(Finding::new(General::Phone, span))
}

pub fn is_plausible(digits: &[u8]) -> bool {
    LENGTHS.contains(&digits.len()) && digits.iter().any(|&digit| digit != digits[0])
}

fn international(number: &Number, groups: usize) -> Option<usize> {
    let (text, plus) = (number.text, number.start - 1);
    // These plans have one length, so a number that follows is not taken for a last group.
    let with_length = |length| (1..=groups).find(|&groups| number.digits(groups).len() == length);
    let groups = match number.digits(groups) {
        [b'1' | b'7', ..] => with_length(11)?,
        [b'3', b'3' | b'4', ..] => with_length(11).unwrap_or(groups),
        [b'4', b'4', ..] | [b'9', b'0' | b'1', ..] => with_length(12).unwrap_or(groups),
        [b'0', ..] => return None,
        _ => groups,
    };
    let is_sum = const { ALNUM.and(")]+/") }.before(text, plus);
    let is_decimal = groups == 2 && number.joiner(2) == Some(b'.') && number.shape()[1] != 10;
    let long_enough = number.digits(groups).len() >= MIN_INTERNATIONAL + usize::from(groups == 1);
    (long_enough && !is_sum && !is_decimal && !is_date(number)).then_some(groups)
}

fn national(number: &Number, groups: usize) -> Option<usize> {
    if matches!(number.byte_before(), Some(b'.' | b'-' | b'/' | b'\\')) {
        return None;
    }
    let american = match number.shape() {
        [3, 3, 4, ..] => Some(3),
        [1..=3, 3, 3, 4, ..] if number.joiner(4) == Some(b'-') || number.digits(1) == b"1" => Some(4),
        _ => None,
    };
    american
        .filter(|&groups| is_american(number, groups))
        .or_else(|| (is_turkish(number, groups) || is_dialled_elsewhere(number, groups)).then_some(groups))
}

/// Groupings that little but a phone number has, most of them after the 0 that starts a national call.
fn is_dialled_elsewhere(number: &Number, groups: usize) -> bool {
    let shaped = match (number.digits(groups), number.shape()) {
        ([b'0', b'1'..=b'9', ..], [2 | 3, 4, 4]) => number.joiner(groups) != Some(b'.'), // Britain, Japan, Korea
        ([b'0', b'1' | b'7', ..], [5, 6] | [5, 3, 3]) => true,                           // Britain
        ([b'0', b'4', ..], [4, 3, 3]) => true,                                           // Australia
        ([b'0', b'0', b'1'..=b'9', ..], [4, 1..=3, 7 | 8] | [4, 1..=3, 3 | 4, 4]) => true, // Abroad
        ([b'1'..=b'9', ..], [2, 4 | 5, 4]) => number.byte_before() == Some(b'('),        // Brazil
        ([b'8', ..], [1, 3, 3, 2, 2]) => number.text[number.span(groups)].contains(&b'('), // Russia
        _ => false,
    };
    shaped && number.stands_alone(groups) && !follows(number.text, number.start, 1, &OTHER_NUMBER)
}

fn is_american(number: &Number, groups: usize) -> bool {
    let digits = number.digits(groups);
    let only_spaces = number.joiner(groups) == Some(b' ');

    let is_decimal = number.text[number.span(groups)].iter().filter(|&&byte| byte == b'.').count() == 1
        && number.byte_before() != Some(b'(');
    let is_year_in_brackets = number.text[..number.span(groups).end - 4].ends_with(b"(");
    digits[digits.len() - 10] >= b'2'
        && !is_year_in_brackets
        && !is_decimal
        && (!only_spaces || number.stands_alone(groups))
}

fn is_turkish(number: &Number, groups: usize) -> bool {
    let (prefix, national) = match number.digits(groups) {
        digits if digits.len() >= 10 => digits.split_at(digits.len() - 10),
        _ => return false,
    };
    let mobile = matches!(national, [b'5', b'0' | b'3'..=b'6', ..]);
    let landline = matches!(national, [b'2'..=b'4', b'1'..=b'8', b'2' | b'4' | b'6' | b'8', ..]);
    let grouped =
        matches!(number.shape(), [.., 3 | 4, 3, 2, 2] | [.., 3 | 4, 3, 4] | [.., 3 | 4, 7] | [1 | 2, 10]);
    let shaped = match (prefix, groups) {
        (b"0", 1) => mobile || landline,
        (b"90" | b"0090", 1) => mobile,
        (b"", 1) => mobile && stands_in_prose(number),
        (b"" | b"0" | b"90" | b"0090", _) => {
            (mobile || landline) && grouped && number.joiner(groups) != Some(b'.')
        }
        _ => false,
    };
    shaped && number.stands_alone(groups) && !follows(number.text, number.start, 1, &OTHER_NUMBER)
}

/// Ten bare digits in code are a constant.
fn stands_in_prose(number: &Number) -> bool {
    let before = behind(number.text, number.start, 2);
    let led = matches!(before, [] | [.., b'\n'])
        || matches!(before, [word, b' '] if LETTER.has(*word) || *word > 0x7f);
    led && ahead(number.text, number.span(1).end, 1)
        .iter()
        .all(|&byte| const { ByteSet::of(" .\r\n") }.has(byte))
}

fn is_cued(number: &Number, groups: usize) -> bool {
    /// These speak of a phone only when the digits are grouped like one.
    static LOOSE_CUE: WordList = WordList::new(
        "number numara numaram call contact reach dial ara text ring nummer numero rufen anrufen erreichbar appelez \
         llame llama chiama ligue bel",
    );
    let digits = number.digits(groups);
    let is_decimal = groups == 2 && number.joiner(2) == Some(b'.');
    let dialled =
        groups >= 2 && digits.len() >= 9 && (digits[0] == b'0' || number.byte_before() == Some(b'('));
    // Bare digits could be anything, so their label has to be close, or they have to be many.
    let is_labelled = number.cue() == Some(Cue::Phone)
        && number.byte_before() != Some(b'-')
        && (groups > 1
            || digits.len() >= 10
            || Cue::among(words_before(number.text, number.start).take(2)).is_some());
    is_plausible(digits)
        && !is_decimal
        && !is_date(number)
        && (is_labelled
            || dialled && follows(number.text, number.start, Cue::REACH, &LOOSE_CUE)
            || digits.len() >= 9
                && (is_invited(number) || has_foreign_cue(number) || is_named_after(number, groups)))
}

/// "Text me at", or `contact:`.
fn is_invited(number: &Number) -> bool {
    static VERBS: WordList = WordList::new("call text reach contact ring phone");
    static PEOPLE: WordList = WordList::new("me us him her them");
    let mut words = words_before(number.text, number.start).take(4);
    let is_contact = words.clone().next().is_some_and(|word| word.eq_ignore_ascii_case(b"contact"));
    is_contact || words.any(|word| PEOPLE.has(word)) && words.next().is_some_and(|word| VERBS.has(word))
}

fn has_foreign_cue(number: &Number) -> bool {
    const CUES: [&str; 13] = [
        "uméro",
        "úmero",
        "óvil",
        "Tél",
        "tél",
        "тел.",
        "Тел.",
        "елефон",
        "电话",
        "手机",
        "電話",
        "携帯",
        "전화",
    ];
    const REACH: usize = 32;
    let before = after_placeholders(line_behind(number.text, number.start, REACH));
    !before.is_ascii() && CUES.iter().any(|cue| contains(before, cue))
}

/// "… is my mobile".
fn is_named_after(number: &Number, groups: usize) -> bool {
    let mut cursor = Cursor { text: number.text, at: number.span(groups).end };
    cursor.eat_any(&[" is my ", " is our ", " is his ", " is her ", " ("])
        && cursor.eat_any(&["phone", "mobile", "cell", "number", "fax"])
}

fn is_date(number: &Number) -> bool {
    let is_year = |digits: &[u8]| digits.starts_with(b"19") || digits.starts_with(b"20");
    match number.shape() {
        [4, 2, 2, ..] if is_year(number.digits(1)) => true,
        [4..=6, 2, 2, ..] => number.joiner(3) == Some(b'-') && number.byte_before() == Some(b'+'),
        [2, 2, 4, ..] => is_year(&number.digits(3)[4..]),
        _ => false,
    }
}

/// `415-555-0132` where the space before it was lost.
pub fn glued_to_word(text: &[u8], start: usize) -> Option<Finding> {
    const SHAPE: &[u8] = b"000-000-0000";
    let written = text.get(start..start + SHAPE.len())?;
    let fits =
        written.iter().zip(SHAPE).all(|(&byte, &shape)| byte == shape || shape == b'0' && DIGIT.has(byte));
    let end = start + SHAPE.len();
    (fits
        && written[0] >= b'2'
        && text[start - 1].is_ascii_lowercase()
        && !const { WORD.and("-") }.at(text, end))
    .then(|| Finding::new(General::Phone, start..end))
}
