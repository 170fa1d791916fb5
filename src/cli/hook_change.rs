//! What `install` and `revert` share: showing a plan, asking, applying it and saying what was done.

use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::output::{Exit, Format, Level, Status, confirm, print, status_line};
use crate::detect::{Detector, Numbering, Reveal, redact};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::target::{Place, Target};
use crate::setup::{Plan, Step};
use crate::terminal::{counted, printable, shown};

/// Plugin code is too long to review in a terminal, and is the same as under plugins/ in the source.
const MAX_SHOWN_LINES: usize = 100;

#[derive(clap::Args)]
pub struct Options {
    /// A client, or git (a pre-commit hook), github (a workflow) or skill
    pub target: Target,
    /// Act on this repository, not on your account
    #[arg(long)]
    pub project: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pub format: Format,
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

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ChangeStatus {
    Changed,
    Unchanged,
    Preview,
}

impl ChangeStatus {
    /// Asks, and applies the plan. `None` if the person declined, which they are told.
    pub(super) fn after(plan: &Plan, is_dry_run: bool, yes: bool, format: Format) -> Result<Option<Self>> {
        if plan.is_empty() {
            Ok(Some(Self::Unchanged))
        } else if is_dry_run {
            Ok(Some(Self::Preview))
        } else if confirm("Go ahead?", yes, format)? {
            plan.apply().map(|()| Some(Self::Changed))
        } else {
            print(&status_line(Level::Warn, "Nothing was changed.")).map(|()| None)
        }
    }
}

/// What a plan does to each file, for JSON.
pub(super) fn files(plan: &Plan) -> Vec<Value> {
    plan.steps
        .iter()
        .map(|step| json!({ "action": step.verb(), "path": step.path().to_string_lossy() }))
        .collect()
}

impl Change<'_> {
    pub fn carry_out(self, options: &Options, environment: &Environment) -> Result<Exit> {
        let steps = &self.plan.steps;
        if options.format == Format::Text {
            print(
                &steps.iter().map(|step| described(step, options.dry_run, environment)).collect::<String>(),
            )?;
            print(
                &self.place.caution().map(|caution| status_line(Level::Warn, caution)).unwrap_or_default(),
            )?;
        }
        let Some(status) = ChangeStatus::after(&self.plan, options.dry_run, options.yes, options.format)?
        else {
            return Ok(Exit::Notable);
        };
        options
            .format
            .print(self.command, Status::Ok, &self.body(options.target, status)?, || self.lines(status))?;
        Ok(Exit::Fine)
    }

    fn lines(&self, status: ChangeStatus) -> String {
        let mut first = match status {
            ChangeStatus::Changed => self.done.clone(),
            ChangeStatus::Unchanged => self.nothing_to_do.clone(),
            ChangeStatus::Preview => "This was a dry run. Nothing was changed.".into(),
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

pub(super) fn described(step: &Step, in_full: bool, environment: &Environment) -> String {
    let heading = format!("{:6} {}", step.verb(), shown(step.path(), environment));
    match step {
        Step::Rename { from, .. } => format!("{heading} (from {})\n", shown(from, environment)),
        Step::Write { before, after, .. } if in_full => {
            format!(
                "{heading}\n{}",
                changed_lines(before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default())
            )
        }
        Step::Write { .. } => heading + "\n",
    }
}

/// A changed line may also hold the user's own settings, and those hold keys.
fn changed_lines(before: &str, after: &str) -> String {
    let diff = TextDiff::from_lines(before, after);
    let changes = diff.iter_all_changes().filter(|change| change.tag() != ChangeTag::Equal);
    let lines: Vec<_> = changes
        .map(|change| {
            format!("  {} {}\n", change.tag(), printable(&change.value().trim_end().replace('\t', "  ")))
        })
        .collect();
    if lines.len() > MAX_SHOWN_LINES && (before.is_empty() || after.is_empty()) {
        return format!("    ({})\n", counted(lines.len() as u64, "line"));
    }
    let (text, mut numbering) = (lines.concat(), Numbering::default());
    let findings = Detector::new(crate::detect::Entities::CREDENTIALS).scan(text.as_bytes());
    let redacted = redact(text.as_bytes(), &findings, &Reveal::default(), |found, value| {
        numbering.number(found.entity, value)
    });
    String::from_utf8_lossy(&redacted).into_owned()
}
