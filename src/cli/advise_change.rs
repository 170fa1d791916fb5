//! `shim advise --apply` and `--undo`: showing the plan, asking, applying it and saying what was done.

use std::str::FromStr;

use jiff::Timestamp;
use serde_json::json;

use super::consent::{ChangeStatus, Consent, DRY_RUN, described, files};
use super::output::{Exit, Format, Level, Status, print, status_line};
use crate::analysis::advice::{Advice, LEAST_RUNS, Outcome, Period, Prediction};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::setup::Plan;
use crate::setup::applied::Applied;
use crate::terminal::{counted, dollars, wrapped};

#[derive(Clone)]
pub enum Ids {
    All,
    These(Vec<u32>),
}

impl FromStr for Ids {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().eq_ignore_ascii_case("all") {
            return Ok(Self::All);
        }
        let ids: Result<_, _> = text.split(',').map(|id| id.trim().parse()).collect();
        ids.map(Self::These).map_err(|_| "write the numbers that `shim advise` shows, as in 1,3, or all")
    }
}

impl Ids {
    /// Fails on a number that is not among `known`.
    fn check(&self, known: &[u32], what: &str) -> Result<()> {
        let Self::These(ids) = self else { return Ok(()) };
        ids.iter().find(|id| !known.contains(id)).map_or(Ok(()), |id| {
            Err(Failure::new(
                Code::AdviceNotFound,
                format!("There is no {what} {id}."),
                "Run `shim advise` for the numbers.",
            ))
        })
    }

    fn name(&self, id: u32) -> bool {
        matches!(self, Self::These(ids) if ids.contains(&id))
    }
}

pub fn apply(
    ids: &Ids,
    advice: &[Advice],
    period: &Period,
    consent: &Consent,
    environment: &Environment,
) -> Result<Exit> {
    ids.check(&Vec::from_iter(advice.iter().map(|row| row.id)), "advice numbered")?;
    let is_safe = |row: &Advice| matches!(ids, Ids::All) && row.change.is_some() && !row.may_alter_answers;
    let chosen: Vec<_> = advice.iter().filter(|row| ids.name(row.id) || is_safe(row)).collect();
    let predictions = period.predict(&chosen, Timestamp::now())?;
    let mut changes = Vec::new();
    for (row, prediction) in chosen.iter().zip(&predictions) {
        let fixes = row.client.and_then(|client| client.agent().fixes);
        let (fixes, file) = fixes.zip(row.proposal.file.as_deref()).ok_or_else(|| {
            Failure::new(
                Code::ClientSettingsConflict,
                format!("shim cannot make change {} itself.", row.id),
                row.step.clone(),
            )
        })?;
        changes.push((prediction.clone(), fixes, file, &row.proposal.settings[..]));
    }
    let outcomes: Vec<_> = predictions.iter().map(Outcome::before_any_run).collect();
    let altering = chosen.iter().filter(|row| row.may_alter_answers);
    let mut warnings =
        Vec::from_iter(altering.map(|row| format!("Change {} can alter the agent's answers.", row.id)));
    if matches!(ids, Ids::All) && period.runs < LEAST_RUNS.into() {
        warnings.push(format!("Advice takes {LEAST_RUNS} runs, and that time has {}.", period.runs));
    } else if matches!(ids, Ids::All) && chosen.len() < advice.len() {
        let rest = counted((advice.len() - chosen.len()) as u64, "change");
        warnings.push(format!(
            "`all` leaves out {rest}, to be made by hand or asked for by number. See shim advise."
        ));
    }
    let saving = outcomes.iter().map(|outcome| outcome.predicted_usd).sum();
    let done = format!(
        "Applied {}, which would have saved ~{}. Restart your agent. Later, `shim advise` shows what was really saved.",
        counted(chosen.len() as u64, "change"),
        dollars(saving)
    );
    let plan = Applied::load(environment)?.plan_to_apply(changes)?;
    Change { plan, key: "applied", outcomes, warnings, done }.carry_out(consent, environment)
}

pub fn undo(ids: &Ids, consent: &Consent, environment: &Environment) -> Result<Exit> {
    let applied = Applied::<Prediction>::load(environment)?;
    ids.check(&Vec::from_iter(applied.notes().map(|note| note.id)), "applied change numbered")?;
    let goes = |note: &Prediction| matches!(ids, Ids::All) || ids.name(note.id);
    let outcomes: Vec<_> = applied.notes().filter(|note| goes(note)).map(Outcome::before_any_run).collect();
    let done = format!("Took back {}. Restart your agent.", counted(outcomes.len() as u64, "change"));
    Change { plan: applied.plan_to_undo(goes)?, key: "undone", outcomes, warnings: Vec::new(), done }
        .carry_out(consent, environment)
}

struct Change {
    plan: Plan,
    /// Under which the JSON lists `outcomes`.
    key: &'static str,
    outcomes: Vec<Outcome>,
    warnings: Vec<String>,
    done: String,
}

impl Change {
    fn carry_out(self, consent: &Consent, environment: &Environment) -> Result<Exit> {
        if consent.format == Format::Text {
            let titles = self
                .outcomes
                .iter()
                .map(|outcome| format!("{:>3}  {}\n", outcome.id, wrapped(&outcome.title, 5)));
            let edits = self.plan.steps.iter().map(|step| described(step, true, environment));
            let warnings = self.warnings.iter().map(|warning| status_line(Level::Warn, warning));
            print(&titles.chain(edits).chain(warnings).collect::<String>())?;
        }
        let Some(action) = consent.apply(&self.plan)? else {
            return Ok(Exit::Notable);
        };
        let body = json!({ "action": action, self.key: self.outcomes, "files": files(&self.plan), "warnings": self.warnings });
        let sentence = match action {
            ChangeStatus::Changed => &self.done,
            ChangeStatus::Unchanged => "There is nothing to change.",
            ChangeStatus::Preview => DRY_RUN,
        };
        consent.format.print("advise", Status::Ok, &body, || status_line(Level::Pass, sentence))?;
        Ok(Exit::Fine)
    }
}
