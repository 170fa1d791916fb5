//! Names that say no more than whose credential it is: `MAPQUEST`, `tmdb_v3`, or `key` under `travis:`.

use super::format::is_cue;
use crate::detect::bytes::{ByteSet, behind};
use crate::detect::words::{Lower, WordList, after_placeholders, words_backwards};

/// Besides those with a row in `formats/cued.txt`. None has a shape on record, so any token counts.
static VENDORS: WordList = WordList::new(include_str!("formats/vendors.txt"));
/// What may follow the vendor in the name of its credential. `stripe_customer` names something else.
static SUFFIXES: WordList = WordList::new(
    "key keys api apikey app appid access private priv sec auth oauth admin master server service client user \
     license licence read write prod production live dev test sandbox staging v io com is",
);
/// What may stand between a name and its value. After `/` or `@` comes a page or a commit.
const OPERATOR: ByteSet = ByteSet::of(" \t=:>\"'`(]0123456789");

/// Whether `label`, the text that leads up to the token at `start`, assigns it to a vendor.
pub fn assigns(text: &[u8], label: &[u8], start: usize) -> bool {
    /// A section's heading stands a line or two above its keys.
    const HEADING_REACH: usize = 80;
    let operator = &label[OPERATOR.start_within(label, label.len(), label.len())..];
    let is_assigned = const { ByteSet::of("=:>(") }.any(operator);
    let Some(last) = words_backwards(label).next() else { return false };
    if !is_assigned || last.as_ptr_range().end != operator.as_ptr() {
        return false;
    }
    let heading = words_backwards(after_placeholders(behind(text, start, HEADING_REACH)));
    ends_with_vendor(label)
        || last.eq_ignore_ascii_case(b"key")
            && words_backwards(label).count() == 1
            && heading.take(4).any(is_vendor)
}

/// Whether the last words of `label` are a vendor and its suffixes.
pub fn ends_with_vendor(label: &[u8]) -> bool {
    let mut following: &[u8] = b"";
    for word in words_backwards(label).take(5) {
        // `NewRelic` is one name in two words.
        if is_vendor(&Lower::joined(word, following)) {
            return true;
        }
        if !following.is_empty() && !SUFFIXES.has(following) {
            return false;
        }
        if is_vendor(word) {
            return true;
        }
        following = word;
    }
    false
}

fn is_vendor(word: &[u8]) -> bool {
    VENDORS.has(word) || is_cue(word)
}
