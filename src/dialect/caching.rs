//! Each model's cache rules, from `pricing/caching.toml`. They go with the model, not with the API.

use std::sync::LazyLock;

use serde::Deserialize;

use super::version;
use crate::json::Value;
use crate::record::Caching;

/// For a model with no row. It is the minimum that most makers state.
const USUAL_MIN_TOKENS: u32 = 1024;

#[derive(Deserialize)]
struct File {
    maker: Vec<Maker>,
}

#[derive(Deserialize)]
struct Maker {
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Rule {
    words: Vec<String>,
    from: (u32, u32),
    min_tokens: u32,
    minutes: u32,
    drops_thinking: bool,
    breakpoints: bool,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let file: File =
        toml::from_str(include_str!("../../pricing/caching.toml")).expect("a test reads the cache rules");
    file.maker.into_iter().flat_map(|maker| maker.rules).collect()
});

/// The rules of `model`, with no breakpoint set yet.
pub(super) fn of(model: &str) -> Caching {
    let model = model.to_ascii_lowercase();
    let has_word = |word: &String| model.split(|c: char| !c.is_ascii_alphanumeric()).any(|own| own == word);
    let fits = |rule: &&Rule| rule.words.iter().any(has_word) && version(&model) >= rule.from;
    let Some(rule) = RULES.iter().find(fits) else {
        return Caching { min_tokens: USUAL_MIN_TOKENS, ..Caching::default() };
    };
    Caching {
        breakpoints: rule.breakpoints.then(Vec::new),
        seconds: rule.minutes * 60,
        min_tokens: rule.min_tokens,
        drops_thinking: rule.drops_thinking,
    }
}

/// The rules of `model` on an API that has no breakpoints. A gateway may still set some for it.
pub(super) fn automatic(model: &str) -> Caching {
    Caching { breakpoints: None, ..of(model) }
}

/// The lifetime in seconds that a breakpoint asks for.
pub(super) fn lifetime(breakpoint: Value<'_>) -> u32 {
    if breakpoint.get("ttl").is("1h") { 3600 } else { 300 }
}
