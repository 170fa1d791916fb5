//! The passwords that people make up for tests: `swordfish`, `password123`, `user-1`.

use super::randomness::{is_sequence, looks_random};
use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, DIGIT, LETTER};
use crate::detect::rule::{General, Source};
use crate::detect::words::{WordList, words_backwards};

/// Whether `finding` rests on a name alone, and its value is one that no service would issue or accept.
/// Only in a test is that enough to let it pass.
pub fn is_made_up(finding: &Finding, text: &[u8]) -> bool {
    use General::{
        Assignment, Authorization, Column, Command, Cookie, DatabaseUrl, LoginList, UrlCredential,
    };
    let written = &text[finding.span.clone()];
    match finding.rule.0 {
        _ if finding.decoded.is_some() => false,
        Source::General(DatabaseUrl) => written.rsplit(|&byte| byte == b':').next().is_some_and(is_casual),
        Source::General(
            Assignment | Authorization | Column | Command | Cookie | LoginList | UrlCredential,
        ) => is_casual(written) || has_word_for_salt(written),
        _ => false,
    }
}

fn is_casual(value: &[u8]) -> bool {
    /// Longer than any word, and than most pairs of them.
    const MIN_DRAWN: usize = 16;
    static TELLING: WordList = WordList::new(
        "test testing password passwd pass secret token foo bar baz wrong bad invalid new old valid qwerty hunter",
    );
    let words = || words_backwards(value);
    // Digits inside a word are a sign of a generator, or of a person who took care.
    let number_count = DIGIT.runs(value, 1).count();
    let is_wordy = number_count <= 1
        && words().all(|word| !looks_random(word) || word.len() < MIN_DRAWN && is_one_case(word))
        && (DIGIT.count(value) <= 6 || DIGIT.runs(value, 7).all(|run| is_sequence(&value[run])));
    let classes = [
        value.iter().any(u8::is_ascii_lowercase),
        value.iter().any(u8::is_ascii_uppercase),
        DIGIT.any(value),
        !const { ALNUM.and(" _-.") }.all(value),
    ];
    // `Winter2031!` was chosen to get past a real service's rules.
    let meets_policy = classes.iter().filter(|&&has| has).count() >= 3;
    is_sequence(value) || is_wordy && (!meets_policy || words().any(|word| TELLING.has(word)))
}

/// A walk over the keyboard, such as `asdf`, is no word and no drawn value either.
fn is_one_case(word: &[u8]) -> bool {
    word.len() <= 8 && word[1..].iter().all(u8::is_ascii_lowercase)
}

/// `md5$seasalt$…`: a real salt is drawn at random.
fn has_word_for_salt(hash: &[u8]) -> bool {
    let parts: Vec<_> = hash.split(|&byte| byte == b'$').collect();
    matches!(parts[..], [_, .., salt, digest]
        if LETTER.all(salt) && !salt.is_empty() && !looks_random(salt) && digest.len() >= 32)
}
