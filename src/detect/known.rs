//! Credentials that are recognised by their value alone. They live in memory only.

use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::rule::Source;
use super::{Detector, Entities, Entity, Finding, Rule, Severity, escapes, secret};

/// Shorter values turn up by chance.
const MIN_LENGTH: usize = 6;
/// A piece of a value counts if it is this long and half of the whole, so that a vendor's prefix never does.
const MIN_PIECE: usize = 24;
/// Every such piece holds one of the windows of this size that begin at every eighth byte.
const WINDOW: usize = 16;
const WINDOW_STEP: usize = MIN_PIECE - WINDOW;
/// A longer value is a document or a private key, which has a rule of its own.
const MAX_PIECED: usize = 512;

/// A credential that is recognised wherever it turns up. Has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Known {
    pub name: String,
    pub value: String,
}

impl Known {
    /// Whether `value` would not turn up by chance, and so can be looked for with no name beside it.
    pub fn is_distinctive(value: &[u8]) -> bool {
        value.len() >= MIN_LENGTH && !secret::is_ordinary(value)
    }

    /// The credentials in a variable: its value, or the password inside it. `true`, `3000` and
    /// `postgres` are none, whatever their name, since they would be found all over.
    pub fn in_variable(name: &str, value: &str) -> Vec<Self> {
        let named = Self::named_in_variable(name, value);
        if named.is_empty() && secret::is_unnamed_credential(name.as_bytes(), value.as_bytes()) {
            return Vec::from_iter(Self::of(name, Entity::Secret, value));
        }
        named
    }

    /// As [`Self::in_variable`], but a value must have a credential's name or shape. Being random is not enough.
    pub fn named_in_variable(name: &str, value: &str) -> Vec<Self> {
        let findings = Detector::new(Entities::CREDENTIALS).scan_under(name, value.as_bytes());
        findings
            .into_iter()
            .filter_map(|finding| Self::of(name, finding.entity, &value[finding.span]))
            .collect()
    }

    /// The part of a finding's text that can be known again: of a database login, the password.
    pub fn of(name: &str, entity: Entity, found: &str) -> Option<Self> {
        let secret = match found.split_once(':') {
            Some((_, password)) if entity == Entity::DbUri => password,
            _ => found,
        };
        Self::is_distinctive(secret.as_bytes())
            .then(|| Self { name: name.to_owned(), value: secret.to_owned() })
    }
}

impl Detector {
    /// The known credential that `finding` is, or is a piece of.
    pub fn known(&self, finding: &Finding) -> Option<&Known> {
        let Source::Known(index) = finding.rule.0 else { return None };
        Some(&self.known.values[index].0)
    }

    /// This detector with its known values, looking for every credential and for nothing else.
    pub fn for_credentials(self) -> Self {
        Self { entities: Entities::CREDENTIALS, ..self }
    }
}

/// A search for values alone, whole or in a long piece, to which more can be added as they are met.
#[derive(Default)]
pub struct Recall(KnownValues);

impl Recall {
    pub fn add(&mut self, known: Known) {
        self.0 = std::mem::take(&mut self.0).with([known]);
    }

    /// Where each value stands, and how many were added before it.
    pub fn find(&self, text: &[u8]) -> Vec<(usize, Range<usize>)> {
        if self.0.values.is_empty() {
            return Vec::new();
        }
        let search = |text: &[u8]| {
            let mut found = Vec::new();
            self.0.find(text, &mut found);
            found
        };
        let mut found = search(text);
        escapes::see_through(text, &mut found, search);
        let place = |finding: Finding| match finding.rule.0 {
            Source::Known(index) => Some((index, finding.span)),
            _ => None,
        };
        found.into_iter().filter_map(place).collect()
    }
}

#[derive(Clone, Default)]
pub(super) struct KnownValues {
    /// Each with the rule that its shape alone would give.
    values: Vec<(Known, Option<Rule<'static>>)>,
    searcher: OnceLock<Option<AhoCorasick>>,
    windows: OnceLock<Option<Windows>>,
}

#[derive(Clone)]
struct Windows {
    searcher: AhoCorasick,
    /// For each window, its value's index and where in that value it begins.
    places: Vec<(usize, usize)>,
}

impl KnownValues {
    pub fn with(mut self, more: impl IntoIterator<Item = Known>) -> Self {
        for known in more.into_iter().filter(|known| !known.value.is_empty()) {
            let own_rule = secret::vendor_rule(format!("{}={}", known.name, known.value).as_bytes());
            self.values.push((known, own_rule));
        }
        Self { values: self.values, ..Self::default() }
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
        self.find_pieces(text, found);
    }

    /// What is left of a value when a command cuts it, as `tail -c` does.
    fn find_pieces(&self, text: &[u8], found: &mut Vec<Finding>) {
        let Some(Windows { searcher, places }) = self.windows.get_or_init(|| self.windows()) else { return };
        let mut done = 0;
        for hit in searcher.find_overlapping_iter(text) {
            let (index, offset) = places[hit.pattern().as_usize()];
            if hit.start() < done {
                continue;
            }
            let value = self.value(index);
            let is_same = |(one, other): &(&u8, &u8)| one == other;
            let before =
                text[..hit.start()].iter().rev().zip(value[..offset].iter().rev()).take_while(is_same);
            let after = text[hit.start()..].iter().zip(&value[offset..]).take_while(is_same);
            let piece = hit.start() - before.count()..hit.start() + after.count();
            if piece.len() >= MIN_PIECE.max(value.len() / 2) {
                done = piece.end;
                found.extend((piece.len() < value.len()).then(|| Finding::new(Source::Known(index), piece)));
            }
        }
    }

    fn windows(&self) -> Option<Windows> {
        // A piece of any other text could end inside a character.
        let has_pieces = |&index: &usize| {
            (MIN_PIECE + 1..=MAX_PIECED).contains(&self.value(index).len()) && self.value(index).is_ascii()
        };
        let starts =
            |index| (0..=self.value(index).len() - WINDOW).step_by(WINDOW_STEP).map(move |at| (index, at));
        let places: Vec<_> = (0..self.values.len()).filter(has_pieces).flat_map(starts).collect();
        places.first()?;
        let windows = places.iter().map(|&(index, at)| &self.value(index)[at..at + WINDOW]);
        Some(Windows { searcher: AhoCorasick::new(windows).ok()?, places })
    }

    fn value(&self, index: usize) -> &[u8] {
        self.values[index].0.value.as_bytes()
    }
}
