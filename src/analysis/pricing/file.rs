//! The format of a file of prices. docs/prices.md describes it for users.

use std::collections::BTreeMap;

use jiff::civil::{Date, DateTime, Weekday};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::seller::Place;
use crate::record::{Rates, Tokens};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// For whoever reads the file.
    #[serde(default, rename = "source")]
    _source: String,
    #[serde(default, rename = "read", deserialize_with = "date")]
    _read: Option<Date>,
    #[serde(default)]
    defaults: Defaults,
    #[serde(default)]
    model: Vec<Row>,
}

/// What every row of the file has, unless it says otherwise.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Defaults {
    web_search: Option<Amount>,
    us_only: Option<Amount>,
    regional: Option<Amount>,
    government: Option<Amount>,
    tiers: BTreeMap<String, Amount>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Row {
    pub ids: Vec<String>,
    #[serde(default, deserialize_with = "date")]
    pub from: Option<Date>,
    input: Amount,
    cache_write: Option<Amount>,
    cache_write_long: Option<Amount>,
    cache_read: Option<Amount>,
    output: Amount,
    long: Option<Long>,
    #[serde(default)]
    longer: Vec<Long>,
    peak: Option<Peak>,
    #[serde(default)]
    tiers: BTreeMap<String, Amount>,
    us_only: Option<Amount>,
    regional: Option<Amount>,
    government: Option<Amount>,
    /// For a thousand.
    web_search: Option<Amount>,
    /// A call pays for one search, however many it makes.
    #[serde(default)]
    web_search_once: bool,
}

/// A whole call costs this many times more once its input is above a size.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Long {
    above: u64,
    input: Amount,
    output: Amount,
}

/// A call costs this many times more in these hours, in UTC, from Monday to Friday.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Peak {
    hours: Vec<i8>,
    factor: Amount,
}

impl Peak {
    fn holds(&self, at: DateTime) -> bool {
        self.hours.contains(&at.hour()) && !matches!(at.weekday(), Weekday::Saturday | Weekday::Sunday)
    }
}

/// What a call's rates depend on, besides its model and its size.
pub(super) struct Terms<'a> {
    pub tier: Option<&'a str>,
    pub us_only: bool,
    pub place: Place,
    /// In UTC.
    pub at: DateTime,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Amount(f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if amount.is_finite() && amount >= 0.0 {
            Ok(Self(amount))
        } else {
            Err("a price or a factor must be 0 or more")
        }
    }
}

/// A date, in quotes or not.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map(Some).map_err(|_| D::Error::custom("a date is written as 2026-12-31"))
}

/// An error names the line.
pub(super) fn parse(text: &str) -> Result<Vec<Row>, String> {
    let File { defaults, model: mut rows, .. } = toml::from_str(text).map_err(|error: toml::de::Error| {
        let line = error
            .span()
            .map_or(1, |span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        format!("line {line}: {}", error.message().trim())
    })?;
    for row in &mut rows {
        row.web_search = row.web_search.or(defaults.web_search);
        row.us_only = row.us_only.or(defaults.us_only);
        row.regional = row.regional.or(defaults.regional);
        row.government = row.government.or(defaults.government);
        row.tiers = defaults.tiers.clone().into_iter().chain(std::mem::take(&mut row.tiers)).collect();
    }
    Ok(rows)
}

impl Row {
    /// `None` if the row has no rate for the tier.
    pub fn rates(&self, tokens: Tokens, terms: &Terms<'_>) -> Option<Rates> {
        let tier = terms.tier.map_or(Some(1.0), |tier| Some(self.tiers.get(tier)?.0))?;
        let place = match terms.place {
            Place::Global => None,
            Place::Regional => self.regional,
            Place::Government => self.government.or(self.regional),
        };
        let us_only = self.us_only.filter(|_| terms.us_only && terms.place != Place::Government);
        let place = us_only.or(place).map_or(1.0, |factor| factor.0);
        let peak = self.peak.as_ref().filter(|peak| peak.holds(terms.at)).map_or(1.0, |peak| peak.factor.0);
        let passed = self.long.iter().chain(&self.longer).filter(|long| tokens.input() > long.above);
        let long = passed.max_by_key(|long| long.above);
        let (input, output) = long.map_or((1.0, 1.0), |long| (long.input.0, long.output.0));
        let each = |rate: Amount, factor: f64| rate.0 * factor * tier * place * peak / 1e6;
        let write = self.cache_write.unwrap_or(self.input);
        Some(Rates {
            fresh: each(self.input, input),
            read: each(self.cache_read.unwrap_or(self.input), input),
            write: each(write, input),
            write_long: each(self.cache_write_long.unwrap_or(write), input),
            output: each(self.output, output),
        })
    }

    pub fn searches(&self, count: u64) -> f64 {
        let billed = if self.web_search_once { count.min(1) } else { count };
        self.web_search.map_or(0.0, |rate| rate.0 * billed as f64 / 1e3)
    }
}
