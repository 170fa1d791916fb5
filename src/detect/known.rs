//! Credentials that are recognised by their value alone. They live in memory only.

use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::rule::Source;
use super::{Detector, Entities, Finding, Rule, Severity, secret};

/// Shorter values turn up by chance.
const MIN_LENGTH: usize = 6;

/// A credential that is recognised wherever it turns up. Has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Known {
    pub name: String,
    pub value: String,
}

impl Known {
    /// The credentials in a variable: its value, or the password inside it. `true`, `3000` and
    /// `postgres` are none, whatever their name, since they would be found all over.
    pub fn in_variable(name: &str, value: &str) -> Vec<Self> {
        let findings = Detector::new(Entities::CREDENTIALS).scan_under(name, value.as_bytes());
        let mut secrets: Vec<&str> = findings
            .iter()
            .map(|finding| match (finding.entity, &value[finding.span.clone()]) {
                (super::Entity::DbUri, login) => {
                    login.split_once(':').map_or(login, |(_, password)| password)
                }
                (_, secret) => secret,
            })
            .collect();
        if secrets.is_empty() && secret::is_unnamed_credential(name.as_bytes(), value.as_bytes()) {
            secrets.push(value);
        }
        secrets.retain(|secret| secret.len() >= MIN_LENGTH && !secret::is_ordinary(secret.as_bytes()));
        secrets.into_iter().map(|secret| Self { name: name.to_owned(), value: secret.to_owned() }).collect()
    }
}

#[derive(Clone, Default)]
pub(super) struct KnownValues {
    /// Each with the rule that its shape alone would give.
    values: Vec<(Known, Option<Rule<'static>>)>,
    searcher: OnceLock<Option<AhoCorasick>>,
}

impl KnownValues {
    pub fn with(mut self, more: impl IntoIterator<Item = Known>) -> Self {
        for known in more.into_iter().filter(|known| !known.value.is_empty()) {
            let own_rule = secret::vendor_rule(format!("{}={}", known.name, known.value).as_bytes());
            self.values.push((known, own_rule));
        }
        Self { values: self.values, searcher: OnceLock::new() }
    }

    pub fn rule(&self, index: usize) -> Rule<'_> {
        const PLAIN: Rule =
            Rule { id: "known-value", vendor: None, severity: Severity::Critical, name: None };
        let (known, own_rule) = &self.values[index];
        Rule { name: Some(&known.name), ..own_rule.unwrap_or(PLAIN) }
    }

    pub fn find(&self, text: &[u8], found: &mut Vec<Finding>) {
        if self.values.is_empty() {
            return;
        }
        let searcher = self.searcher.get_or_init(|| {
            let values = self.values.iter().map(|(known, _)| &known.value);
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(values).ok()
        });
        for hit in searcher.iter().flat_map(|searcher| searcher.find_iter(text)) {
            found.push(Finding::new(Source::Known(hit.pattern().as_usize()), hit.range()));
        }
    }
}
