//! Weights for text, in o200k tokens. They only divide the provider's exact totals.

use std::sync::OnceLock;

use tiktoken_rs::CoreBPE;

/// tiktoken-rs 0.12 panics on 1 MB of spaces, and is quadratic in a run of one character.
/// Cutting at this size moves a count by 0.02%.
const PIECE: usize = 16 << 10;
/// The start of a piece that stands for all of it, when there is no time for more.
const SAMPLE: usize = 1 << 10;
/// Past this a block is sampled even at leisure.
const MAX_COUNTED: usize = 1 << 20;
const BYTES_PER_TOKEN: usize = 4;

static TOKENIZER: OnceLock<Option<CoreBPE>> = OnceLock::new();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// Requests are piling up, and a rougher weight is better than a skipped request.
    Sampled,
}

/// Takes about 0.2 s, so only the request worker calls it.
pub fn load() {
    TOKENIZER.get_or_init(|| tiktoken_rs::o200k_base().ok());
}

/// False while [`weigh`] still goes by length.
pub fn is_loaded() -> bool {
    TOKENIZER.get().is_some()
}

/// Goes by length alone until [`load`] has returned.
pub fn weigh(text: &str, effort: Effort) -> u32 {
    let Some(Some(tokenizer)) = TOKENIZER.get() else { return text.len().div_ceil(BYTES_PER_TOKEN) as u32 };
    let counted = if effort == Effort::Full && text.len() <= MAX_COUNTED { PIECE } else { SAMPLE };
    let (mut rest, mut tokens) = (text, 0);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE));
        let sample = &piece[..piece.floor_char_boundary(counted)];
        tokens += tokenizer.count_ordinary(sample) * piece.len() / sample.len();
        rest = after;
    }
    tokens as u32
}
