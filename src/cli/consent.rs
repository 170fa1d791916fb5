//! What every command that edits a user's files shares: showing a plan, asking and applying it.

use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::output::{Format, Level, confirm, print, status_line};
use crate::detect::{Detector, Numbering, Reveal, redact};
use crate::environment::Environment;
use crate::failure::Result;
use crate::setup::{Plan, Step};
use crate::terminal::{counted, printable, shown};

pub const DRY_RUN: &str = "This was a dry run. Nothing was changed.";
/// Plugin code is too long to review in a terminal, and is the same as under plugins/ in the source.
const MAX_SHOWN_LINES: usize = 100;

#[derive(clap::Args)]
pub struct Consent {
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeStatus {
    Changed,
    Unchanged,
    Preview,
}

impl Consent {
    /// Asks, and applies the plan. `None` if the person declined, which they are told.
    pub fn apply(&self, plan: &Plan) -> Result<Option<ChangeStatus>> {
        if plan.is_empty() {
            Ok(Some(ChangeStatus::Unchanged))
        } else if self.dry_run {
            Ok(Some(ChangeStatus::Preview))
        } else if confirm("Go ahead?", self.yes, self.format)? {
            plan.apply().map(|()| Some(ChangeStatus::Changed))
        } else {
            print(&status_line(Level::Warn, "Nothing was changed.")).map(|()| None)
        }
    }
}

/// What a plan does to each file, for JSON.
pub fn files(plan: &Plan) -> Vec<Value> {
    plan.steps
        .iter()
        .map(|step| json!({ "action": step.verb(), "path": step.path().to_string_lossy() }))
        .collect()
}

pub fn described(step: &Step, in_full: bool, environment: &Environment) -> String {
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
