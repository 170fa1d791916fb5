//! Counts the tokens of one piece by byte-pair encoding. Each byte begins as a part of its own, and the two
//! neighbours that make the token of lowest rank are merged, until no two make a token.

use super::vocabulary::{prefetch, rank};

const NO_MERGE: u64 = u64::MAX;

/// Keeps its buffers from one piece to the next.
#[derive(Default)]
pub struct Merger {
    /// By the position of each part's first byte.
    parts: Vec<Part>,
    merges: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Part {
    /// Where the part before it starts. The first part has none, and this is not read.
    previous: usize,
    end: usize,
}

impl Merger {
    pub fn count(&mut self, piece: &[u8]) -> usize {
        if piece.len() == 1 || rank(piece).is_some() { 1 } else { self.merge(piece) }
    }

    fn merge(&mut self, piece: &[u8]) -> usize {
        let length = piece.len();
        // A rank above a position, so that of two equal merges the left one is the lesser.
        let merge_of = |start: usize, end: usize| match rank(&piece[start..end]) {
            Some(rank) => rank << 32 | start as u64,
            None => NO_MERGE,
        };
        prefetch(piece.windows(2).chain(piece.windows(3)).chain(piece.windows(4)));
        self.parts.clear();
        self.parts.extend((0..length).map(|at| Part { previous: at.saturating_sub(1), end: at + 1 }));
        let parts = &mut self.parts[..];
        let first_merges =
            (0..length).map(|at| if at + 2 <= length { merge_of(at, at + 2) } else { NO_MERGE });
        let mut merges = MinimumTree::new(&mut self.merges, first_merges);
        let mut count = length;
        while merges.least() != NO_MERGE {
            let start = merges.least() as u32 as usize;
            let absorbed = parts[start].end;
            let end = parts[absorbed].end;
            parts[start].end = end;
            merges.set(absorbed, NO_MERGE);
            if end < length {
                parts[end].previous = start;
                merges.set(start, merge_of(start, parts[end].end));
            } else {
                merges.set(start, NO_MERGE);
            }
            if start > 0 {
                let previous = parts[start].previous;
                merges.set(previous, merge_of(previous, end));
            }
            count -= 1;
        }
        count
    }
}

/// Keeps the least of a list as its values change, in logarithmic time, so a long run of one character is
/// not quadratic. The list is the second half, and node `n` is the lesser of nodes `2n` and `2n + 1`.
struct MinimumTree<'a>(&'a mut [u64]);

impl<'a> MinimumTree<'a> {
    fn new(nodes: &'a mut Vec<u64>, values: impl ExactSizeIterator<Item = u64>) -> Self {
        let length = values.len();
        nodes.resize(length, 0);
        nodes.extend(values);
        for node in (1..length).rev() {
            nodes[node] = nodes[2 * node].min(nodes[2 * node + 1]);
        }
        Self(nodes)
    }

    fn least(&self) -> u64 {
        self.0[1]
    }

    fn set(&mut self, index: usize, mut value: u64) {
        let mut node = self.0.len() / 2 + index;
        while node > 1 {
            self.0[node] = value;
            let sibling = self.0[node ^ 1];
            value = if sibling < value { sibling } else { value };
            node /= 2;
        }
        self.0[1] = value;
    }
}
