//! Knows a credential again when it comes back bare, as after `jq -r .password`, or cut, as after `tail -c`.
//! No value is stored, so the words of a text are hashed and looked up.

use std::collections::BTreeSet;

use super::state::{Conversation, Hash, Values};
use crate::detect::{Entity, Known};
use crate::failure::Result;

/// What may stand on each side of a value, from the least to the most that a value cannot hold itself.
const SEPARATORS: [&str; 5] =
    ["\n\r\t", "\n\r\"'`", "\n\r\t ", "\n\r\t \"'`,;|()[]{}<>", "\n\r\t \"'`,;|()[]{}<>=:@/&?."];
/// A long value is also remembered by stretches of this size. They do not overlap, so that a reader of the
/// hashes cannot guess one from the last, and each is too long to guess alone.
const STRETCH: usize = 16;
/// A shorter run of characters is not looked at for a stretch.
const MIN_PIECE: usize = 24;
/// A longer value is a document or a private key, which has a rule of its own.
const MAX_PIECED: usize = 512;

/// Notes a value that was hidden, and gives the length to remember for it, if it can be known again.
pub fn remember(entity: Entity, value: &[u8], values: &mut Values) -> Option<u8> {
    if entity != Entity::Secret || value.len() > MAX_PIECED || !Known::is_distinctive(value) {
        return None;
    }
    if value.len() >= MIN_PIECE {
        // From the end, since a vendor's prefix is at the start.
        let stretches = value.rchunks_exact(STRETCH).filter(|stretch| stretch.iter().all(is_token_byte));
        for stretch in stretches.filter(|stretch| Known::is_distinctive(stretch)) {
            values.note_stretch(stretch_hash(stretch, values));
        }
    }
    Some(stored_length(value))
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
        let mut is_separator = [false; 256];
        separators.bytes().for_each(|byte| is_separator[usize::from(byte)] = true);
        let all = texts().flat_map(|text| text.split(|&byte| is_separator[usize::from(byte)]));
        let may_be_one = |word: &&[u8]| word.len() <= MAX_PIECED && lengths.contains(&stored_length(word));
        words.extend(all.map(<[u8]>::trim_ascii).filter(may_be_one));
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
    words.retain(|word| values.has_number(values.hash(Entity::Secret, word)) && Known::is_distinctive(word));
    // A run that holds a whole value is masked as that value, under the number that it has.
    let holds_a_word = |run: &[u8]| words.iter().any(|word| memchr::memmem::find(run, word).is_some());
    runs.retain(|run| {
        run.windows(STRETCH).any(|stretch| values.is_stretch(stretch_hash(stretch, &values)))
            && !holds_a_word(run)
    });
    let known = |word| Known { name: String::new(), value: String::from_utf8_lossy(word).into_owned() };
    Ok(words.iter().copied().chain(runs).map(known).collect())
}
