//! Where `shim advise` says that a change goes.

use std::path::Path;

use crate::agent::Client;
use crate::agent::fixes::{Destination, Setting};
use crate::analysis::advice::Settings;
use crate::environment::Environment;
use crate::setup::applied;

/// The settings files on this machine.
pub struct OnDisk<'a>(pub &'a Environment);

impl Settings for OnDisk<'_> {
    fn destination(&self, client: Client, project: Option<&str>, settings: &[Setting]) -> Destination {
        let folder = |name: &str| {
            Path::new(name).strip_prefix("~").map_or(name.into(), |rest| self.0.home().join(rest))
        };
        applied::destination(client, project.map(folder).as_deref(), settings, self.0)
    }
}

/// The files of a team's members, of which only the usual places are known.
pub struct OfOthers {
    pub is_one_project: bool,
}

impl Settings for OfOthers {
    fn destination(&self, client: Client, _: Option<&str>, _: &[Setting]) -> Destination {
        client.agent().fixes.map_or(Destination::Done, |fixes| {
            let project_file = fixes.project_file.filter(|_| self.is_one_project);
            let shown = project_file.map_or_else(|| fixes.usual_user_file(), Into::into);
            Destination::ByHand { shown, reason: "each person has their own" }
        })
    }
}
