//! Weights for text, in o200k tokens. They only divide the provider's exact totals.
//!
//! The counts are tiktoken-rs's, whose own tables take 50 MB and 0.2 s to load. `build.rs` copies its
//! vocabulary into 3 MB of the binary, which is read in place.

mod layout;
mod merge;
mod pieces;
mod vocabulary;

use merge::Merger;
use pieces::Pieces;

/// Text is counted in chunks of this size, which bounds the merger's memory and moves a count by 0.02%.
const CHUNK: usize = 16 << 10;
/// The start of a chunk that stands for all of it, when there is no time for more.
const SAMPLE: usize = 1 << 10;
/// Past this a block is sampled even at leisure.
const MAX_COUNTED: usize = 1 << 20;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// Requests are piling up, and a rougher weight is better than a skipped request.
    Sampled,
    /// For text whose weight divides no total.
    ByLength,
}

pub fn weigh(text: &str, effort: Effort) -> u32 {
    let counted = match effort {
        Effort::Full if text.len() <= MAX_COUNTED => CHUNK,
        Effort::Full | Effort::Sampled => SAMPLE,
        Effort::ByLength => return text.len().div_ceil(BYTES_PER_TOKEN) as u32,
    };
    let (mut rest, mut tokens) = (text, 0);
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.floor_char_boundary(CHUNK));
        let sample = &chunk[..chunk.floor_char_boundary(counted)];
        tokens += count(sample) * chunk.len() / sample.len();
        rest = after;
    }
    tokens as u32
}

fn count(text: &str) -> usize {
    let mut merger = Merger::default();
    let pieces = Vec::from_iter(Pieces(text).map(str::as_bytes));
    let count_group = |group: &[&[u8]]| {
        vocabulary::prefetch(group.iter().copied());
        group.iter().map(|piece| merger.count(piece)).sum::<usize>()
    };
    pieces.chunks(vocabulary::GROUP).map(count_group).sum()
}

#[cfg(test)]
mod tests;
