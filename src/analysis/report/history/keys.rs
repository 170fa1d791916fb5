//! The row that each request counts in.

use jiff::Timestamp;
use serde::Serialize;

use super::Query;
use crate::analysis::measure::skills;
use crate::analysis::report::spenders::agent_kinds;
use crate::record::{Label, Run};

const UNKNOWN: &str = "unknown";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum By {
    Day,
    Project,
    Model,
    Client,
    #[value(alias = "run")]
    Session,
    Conversation,
    Turn,
    Branch,
    Part,
    Skill,
    Agent,
    User,
    Tag,
}

pub(super) struct Keys<'a> {
    query: &'a Query<'a>,
    run: &'a Run,
    /// For each exchange, where its key follows from those before it.
    of_exchange: Vec<String>,
}

impl<'a> Keys<'a> {
    pub fn new(query: &'a Query<'a>, run: &'a Run, turns: &[u32]) -> Self {
        let branch = |number| match run.place_of(number).and_then(|place| place.branch.as_deref()) {
            Some("") => "no branch",
            name => name.unwrap_or(UNKNOWN),
        };
        let names = |labels: Vec<Option<&Label>>, otherwise: &str| {
            labels.into_iter().map(|label| label.map_or(otherwise, |label| &**label).to_owned()).collect()
        };
        let of_exchange = match query.by {
            By::Conversation => names(run.owners(), UNKNOWN),
            By::Skill => names(skills(run, turns), lacking(run, "no skill")),
            By::Agent => agent_kinds(run),
            By::Branch => run.exchanges.iter().map(|exchange| branch(exchange.call.number).into()).collect(),
            By::Turn if query.is_one_run => turns.iter().map(u32::to_string).collect(),
            By::Turn => turns.iter().map(|turn| format!("{}#{turn}", run.id)).collect(),
            _ => Vec::new(),
        };
        Self { query, run, of_exchange }
    }

    /// For what was sent at `at`, in the exchange of this index or after it.
    pub fn of(&self, exchange: Option<usize>, at: Timestamp, model: Option<&Label>) -> String {
        let start = &self.run.start;
        match self.query.by {
            By::Day => self.query.zone.to_datetime(at).date().to_string(),
            By::Project => start.project.to_string(),
            By::Model => model.map_or("unknown model", |model| &**model).to_owned(),
            By::Client => start.client_name().to_string(),
            By::Session => self
                .run
                .whole
                .as_ref()
                .zip(exchange)
                .map_or(&self.run.id, |(whole, index)| {
                    let number = self.run.exchanges[index].call.number;
                    whole.runs.iter().rfind(|(first, _)| *first <= number).map_or(&self.run.id, |(_, id)| id)
                })
                .clone(),
            By::User => start.user.as_deref().unwrap_or("you").to_owned(),
            By::Tag => start.tag.as_deref().unwrap_or(lacking(self.run, "no tag")).to_owned(),
            By::Conversation | By::Turn | By::Branch | By::Part | By::Skill | By::Agent => exchange
                .and_then(|index| self.of_exchange.get(index))
                .map_or(UNKNOWN, String::as_str)
                .to_owned(),
        }
    }
}

/// Format 1 has no places, and recorded neither skills nor tags, so there their absence says nothing.
fn lacking(run: &Run, absent: &'static str) -> &'static str {
    if run.places.is_empty() { UNKNOWN } else { absent }
}
