//! The placeholders that a forked conversation inherits, as its transcript shows them.

use std::collections::BTreeMap;
use std::path::Path;

use memchr::memmem;

use crate::detect::{Entities, Entity, placeholders};
use crate::guard::hook::message::MASKED;

/// Numbers only rise, so the end of a transcript tells the most. This is several full contexts.
const MAX_BYTES: u64 = 16 << 20;
/// No conversation's table holds more values.
const MAX_NUMBER: u32 = 1 << 20;
/// Room for a count of every entity.
const MAX_NOTE_BYTES: usize = 256;

/// The highest number of each entity that shim told the model it had masked, or `None` while
/// there is no transcript. Without such a note, a placeholder is just text.
pub fn highest(transcript: &Path, is_text: impl Fn(Entity, u32) -> bool) -> Option<BTreeMap<Entity, u32>> {
    let bytes = crate::files::tail(transcript, MAX_BYTES)?;
    let mut highest = BTreeMap::new();
    for start in memmem::find_iter(&bytes, MASKED) {
        let note = &bytes[start + MASKED.len()..];
        let note = String::from_utf8_lossy(&note[..note.len().min(MAX_NOTE_BYTES)]);
        let words = note.split([' ', ',']).take_while(|word| !word.contains(char::is_lowercase));
        let named = words.filter_map(|word| Entities::ALL.iter().find(|entity| entity.name() == word));
        highest.extend(named.map(|entity| (entity, 0)));
    }
    for found in placeholders(&bytes) {
        if found.number <= MAX_NUMBER && !is_text(found.entity, found.number) {
            highest.entry(found.entity).and_modify(|number| *number = found.number.max(*number));
        }
    }
    Some(highest)
}
