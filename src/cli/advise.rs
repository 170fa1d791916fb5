//! `shim advise`.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::advise_change::{self, Ids};
use super::advise_settings;
use super::consent::Consent;
use super::output::{Exit, Status};
use super::runs::Runs;
use super::since;
use crate::analysis::advice::{Period, Question};
use crate::analysis::export;
use crate::analysis::report::{AdviceReport, text};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::project::Project;
use crate::record::Label;
use crate::record::store::Skipped;

const USUAL_PERIOD: &str = "30d";

/// Rank the changes that would cut your bill, apply them, and see what they saved
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shim advise\n  shim advise --apply 1,2\n  shim advise --what-if ttl=1h\n  shim advise --undo all"
)]
#[command(mut_arg("dry_run", |flag| flag.requires("change")), mut_arg("yes", |flag| flag.requires("change")))]
pub struct Arguments {
    /// From this date, or for this long
    #[arg(long, value_name = "WHEN", default_value = USUAL_PERIOD)]
    since: String,
    /// Only the runs in this project
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Read the runs that people exported to this folder, not your own
    #[arg(long, value_name = "DIR", conflicts_with = "change")]
    from: Option<PathBuf>,
    /// Make these changes, or `all` that cannot alter the agent's answers
    #[arg(long, value_name = "IDS", group = "change")]
    apply: Option<Ids>,
    /// Take back these applied changes, or `all`
    #[arg(long, value_name = "IDS", group = "change")]
    undo: Option<Ids>,
    /// Price the period under ttl=1h, ttl=5m, model=ID, subagent-model=ID, compact-at=TOKENS or without=PART
    #[arg(long, value_name = "CHANGE", conflicts_with = "change")]
    what_if: Vec<Question>,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Serialize)]
struct Document<'a> {
    since: Option<Timestamp>,
    #[serde(flatten)]
    report: &'a AdviceReport,
    skipped: &'a [Skipped],
}

impl Arguments {
    pub fn run(&self, environment: &Environment) -> Result<Exit> {
        if let Some(ids) = &self.undo {
            return advise_change::undo(ids, &self.consent, environment);
        }
        let (runs, since) =
            (Runs::open_from(self.from.as_deref(), environment)?, since::from_now(Some(&self.since))?);
        let project = self.project.as_deref().map(|folder| project_name(folder, environment)).transpose()?;
        let project =
            project.map(|name| if self.from.is_some() { export::project_name(&name) } else { name });
        let (mut period, mut added) = (Period::new(since, self.what_if.clone(), &runs.prices), Ok(()));
        let skipped = runs.each_run(&runs.ids_since(since)?, self.consent.format, |run, _| {
            if added.is_ok() && project.as_ref().is_none_or(|project| *project == run.start.project) {
                added = period.add(&run);
            }
        });
        added?;
        period.is_complete &= skipped.is_empty();
        let is_one_project = project.is_some();
        let report = advise_settings::report(&mut period, self.from.is_some(), is_one_project, environment)?;
        if let Some(ids) = self.apply.as_ref().filter(|_| report.runs > 0) {
            return advise_change::apply(ids, &report.advice, &period, &self.consent, environment);
        }
        let document = Document { since, report: &report, skipped: &skipped };
        if report.runs == 0 && (report.applied.is_empty() || self.apply.is_some()) {
            let none_there = "No request is on record for that time and project. Try a longer --since.";
            let warning = if is_one_project { none_there } else { runs.why_empty() };
            return self.consent.format.print_empty("advise", &document, warning);
        }
        self.consent.format.print("advise", Status::Ok, &document, || {
            text::advice(&report, &self.period(), &self.selection())
        })?;
        Ok(Exit::Fine)
    }

    /// The options without which the numbers of the changes would mean others.
    fn selection(&self) -> String {
        let since = (self.since != USUAL_PERIOD).then(|| ("since", self.since.clone()));
        let project = self.project.as_ref().map(|folder| ("project", folder.display().to_string()));
        let option = |(name, value): (_, String)| format!(" --{name} {}", crate::setup::quoted(&value));
        since.into_iter().chain(project).map(option).collect()
    }

    fn period(&self) -> String {
        match (self.since.strip_suffix('d').and_then(|days| days.parse::<u32>().ok()), self.since.trim()) {
            (Some(days @ 2..), _) => format!("Last {days} days"),
            (_, span) if span.starts_with(|first: char| first.is_ascii_digit()) && !span.contains('-') => {
                format!("Last {span}")
            }
            (_, date) => format!("Since {date}"),
        }
    }
}

/// The name under which a run in `folder` is recorded.
fn project_name(folder: &Path, environment: &Environment) -> Result<Label> {
    let folder = environment.cwd().join(folder);
    let folder =
        folder.canonicalize().map_err(|cause| Failure::file(Code::NotAProject, "find", &folder, &cause))?;
    let project = Project::open(crate::settings::Settings::load(environment)?, &folder, environment);
    Ok(project.scrubber().path(&project.main_folder()))
}
