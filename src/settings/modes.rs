//! The `[mode]` table: what a hook does about a finding, by tool, event or direction.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{VariantArray, VariantNames};

use super::Mode;

/// How alike a key and a direction must be for the key to look like a misspelling. Tools' names score lower.
const MISSPELLING_RATIO: f32 = 0.75;

/// Where a text is going.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Direction {
    UserPrompt,
    Inbound,
    Outbound,
    LocalTool,
    LocalWrite,
    ExecutableText,
    ModelOutput,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum ModeKey {
    #[strum(to_string = "default")]
    Default,
    #[strum(transparent)]
    Direction(Direction),
    /// A tool or an event, exactly as the agent names it.
    #[strum(transparent)]
    Name(String),
}

impl From<String> for ModeKey {
    /// Case, hyphens and underscores do not matter in shim's own keys, so `user_prompt` is obeyed.
    fn from(key: String) -> Self {
        let letters = |text: &str| text.replace(['-', '_', ' '], "").to_ascii_lowercase();
        let mut own =
            <Direction as VariantArray>::VARIANTS.iter().copied().map(Self::Direction).chain([Self::Default]);
        own.find(|own| letters(&own.to_string()) == letters(&key)).unwrap_or(Self::Name(key))
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Mode>")]
pub struct Modes(pub BTreeMap<ModeKey, Mode>);

impl From<BTreeMap<String, Mode>> for Modes {
    /// Of two spellings of one key, the stricter mode holds.
    fn from(written: BTreeMap<String, Mode>) -> Self {
        let mut modes = BTreeMap::new();
        for (key, mode) in written {
            let held = modes.entry(key.into()).or_insert(mode);
            *held = mode.max(*held);
        }
        Self(modes)
    }
}

impl Serialize for Modes {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, mode)| (key.to_string(), mode)))
    }
}

impl Modes {
    /// The mode of the first of `names` that is listed, or else of `direction`, or else of `default`.
    pub(super) fn get(&self, names: &[&str], direction: Direction) -> Option<Mode> {
        let names = names.iter().map(|name| ModeKey::Name((*name).to_owned()));
        names
            .chain([ModeKey::Direction(direction), ModeKey::Default])
            .find_map(|key| self.0.get(&key).copied())
    }

    /// Each key that is taken for a tool's name although it looks like one of shim's own, with that one.
    pub(super) fn misspellings(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.0.keys().filter_map(|key| {
            let ModeKey::Name(name) = key else { return None };
            let own = [<Direction as VariantNames>::VARIANTS, &["default"]].concat();
            let closest = similar::get_close_matches(name.as_str(), &own, 1, MISSPELLING_RATIO).pop()?;
            Some((name.as_str(), closest))
        })
    }
}
