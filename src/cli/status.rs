//! `shim status`

use serde_json::json;

use super::output::{Exit, Format, Level, Status, status_line};
use super::status_overview;
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::State;
use crate::setup::target::Target;
use crate::terminal::shown;

/// Say what is enabled and installed, and how much of the week was measured
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim status\n  shim status claude")]
pub struct Arguments {
    /// Say only whether shim is installed for this: a client, or git, github or skill
    #[arg(value_name = "TARGET")]
    target: Option<Target>,
    /// Look only in this repository
    #[arg(long, requires = "target")]
    project: bool,
    #[command(flatten)]
    pub format: Format,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let Some(target) = self.target else { return status_overview::run(self.format, environment) };
        let mut project = self.project;
        let mut place = target.place(project, environment)?;
        if !project && place.state()? == State::Absent {
            let in_project = target.place(true, environment)?;
            if in_project.state()? != State::Absent {
                project = true;
                place = in_project;
            }
        }
        let (state, path) = (place.state()?, place.path()?);
        let (level, sentence) = sentence(target, state, project, &shown(&path, environment));
        let body = json!({ "client": target.id(), "state": state, "target": path.to_string_lossy() });
        self.format.print("status", Status::Ok, &body, || status_line(level, &sentence))?;
        Ok(if state == State::Installed { Exit::Fine } else { Exit::Notable })
    }
}

/// `place` is the file that was looked at, as a person would type it.
pub(super) fn sentence(target: Target, state: State, project: bool, place: &str) -> (Level, String) {
    let title = target.title();
    let install = format!("Run `shim install {}{}`.", target.id(), if project { " --project" } else { "" });
    match state {
        State::Installed => (Level::Pass, format!("{title} is installed, in {place}.")),
        State::Absent => (Level::Warn, format!("{title} is not installed. {install}")),
        State::Outdated => (Level::Warn, format!("{title} in {place} is old or incomplete. {install}")),
        State::Broken => (Level::Fail, format!("{title} in {place} calls a program that is gone. {install}")),
    }
}
