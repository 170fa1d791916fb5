//! What each request holds that the one it continues did not.

use foldhash::HashMap;

use super::{Part, Profile};
use crate::record::BlockId;

impl Profile<'_> {
    /// The new tokens of each part, the most first. All is new in a request that continues none of its run.
    /// One with no usage has no sizes, and so nothing.
    pub fn added(&self, exchange: usize) -> Vec<(&Part, u64)> {
        let Some(usage) = self.run.exchanges[exchange].usage() else { return Vec::new() };
        let before = self.previous(exchange).map_or(&[][..], |earlier| self.context(earlier));
        let shared = before.iter().zip(self.context(exchange)).take_while(|(old, new)| old == new).count();
        // Counted, since the same result can come back a second time.
        let mut unmatched = HashMap::<BlockId, u32>::default();
        before[shared..].iter().for_each(|&id| *unmatched.entry(id).or_default() += 1);
        let mut tokens = HashMap::<&Part, u64>::default();
        for (id, place) in self.places(exchange, usage.first().input()).skip(shared) {
            match (unmatched.get_mut(&id), self.part(id)) {
                (Some(left @ 1..), _) => *left -= 1,
                (_, Some(part)) if !place.is_empty() => {
                    *tokens.entry(part).or_default() += place.end - place.start
                }
                _ => {}
            }
        }
        let mut added = Vec::from_iter(tokens);
        added.sort_by_key(|&(part, tokens)| (std::cmp::Reverse(tokens), part.kind, &part.name));
        added
    }
}
