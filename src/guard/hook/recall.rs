//! Knows a credential again when it comes back bare, as after `jq -r .password`, or cut, as after `tail -c`.
//! No value is stored, so the words of a text are hashed and looked up.

use std::collections::BTreeSet;

use super::state::{Conversation, Hash, Values};
use crate::detect::{Entity, Known, base64_forms};
use crate::failure::Result;

/// What may stand on each side of a value that holds a space or a quote, and so is no part of one word.
const SEPARATORS: [&[u8]; 3] = [b"\n\r\t", b"\n\r\"'`", b"\n\r\t "];
/// A long value is also remembered by stretches of this size. They do not overlap, so that a reader of the
/// hashes cannot guess one from the last, and each is too long to guess alone.
const STRETCH: usize = 16;
/// A shorter run of characters is not looked at for a stretch.
const MIN_PIECE: usize = 24;
/// A longer value is a document or a private key, which has a rule of its own.
const MAX_PIECED: usize = 512;
/// The longest value that is looked for inside a word, or in base64. A longer one is known by its stretches.
const MAX_FORM: usize = 128;
/// A longer word is data or minified code, in which a value must have punctuation on both sides.
const MAX_WORD: usize = 256;

/// Notes a value that was hidden, and gives the length of each form in which it can be known again.
/// `written` is the value with the escapes that it had.
pub fn remember(entity: Entity, value: &[u8], written: &[u8], values: &mut Values) -> Vec<u8> {
    let (Some(secret), Some(written)) = (secret_part(entity, value), secret_part(entity, written)) else {
        return Vec::new();
    };
    if secret.len() > MAX_PIECED || !Known::is_distinctive(secret) {
        return Vec::new();
    }
    let mut forms = base64_forms(secret);
    // A string doubles each backslash that the value holds.
    let undoubled = String::from_utf8_lossy(secret).replace(r"\\", r"\").into_bytes();
    forms.extend([written.to_vec(), undoubled]);
    forms.push(secret.to_vec());
    forms.retain(|form| form.len() <= MAX_FORM && Known::is_distinctive(form));
    forms.iter().for_each(|form| values.note_stretch(stretch_hash(form, values)));
    if secret.len() >= MIN_PIECE {
        // From the end, since a vendor's prefix is at the start.
        let stretches = secret.rchunks_exact(STRETCH).filter(|stretch| stretch.iter().all(is_token_byte));
        for stretch in stretches.filter(|stretch| Known::is_distinctive(stretch)) {
            values.note_stretch(stretch_hash(stretch, values));
        }
    }
    forms.iter().map(Vec::as_slice).chain([secret]).map(stored_length).collect()
}

/// Of a database login, the password.
fn secret_part(entity: Entity, value: &[u8]) -> Option<&[u8]> {
    match entity {
        Entity::Secret => Some(value),
        Entity::DbUri => value.splitn(2, |&byte| byte == b':').last(),
        _ => None,
    }
}

fn stored_length(value: &[u8]) -> u8 {
    u8::try_from(value.len()).unwrap_or(u8::MAX)
}

fn stretch_hash(stretch: &[u8], values: &Values) -> Hash {
    values.hash(Entity::Secret, stretch)
}

fn is_token_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+/.".contains(byte)
}

/// The parts of `word` that have one of `lengths`, and begin or end where letters and digits do. So a value is
/// found after a diff's sign, a flag or a colour code, and before a prompt.
fn parts<'a>(word: &'a [u8], lengths: &BTreeSet<u8>) -> Vec<&'a [u8]> {
    let is_edge =
        |at: usize| at == 0 || at == word.len() || !word[at - 1..=at].iter().all(u8::is_ascii_alphanumeric);
    let edges_needed = if word.len() > MAX_WORD { 2 } else { 1 };
    let mut parts = Vec::new();
    for length in lengths.iter().map(|&length| usize::from(length)).filter(|&length| length <= MAX_FORM) {
        let has_edges =
            |start: usize| u8::from(is_edge(start)) + u8::from(is_edge(start + length)) >= edges_needed;
        parts.extend(
            word.windows(length).enumerate().filter(|(start, _)| has_edges(*start)).map(|(_, part)| part),
        );
    }
    parts
}

/// The credentials in `texts` that were masked earlier in the conversation, and the long pieces of them.
pub fn masked_before<'a>(
    texts: impl IntoIterator<Item = &'a str> + Clone,
    conversation: &Conversation,
) -> Result<Vec<Known>> {
    let lengths = conversation.lengths();
    let Some(&longest) = lengths.last() else { return Ok(Vec::new()) };
    let texts = || texts.clone().into_iter().map(str::as_bytes);
    let mut words = BTreeSet::new();
    for separators in SEPARATORS {
        let all = texts().flat_map(|text| text.split(|byte| separators.contains(byte)));
        let may_be_one = |word: &&[u8]| word.len() <= MAX_PIECED && lengths.contains(&stored_length(word));
        words.extend(all.map(<[u8]>::trim_ascii).filter(may_be_one));
    }
    let shortest = lengths.first().map_or(0, |&length| usize::from(length));
    let unspaced = texts().flat_map(|text| text.split(|&byte| byte.is_ascii_whitespace() || byte == b'"'));
    for word in BTreeSet::from_iter(unspaced.filter(|word| word.len() >= shortest)) {
        words.extend(parts(word, &lengths));
    }
    let mut runs = BTreeSet::new();
    if usize::from(longest) >= MIN_PIECE {
        let all = texts().flat_map(|text| text.split(|byte| !is_token_byte(byte)));
        runs.extend(all.filter(|run| (MIN_PIECE..=2 * MAX_PIECED).contains(&run.len())));
    }
    if words.is_empty() && runs.is_empty() {
        return Ok(Vec::new());
    }
    let values = conversation.values()?;
    words.retain(|word| {
        let hash = values.hash(Entity::Secret, word);
        (values.has_number(hash) || values.is_stretch(hash)) && Known::is_distinctive(word)
    });
    // A run that holds a whole value is masked as that value, under the number that it has.
    let holds_a_word = |run: &[u8]| words.iter().any(|word| memchr::memmem::find(run, word).is_some());
    runs.retain(|run| {
        run.windows(STRETCH).any(|stretch| values.is_stretch(stretch_hash(stretch, &values)))
            && !holds_a_word(run)
    });
    let known = |word| Known { name: String::new(), value: String::from_utf8_lossy(word).into_owned() };
    Ok(words.iter().copied().chain(runs).map(known).collect())
}
