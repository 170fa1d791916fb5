//! The layout of the tokenizer's tables. `build.rs`, which writes them, compiles this file too.

/// The vocabulary is a hash table with linear probing, half full. A slot is a little-endian `u64`:
/// a token's tag and its rank, or 0 if it is empty.
pub const SLOTS: usize = 400_000;
pub const RANK_MASK: u64 = (1 << 18) - 1;

/// The table holds no text, so a look-up reads one cache line. Bytes that are no token match a tag
/// less than once in 10^13 look-ups, and a weight is then off by a token or so.
pub fn first_slot_and_tag(bytes: &[u8]) -> (usize, u64) {
    let hash = xxhash_rust::xxh3::xxh3_64(bytes);
    ((hash % SLOTS as u64) as usize, hash & !RANK_MASK)
}

/// How many code points a page of the class table covers, at a byte each.
pub const CLASS_PAGE: usize = 256;

/// Each character has one class. They are bits, so that a set of them is a mask.
pub mod class {
    pub const UPPER: u8 = 1;
    pub const LOWER: u8 = 1 << 1;
    /// A letter of a script that has no case.
    pub const CASELESS: u8 = 1 << 2;
    /// A combining mark, such as an accent.
    pub const MARK: u8 = 1 << 3;
    pub const NUMBER: u8 = 1 << 4;
    pub const NEWLINE: u8 = 1 << 5;
    /// Any other white space.
    pub const SPACE: u8 = 1 << 6;
    /// Everything else.
    pub const SYMBOL: u8 = 1 << 7;
}
