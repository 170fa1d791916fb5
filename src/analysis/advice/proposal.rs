//! The changes that the evidence calls for, and whom each is for: the user, one project, or some of a team.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::LEAST_RUNS;
use super::evidence::Evidence;
use super::period::Period;
use super::target::{Rule, Target, TargetId};
use super::trace::Trace;
use crate::agent::Client;
use crate::agent::fixes::{Destination, Fixes, Setting};
use crate::record::Label;

/// What the user's files say, which this module does not read itself. A project goes by its recorded name.
pub trait Settings {
    /// Whether `settings` are in force in that project already.
    fn hold(&self, client: Client, project: &str, settings: &[Setting]) -> bool;
    /// Where `settings` would go: for a project, or for the user.
    fn destination(
        &self,
        client: Client,
        fixes: &Fixes,
        project: Option<&str>,
        settings: &[Setting],
    ) -> Destination;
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

/// One change, for the runs of one client.
#[derive(Clone)]
pub struct Proposal {
    pub client: Option<Client>,
    pub settings: Vec<Setting>,
    pub file: Option<PathBuf>,
    /// The project whose settings it goes in.
    pub(super) project: Option<Label>,
    /// Each target, with the [places](Trace::place) that it would be taken out of, in order. There are several
    /// if they are skills.
    pub(super) targets: Vec<(TargetId, Vec<u32>)>,
    pub(super) evidence: Evidence,
    /// Completes a step that names the settings: `in FILE`.
    pub(super) destination: Option<String>,
}

impl Proposal {
    pub(super) fn targets_in(&self, trace: &Trace) -> impl Iterator<Item = TargetId> {
        let covers =
            |places: &[u32]| self.client == trace.client && places.binary_search(&trace.place).is_ok();
        self.targets.iter().filter(move |(_, places)| covers(places)).map(|(target, _)| *target)
    }

    pub(super) fn places(&self) -> impl Iterator<Item = u32> {
        self.targets.iter().flat_map(|(_, places)| places).copied()
    }

    /// Whether both set one key, as the two lifetimes do, in one file or for one place.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        let sets = |key: &[String]| other.settings.iter().any(|set| !set.is_item && set.key == key);
        let shares_a_place = || self.places().any(|place| other.places().any(|theirs| theirs == place));
        self.client == other.client
            && self.settings.iter().any(|setting| sets(&setting.key))
            && (self.file.is_some() && self.file == other.file || shares_a_place())
    }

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

impl Period<'_> {
    pub(super) fn proposals(&self, files: &dyn Settings, reach: Reach) -> Vec<Proposal> {
        let mut groups: Vec<_> = self.evidence.iter().collect();
        groups.sort_by_key(|((client, target), _)| (client.map(Client::id), *target));
        let is_skill = |one: &Proposal| self.names.targets.get(one.targets[0].0).rule() == Rule::UnusedSkills;
        let mut all = Vec::<Proposal>::new();
        for (&(client, id), by_place) in groups {
            for proposal in self.proposals_for(client, id, by_place, files, reach) {
                let is_sibling = |other: &&mut Proposal| {
                    (other.client, &other.project, &other.file) == (client, &proposal.project, &proposal.file)
                        && is_skill(&proposal)
                        && is_skill(other)
                        && (reach != Reach::Team || other.targets[0].1 == proposal.targets[0].1)
                };
                match all.iter_mut().find(is_sibling) {
                    Some(skills) => skills.add_skill(proposal),
                    None => all.push(proposal),
                }
            }
        }
        all
    }

    /// A change is for the user if several projects call for it and none speaks against it. A place that is
    /// rid of the waste already adds neither evidence nor saving.
    fn proposals_for(
        &self,
        client: Option<Client>,
        id: TargetId,
        by_place: &BTreeMap<u32, Evidence>,
        files: &dyn Settings,
        reach: Reach,
    ) -> Vec<Proposal> {
        let target = self.names.targets.get(id);
        let settings = target.settings();
        let configured = client.filter(|_| !settings.is_empty());
        let calls_for_it = |place: &u32| {
            let evidence = &by_place[place];
            evidence.runs_that_used_it == 0
                && (!target.rule().is_in_setup() || self.is_still_sent(client, *place, target, evidence))
                && !configured
                    .is_some_and(|client| files.hold(client, self.names.places.get(*place), &settings))
        };
        let places = Vec::from_iter(by_place.keys().copied().filter(calls_for_it));
        let fixes = client.and_then(|client| client.agent().fixes).filter(|_| target.fix().is_some());
        let has_project_file = fixes.is_none_or(|fixes| fixes.project_file.is_some());
        let is_one_file = matches!(target, Target::Instructions(file) if !file.starts_with(['~', '/']));
        let is_for_all = match reach {
            Reach::AllProjects => {
                (places.len() > 1 || !has_project_file)
                    && by_place.values().all(|evidence| evidence.runs_that_used_it == 0)
                    && !is_one_file
            }
            Reach::OneProject => false,
            Reach::Team => true,
        };
        let propose = |places: &[u32]| {
            let evidence =
                places.iter().map(|place| &by_place[place]).fold(Evidence::default(), Evidence::join);
            if evidence.runs < LEAST_RUNS {
                return None;
            }
            let project = (!is_for_all).then(|| self.names.places.get(places[0]).clone());
            let (file, destination) = match configured
                .zip(fixes)
                .map(|(client, fixes)| files.destination(client, fixes, project.as_deref(), &settings))
            {
                Some(Destination::File { path, shown }) => (Some(path), Some(format!("in {shown}"))),
                Some(Destination::ByHand { shown, reason }) => {
                    (None, Some(format!("in {shown}, by hand: {reason}")))
                }
                None => (None, None),
            };
            let targets = vec![(id, places.to_vec())];
            Some(Proposal {
                client,
                settings: settings.clone(),
                file,
                project,
                targets,
                evidence,
                destination,
            })
        };
        places.chunks(if is_for_all { usize::MAX } else { 1 }).filter_map(propose).collect()
    }

    /// False if a later run of the same kind went without it, as when the user has removed it already.
    fn is_still_sent(
        &self,
        client: Option<Client>,
        place: u32,
        target: &Target,
        evidence: &Evidence,
    ) -> bool {
        let since = evidence.last_sent_ms.max(self.undone_ms.get(target).copied().unwrap_or(0));
        let sign = self.sign(evidence);
        !self.last_seen[&(client, place)].iter().any(|(toolset, began)| {
            *began > since && sign.iter().all(|tool| self.names.toolsets.get(*toolset).contains(tool))
        })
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
}
