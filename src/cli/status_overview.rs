//! `shim status` with no target.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::output::{Exit, Format, Level, Status, status_line};
use super::runs::Runs;
use super::since;
use crate::analysis::coverage::{ClientCoverage, Coverage, Recorded};
use crate::analysis::report::text::Page;
use crate::environment::Environment;
use crate::failure::Result;
use crate::record::store::Skipped;
use crate::setup::State;
use crate::setup::always_on::{self, Enabled};
use crate::setup::target::Target;
use crate::terminal::{counted, dollars, grouped, shown};

#[derive(Serialize)]
struct Overview {
    enabled: Option<Enabled>,
    installed: Vec<Installed>,
    coverage: Coverage,
    /// Each ends with what to do.
    warnings: Vec<String>,
    skipped: Vec<Skipped>,
}

/// As `shim status TARGET` gives it.
#[derive(Serialize)]
struct Installed {
    client: &'static str,
    state: State,
    target: String,
    project: bool,
}

pub fn run(format: Format, environment: &Environment) -> Result<Exit> {
    let (runs, since) = (Runs::open(environment)?, since::from_now(Some("7d"))?);
    let mut recorded = Recorded::since(since.unwrap_or_default());
    let skipped = runs.each_run(&runs.ids_since(since)?, format, |run, is_live| recorded.add(&run, is_live));
    let (enabled, coverage) = (always_on::enabled(environment), recorded.coverage(environment));
    let mut warnings = enabled.as_ref().map(|enabled| enabled.problems.clone()).unwrap_or_default();
    let installed = installed(environment, &mut warnings);
    warnings
        .extend(coverage.clients.iter().filter_map(|row| slipped_past(row, enabled.as_ref(), environment)));
    let overview = Overview { enabled, installed, coverage, warnings, skipped };
    format.print("status", Status::Ok, &overview, || overview.text())?;
    Ok(Exit::Fine)
}

/// All that `shim install` has put in the user's settings or in this project.
fn installed(environment: &Environment, warnings: &mut Vec<String>) -> Vec<Installed> {
    let mut found: Vec<Installed> = Vec::new();
    for &target in <Target as clap::ValueEnum>::value_variants() {
        for project in [false, true] {
            // Outside a repository, or in the home folder, some targets have no place.
            let Ok(place) = target.place(project, environment) else { continue };
            let (state, path) = match place.state().and_then(|state| Ok((state, place.path()?))) {
                Ok((State::Absent, _)) => continue,
                Ok(known) => known,
                Err(failure) => {
                    warnings.push(failure.to_string());
                    continue;
                }
            };
            let row =
                Installed { client: target.id(), state, target: path.to_string_lossy().into(), project };
            if found.iter().any(|other| (other.client, &other.target) == (row.client, &row.target)) {
                continue;
            }
            if state != State::Installed {
                warnings.push(super::status::sentence(target, state, project, &shown(&path, environment)).1);
            }
            found.push(row);
        }
    }
    warnings.dedup();
    found
}

fn slipped_past(
    row: &ClientCoverage,
    enabled: Option<&Enabled>,
    environment: &Environment,
) -> Option<String> {
    let (title, id) = (row.client.title(), row.client.id());
    if let Some(error) = &row.error {
        return Some(format!(
            "The conversations of {title} are not counted. {error} Start {id} once, and try again."
        ));
    }
    let last = row.last_unmeasured_at?;
    let step = match enabled.filter(|enabled| enabled.choice.clients.contains(&row.client)) {
        None => format!("Run shim enable {id}."),
        Some(_) if always_on::enabled_at(row.client, environment).is_some_and(|began| last < began) => {
            "That was before shim enable, so there is nothing to do.".to_owned()
        }
        Some(enabled) if !enabled.problems.is_empty() => "Mend what is named above.".to_owned(),
        Some(_) if !always_on::is_on_path(environment) => {
            "This terminal does not have the launchers: open a new one, and restart your editor.".to_owned()
        }
        Some(_) => format!(
            "Restart any terminal or editor that was open before shim enable. In a script, or wherever it is started by its path, use shim watch -- {id}."
        ),
    };
    let missed = counted(row.seen - row.measured, "conversation");
    Some(format!("{title} had {missed} unmeasured, last on {}. {step}", local(last)))
}

fn local(at: Timestamp) -> String {
    TimeZone::system().to_datetime(at).strftime("%a %-d %b at %H:%M").to_string()
}

impl Overview {
    fn text(&self) -> String {
        let mut page = Page::default();
        let mut say = |lead, text: &str| page.paragraph(anstyle::Style::new().bold(), lead, text);
        match &self.enabled {
            Some(Enabled { choice, editors, .. }) => {
                say(
                    "Enabled    ",
                    &Vec::from_iter(choice.clients.iter().map(|client| client.title())).join(", "),
                );
                if !editors.is_empty() {
                    say("Editors    ", &editors.join(", "));
                }
                let extras = [
                    choice.gates.block_secret.then(|| "credentials are blocked".to_owned()),
                    choice.gates.max_spend_usd.map(|limit| format!("a limit of {} a run", dollars(limit))),
                    choice.status_line.then(|| "the status line".to_owned()),
                ];
                let extras: Vec<_> = extras.into_iter().flatten().collect();
                if !extras.is_empty() {
                    say("With       ", &extras.join(", "));
                }
            }
            None => say("Enabled    ", "nothing. To measure every conversation, run shim enable."),
        }
        let name = |row: &Installed| {
            let title = crate::agent::Client::from_id(row.client).map_or(row.client, |client| client.title());
            format!("{title}{}", if row.project { " (this project)" } else { "" })
        };
        match &self.installed[..] {
            [] => say("Installed  ", "nothing. To keep secrets from the model, run shim install CLIENT."),
            rows => say("Installed  ", &Vec::from_iter(rows.iter().map(name)).join(", ")),
        }
        let Coverage { measured, seen, clients, .. } = &self.coverage;
        if *seen == 0 {
            say("Measured   ", "no client has had a conversation in the last 7 days.");
        } else {
            say(
                "Measured   ",
                &format!("{} of {} in the last 7 days", grouped(*measured), counted(*seen, "conversation")),
            );
            let cells = |row: &ClientCoverage| {
                let last = row.last_unmeasured_at.map(local).unwrap_or_default();
                vec![row.client.title().to_owned(), grouped(row.measured), grouped(row.seen), last]
            };
            let rows = clients.iter().filter(|row| row.seen > 0).map(cells);
            page.figures("By client", &["measured", "seen", "last unmeasured"], rows);
        }
        if !self.warnings.is_empty() {
            page.gap();
        }
        self.warnings.iter().fold(page.finish(), |text, warning| text + &status_line(Level::Warn, warning))
    }
}
