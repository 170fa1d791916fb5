//! Knows a credential again when it comes back bare, as after `jq -r .password`. No value is stored, so each
//! word with the length of one that was masked is hashed and looked up.

use std::collections::BTreeSet;

use super::state::Conversation;
use crate::agent::hook::payload::PayloadText;
use crate::detect::{Entity, Known};
use crate::failure::Result;

/// What may stand on each side of a value, from the least to the most that a value cannot hold itself.
const SEPARATORS: [&str; 5] =
    ["\n\r\t", "\n\r\"'`", "\n\r\t ", "\n\r\t \"'`,;|()[]{}<>", "\n\r\t \"'`,;|()[]{}<>=:@/&?."];

/// The length to remember for a value that was masked, if it can be known again.
pub fn length_of(entity: Entity, value: &[u8]) -> Option<u8> {
    u8::try_from(value.len()).ok().filter(|_| entity == Entity::Secret && Known::is_distinctive(value))
}

/// The credentials in `pieces` that were masked earlier in the conversation.
pub fn masked_before(pieces: &[PayloadText], conversation: &Conversation) -> Result<Vec<Known>> {
    let lengths = conversation.lengths();
    if lengths.is_empty() {
        return Ok(Vec::new());
    }
    let mut words = BTreeSet::new();
    for separators in SEPARATORS {
        let mut is_separator = [false; 256];
        separators.bytes().for_each(|byte| is_separator[usize::from(byte)] = true);
        let all = pieces
            .iter()
            .flat_map(|piece| piece.text.as_bytes().split(|&byte| is_separator[usize::from(byte)]));
        let may_be_one =
            |word: &&[u8]| u8::try_from(word.len()).is_ok_and(|length| lengths.contains(&length));
        words.extend(all.map(<[u8]>::trim_ascii).filter(may_be_one));
    }
    if words.is_empty() {
        return Ok(Vec::new());
    }
    let values = conversation.values()?;
    words.retain(|word| values.has_number(values.hash(Entity::Secret, word)) && Known::is_distinctive(word));
    let known = |word| Known { name: String::new(), value: String::from_utf8_lossy(word).into_owned() };
    Ok(words.into_iter().map(known).collect())
}
