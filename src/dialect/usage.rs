//! What usage blocks have in common: counters, OpenAI's shape as each maker varies it, and stated costs.

use crate::json::Value;
use crate::record::{Tokens, Usage};

/// Far past any context, and small enough that no sum of them overflows.
const MAX_TOKENS: u64 = 1 << 31;
/// Few caches take a shorter prompt, so a reply to one need not say that it read nothing.
const LEAST_CACHED: u64 = 1024;
const XAI_TICKS_TO_A_DOLLAR: f64 = 1e10;
const COPILOT_UNITS_TO_A_DOLLAR: f64 = 1e11;

/// A counter's value, which some gateways write as a string. `None` if it is absent or no count.
pub(super) fn known(counter: Value<'_>) -> Option<u64> {
    counter.count().or_else(|| counter.text()?.trim().parse().ok()).map(|count| count.min(MAX_TOKENS))
}

/// A counter of a usage block, in which an absent one is 0.
pub fn count(counter: Value<'_>) -> u64 {
    known(counter).unwrap_or(0)
}

/// Whether one of `counters` is there and is no count, such as a negative one. The block is then not believed.
pub(super) fn has_garbage(counters: &[Value<'_>]) -> bool {
    counters.iter().any(|&counter| counter.is_present() && known(counter).is_none())
}

/// `usage`, from a reply that does not say how much it read from a cache.
pub(super) fn without_cache_count(usage: Usage<String>) -> Usage<String> {
    Usage { cache_unknown: usage.total().input() >= LEAST_CACHED, ..usage }
}

/// The usage in `holder`, under the keys that one of OpenAI's APIs has for these three.
pub(super) fn openai(holder: Value<'_>, [input, details, output]: [&str; 3]) -> Option<Usage<String>> {
    let block = holder.get("usage").or(holder.get("x_groq").get("usage"));
    let (input, details, output) = (known(block.get(input))?, block.get(details), known(block.get(output)));
    let largest = |counters: &[Value<'_>]| counters.iter().filter_map(|&counter| known(counter)).max();
    let anthropic = ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| block.get(key));
    let stated_read = largest(&[
        details.get("cached_tokens"),
        // DeepSeek, Mistral, and Moonshot or Together.
        block.get("prompt_cache_hit_tokens"),
        block.get("num_cached_tokens"),
        block.get("cached_tokens"),
        anthropic[0],
    ]);
    let written = largest(&[
        details.get("cache_write_tokens"),
        details.get("cache_creation_tokens"),
        details.get("cache_creation_input_tokens"),
        anthropic[1],
    ]);
    let (read, written) = (stated_read.unwrap_or(0), written.unwrap_or(0));
    let total = count(block.get("total_tokens"));
    // OpenAI's input includes the cached tokens. A gateway that passes Anthropic's counts on may leave them out.
    let is_cache_apart = read > input
        || anthropic.map(count).iter().sum::<u64>() > input
        || total == input + read + written + output.unwrap_or(0);
    let input = if is_cache_apart { input + read + written } else { input };
    let written = written.min(input - read);
    let tokens = Tokens {
        fresh: input - read - written,
        read,
        written,
        written_long: count(details.get("cache_write_tokens_details").get("ttl_12h_tokens")).min(written),
        // Gemini and xAI count reasoning in the total alone.
        output: output.unwrap_or(0).max(total.saturating_sub(input)),
    };
    let usage = Usage {
        tier: tier(holder.get("service_tier").or(block.get("service_tier"))),
        partial: output.is_none() && total == 0,
        ..Usage::of(tokens)
    };
    Some(if stated_read.is_some() { usage } else { without_cache_count(usage) })
}

/// `None` for each of the names that makers give to their standard tier.
pub fn tier(name: Value<'_>) -> Option<String> {
    const STANDARD: [&str; 6] = ["", "default", "auto", "standard", "scale", "on_demand"];
    name.text().filter(|name| !STANDARD.contains(&&**name)).map(Into::into)
}

/// The dollars that an event, or a whole reply, says that the call cost.
pub(super) fn stated_cost(event: Value<'_>) -> Option<f64> {
    let amount = |value: Value<'_>| value.number().filter(|amount| amount.is_finite() && *amount >= 0.0);
    let of = |holder: Value<'_>| {
        let block = holder.get("usage");
        // With the user's own key, OpenRouter's `cost` is only its fee, and the maker bills the rest.
        let upstream = match block.get("is_byok").bool() {
            Some(true) => amount(block.get("cost_details").get("upstream_inference_cost")),
            _ => Some(0.0),
        };
        let openrouter = amount(block.get("cost")).zip(upstream).map(|(fee, rest)| fee + rest);
        let xai = amount(block.get("cost_in_usd_ticks")).map(|ticks| ticks / XAI_TICKS_TO_A_DOLLAR);
        let copilot = amount(holder.get("copilot_usage").get("total_nano_aiu"));
        openrouter.or(xai).or(copilot.map(|units| units / COPILOT_UNITS_TO_A_DOLLAR))
    };
    of(event).or_else(|| of(event.get("response")))
}
