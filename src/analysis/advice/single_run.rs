//! The same rows of fixes, for the findings of one run.

use super::evidence::Evidence;
use super::lifetimes::Caches;
use super::replay::Scenario;
use super::target::{Rule, Target};
use super::tracer::{Names, Tracer};
use super::what_if::Questions;
use super::wording::{self, Change};
use crate::agent::fixes::Waste;
use crate::analysis::measure::Profile;
use crate::analysis::pricing::{Cost, Prices};

/// What one change would have saved in one run.
pub struct RunAdvice {
    pub rule: Rule,
    /// The tool, the server or the file that it is about.
    pub name: String,
    pub saving_usd: f64,
    /// Its size in one request, and the requests that carried it.
    pub size: u64,
    pub requests: u64,
    /// It would also have prevented a miss.
    pub prevents_a_miss: bool,
    /// `None` if no setting does it.
    pub step: Option<(String, Vec<Change>)>,
}

/// The largest saving first.
pub fn of_run(profile: &Profile, costs: &[Option<Cost>], prices: &Prices) -> Vec<RunAdvice> {
    let (mut names, questions) = (Names::default(), &Questions::default());
    let caches = &mut Caches::default();
    let trace = Tracer { profile, prices, costs, questions, since: None, names: &mut names, caches }.trace();
    let fixes = trace.client.and_then(|client| client.agent().fixes);
    let file = fixes.map(|fixes| fixes.project_file.map_or(fixes.usual_user_file(), Into::into));
    let advice = |&id: &u32| {
        let target = names.targets.get(id);
        let (mut scenario, mut evidence) = (Scenario::default(), Evidence::default());
        scenario.add(id, &names.targets);
        evidence.add_run(id, target, &trace);
        let (settings, mut misses) =
            (target.settings(), trace.requests.iter().filter_map(|request| request.miss.as_ref()));
        let step = file.as_ref().filter(|_| !settings.is_empty()).map(|file| {
            (
                format!("{} in {file}", wording::written(&settings, file.ends_with(".toml"))),
                Change::all(file, &settings),
            )
        });
        let name = match target.waste() {
            Some(
                Waste::Tools { title, .. }
                | Waste::InnerTool { title, .. }
                | Waste::LongResults { noun: title, .. },
            ) => title,
            _ => target.name(),
        };
        RunAdvice {
            rule: target.rule(),
            name: name.to_owned(),
            saving_usd: trace.spend() - scenario.spend(&trace),
            size: evidence.size().iter().sum(),
            requests: evidence.requests,
            prevents_a_miss: misses.any(|miss| miss.culprit == Some(id)),
            step,
        }
    };
    let is_wanted = |id: &&u32| {
        let target: &Target = names.targets.get(**id);
        !trace.used.contains(id)
            && !matches!(target.rule(), Rule::UnusedSkills | Rule::SideCalls | Rule::CacheMiss)
    };
    let mut all: Vec<_> = trace.sent.iter().filter(is_wanted).map(advice).collect();
    all.sort_by(|one, other| other.saving_usd.total_cmp(&one.saving_usd));
    all
}
