//! SVG path data, whose numbers run together into what looks like an address or a phone number.

use std::ops::Range;

use crate::detect::bytes::{ByteSet, DIGIT, LETTER, ends_with_any};

const COMMAND: ByteSet = ByteSet::of("MmLlHhVvCcSsQqTtAaZz");
const PATH: ByteSet = COMMAND.and("0123456789 .,-");
const REACH: usize = 200;

pub fn is_in_path_data(text: &[u8], span: &Range<usize>) -> bool {
    let around = PATH.start_within(text, span.start, REACH)..PATH.end_within(text, span.end, REACH);
    // A command such as `c-5`, or a number with no zero before its point.
    let is_sign = |&at: &usize| match text[at] {
        b'.' => const { COMMAND.and(" ,-") }.before(text, at) && DIGIT.at(text, at + 1),
        byte => {
            COMMAND.has(byte)
                && const { DIGIT.and("\"'zZ") }.before(text, at)
                && const { DIGIT.and(".-") }.at(text, at + 1)
        }
    };
    let is_attribute = ends_with_any(&text[..around.start], &[" d=\"", " d='", "points=\""]);
    PATH.all(&text[span.clone()])
        && !LETTER.any(&text[span.clone()])
        && (is_attribute || around.filter(is_sign).nth(2).is_some())
}
