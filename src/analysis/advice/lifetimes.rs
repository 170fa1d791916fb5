//! A provider's cache with breakpoints, run three times over the same requests: with the lifetimes that were
//! asked for, with five minutes, and with an hour. The first shows where the other two can be believed.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::analysis::measure::{Profile, shape};
use crate::record::{BlockId, PartKind, Tokens};

const SHORT_MS: i64 = 5 * 60 * 1000;
const LONG_MS: i64 = 60 * 60 * 1000;
/// How far an inferred size may be from the provider's count, and still mean the same prefix.
const TOLERANCE: f64 = 0.1;

/// Two prompts of this weight or more are seldom alike in weight by chance.
const TELLING_PROMPT: u32 = 40;

#[derive(Default)]
pub struct Caches {
    entries: HashMap<u64, Entry>,
    /// For each block of the present run, a hash of its shape. Runs share no hash of a text.
    shapes: Vec<u64>,
    prefixes: Vec<Prefix>,
    /// Whether two conversations with openings of one shape last turned out to have the same opening.
    openings_repeat: bool,
}

/// The present request, up to the end of one block.
#[derive(Clone, Copy)]
struct Prefix {
    hash: u64,
    tokens: u64,
    /// It ends in an opening whose prompt is so short that another conversation's may have its shape by chance.
    is_doubtful: bool,
}

struct Entry {
    tokens: u64,
    /// The conversation that wrote it last.
    owner: u64,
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
        let call = &exchange.call;
        let owner = FixedState::default()
            .hash_one((call.conversation.as_deref().unwrap_or(&profile.run().id), &call.agent_id));
        self.hash_prefixes(profile, index, owner, &ends[..=last_mark]);
        self.prefixes[last_mark].tokens = cached;

        let now = exchange.began_ms();
        let mut hits = [None; 3];
        for Prefix { hash, is_doubtful, .. } in self.prefixes.iter().rev() {
            let Some(entry) = self.entries.get(hash).filter(|entry| entry.first_written_ms <= now) else {
                continue;
            };
            if *is_doubtful && entry.owner != owner {
                if now <= entry.expires_ms[0] {
                    self.openings_repeat = tokens.read + tokens.read / 100 >= entry.tokens;
                }
                if !self.openings_repeat {
                    continue;
                }
            }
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
            let written = marks.iter().map(|&mark| (self.prefixes[mark].hash, self.prefixes[mark].tokens));
            for (hash, tokens) in written.chain(hits[cache]) {
                let new = Entry { tokens, owner, first_written_ms: now, expires_ms: [i64::MIN; 3] };
                let entry = self.entries.entry(hash).or_insert(new);
                entry.owner = owner;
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

    /// What a model has written is never the same in two conversations, though its shape may be.
    fn hash_prefixes(&mut self, profile: &Profile, index: usize, owner: u64, ends: &[(BlockId, u64)]) {
        let (run, hasher) = (profile.run(), FixedState::default());
        let exchange = &run.exchanges[index];
        let mut hash = hasher.hash_one((&run.start.user, &exchange.call.host, exchange.requested_model()));
        let (mut has_model_written, mut has_short_prompt) = (false, false);
        self.prefixes.clear();
        for &(id, tokens) in ends {
            let block = run.block(id);
            has_model_written |= block.kind.is_written_by_model();
            has_short_prompt |= block.kind == PartKind::Prompt && block.weight < TELLING_PROMPT;
            hash = hasher.hash_one((hash, self.shapes[id as usize], has_model_written.then_some(owner)));
            self.prefixes.push(Prefix {
                hash,
                tokens,
                is_doubtful: has_short_prompt && exchange.call.agent_id.is_none(),
            });
        }
    }
}
