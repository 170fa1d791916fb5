//! Look-ups in the table of tokens that `build.rs` wrote.

use super::layout::{RANK_MASK, SLOTS, first_slot_and_tag};

static TABLE: &[u8; SLOTS * 8] = include_bytes!(concat!(env!("OUT_DIR"), "/vocabulary"));

/// The most pieces that [`prefetch`] looks at.
pub const GROUP: usize = 64;

fn slot(index: usize) -> u64 {
    u64::from_le_bytes(TABLE.as_chunks().0[index])
}

pub fn rank(bytes: &[u8]) -> Option<u64> {
    let (mut index, tag) = first_slot_and_tag(bytes);
    loop {
        match slot(index) {
            0 => return None,
            slot if slot & !RANK_MASK == tag => return Some(slot & RANK_MASK),
            _ => index = (index + 1) % SLOTS,
        }
    }
}

/// Brings the slots of `pieces` into the processor's cache, which the table has left between two requests.
/// Loads with no branch between them overlap, where look-ups would each wait for memory in turn.
pub fn prefetch<'a>(pieces: impl Iterator<Item = &'a [u8]>) {
    let mut indices = [0; GROUP];
    let filled =
        indices.iter_mut().zip(pieces).map(|(index, piece)| *index = first_slot_and_tag(piece).0).count();
    std::hint::black_box(indices[..filled].iter().fold(0, |mixed, &index| mixed ^ slot(index)));
}
