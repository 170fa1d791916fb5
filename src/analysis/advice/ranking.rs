//! Chooses what to advise, for the user or for one project, and ranks it. Each saving is figured after those
//! above it, so that they add up.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::LEAST_RUNS;
use super::evidence::Evidence;
use super::period::Period;
use super::quota::QuotaSaving;
use super::replay::Scenario;
use super::target::{Rule, Target, TargetId};
use super::trace::Trace;
use super::wording::{self, Change, Words};
use crate::agent::Client;
use crate::agent::fixes::{Destination, Setting};
use crate::failure::Result;
use crate::record::Label;

/// A smaller share of the spend is not worth a change to anyone's settings.
const LEAST_SHARE: f64 = 0.005;
/// More than anyone acts on at once.
const MAX_ROWS: usize = 12;

/// What the user's files say, which this module does not read itself.
pub trait Settings {
    /// Where `settings` would go: for the user, or for the project with that name.
    fn destination(&self, client: Client, project: Option<&str>, settings: &[Setting]) -> Destination;
}

/// Whose runs were read, and so whom a change may be advised for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    AllProjects,
    /// The other projects' runs were not read, so nothing is advised for all of them.
    OneProject,
    /// A change is for the people whose runs call for it.
    Team,
}

/// Some of the [places](Trace::place) that were read, or with `None` all.
type Scope = Option<Vec<u32>>;

fn includes(scope: &Scope, place: u32) -> bool {
    scope.as_ref().is_none_or(|places| places.contains(&place))
}

/// One change, for the runs of one client.
#[derive(Clone)]
pub struct Proposal {
    pub client: Option<Client>,
    pub settings: Vec<Setting>,
    pub file: Option<PathBuf>,
    scope: Scope,
    /// Several, if they are skills.
    pub(super) targets: Vec<TargetId>,
    pub(super) evidence: Evidence,
    step: Option<String>,
}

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

impl Proposal {
    pub(super) fn covers(&self, trace: &Trace) -> bool {
        self.client == trace.client && includes(&self.scope, trace.place)
    }

    /// Whether both set one key, as the two lifetimes do.
    fn clashes_with(&self, other: &Self) -> bool {
        let sets = |proposal: &Self, key: &[String]| {
            proposal.settings.iter().any(|set| !set.is_item && set.key == key)
        };
        let is_shared = |places: &Vec<u32>| other.scope.iter().flatten().any(|place| places.contains(place));
        self.client == other.client
            && (self.scope == other.scope || self.scope.as_ref().is_some_and(is_shared))
            && self.settings.iter().any(|setting| sets(other, &setting.key))
    }
}

impl Period<'_> {
    /// `taken` are the ids of the changes that are applied, which no advice gets.
    pub fn advise(&self, settings: &dyn Settings, reach: Reach, taken: &[u32]) -> Result<Vec<Advice>> {
        let mut open = self.proposals(settings, reach);
        let (mut chosen, mut savings) = (Vec::new(), Vec::new());
        while !open.is_empty() && chosen.len() < MAX_ROWS {
            let mut scored: Vec<_> = self.savings(&chosen, &open)?.into_iter().zip(open).collect();
            scored.sort_by(|one, other| other.0.total_cmp(&one.0));
            scored.retain(|(saving, _)| *saving > LEAST_SHARE * self.spend_usd);
            let mut scored = scored.into_iter();
            let Some((saving, best)) = scored.next() else { break };
            open = scored.map(|(_, other)| other).filter(|other| !other.clashes_with(&best)).collect();
            savings.push(saving);
            chosen.push(best);
        }
        let ids = (1..).filter(|id| !taken.contains(id));
        Ok(ids
            .zip(chosen)
            .zip(savings)
            .map(|((id, proposal), saving)| self.row(id, proposal, saving, reach))
            .collect())
    }

    /// The quota that `advice` would have saved, where the recorded readings support a figure.
    pub fn quota_savings(&self, advice: &[Advice]) -> Vec<QuotaSaving> {
        self.quotas.savings(|client| {
            advice.iter().filter(|row| row.client == Some(client)).map(|row| row.saving_usd).sum()
        })
    }

    /// What each of `open` would save alone, after all of `chosen`.
    pub(super) fn savings(&self, chosen: &[Proposal], open: &[Proposal]) -> Result<Vec<f64>> {
        let with = |mut scenario: Scenario, proposal: &Proposal| {
            proposal.targets.iter().for_each(|&target| scenario.add(target, &self.names.targets));
            scenario
        };
        let mut savings = vec![0.0; open.len()];
        self.each_trace(|trace| {
            let so_far =
                chosen.iter().filter(|proposal| proposal.covers(trace)).fold(Scenario::default(), with);
            let mut spend = None;
            for (proposal, saving) in
                open.iter().zip(&mut savings).filter(|(proposal, _)| proposal.covers(trace))
            {
                *saving += *spend.get_or_insert_with(|| so_far.spend(trace))
                    - with(so_far.clone(), proposal).spend(trace);
            }
        })?;
        Ok(savings)
    }

    fn proposals(&self, settings: &dyn Settings, reach: Reach) -> Vec<Proposal> {
        let mut groups: Vec<_> = self.evidence.iter().collect();
        groups.sort_by_key(|((client, target), _)| (client.map(Client::id), *target));
        let mut proposals = Vec::<Proposal>::new();
        for (&(client, id), by_place) in groups {
            let target = self.names.targets.get(id);
            for (scope, evidence) in self.scopes(client, target, by_place, reach) {
                let Some(proposal) = self.proposal(client, id, scope, evidence, settings) else { continue };
                let is_sibling = |other: &&mut Proposal| {
                    (other.client, &other.scope, &other.file) == (client, &proposal.scope, &proposal.file)
                        && [target, self.names.targets.get(other.targets[0])].map(Target::rule)
                            == [Rule::UnusedSkills; 2]
                };
                match proposals.iter_mut().find(is_sibling) {
                    Some(skills) => skills.add_skill(proposal),
                    None => proposals.push(proposal),
                }
            }
        }
        proposals
    }

    /// A change is for the user if several projects call for it and none speaks against it.
    fn scopes(
        &self,
        client: Option<Client>,
        target: &Target,
        by_place: &BTreeMap<u32, Evidence>,
        reach: Reach,
    ) -> Vec<(Scope, Evidence)> {
        let is_wanted = |scope: &Scope, evidence: &Evidence| {
            evidence.runs_that_used_it == 0
                && (!target.rule().is_in_setup() || self.is_still_sent(client, scope, evidence))
        };
        let overall = by_place.values().fold(Evidence::default(), Evidence::join);
        let fixes = client.and_then(|client| client.agent().fixes).filter(|_| target.fix().is_some());
        let has_project_file = fixes.is_none_or(|fixes| fixes.project_file.is_some());
        let is_one_file = matches!(target, Target::Instructions(file) if !file.starts_with(['~', '/']));
        let is_for_all =
            (by_place.len() > 1 || !has_project_file) && overall.runs_that_used_it == 0 && !is_one_file;
        let mut scopes = if reach == Reach::AllProjects && is_for_all {
            vec![(None, overall)]
        } else {
            by_place.iter().map(|(place, evidence)| (Some(vec![*place]), evidence.clone())).collect()
        };
        scopes.retain(|(scope, evidence)| is_wanted(scope, evidence));
        if reach == Reach::Team {
            let people = scopes.iter().flat_map(|(scope, _)| scope.iter().flatten().copied()).collect();
            let evidence =
                scopes.iter().map(|(_, evidence)| evidence).fold(Evidence::default(), Evidence::join);
            scopes = vec![(Some(people), evidence)];
        }
        scopes.retain(|(_, evidence)| evidence.runs >= LEAST_RUNS);
        scopes
    }

    /// False if a later run of the same kind went without it, as when the user has removed it already.
    fn is_still_sent(&self, client: Option<Client>, scope: &Scope, evidence: &Evidence) -> bool {
        let sign = self.sign(evidence);
        let places = self.last_seen.iter().filter(|(place, _)| place.0 == client && includes(scope, place.1));
        let is_later_without_it = |(toolset, began): (&u32, &i64)| {
            *began > evidence.last_sent_ms
                && sign.iter().all(|tool| self.names.toolsets.get(*toolset).contains(tool))
        };
        // For the user, one project that lacks it says nothing of the others.
        places.into_iter().any(|(_, last_seen)| !last_seen.iter().any(is_later_without_it))
    }

    /// The tools that every request with the target had, and that no fix removes. They tell the kind of run
    /// that carries it: a headless one lacks some of an interactive one's.
    pub(super) fn sign(&self, evidence: &Evidence) -> Vec<Label> {
        let mut toolsets = evidence.toolsets.iter().map(|&toolset| self.names.toolsets.get(toolset));
        let mut sign = toolsets.next().cloned().unwrap_or_default();
        toolsets.for_each(|toolset| sign.retain(|tool| toolset.contains(tool)));
        let rows = crate::agent::all().filter_map(|agent| agent.fixes).flat_map(|fixes| fixes.rows);
        rows.for_each(|fix| sign.retain(|tool| !fix.waste.removes_tool(tool)));
        // The tools that search or list MCP servers go with the last server.
        sign.retain(|tool| !["mcp", "search"].iter().any(|word| tool.to_ascii_lowercase().contains(word)));
        sign
    }

    fn proposal(
        &self,
        client: Option<Client>,
        id: TargetId,
        scope: Scope,
        evidence: Evidence,
        files: &dyn Settings,
    ) -> Option<Proposal> {
        let target = self.names.targets.get(id);
        // A name that was scrubbed or changed for the wire is not the one in the agent's settings.
        let is_plain =
            target.name().chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        let settings = if is_plain { target.settings() } else { Vec::new() };
        let name = scope.iter().flatten().next().map(|&place| &**self.names.places.get(place));
        let (file, step) = match client
            .filter(|_| !settings.is_empty())
            .map(|client| files.destination(client, name, &settings))
        {
            Some(Destination::Done) => return None,
            Some(Destination::File { path, shown }) => (Some(path), Some(format!("in {shown}"))),
            Some(Destination::ByHand { shown, reason }) => {
                (None, Some(format!("in {shown}, by hand: {reason}")))
            }
            None => (None, None),
        };
        Some(Proposal { client, settings, file, scope, targets: vec![id], evidence, step })
    }

    fn row(&self, id: u32, proposal: Proposal, saving_usd: f64, reach: Reach) -> Advice {
        let targets: Vec<_> = proposal.targets.iter().map(|&target| self.names.targets.get(target)).collect();
        let Words { title, evidence, step } = wording::of(&targets, &proposal.evidence);
        let is_toml = proposal.step.as_ref().is_some_and(|place| place.contains(".toml"));
        let mut places = Vec::from_iter(
            proposal.scope.iter().flatten().map(|&place| self.names.places.get(place).clone()),
        );
        places.sort();
        let (project, users) = if reach == Reach::Team { (None, places) } else { (places.pop(), Vec::new()) };
        Advice {
            id,
            rule_id: targets[0].rule(),
            client: proposal.client,
            project,
            users,
            title,
            evidence,
            step: proposal
                .step
                .as_ref()
                .map_or(step, |place| format!("{} {place}", wording::written(&proposal.settings, is_toml))),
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

impl Proposal {
    fn add_skill(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.settings.extend(other.settings);
        let (ours, theirs) = (&mut self.evidence, other.evidence);
        ours.runs = ours.runs.min(theirs.runs);
        ours.requests = ours.requests.max(theirs.requests);
        ours.tokens = [ours.tokens[0] + theirs.tokens[0], ours.tokens[1] + theirs.tokens[1]];
        ours.toolsets.extend(theirs.toolsets);
    }
}
