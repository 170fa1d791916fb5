//! Random tokens in no known syntax or format: told by the words before them, or by a prefix of their own.

use std::ops::Range;

use super::format::cued_by;
use super::judge::{Form, is_credential};
use super::name::{Strength, credential_word, is_attribute, is_key_or_token, strength};
use super::randomness::{could_be_drawn, looks_random};
use super::vendor_name;
use crate::detect::Finding;
use crate::detect::bytes::{
    ALNUM, BASE64, ByteSet, Cursor, DIGIT, QUOTE, SPACE, behind, line_ahead, line_behind,
};
use crate::detect::rule::{General, Source};
use crate::detect::words::{WordList, after_placeholders, words_backwards, words_before};

const OPAQUE: ByteSet = BASE64.and(".~");
const MIN_LENGTH: usize = 16;
/// Longer ones are data: an image, a certificate or an archive.
const MAX_LENGTH: usize = 1024;
/// How many words may stand between a token and the word that says what it is.
const CREDENTIAL_REACH: usize = 5;
const VENDOR_REACH: usize = 8;

pub fn find(text: &[u8], opaque: &[Range<usize>], found: &mut Vec<Finding>) {
    for run in OPAQUE.runs_in(text, opaque, MIN_LENGTH).filter(|run| run.len() <= MAX_LENGTH) {
        let mut span = const { ByteSet::of(".") }.trim_end(text, run);
        let token = &text[span.clone()];
        if is_line_of_data(text, &span) || !could_be_drawn(token) || !looks_random(token) {
            continue;
        }
        let padded = const { ByteSet::of("=") }.end_within(text, span.end, 2);
        // In `name=value` and `name(…)` the run was a name.
        if padded > span.end && ALNUM.at(text, padded) || text.get(padded) == Some(&b'(') {
            continue;
        }
        span.end = padded;
        if let Some(source) = source(text, &span) {
            found.push(Finding::new(source, span));
        }
    }
}

/// A line in the middle of wrapped base64, which nothing can label.
fn is_line_of_data(text: &[u8], span: &Range<usize>) -> bool {
    const MIN_WIDTH: usize = 60;
    let above = span.start.checked_sub(1).filter(|&newline| text[newline] == b'\n');
    span.len() >= MIN_WIDTH
        && above.is_some_and(|end| {
            end - const { ALNUM.and("+/") }.start_within(text, end, span.len()) == span.len()
        })
        && !const { ByteSet::of("_-") }.any(&text[span.clone()])
}

fn source(text: &[u8], span: &Range<usize>) -> Option<Source> {
    let token = &text[span.clone()];
    let label = after_placeholders(label(text, span.start));
    let is_named_otherwise = words_backwards(label).next().is_some_and(is_attribute);
    let (source, strength) = match cued_by(words_backwards(label).take(VENDOR_REACH), token) {
        _ if is_aws_partner(text, span) => {
            (Source::Cued(cued_by([&b"aws"[..]].into_iter(), token)?), Strength::Token)
        }
        Some(index) if !is_named_otherwise && !says_digest(label) => (Source::Cued(index), Strength::Token),
        _ if has_own_prefix(token) && !is_named_otherwise => (General::PrefixedToken.into(), Strength::Hint),
        _ if vendor_name::assigns(text, label, span.start) => {
            (General::LabelledToken.into(), Strength::Token)
        }
        _ if !DIGIT.any(token) || is_named_otherwise => return None,
        _ if says_credential(label) || opens_client(label) || is_explained(text, span.end) => {
            (General::LabelledToken.into(), Strength::Hint)
        }
        _ => return None,
    };
    is_credential(strength, Form::Quoted, b"", token).then_some(source)
}

/// The text before a token on its line; or the line above, when that ends by announcing it.
fn label(text: &[u8], start: usize) -> &[u8] {
    const REACH: usize = 80;
    let own = line_behind(text, start, REACH);
    let line_start = start - own.len();
    if words_before(text, start).next().is_some() || !text[..line_start].ends_with(b"\n") {
        return own;
    }
    // An empty line or two may follow the announcement.
    let above = line_behind(text, SPACE.start_within(text, line_start, 6), REACH).trim_ascii_end();
    if const { ByteSet::of(":=([") }.before(above, above.len()) { above } else { own }
}

static DIGESTS: WordList = WordList::new(
    "sha md hash digest checksum integrity commit revision rev fingerprint etag uuid guid id public nonce trace \
     request version",
);

fn says_digest(label: &[u8]) -> bool {
    words_backwards(label).take(2).any(|word| DIGESTS.has(word))
}

fn says_credential(label: &[u8]) -> bool {
    /// "The token parser in …" is followed by a commit.
    static PLACES: WordList = WordList::new("in at by from of for on see since");
    let mut words = words_backwards(label);
    for distance in 0..CREDENTIAL_REACH {
        let Some(word) = words
            .next()
            .filter(|word| !DIGESTS.has(word) && (distance > 0 || !(is_attribute(word) || PLACES.has(word))))
        else {
            break;
        };
        let between = &label[word.as_ptr_range().end.addr() - label.as_ptr().addr()..];
        // A comma or a closing bracket ends what a word speaks for, unless it comes straight after.
        if distance > 0 && const { ByteSet::of(",;)]") }.any(between) {
            break;
        }
        match credential_word(word, words.clone().next()) {
            Some(strength) if strength > Strength::Hint => {
                return !words.take(2).any(|word| word.eq_ignore_ascii_case(b"public"));
            }
            None if is_key_or_token(word) => break,
            _ => {}
        }
    }
    false
}

/// `AcmeClient("…")`: what a vendor's library is started with is its key.
fn opens_client(label: &[u8]) -> bool {
    static OPENERS: WordList =
        WordList::new("client api sdk authenticate authorize login fernet init configure");
    let ([callee @ .., b'(', b'"' | b'\''] | [callee @ .., b'(', b'b', b'"' | b'\'']) = label else {
        return false;
    };
    words_backwards(callee).next().is_some_and(|word| OPENERS.has(word))
}

/// `"…",  # API key`: a short comment says what the token before it is.
fn is_explained(text: &[u8], end: usize) -> bool {
    const MAX_COMMENT: usize = 40;
    let mut cursor = Cursor { text, at: end };
    let is_string = cursor.skip(&QUOTE, 1);
    cursor.skip(&const { ByteSet::of(",;) \t") }, 16);
    is_string && cursor.eat_any(&["#", "//"]) && {
        let comment = line_ahead(text, cursor.at, MAX_COMMENT);
        comment.len() < MAX_COMMENT
            && (strength(comment) >= Some(Strength::Secret)
                || strength(comment).is_some() && vendor_name::ends_with_vendor(comment))
    }
}

/// An AWS secret has no mark of its own, but it usually follows its key id.
fn is_aws_partner(text: &[u8], span: &Range<usize>) -> bool {
    const SECRET_LENGTH: usize = 40;
    const REACH: usize = 120;
    let token = &text[span.clone()];
    let before = behind(text, span.start, REACH);
    token.len() == SECRET_LENGTH
        && token.iter().any(u8::is_ascii_uppercase)
        && ALNUM.runs(before, 20).any(|run| run.len() == 20 && matches!(&before[run][..4], b"AKIA" | b"ASIA"))
}

/// `acme_live_` and a long random body: the shape that vendors now give their keys, from one not listed.
fn has_own_prefix(token: &[u8]) -> bool {
    /// Ids of objects have the same shape, with a shorter body.
    const MIN_BODY: usize = 32;
    const MIN_KEY_BODY: usize = 20;
    static KEYS: WordList = WordList::new("sk secret key api apikey token tok pat ak sec live");
    static IDS: WordList = WordList::new(
        "pk pub public sha md hash id msg req resp rs fc call toolu srvtoolu chatcmpl file run cs pi session trace",
    );
    let Some(cut) = token.iter().rposition(|&byte| byte == b'_' || byte == b'-') else { return false };
    let (prefix, body) = (&token[..cut], &token[cut + 1..]);
    let is_prefix = (2..=20).contains(&prefix.len())
        && prefix.iter().all(|&byte| matches!(byte, b'a'..=b'z' | b'_' | b'-'));
    if !is_prefix || !ALNUM.all(body) || !DIGIT.any(body) || words_backwards(prefix).any(|word| IDS.has(word))
    {
        return false;
    }
    let is_mixed = body.iter().any(u8::is_ascii_uppercase) && body.iter().any(u8::is_ascii_lowercase);
    let says_key = words_backwards(prefix).any(|word| KEYS.has(word));
    looks_random(body)
        && (says_key && body.len() >= MIN_KEY_BODY
            || is_mixed && token[cut] == b'_' && body.len() >= MIN_BODY)
}
