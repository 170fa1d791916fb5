//! Advice on a period, as far as it depends on the files of this machine.

use std::path::{Path, PathBuf};

use crate::agent::Client;
use crate::agent::fixes::{Destination, Fixes, Setting};
use crate::analysis::advice::{Period, Prediction, Reach, Settings};
use crate::analysis::report::AdviceReport;
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::applied::{self, Applied};

pub fn report(
    period: &mut Period,
    is_team: bool,
    is_one_project: bool,
    environment: &Environment,
) -> Result<AdviceReport> {
    if is_team {
        return AdviceReport::of(period, &Unread::OfATeam { is_one_project }, Reach::Team, &[]);
    }
    let applied = Applied::<Prediction>::load(environment)?;
    applied.undone().iter().for_each(|(at, change)| period.note_undone(*at, change));
    let reach = if is_one_project { Reach::OneProject } else { Reach::AllProjects };
    AdviceReport::of(period, &OnDisk(environment), reach, &Vec::from_iter(applied.notes().cloned()))
}

/// The settings files on this machine.
struct OnDisk<'a>(&'a Environment);

impl OnDisk<'_> {
    fn folder(&self, project: &str) -> PathBuf {
        Path::new(project).strip_prefix("~").map_or(project.into(), |rest| self.0.home().join(rest))
    }
}

impl Settings for OnDisk<'_> {
    fn hold(&self, client: Client, project: &str, settings: &[Setting]) -> bool {
        applied::hold(client, &self.folder(project), settings, self.0)
    }

    fn destination(
        &self,
        client: Client,
        fixes: &Fixes,
        project: Option<&str>,
        settings: &[Setting],
    ) -> Destination {
        applied::destination(
            client,
            fixes,
            project.map(|name| self.folder(name)).as_deref(),
            settings,
            self.0,
        )
    }
}

/// Files that are not on this machine, of which only the usual places are known.
pub enum Unread {
    OfTheDemo,
    OfATeam { is_one_project: bool },
}

impl Settings for Unread {
    fn hold(&self, _: Client, _: &str, _: &[Setting]) -> bool {
        false
    }

    fn destination(&self, _: Client, fixes: &Fixes, _: Option<&str>, _: &[Setting]) -> Destination {
        let users = fixes.usual_user_file();
        match *self {
            Self::OfTheDemo => Destination::File { path: users.clone().into(), shown: users },
            Self::OfATeam { is_one_project } => {
                let shown = fixes.project_file.filter(|_| is_one_project).map_or(users, Into::into);
                Destination::ByHand { shown, reason: "each person has their own" }
            }
        }
    }
}
