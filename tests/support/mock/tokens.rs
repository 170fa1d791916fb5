//! What the mock bills. shim weighs text with o200k, so the mock uses p50k, which cuts code, digits and
//! white space quite differently, and adds overheads of the size that real providers add.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use xxhash_rust::xxh3::xxh3_64;

use super::Kind;

/// The hidden instructions that come with any tool.
pub const TOOL_PREAMBLE: u64 = 346;
/// What opens the model's turn. It follows the last block, so it is never cached.
pub const TURN_OPENING: u64 = 3;
const IMAGE: u64 = 1_100;
/// The tokenizer's regex overflows its stack on a long run of one character.
const PIECE_BYTES: usize = 16 << 10;

pub fn of_block(kind: &Kind, text: &str) -> u64 {
    let overhead = match kind {
        Kind::Image => return IMAGE,
        Kind::Tool { .. } => 9,
        Kind::ToolCall { .. } => 33,
        Kind::ToolResult { .. } => 24,
        Kind::System | Kind::User | Kind::Assistant | Kind::Thinking | Kind::Other => 4,
    };
    overhead + of_text(text)
}

fn of_text(text: &str) -> u64 {
    // Every turn resends the history, and tests run unoptimised.
    static COUNTED: LazyLock<Mutex<HashMap<u64, u64>>> = LazyLock::new(Mutex::default);
    let key = xxh3_64(text.as_bytes());
    if let Some(count) = COUNTED.lock().unwrap().get(&key) {
        return *count;
    }
    let (mut rest, mut count) = (text, 0);
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
        count += tiktoken_rs::p50k_base_singleton().encode_ordinary(piece).len() as u64;
        rest = after;
    }
    COUNTED.lock().unwrap().insert(key, count);
    count
}
