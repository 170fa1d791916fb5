//! A provider's cache with breakpoints, run three times over the same requests: with the lifetimes that were
//! asked for, with five minutes, and with an hour. The first shows where the other two can be believed.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::analysis::measure::{Profile, shape};
use crate::record::{BlockId, Section, Tokens};

const SHORT_MS: i64 = 5 * 60 * 1000;
const LONG_MS: i64 = 60 * 60 * 1000;
/// How far an inferred size may be from the provider's count, and still mean the same prefix.
const TOLERANCE: f64 = 0.1;

#[derive(Default)]
pub struct Caches {
    entries: HashMap<u64, Entry>,
    /// For each block of the present run, a hash of its shape. Runs share no hash of a text.
    shapes: Vec<u64>,
    /// The present request's prefixes: a hash, and a size.
    prefixes: Vec<(u64, u64)>,
}

struct Entry {
    tokens: u64,
    first_written_ms: i64,
    /// In each of the three caches.
    expires_ms: [i64; 3],
}

impl Caches {
    /// Runs come in the order in which they began.
    pub fn begin_run(&mut self, profile: &Profile) {
        let began = profile.run().start.at.as_millisecond();
        self.entries.retain(|_, entry| entry.expires_ms[2] >= began);
        self.shapes =
            profile.run().blocks.iter().map(|block| FixedState::default().hash_one(shape(block))).collect();
    }

    /// What a request would have read under each lifetime. `None` if it asks for no entry.
    pub fn look_up(
        &mut self,
        profile: &Profile,
        index: usize,
        tokens: Tokens,
        ends: &[(BlockId, u64)],
    ) -> Option<[u64; 2]> {
        let exchange = &profile.run().exchanges[index];
        let cached = Some(tokens.read + tokens.written).filter(|&cached| cached > 0)?;
        let marks: Vec<_> = profile.breakpoints(index).filter_map(|count| count.checked_sub(1)).collect();
        let last_mark = *marks.iter().max()?;
        self.hash_prefixes(profile, index, &ends[..=last_mark]);
        self.prefixes[last_mark].1 = cached;

        let now = exchange.began_ms();
        let mut hits = [None; 3];
        for (hash, _) in self.prefixes.iter().rev() {
            let Some(entry) = self.entries.get(hash).filter(|entry| entry.first_written_ms <= now) else {
                continue;
            };
            for (hit, _) in hits.iter_mut().zip(entry.expires_ms).filter(|(_, expires)| now <= *expires) {
                hit.get_or_insert((*hash, entry.tokens.min(cached)));
            }
            if hits.iter().all(Option::is_some) {
                break;
            }
        }
        let size = |hit: Option<(u64, u64)>| hit.map_or(0, |(_, tokens)| tokens);
        let is_confirmed = size(hits[0]).abs_diff(tokens.read) as f64 <= TOLERANCE * tokens.read as f64;
        let believed = |hit| match is_confirmed {
            _ if hit == hits[0] => tokens.read,
            true => size(hit),
            // Something changed that the shapes do not show, or a run that shim did not see left an entry.
            false if size(hits[0]) > tokens.read => size(hit).min(tokens.read),
            false => size(hit).max(tokens.read),
        };
        let reads = [believed(hits[1]), believed(hits[2])];

        let asked = exchange.request.as_ref().map_or(0, |request| i64::from(request.caching.seconds) * 1000);
        for (cache, lifetime) in [asked, SHORT_MS, LONG_MS].into_iter().enumerate() {
            for (hash, tokens) in marks.iter().map(|&mark| self.prefixes[mark]).chain(hits[cache]) {
                let new = Entry { tokens, first_written_ms: now, expires_ms: [i64::MIN; 3] };
                let entry = self.entries.entry(hash).or_insert(new);
                entry.expires_ms[cache] = entry.expires_ms[cache].max(now + lifetime);
            }
        }
        if let Some(entry) =
            hits[0].filter(|_| is_confirmed).and_then(|(hash, _)| self.entries.get_mut(&hash))
        {
            entry.tokens = tokens.read;
        }
        Some(reads)
    }

    /// Two conversations can begin with texts of one shape, so messages are told apart by whose they are.
    fn hash_prefixes(&mut self, profile: &Profile, index: usize, ends: &[(BlockId, u64)]) {
        let (run, hasher) = (profile.run(), FixedState::default());
        let exchange = &run.exchanges[index];
        let call = &exchange.call;
        let owner = hasher.hash_one((call.conversation.as_deref().unwrap_or(&run.id), &call.agent_id));
        let mut hash = hasher.hash_one((&call.host, exchange.requested_model()));
        self.prefixes.clear();
        for &(id, end) in ends {
            let is_shared = matches!(run.block(id).section, Section::Tools | Section::System);
            hash = hasher.hash_one((hash, self.shapes[id as usize], if is_shared { 0 } else { owner }));
            self.prefixes.push((hash, end));
        }
    }
}
