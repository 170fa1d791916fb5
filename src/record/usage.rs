//! What a provider says that it billed, in one form for every API.

use std::iter::Sum;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::Label;

/// Far past any context, and small enough that no sum of counts overflows. A stored line with more is damaged.
const MAX_COUNT: u64 = 1 << 36;

fn count<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    Some(u64::deserialize(deserializer)?)
        .filter(|&count| count <= MAX_COUNT)
        .ok_or_else(|| serde::de::Error::custom("a count is too large"))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    /// Neither read from the cache nor written to it.
    #[serde(deserialize_with = "count")]
    pub fresh: u64,
    #[serde(deserialize_with = "count")]
    pub read: u64,
    /// All writes, the long-lived among them.
    #[serde(deserialize_with = "count")]
    pub written: u64,
    /// Writes for Anthropic's hour, or OpenAI's twelve.
    #[serde(deserialize_with = "count")]
    pub written_long: u64,
    /// Reasoning included.
    #[serde(deserialize_with = "count")]
    pub output: u64,
}

impl Tokens {
    pub fn input(self) -> u64 {
        self.fresh + self.read + self.written
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            fresh: self.fresh + other.fresh,
            read: self.read + other.read,
            written: self.written + other.written,
            written_long: self.written_long + other.written_long,
            output: self.output + other.output,
        }
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// One run of a model. A call has several if the provider compacted, consulted or fell back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass<Name = Label> {
    /// `None` is the call's own model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    pub tokens: Tokens,
}

/// Its names are `String`s until they have been scrubbed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "Name: Default + Deserialize<'de>"))]
pub struct Usage<Name = Label> {
    /// The first one read the prompt as it was sent.
    pub passes: Vec<Pass<Name>>,
    /// The reply ended before its final counts.
    #[serde(skip_serializing_if = "is_default")]
    pub partial: bool,
    /// The first pass adds up a loop on the server, so it is not the prompt's size.
    #[serde(skip_serializing_if = "is_default")]
    pub summed: bool,
    /// Reported and not billed, as most refusals are.
    #[serde(skip_serializing_if = "is_default")]
    pub free: bool,
    /// `fast`, `priority`, `flex` and so on. `None` is the standard one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Name>,
    #[serde(skip_serializing_if = "is_default")]
    pub us_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "count")]
    pub web_searches: u64,
    /// What the reply says that the whole call cost, in dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stated_cost: Option<f64>,
    /// The reply does not say how much of the input came from the cache, so all of it stands as fresh.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_unknown: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl<Name: Default> Usage<Name> {
    pub fn of(tokens: Tokens) -> Self {
        Self { passes: vec![Pass { model: None, tokens }], ..Self::default() }
    }

    pub fn total(&self) -> Tokens {
        self.passes.iter().map(|pass| pass.tokens).sum()
    }

    pub fn first(&self) -> Tokens {
        self.passes.first().map(|pass| pass.tokens).unwrap_or_default()
    }
}

/// How much of a subscription's allowance is used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub window_minutes: u64,
    pub used_percent: f64,
    /// Seconds since 1970.
    pub resets_at: Option<u64>,
}

/// Dollars for one token of each kind. They are worked out at report time, and never stored with a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub fresh: f64,
    pub read: f64,
    pub write: f64,
    pub write_long: f64,
    pub output: f64,
}

impl Rates {
    pub fn input(&self, tokens: Tokens) -> f64 {
        self.up_to(tokens, tokens.input())
    }

    /// What the first `position` tokens of the input cost. A prompt starts with what was read, goes
    /// on with what was written, long-lived first, and ends with what was fresh.
    pub fn up_to(&self, tokens: Tokens, position: u64) -> f64 {
        let long = tokens.written_long.min(tokens.written);
        let bands = [
            (tokens.read, self.read),
            (long, self.write_long),
            (tokens.written - long, self.write),
            (tokens.fresh, self.fresh),
        ];
        let (mut left, mut dollars) = (position, 0.0);
        for (size, rate) in bands {
            dollars += left.min(size) as f64 * rate;
            left = left.saturating_sub(size);
        }
        dollars
    }
}
