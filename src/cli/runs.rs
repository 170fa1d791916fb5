//! What the commands that read runs share: the store, the prices and the report.

use std::path::Path;

use serde::Serialize;

use super::output::{self, Format, Level};
use crate::analysis::export::Team;
use crate::analysis::measure::whole_conversation;
use crate::analysis::pricing::Prices;
use crate::analysis::report::{Summary, html, text};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::record::Run;
use crate::record::hook::HookSummary;
use crate::record::store::{ByConversation, Earlier, Named, Skipped, Store};

pub const NOTHING_RECORDED: &str =
    "No run is on record. Make one with shim watch -- claude, or try shim demo.";
/// Each thread holds a few runs, so these two bound the memory.
const MAX_THREADS: usize = 8;
const RUNS_AHEAD: usize = 4;

pub struct Runs {
    pub store: Store,
    pub prices: Prices,
    /// With `--from`, these are read in place of the user's own.
    team: Option<Team>,
}

/// A run's summary, and what the hooks did in its conversations.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub summary: Summary,
    pub hooks: Option<HookSummary>,
}

impl Report {
    pub fn text(&self) -> String {
        text::run(&self.summary, &self.hook_lines())
    }

    pub fn write_html(&self, path: &Path) -> Result<()> {
        write_page(path, &html::page(&self.summary, &self.hook_lines()))
    }

    fn hook_lines(&self) -> Vec<String> {
        self.hooks.as_ref().map(text::hook_lines).unwrap_or_default()
    }
}

/// `text`, and under it the id of the run or conversation that it is about.
pub fn with_run_id(text: &str, summary: &Summary) -> String {
    format!("{text}\n{}\n", crate::terminal::wrapped(&summary.subject(), 0))
}

pub fn write_page(path: &Path, page: &str) -> Result<()> {
    let written =
        open_output(path).and_then(|mut file| std::io::Write::write_all(&mut file, page.as_bytes()));
    written.map_err(|cause| Failure::file(Code::OutputFailed, "write", path, &cause))
}

pub fn wrote(path: &Path) -> String {
    output::status_line(Level::Pass, &format!("Wrote {}.", path.display()))
}

/// A file that the user named for a report. It may be a pipe or a device, so it is written in place.
pub fn open_output(path: &Path) -> std::io::Result<std::fs::File> {
    crate::files::private().write(true).create(true).truncate(true).open(path)
}

impl Runs {
    pub fn open(environment: &Environment) -> Result<Self> {
        Ok(Self {
            store: Store::new(&environment.state_dir()),
            prices: Prices::load(&environment.config_dir())?,
            team: None,
        })
    }

    /// The runs that were exported to `folder`, or with none the user's own.
    pub fn open_from(folder: Option<&Path>, environment: &Environment) -> Result<Self> {
        Ok(Self { team: folder.map(Team::open).transpose()?, ..Self::open(environment)? })
    }

    /// The store, if the runs that are read come from it.
    fn own_store(&self) -> Option<&Store> {
        self.team.is_none().then_some(&self.store)
    }

    /// Where a run that is read alone finds those that it resumes.
    pub fn earlier(&self) -> &dyn Earlier {
        self.team.as_ref().map_or(&self.store, |team| team)
    }

    /// The same for each run of a period, if that is other than [`Self::earlier`].
    pub fn earlier_in_period(&self) -> Option<ByConversation<'_>> {
        self.own_store().map(ByConversation::new)
    }

    pub fn is_live(&self, id: &str) -> bool {
        self.own_store().is_some_and(|store| store.is_live(id))
    }

    /// What to say when a period held no request.
    pub fn why_empty(&self) -> &'static str {
        match (self.ids_since(None).is_ok_and(|ids| ids.is_empty()), &self.team) {
            (true, Some(_)) => {
                "That folder holds no exported run. Add some with shim export --out DIR --as NAME."
            }
            (true, None) => NOTHING_RECORDED,
            (false, _) => "No request is on record for that time. Try a longer --since.",
        }
    }

    /// What `name` means, or else the newest run. `None` if there are no runs.
    pub fn load(&self, name: Option<&str>) -> Result<Option<Run>> {
        match name {
            Some(name) => self.named(name).map(Some),
            None => self.store.ids()?.pop().map(|id| self.store.load(&id)).transpose(),
        }
    }

    /// A run, or a conversation put together from its runs.
    pub fn named(&self, name: &str) -> Result<Run> {
        if let Some(team) = &self.team {
            return team.load(&team.find(name)?);
        }
        match self.store.look_up(name)? {
            Named::Run(id) => self.store.load(&id),
            Named::Conversation(conversation, ids) => {
                let runs: Result<Vec<_>> = ids.iter().map(|id| self.store.load(id)).collect();
                Ok(whole_conversation(&conversation, runs?))
            }
        }
    }

    /// The ids of the runs that may hold something from `since` on.
    pub fn ids_since(&self, since: Option<jiff::Timestamp>) -> Result<Vec<String>> {
        if let Some(team) = &self.team {
            return Ok(team.ids_since(since));
        }
        let mut ids = self.store.ids()?;
        ids.retain(|id| {
            self.store.metadata(id).is_none_or(|file| crate::files::is_written_since(&file, since))
        });
        Ok(ids)
    }

    /// Gives `visit` each run in turn, and says whether it is live.
    pub fn each_run(&self, ids: &[String], format: Format, mut visit: impl FnMut(Run, bool)) -> Vec<Skipped> {
        self.map_runs(ids, format, |run, is_live| (run, is_live), |(run, is_live)| visit(run, is_live))
    }

    /// Loads the runs and does `work` on them on all cores, and gives `take` each result in the order of `ids`.
    /// A run that cannot be loaded, such as one in a newer format, is skipped and named, so that it does not
    /// hide the others.
    pub fn map_runs<T: Send>(
        &self,
        ids: &[String],
        format: Format,
        work: impl Fn(Run, bool) -> T + Sync,
        mut take: impl FnMut(T),
    ) -> Vec<Skipped> {
        let advance = output::progress("Reading runs {wide_bar} {pos} of {len}", ids.len() as u64);
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let load = &|id: &String| {
            // Asked first, so that a run that ends meanwhile is not taken for one that was killed.
            let is_live = self.is_live(id);
            self.team
                .as_ref()
                .map_or_else(|| self.store.load(id), |team| team.load(id))
                .map(|run| work(run, is_live))
        };
        let mut skipped = Vec::new();
        std::thread::scope(|scope| {
            let start = |first: usize| {
                let (sender, results) = std::sync::mpsc::sync_channel(RUNS_AHEAD);
                scope.spawn(move || {
                    ids.iter().skip(first).step_by(threads).all(|id| sender.send(load(id)).is_ok())
                });
                results
            };
            let workers = Vec::from_iter((0..threads).map(start));
            for (id, result) in
                ids.iter().zip(workers.iter().cycle().map_while(|results| results.recv().ok()))
            {
                match result {
                    Ok(value) => take(value),
                    Err(failure) => {
                        if format != Format::Json {
                            output::warn(&format!("A run was skipped. {failure}"));
                        }
                        skipped.push(Skipped { session: id.clone(), failure });
                    }
                }
                advance(1);
            }
        });
        skipped
    }

    pub fn report(&self, run: &Run) -> Report {
        let store = self.own_store();
        let summary =
            Summary { is_saved: store.is_some(), ..Summary::of(run, &self.prices, Some(self.earlier())) };
        Report { summary, hooks: store.and_then(|store| store.hooks_of(run)) }
    }
}
