//! What `enable` and `disable` share: showing the plan, asking, applying it and saying what now holds.

use serde::Serialize;
use serde_json::Value;

use super::consent::{ChangeStatus, Consent, DRY_RUN, described, files};
use super::output::{Exit, Format, Level, Status, print, status_line};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::always_on::{Choice, Proposal};
use crate::terminal::{counted, shown, wrapped};

pub struct Change {
    pub command: &'static str,
    /// What is enabled afterwards.
    pub choice: Choice,
    pub proposal: Proposal,
}

#[derive(Serialize)]
struct Document<'a> {
    action: ChangeStatus,
    #[serde(flatten)]
    choice: &'a Choice,
    editors: &'a [String],
    files: Vec<Value>,
    warnings: &'a [String],
}

impl Change {
    pub fn carry_out(self, consent: &Consent, environment: &Environment) -> Result<Exit> {
        let Proposal { plan, editors, warnings } = &self.proposal;
        if consent.format == Format::Text {
            print(&self.preview(consent.dry_run, environment))?;
        }
        let Some(action) = consent.apply(plan)? else {
            return Ok(Exit::Notable);
        };
        let document = Document { action, choice: &self.choice, editors, files: files(plan), warnings };
        consent.format.print(self.command, Status::Ok, &document, || self.lines(action))?;
        Ok(Exit::Fine)
    }

    /// The user's files one by one, and shim's own in one line.
    fn preview(&self, in_full: bool, environment: &Environment) -> String {
        let folder = environment.scripts_dir();
        let (ours, theirs): (Vec<_>, Vec<_>) =
            self.proposal.plan.steps.iter().partition(|step| step.path().starts_with(&folder));
        let mut text: String = theirs.iter().map(|step| described(step, in_full, environment)).collect();
        for verb in ["create", "edit", "delete"] {
            let count = ours.iter().filter(|step| step.verb() == verb).count() as u64;
            if count > 0 {
                text += &format!(
                    "{verb:6} {} of shim's own in {}\n",
                    counted(count, "file"),
                    shown(&folder, environment)
                );
            }
        }
        text
    }

    fn lines(&self, action: ChangeStatus) -> String {
        let is_off = self.choice.clients.is_empty();
        let first = match (action, is_off) {
            (ChangeStatus::Preview, _) => DRY_RUN.to_owned(),
            (ChangeStatus::Unchanged, true) => "Nothing is enabled.".to_owned(),
            (ChangeStatus::Changed, true) => {
                "Your agents now start without shim. The stored runs stay.".to_owned()
            }
            (ChangeStatus::Unchanged, false) => format!("Nothing had to change. {}", self.what_holds()),
            (ChangeStatus::Changed, false) => self.what_holds(),
        };
        let mut lines = status_line(Level::Pass, &first);
        lines.extend(self.proposal.warnings.iter().map(|warning| status_line(Level::Warn, warning)));
        if action == ChangeStatus::Changed && self.command == "enable" {
            let step = "Open a new terminal and use your agent as always. `shim report` shows the last run, and `shim disable` undoes this.";
            lines += &format!("Next {}\n", wrapped(step, 5));
        }
        lines
    }

    fn what_holds(&self) -> String {
        let Choice { clients, shells, gates, .. } = &self.choice;
        let clients = Vec::from_iter(clients.iter().map(|client| client.title())).join(", ");
        let lists = [
            ("Shells", Vec::from_iter(shells.iter().map(ToString::to_string))),
            ("Editors", self.proposal.editors.clone()),
            ("Gates", gates.options()),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        lists.fold(format!("shim watches {clients}."), |text, (name, items)| {
            format!("{text} {name}: {}.", items.join(", "))
        })
    }
}
