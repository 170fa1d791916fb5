//! What `install` and `revert` share: showing a plan, asking, applying it and saying what was done.

use serde_json::{Value, json};

use super::consent::{ChangeStatus, Consent, DRY_RUN, described, files};
use super::output::{Exit, Format, Level, Status, print, status_line};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::Plan;
use crate::setup::target::{Place, Target};
use crate::terminal::counted;

#[derive(clap::Args)]
pub struct Options {
    /// A client, or git (a pre-commit hook), github (a workflow) or skill
    pub target: Target,
    /// Act on this repository, not on your account
    #[arg(long)]
    pub project: bool,
    #[command(flatten)]
    pub consent: Consent,
}

pub struct Change<'a> {
    pub command: &'static str,
    pub place: Place<'a>,
    pub plan: Plan,
    /// The sentence for when the plan has been applied, and the one for when it is empty.
    pub done: String,
    pub nothing_to_do: String,
    pub warnings: Vec<String>,
    pub next_step: Option<String>,
}

impl Change<'_> {
    pub fn carry_out(self, options: &Options, environment: &Environment) -> Result<Exit> {
        let (steps, consent) = (&self.plan.steps, &options.consent);
        if consent.format == Format::Text {
            print(
                &steps.iter().map(|step| described(step, consent.dry_run, environment)).collect::<String>(),
            )?;
            print(
                &self.place.caution().map(|caution| status_line(Level::Warn, caution)).unwrap_or_default(),
            )?;
        }
        let Some(status) = consent.apply(&self.plan)? else {
            return Ok(Exit::Notable);
        };
        consent
            .format
            .print(self.command, Status::Ok, &self.body(options.target, status)?, || self.lines(status))?;
        Ok(Exit::Fine)
    }

    fn lines(&self, status: ChangeStatus) -> String {
        let mut first = match status {
            ChangeStatus::Changed => self.done.clone(),
            ChangeStatus::Unchanged => self.nothing_to_do.clone(),
            ChangeStatus::Preview => DRY_RUN.into(),
        };
        if status == ChangeStatus::Changed && self.plan.replaced_legacy {
            first.push_str(" The Python tool's hooks are gone.");
        }
        if status == ChangeStatus::Changed && self.plan.preserved_hooks > 0 {
            first.push_str(&format!(" Kept {}.", counted(self.plan.preserved_hooks as u64, "other hook")));
        }
        let mut lines = status_line(Level::Pass, &first);
        lines.extend(self.warnings.iter().map(|warning| status_line(Level::Warn, warning)));
        if status != ChangeStatus::Preview
            && let Some(step) = &self.next_step
        {
            lines += &format!("Next {}\n", crate::terminal::wrapped(step, 5));
        }
        lines
    }

    fn body(&self, what: Target, status: ChangeStatus) -> Result<Value> {
        let (plan, target) = (&self.plan, self.place.path()?);
        Ok(json!({
            "action": status,
            "client": what.id(),
            "events": if let Target::Client(client) = what { client.event_names() } else { Vec::new() },
            "target": target.to_string_lossy(),
            "files": files(plan),
            "deleted_file": plan.steps.iter().any(|step| step.path() == target && step.verb() == "delete"),
            "preserved_hooks": plan.preserved_hooks,
            "replaced_legacy": plan.replaced_legacy,
            "warnings": self.place.caution().into_iter().chain(self.warnings.iter().map(String::as_str)).collect::<Vec<_>>(),
            "next_step": self.next_step,
        }))
    }
}
