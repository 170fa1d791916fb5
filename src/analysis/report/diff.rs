//! What changed between two runs, by part.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Exact, PartRow, Summary, rounded};
use crate::record::{Label, PartKind};
use crate::terminal::dollars;

/// Sizes are inferred, so a part that differs by less than one in this many is taken as unchanged.
const SAME_WITHIN: u64 = 33;

#[derive(Serialize)]
pub struct Diff {
    pub a: Side,
    pub b: Side,
    /// B less A, as is every change here.
    pub spend_change_usd: Option<f64>,
    /// Only those that differ, the largest change first.
    pub parts: Vec<PartChange>,
}

#[derive(Serialize)]
pub struct Side {
    pub session: String,
    pub client: Label,
    pub requests: u64,
    pub exact: Exact,
    pub spend_usd: Option<f64>,
    pub spend_complete: bool,
    pub inspection_incomplete: u64,
    pub cache_misses: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

#[derive(Serialize)]
pub struct PartChange {
    pub kind: PartKind,
    pub name: Label,
    pub change: Change,
    pub size_tokens_a: u64,
    pub size_tokens_b: u64,
    pub tokens_a: u64,
    pub tokens_b: u64,
    pub tokens_change: i64,
    pub spend_change_usd: Option<f64>,
}

impl Diff {
    pub fn between(a: &Summary, b: &Summary) -> Self {
        let mut pairs: BTreeMap<(PartKind, &Label), [Option<&PartRow>; 2]> = BTreeMap::new();
        for (side, summary) in [a, b].into_iter().enumerate() {
            for part in &summary.parts {
                pairs.entry((part.kind, &part.name)).or_default()[side] = Some(part);
            }
        }
        // Another model counts and prices the same text differently.
        let [model_a, model_b] = [a, b].map(|summary| summary.by_model.first().map(|model| &model.name));
        let weights = |pair: [Option<&PartRow>; 2]| {
            Some((pair[0]?.weight?, pair[1]?.weight?)).filter(|_| model_a == model_b)
        };
        pairs.retain(|_, pair| weights(*pair).is_none_or(|(a, b)| a != b));
        // A difference from a partial sum would show a saving that is not there.
        let is_priced = [a, b].iter().all(|summary| summary.approximate.unpriced_models.is_empty());
        let difference = |a: Option<f64>, b: Option<f64>| is_priced.then_some(rounded(b? - a?));
        let change = |((kind, name), pair): ((PartKind, &Label), [Option<&PartRow>; 2])| {
            let [tokens_a, mut tokens_b] = pair.map(|part| part.map_or(0, |part| part.tokens));
            let [size_tokens_a, mut size_tokens_b] = pair.map(|part| part.map_or(0, |part| part.size_tokens));
            let [spend_a, mut spend_b] = pair.map(|part| part.map_or(Some(0.0), |part| part.spend_usd));
            // The same text was sent more or less often, so both sides get the size that A inferred.
            if let Some((a, b)) = weights(pair).filter(|(a, b)| a.size == b.size && a.total > 0) {
                let tokens = tokens_a as f64 * b.total as f64 / a.total as f64;
                spend_b = spend_b.map(|dollars| dollars * tokens / tokens_b as f64);
                tokens_b = tokens.round() as u64;
                size_tokens_b = size_tokens_a;
            }
            let change = match pair {
                [None, _] => Change::Added,
                [_, None] => Change::Removed,
                _ => Change::Changed,
            };
            PartChange {
                kind,
                name: name.clone(),
                change,
                size_tokens_a,
                size_tokens_b,
                tokens_a,
                tokens_b,
                tokens_change: tokens_b as i64 - tokens_a as i64,
                spend_change_usd: difference(spend_a, spend_b),
            }
        };
        let dollars = |part: &PartChange| part.spend_change_usd.unwrap_or(0.0).abs();
        let mut parts: Vec<_> = pairs
            .into_iter()
            .map(change)
            .filter(|part| part.tokens_change != 0 || dollars(part) > 0.0)
            .collect();
        // A warmer cache moves every part's dollars, so the parts that really grew or shrank come first.
        let moved = |part: &PartChange| part.tokens_change.unsigned_abs() > part.tokens_a / SAME_WITHIN;
        parts.sort_by(|x, y| {
            moved(y)
                .cmp(&moved(x))
                .then(dollars(y).total_cmp(&dollars(x)))
                .then(y.tokens_change.abs().cmp(&x.tokens_change.abs()))
        });
        let whole_spend =
            |run: &Summary| if run.approximate.spend_complete { run.approximate.spend_usd } else { None };
        Self {
            a: Side::of(a),
            b: Side::of(b),
            spend_change_usd: difference(whole_spend(a), whole_spend(b)),
            parts,
        }
    }
}

/// The value of `--fail-over`, as a share.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.map(|number| number / 100.0).ok_or("write a percentage with its sign, such as 10%")
}

impl Diff {
    /// Why B cannot be said to cost at most this share more than A. A's spend may be a floor, since that
    /// can only make B look dearer.
    pub fn over(&self, share: f64) -> Option<String> {
        let unjudged =
            |letter| format!("the spend of {letter} is not wholly known. Run shim report on it to see why.");
        if let Some((letter, _)) =
            [("A", &self.a), ("B", &self.b)].into_iter().find(|(_, side)| side.requests == 0)
        {
            return Some(format!(
                "{letter} made no request, so there is nothing to compare. Name two other runs."
            ));
        }
        let Some(a) = self.a.spend_usd else { return Some(unjudged("A")) };
        let Some(b) = self.b.spend_usd.filter(|_| self.b.spend_complete) else { return Some(unjudged("B")) };
        if b <= rounded(a * (1.0 + share)) {
            return None;
        }
        if !self.a.spend_complete {
            return Some(unjudged("A"));
        }
        let rise = if a > 0.0 { format!(", or {:.1}% more", 100.0 * (b - a) / a) } else { String::new() };
        Some(format!("B cost ~{} and A ~{}{rise}. See which parts grew.", dollars(b), dollars(a)))
    }
}

impl Side {
    fn of(summary: &Summary) -> Self {
        Self {
            session: summary.session.clone(),
            client: summary.client.clone(),
            requests: summary.requests,
            exact: summary.exact,
            spend_usd: summary.approximate.spend_usd,
            spend_complete: summary.approximate.spend_complete,
            inspection_incomplete: summary.inspection_incomplete,
            cache_misses: summary.cache_misses.len() as u64,
        }
    }
}
