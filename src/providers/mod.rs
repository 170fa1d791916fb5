//! The hosts that take model calls, and how each is paid. The rows are in `hosts.txt`.
//! This module knows nothing of a user's gateways, or of what a model costs.

use std::sync::LazyLock;

use strum::EnumString;

static PROVIDERS: LazyLock<Vec<Provider>> = LazyLock::new(|| {
    let rows = include_str!("hosts.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    rows.map(|row| Provider::parse(row).expect("a test reads every row")).collect()
});

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    /// Billed by the token, whatever the credential looks like.
    Tokens,
    /// Reached only by signing in to a subscription.
    Plan,
    /// The credential decides.
    Either,
    /// It wants a certificate from the client, which no proxy can pass on.
    Certificate,
}

#[derive(Debug)]
pub struct Provider {
    /// A host, in which `*` stands for part of one label.
    pub pattern: &'static str,
    pub access: Access,
    /// It keeps inference in one region.
    pub is_regional: bool,
    /// The names of its tables of prices, parted by commas.
    pub price_tables: &'static str,
}

pub fn all() -> &'static [Provider] {
    &PROVIDERS
}

pub fn of(host: &str) -> Option<&'static Provider> {
    all().iter().find(|provider| provider.matches(host))
}

impl Provider {
    fn parse(row: &'static str) -> Option<Self> {
        let [pattern, access, place, price_tables, read_on, _source, ..] =
            Vec::from_iter(row.split_whitespace())[..]
        else {
            return None;
        };
        read_on.parse::<jiff::civil::Date>().ok()?;
        let is_regional = match place {
            "regional" => true,
            "global" => false,
            _ => return None,
        };
        let price_tables = if price_tables == "-" { "" } else { price_tables };
        Some(Self { pattern, access: access.parse().ok()?, is_regional, price_tables })
    }

    pub fn matches(&self, host: &str) -> bool {
        self.pattern == host || self.wildcard(host).is_some()
    }

    /// What the pattern's `*` stands for in `host`. For a cloud it is the region.
    pub fn wildcard<'a>(&self, host: &'a str) -> Option<&'a str> {
        let (before, after) = self.pattern.split_once('*')?;
        let middle = host.strip_prefix(before)?.strip_suffix(after)?;
        (!middle.is_empty() && !middle.contains('.')).then_some(middle)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for provider in all() {
            assert_eq!(of(&provider.pattern.replace('*', "x")).unwrap().pattern, provider.pattern);
        }
    }
}
