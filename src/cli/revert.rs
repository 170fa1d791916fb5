//! `shim revert`

use super::hook_change::{Change, Options};
use super::output::Exit;
use crate::environment::Environment;
use crate::failure::Result;

/// Remove what `shim install` added, and nothing else
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shim revert claude\n  shim revert git --yes")]
pub struct Arguments {
    #[command(flatten)]
    pub options: Options,
}

impl Arguments {
    pub fn run(self, environment: &Environment) -> Result<Exit> {
        let target = self.options.target;
        let place = target.place(self.options.project, environment)?;
        let plan = place.revert()?;
        let path = crate::terminal::shown(&place.path()?, environment);
        let (done, nothing_to_do) =
            (format!("Removed {}.", target.title()), format!("{} is not in {path}.", target.title()));
        let change = Change {
            command: "revert",
            place,
            plan,
            done,
            nothing_to_do,
            warnings: Vec::new(),
            next_step: None,
        };
        change.carry_out(&self.options, environment)
    }
}
