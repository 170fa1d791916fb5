//! The providers' prompt caches: Anthropic's, written at breakpoints, and the automatic one of the others.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3;

use super::{Block, Dialect, Kind, Prompt, Usage};

pub const FIVE_MINUTES: Duration = Duration::from_secs(300);
pub const ONE_HOUR: Duration = Duration::from_secs(3600);
const AUTOMATIC_LIFETIME: Duration = Duration::from_secs(1800);
/// How many positions before a breakpoint Anthropic searches for an entry.
const LOOK_BACK: usize = 20;
/// Hits come in steps of this many tokens on models whose cache writes are free.
const HIT_STEP: u64 = 128;

/// The prompt up to and including one block.
#[derive(Clone, Copy)]
struct Prefix {
    hash: u64,
    tokens: u64,
    /// A run of tool calls, or of tool results, is one position.
    position: usize,
    breakpoint: Option<Duration>,
}

#[derive(Clone, Copy)]
struct Entry {
    lifetime: Duration,
    touched: Duration,
}

/// What a request pays, and the entries that become readable when its response starts.
pub struct Lookup {
    pub usage: Usage,
    entries: Vec<(u64, Entry)>,
}

/// Time passes only when a test says so.
#[derive(Default)]
pub struct Cache {
    now: Duration,
    entries: HashMap<u64, Entry>,
}

impl Cache {
    pub fn advance(&mut self, time: Duration) {
        self.now += time;
    }

    pub fn look_up(&self, prompt: &Prompt) -> Lookup {
        let mut prefixes = prefixes(prompt);
        prefixes.retain(|prefix| prefix.tokens >= minimum_tokens(&prompt.model));
        let mut lookup = match prompt.dialect {
            Dialect::Anthropic | Dialect::Converse => self.at_breakpoints(&prefixes),
            _ => self.automatically(&prefixes, bills_writes(&prompt.model)),
        };
        lookup.usage.uncached = prompt.input_tokens() - lookup.usage.input();
        lookup
    }

    pub fn commit(&mut self, lookup: &Lookup) {
        self.entries.extend(lookup.entries.iter().copied());
    }

    fn live(&self, prefix: &Prefix) -> Option<&Entry> {
        self.entries.get(&prefix.hash).filter(|entry| self.now <= entry.touched + entry.lifetime)
    }

    fn entry(&self, prefix: &Prefix, lifetime: Duration) -> (u64, Entry) {
        (prefix.hash, Entry { lifetime, touched: self.now })
    }

    fn at_breakpoints(&self, prefixes: &[Prefix]) -> Lookup {
        let marks: Vec<_> = prefixes.iter().filter_map(|prefix| Some((prefix, prefix.breakpoint?))).collect();
        let is_searched = |prefix: &Prefix| {
            marks
                .iter()
                .any(|(mark, _)| prefix.tokens <= mark.tokens && mark.position - prefix.position < LOOK_BACK)
        };
        let hit =
            prefixes.iter().rev().filter(|prefix| is_searched(prefix)).find_map(|p| Some((p, self.live(p)?)));
        let cache_read = hit.map_or(0, |(prefix, _)| prefix.tokens);
        let written_with = |lifetime| {
            let last = marks.iter().rfind(|(_, asked)| *asked >= lifetime);
            last.map_or(0, |(mark, _)| mark.tokens.saturating_sub(cache_read))
        };
        let renewed = hit.map(|(prefix, entry)| (prefix, entry.lifetime));
        Lookup {
            usage: Usage {
                cache_read,
                cache_write: written_with(FIVE_MINUTES),
                cache_write_1h: written_with(ONE_HOUR),
                ..Usage::default()
            },
            entries: marks
                .iter()
                .copied()
                .chain(renewed)
                .map(|(p, lifetime)| self.entry(p, lifetime))
                .collect(),
        }
    }

    fn automatically(&self, prefixes: &[Prefix], bills_writes: bool) -> Lookup {
        let hit =
            prefixes.iter().rfind(|prefix| self.live(prefix).is_some()).map_or(0, |prefix| prefix.tokens);
        let (cache_read, cache_write) = match prefixes.last() {
            Some(whole) if bills_writes => (hit, whole.tokens - hit),
            _ => (hit - hit % HIT_STEP, 0),
        };
        Lookup {
            usage: Usage { cache_read, cache_write, ..Usage::default() },
            entries: prefixes.iter().map(|prefix| self.entry(prefix, AUTOMATIC_LIFETIME)).collect(),
        }
    }
}

fn prefixes(prompt: &Prompt) -> Vec<Prefix> {
    let json = &prompt.json;
    let mut hasher = Xxh3::new();
    prompt.model.hash(&mut hasher);
    let (mut tokens, mut position, mut in_messages) = (prompt.preamble_tokens(), 0, false);
    let mut prefixes = Vec::new();
    for (index, block) in prompt.blocks.iter().enumerate() {
        let Block { kind, text, breakpoint, .. } = block;
        // Settings sit where the provider renders them, so a change spares what stands before.
        if !matches!(kind, Kind::Tool { .. }) {
            json["speed"].hash(&mut hasher);
            in_messages |= *kind != Kind::System;
        }
        if in_messages {
            let settings = ["/tool_choice", "/thinking", "/output_config/effort", "/reasoning/effort"];
            settings.map(|pointer| json.pointer(pointer)).hash(&mut hasher);
        }
        (kind, text).hash(&mut hasher);
        tokens += block.tokens;
        position += usize::from(index == 0 || !are_one_position(&prompt.blocks[index - 1], block));
        prefixes.push(Prefix { hash: hasher.finish(), tokens, position, breakpoint: *breakpoint });
    }
    prefixes
}

fn are_one_position(first: &Block, second: &Block) -> bool {
    matches!(
        (&first.kind, &second.kind),
        (Kind::ToolCall { .. }, Kind::ToolCall { .. }) | (Kind::ToolResult { .. }, Kind::ToolResult { .. })
    )
}

fn minimum_tokens(model: &str) -> u64 {
    let minimums = [
        (&["opus-5", "sonnet-5-", "haiku-5", "fable"][..], 512),
        (&["opus-4-7", "gemini-2"], 2048),
        (&["opus-4-5", "opus-4-6", "haiku-4-5", "gemini"], 4096),
    ];
    let row = minimums.into_iter().find(|(names, _)| names.iter().any(|name| model.contains(name)));
    row.map_or(1024, |(_, minimum)| minimum)
}

fn bills_writes(model: &str) -> bool {
    model.starts_with("gpt-5.6") || model.starts_with("gpt-6")
}
