//! `<TYPE_n>`: writing placeholders in place of findings, and recognising them again.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Entity, Finding, canonical};

/// Banks and card issuers print no more than this.
const MAX_REVEALED_DIGITS: u8 = 4;

/// How many final digits each entity keeps in its placeholder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<Entity, u8>")]
pub struct Reveal(BTreeMap<Entity, u8>);

impl TryFrom<BTreeMap<Entity, u8>> for Reveal {
    type Error = String;

    fn try_from(digits: BTreeMap<Entity, u8>) -> Result<Self, String> {
        for (entity, count) in &digits {
            if !matches!(entity, Entity::Iban | Entity::CreditCard | Entity::Phone) {
                return Err(format!("{entity} cannot reveal digits; only IBAN, CREDIT_CARD and PHONE can"));
            }
            if !(1..=MAX_REVEALED_DIGITS).contains(count) {
                return Err(format!("{entity} can reveal 1 to {MAX_REVEALED_DIGITS} digits"));
            }
        }
        Ok(Self(digits))
    }
}

impl Reveal {
    pub fn iter(&self) -> impl Iterator<Item = (Entity, u8)> {
        self.0.iter().map(|(entity, count)| (*entity, *count))
    }
}

/// `<IBAN_2>`, or `<IBAN_2:1326>` where `reveal` asks for the last digits of the canonical `value`.
pub fn placeholder(entity: Entity, number: u32, value: &[u8], reveal: &Reveal) -> String {
    let Some(&count) = reveal.0.get(&entity) else { return format!("<{entity}_{number}>") };
    let digits: String =
        value.iter().filter(|byte| byte.is_ascii_digit()).map(|&byte| byte as char).collect();
    format!("<{entity}_{number}:{}>", &digits[digits.len().saturating_sub(count.into())..])
}

/// `text` with each finding replaced. A value's line breaks follow its placeholder, so that each later line
/// keeps its number. `number` gets the finding and its canonical value.
pub fn redact(
    text: &[u8],
    findings: &[Finding],
    reveal: &Reveal,
    mut number: impl FnMut(&Finding, &[u8]) -> u32,
) -> Vec<u8> {
    let mut redacted = Vec::with_capacity(text.len());
    let mut copied = 0;
    for finding in findings {
        let value = canonical(finding, text);
        redacted.extend_from_slice(&text[copied..finding.span.start]);
        redacted.extend(placeholder(finding.entity, number(finding, &value), &value, reveal).bytes());
        redacted.extend(text[finding.span.clone()].iter().filter(|byte| b"\r\n".contains(byte)));
        copied = finding.span.end;
    }
    redacted.extend_from_slice(&text[copied..]);
    redacted
}

/// Numbers each entity's distinct values from 1, within one process. It keeps keyed hashes, not values.
#[derive(Default)]
pub struct Numbering {
    keys: [RandomState; 2],
    numbers: HashMap<[u64; 2], u32>,
    issued: BTreeMap<Entity, u32>,
}

impl Numbering {
    /// About 50 MB. Past it a new value still gets a number of its own, but a repeat of it gets another.
    const MAX_REMEMBERED: usize = 1_500_000;

    /// Goes on after the placeholders that `text` already holds, so that none comes to mean two things.
    pub fn pass_over(&mut self, text: &[u8]) {
        for taken in placeholders(text).filter(|taken| taken.number as usize <= Self::MAX_REMEMBERED) {
            let issued = self.issued.entry(taken.entity).or_default();
            *issued = taken.number.max(*issued);
        }
    }

    pub fn number(&mut self, entity: Entity, value: &[u8]) -> u32 {
        let hash = self.keys.each_ref().map(|key| key.hash_one((entity, value)));
        if let Some(&number) = self.numbers.get(&hash) {
            return number;
        }
        let issued = self.issued.entry(entity).or_default();
        *issued = issued.saturating_add(1);
        if self.numbers.len() < Self::MAX_REMEMBERED {
            self.numbers.insert(hash, *issued);
        }
        *issued
    }
}

/// A placeholder that stands in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    pub entity: Entity,
    pub number: u32,
    pub span: Range<usize>,
}

/// Every placeholder in `text`, in order.
pub fn placeholders(text: &[u8]) -> impl Iterator<Item = Placeholder> {
    memchr::memchr_iter(b'<', text).filter_map(|start| placeholder_at(text, start))
}

pub(super) fn placeholder_at(text: &[u8], start: usize) -> Option<Placeholder> {
    let rest =
        text[start..].strip_prefix(b"<").filter(|rest| rest.first().is_some_and(u8::is_ascii_uppercase))?;
    let (entity, rest) = Entity::ALL.iter().find_map(|&entity| {
        Some((entity, rest.strip_prefix(entity.name().as_bytes())?.strip_prefix(b"_")?))
    })?;
    let digits = |bytes: &[u8]| bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (number, rest) = rest.split_at(digits(rest));
    let rest = rest.strip_prefix(b":").map_or(rest, |tail| &tail[digits(tail)..]).strip_prefix(b">")?;
    let number = str::from_utf8(number).ok()?.parse().ok()?;
    Some(Placeholder { entity, number, span: start..text.len() - rest.len() })
}
