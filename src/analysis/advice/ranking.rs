//! Ranks the proposals. Each saving is figured after those above it, so that they add up.

use std::collections::BTreeSet;

use serde::Serialize;

use super::period::Period;
use super::proposal::{Proposal, Reach, Settings};
use super::quota::QuotaSaving;
use super::replay::Scenario;
use super::target::Rule;
use super::trace::Trace;
use super::wording::{self, Change, Words};
use crate::agent::Client;
use crate::failure::Result;
use crate::record::Label;

/// A smaller share of the spend is not worth a change to anyone's settings.
const LEAST_SHARE: f64 = 0.005;
/// More than anyone acts on at once.
const MAX_ROWS: usize = 12;

#[derive(Serialize)]
pub struct Advice {
    pub id: u32,
    pub rule_id: Rule,
    pub client: Option<Client>,
    /// Null if it is for all projects.
    pub project: Option<Label>,
    /// In a team's runs, the people whom it is for.
    pub users: Vec<Label>,
    pub title: String,
    pub evidence: String,
    pub step: String,
    pub saving_usd: f64,
    /// Null if shim cannot make it.
    pub change: Option<Vec<Change>>,
    pub may_alter_answers: bool,
    #[serde(skip)]
    pub proposal: Proposal,
}

impl Period<'_> {
    /// `taken` are the ids of the changes that are applied, which no advice gets.
    pub fn advise(&self, settings: &dyn Settings, reach: Reach, taken: &[u32]) -> Result<Vec<Advice>> {
        let mut open = self.proposals(settings, reach);
        let (mut chosen, mut rows) = (Vec::new(), Vec::new());
        for id in (1..).filter(|id| !taken.contains(id)).take(MAX_ROWS) {
            let mut scored: Vec<_> = self.savings(&chosen, &open)?.into_iter().zip(open).collect();
            scored.sort_by(|one, other| other.0.total_cmp(&one.0));
            scored.retain(|(saving, _)| *saving > LEAST_SHARE * self.spend_usd);
            let mut scored = scored.into_iter();
            let Some((saving, best)) = scored.next() else { break };
            open = scored.map(|(_, other)| other).filter(|other| !other.clashes_with(&best)).collect();
            let mut row = self.row(id, best.clone(), saving, reach);
            if row.rule_id == Rule::CacheLifetime {
                row.evidence += &wording::net_of(self.change_in_writes(&chosen, &best)?, saving);
            }
            rows.push(row);
            chosen.push(best);
            if open.is_empty() {
                break;
            }
        }
        Ok(rows)
    }

    /// The quota that `advice` would have saved, where the recorded readings support a figure.
    pub fn quota_savings(&self, advice: &[Advice]) -> Vec<QuotaSaving> {
        self.quotas.savings(|client| {
            advice.iter().filter(|row| row.client == Some(client)).map(|row| row.saving_usd).sum()
        })
    }

    fn scenario<'a>(
        &self,
        proposals: impl IntoIterator<Item = &'a Proposal>,
        mut so_far: Scenario,
        trace: &Trace,
    ) -> Scenario {
        let targets = proposals.into_iter().flat_map(|proposal| proposal.targets_in(trace));
        targets.for_each(|target| so_far.add(target, &self.names.targets));
        so_far
    }

    /// What each of `open` would save alone, after all of `chosen`.
    pub(super) fn savings(&self, chosen: &[Proposal], open: &[Proposal]) -> Result<Vec<f64>> {
        let mut savings = vec![0.0; open.len()];
        self.each_trace(|trace| {
            let (so_far, mut spend) = (self.scenario(chosen, Scenario::default(), trace), None);
            for (proposal, saving) in open.iter().zip(&mut savings) {
                if proposal.targets_in(trace).next().is_some() {
                    *saving += *spend.get_or_insert_with(|| so_far.spend(trace))
                        - self.scenario([proposal], so_far.clone(), trace).spend(trace);
                }
            }
        })?;
        Ok(savings)
    }

    /// What a lifetime would change by its price alone, with the same hits and misses as before.
    fn change_in_writes(&self, chosen: &[Proposal], lifetime: &Proposal) -> Result<f64> {
        let mut change = 0.0;
        self.each_trace(|trace| {
            let before = self.scenario(chosen, Scenario::default(), trace);
            let same_hits = Scenario { hits_as_if: Some(before.is_long_lived), ..before.clone() };
            change += self.scenario([lifetime], same_hits, trace).spend(trace) - before.spend(trace);
        })?;
        Ok(change)
    }

    fn row(&self, id: u32, proposal: Proposal, saving_usd: f64, reach: Reach) -> Advice {
        let targets: Vec<_> =
            proposal.targets.iter().map(|(target, _)| self.names.targets.get(*target)).collect();
        let Words { title, evidence, step } = wording::of(&targets, &proposal.evidence);
        let written = |place: &String| {
            format!("{} {place}", wording::written(&proposal.settings, place.contains(".toml")))
        };
        let people =
            proposal.places().filter(|_| reach == Reach::Team).map(|place| self.names.places.get(place));
        Advice {
            id,
            rule_id: targets[0].rule(),
            client: proposal.client,
            project: proposal.project.clone(),
            users: BTreeSet::from_iter(people).into_iter().cloned().collect(),
            title,
            evidence,
            step: proposal.destination.as_ref().map_or(step, written),
            saving_usd,
            change: proposal
                .file
                .as_ref()
                .map(|file| Change::all(&file.to_string_lossy(), &proposal.settings)),
            may_alter_answers: targets[0]
                .fix()
                .map_or(targets[0].rule() == Rule::LongInstructions, |fix| fix.may_alter_answers()),
            proposal,
        }
    }
}
