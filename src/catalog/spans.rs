//! Writes a request's blocks as changes to an earlier request's, so that a run's file grows with
//! its distinct blocks and not with the square of its requests.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use crate::record::{BlockId, Span};

/// More conversations than run side by side.
const REMEMBERED: usize = 96;

#[derive(Default)]
pub struct Recent {
    /// Each conversation's last request, by number, newest last.
    requests: VecDeque<(u32, Vec<BlockId>)>,
}

impl Recent {
    /// The request to build on, and the spans that give `blocks`.
    pub fn encode(&mut self, number: u32, blocks: Vec<BlockId>) -> (Option<u32>, Vec<Span>) {
        let base = self.base_for(&blocks);
        let spans = spans(&blocks, base.map_or(&[], |index| &self.requests[index].1));
        let base_number = base.map(|index| self.requests[index].0);
        // A request that was continued whole has nothing more to offer.
        let continued = base.filter(|&index| blocks.starts_with(&self.requests[index].1));
        if let Some(index) = continued.or((self.requests.len() == REMEMBERED).then_some(0)) {
            self.requests.remove(index);
        }
        self.requests.push_back((number, blocks));
        (base_number, spans)
    }

    /// The longest request whose last block is among these, or else the newest.
    fn base_for(&self, blocks: &[BlockId]) -> Option<usize> {
        let present: HashSet<_> = blocks.iter().collect();
        let merit =
            |earlier: &[BlockId]| earlier.last().filter(|last| present.contains(last)).map(|_| earlier.len());
        (0..self.requests.len()).max_by_key(|&index| merit(&self.requests[index].1))
    }
}

fn spans(blocks: &[BlockId], base: &[BlockId]) -> Vec<Span> {
    let shared = blocks.iter().zip(base).take_while(|(ours, theirs)| ours == theirs).count();
    let mut spans = Vec::from_iter((shared > 0).then_some(Span::Kept(0, shared as u32)));
    let positions: HashMap<BlockId, u32> =
        (shared..base.len()).rev().map(|at| (base[at], at as u32)).collect();
    for &id in &blocks[shared..] {
        match (spans.last_mut(), positions.get(&id)) {
            (Some(Span::Kept(from, count)), _) if base.get((*from + *count) as usize) == Some(&id) => {
                *count += 1
            }
            (Some(Span::New(first, count)), _) if *first + *count == id => *count += 1,
            (_, Some(&position)) => spans.push(Span::Kept(position, 1)),
            (_, None) => spans.push(Span::New(id, 1)),
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Block, Entry, Request, Run};

    #[test]
    fn interleaved_conversations_with_a_changing_start_stay_short_and_read_back_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut recent, mut conversations, mut next) = (Recent::default(), vec![vec![0, 1]; 4], 2..);
        let mut entries: Vec<_> =
            (0..2_000).map(|id| Entry::Block(Block { id, ..Block::default() })).collect();
        let mut sent = Vec::new();
        for number in 1..=400 {
            let blocks = &mut conversations[random.usize(..4)];
            blocks.extend(next.by_ref().take(2));
            if random.bool() {
                blocks[1] = next.next().unwrap();
            }
            let (base, spans) = recent.encode(number, blocks.clone());
            assert!(spans.len() <= 4, "{spans:?}");
            entries.push(Entry::Request(Request { number, base, blocks: spans, ..Request::default() }));
            sent.push(blocks.clone());
        }
        let read: Vec<_> = Run::new(String::new(), entries, 0)
            .exchanges
            .into_iter()
            .map(|exchange| exchange.blocks)
            .collect();
        assert_eq!(read, sent);
    }
}
