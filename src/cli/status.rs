//! `shim status`

use serde_json::json;

use super::output::{Exit, Format, Level, Status, status_line};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::State;
use crate::setup::target::Target;
use crate::terminal::shown;

/// Say whether shim is installed for a client, git, github or skill
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shim status claude")]
pub struct Arguments {
    /// A client, or git, github or skill
    #[arg(value_name = "TARGET")]
    target: Target,
    /// Look only in this repository
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    pub format: Format,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let mut project = self.project;
        let mut place = self.target.place(project, environment)?;
        if !project && place.state()? == State::Absent {
            let in_project = self.target.place(true, environment)?;
            if in_project.state()? != State::Absent {
                project = true;
                place = in_project;
            }
        }
        let (state, path, title) = (place.state()?, place.path()?, self.target.title());
        let install =
            format!("Run `shim install {}{}`.", self.target.id(), if project { " --project" } else { "" });
        let place = shown(&path, environment);
        let (level, sentence) = match state {
            State::Installed => (Level::Pass, format!("{title} is installed, in {place}.")),
            State::Absent => (Level::Warn, format!("{title} is not installed. {install}")),
            State::Outdated => (Level::Warn, format!("{title} in {place} is old or incomplete. {install}")),
            State::Broken => {
                (Level::Fail, format!("{title} in {place} calls a program that is gone. {install}"))
            }
        };
        let body = json!({ "client": self.target.id(), "state": state, "target": path.to_string_lossy() });
        self.format.print("status", Status::Ok, &body, || status_line(level, &sentence))?;
        Ok(if state == State::Installed { Exit::Fine } else { Exit::Notable })
    }
}
