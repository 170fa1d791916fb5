//! `shim status`

use std::path::PathBuf;

use serde_json::json;

use super::target::{Place, Target, shown};
use crate::cli::output::{Exit, Level, document, print, status_line};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::{Hooks, State, git, plugin_enabled_in};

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
    /// Print one JSON document
    #[arg(long)]
    pub json: bool,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let mut found = self.look(self.project, environment)?;
        let mut project = self.project;
        if found.0 == State::Absent && !project {
            let in_project = self.look(true, environment)?;
            (found, project) =
                if in_project.0 == State::Absent { (found, false) } else { (in_project, true) };
        }
        let ((state, path), title) = (found, self.target.title());
        let install =
            format!("Run `shim install {}{}`.", self.target.id(), if project { " --project" } else { "" });
        let place = shown(&path, environment);
        print(&match state {
            _ if self.json => document(
                "status",
                "ok",
                &json!({ "client": self.target.id(), "state": state, "target": path.to_string_lossy() }),
            ),
            State::Installed => status_line(Level::Pass, &format!("{title} is installed, in {place}.")),
            State::Absent => status_line(Level::Warn, &format!("{title} is not installed. {install}")),
            State::Outdated => {
                status_line(Level::Warn, &format!("{title} in {place} is old or incomplete. {install}"))
            }
            State::Broken => status_line(
                Level::Fail,
                &format!("{title} in {place} calls a program that is gone. {install}"),
            ),
        })?;
        Ok(if state == State::Installed { Exit::Fine } else { Exit::Notable })
    }

    fn look(&self, project: bool, environment: &Environment) -> Result<(State, PathBuf)> {
        let place = self.target.place(project, environment)?;
        let either = |installed| if installed { State::Installed } else { State::Absent };
        let has_plugin =
            |hooks: &Hooks| hooks.switch_files().iter().any(|file| plugin_enabled_in(file).is_some());
        let state = match &place {
            Place::Hooks(hooks) => match hooks.inspect()?.state {
                State::Absent => either(has_plugin(hooks)),
                state => state,
            },
            Place::Git(repository) => either(git::runs_shim(&repository.hook()?)),
            Place::Files(files) => either(files.is_installed()?),
        };
        Ok((state, place.path()?))
    }
}
