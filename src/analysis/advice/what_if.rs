//! `--what-if`: the period's spend under changes that the user names.

use std::str::FromStr;

use serde::Serialize;

use super::period::Period;
use super::replay::{SUMMARY_TOKENS, Scenario};
use super::target::Target;
use super::trace::Role;
use crate::analysis::measure::Part;
use crate::failure::{Code, Failure, Result};
use crate::record::{Block, PartKind};
use crate::terminal::grouped;

#[derive(Clone)]
pub enum Question {
    /// Whether the cache lives an hour.
    Lifetime(bool),
    Model(String),
    SubagentModel(String),
    CompactAt(u64),
    Without(String),
}

#[derive(Default)]
pub struct Questions(pub Vec<Question>);

#[derive(Serialize)]
pub struct WhatIf {
    /// Under the change.
    pub spend_usd: f64,
    /// Negative if it is cheaper.
    pub change_usd: f64,
    pub assumptions: Vec<String>,
}

impl FromStr for Question {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) =
            text.split_once('=').map_or((text, ""), |(name, value)| (name.trim(), value.trim()));
        match (name, value) {
            ("ttl", "1h" | "5m") => Ok(Self::Lifetime(value == "1h")),
            ("ttl", _) => Err("a cache lives for 5m or 1h".into()),
            ("compact-at", _) => {
                let digits = value.to_ascii_lowercase().replace([',', '_'], "").replace('k', "000");
                let tokens = digits.parse().ok().filter(|&tokens| tokens > 0);
                tokens.map(Self::CompactAt).ok_or("give a number of tokens, such as 120000 or 120k".into())
            }
            ("model", _) if !value.is_empty() => Ok(Self::Model(value.into())),
            ("subagent-model", _) if !value.is_empty() => Ok(Self::SubagentModel(value.into())),
            ("without", _) if !value.is_empty() => Ok(Self::Without(value.into())),
            _ => {
                Err("write ttl=1h, ttl=5m, model=ID, subagent-model=ID, compact-at=TOKENS or without=PART"
                    .into())
            }
        }
    }
}

impl Questions {
    pub fn model_for(&self, role: Role) -> Option<&str> {
        self.0.iter().rev().find_map(|question| match (question, role) {
            (Question::Model(model), Role::Main) | (Question::SubagentModel(model), Role::Subagent) => {
                Some(model.as_str())
            }
            _ => None,
        })
    }

    /// The positions of the questions that name a block: by its part as a report shows it, or as a tool or a skill.
    pub fn naming(&self, block: &Block, part: Option<&Part>) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&position| {
            let Question::Without(asked) = &self.0[position] else { return false };
            let short = [" tool", " MCP server", " skill", " results"]
                .iter()
                .find_map(|noun| asked.strip_suffix(noun));
            let own = match block.kind {
                PartKind::Tool => block.name.as_ref(),
                PartKind::Skills => block.skill.as_ref(),
                _ => None,
            };
            let mut names = part.map(|part| &part.name).into_iter().chain(own);
            names.any(|name| {
                name.eq_ignore_ascii_case(asked)
                    || short.is_some_and(|short| name.eq_ignore_ascii_case(short))
            })
        })
    }
}

impl Period<'_> {
    /// `None` if nothing was asked.
    pub fn what_if(&self) -> Result<Option<WhatIf>> {
        let (mut scenario, mut assumptions) = (Scenario::default(), Vec::new());
        for (position, question) in self.questions.0.iter().enumerate() {
            match question {
                Question::Lifetime(is_long) => scenario.is_long_lived = [Some(*is_long); 2],
                Question::Model(_) | Question::SubagentModel(_) => scenario.has_other_model = true,
                Question::CompactAt(tokens) => scenario.compact_at = Some(*tokens),
                Question::Without(part) => scenario.without.push(
                    self.names.targets.find(&Target::Asked(position)).ok_or_else(|| {
                        let fix = "Give a name from `shim report`, such as a tool, an MCP server or a file.";
                        Failure::new(
                            Code::PartNotFound,
                            format!("No request of that time had a part named {part:?}."),
                            fix,
                        )
                    })?,
                ),
            }
            assumptions.extend(assumptions_of(question));
        }
        if assumptions.is_empty() {
            return Ok(None);
        }
        let (mut spend_usd, mut unpriced, mut has_subagents) = (0.0, None, false);
        self.each_trace(|trace| {
            spend_usd += scenario.spend(trace);
            has_subagents |= trace.requests.iter().any(|request| request.role == Role::Subagent);
            let without_rates = trace.requests.iter().filter(|request| request.other_rates.is_none());
            unpriced = unpriced
                .or(without_rates.into_iter().find_map(|request| self.questions.model_for(request.role)));
        })?;
        if let Some(model) = unpriced {
            let fix =
                format!("Give the model's whole id, or add it to {}.", self.prices.user_file().display());
            return Err(Failure::new(Code::ModelUnpriced, format!("{model:?} has no price."), fix));
        }
        if !has_subagents && self.questions.model_for(Role::Subagent).is_some() {
            assumptions.insert(0, "No subagent ran in that time, so their model makes no difference.".into());
        }
        Ok(Some(WhatIf { spend_usd, change_usd: spend_usd - self.spend_usd, assumptions }))
    }
}

fn assumptions_of(question: &Question) -> Vec<String> {
    let same_tokens = "Each request has the same tokens, though models' tokenizers differ by up to a third.";
    let same_turns = "The work takes the same turns, though a cheaper model may take more.";
    match question {
        Question::Lifetime(_) => vec![
            "Every request with cache breakpoints gets that lifetime, subagents' too. Other caches stay as they were.".into(),
            "The pauses are the recorded ones, and a hit renews an entry.".into(),
        ],
        Question::Model(model) => {
            vec![format!("The conversation runs on {model}. Subagents and side calls keep their models."), same_tokens.into(), same_turns.into()]
        }
        Question::SubagentModel(model) => vec![format!("Every subagent runs on {model}."), same_tokens.into(), same_turns.into()],
        Question::CompactAt(_) => vec![
            format!("Each compaction reads the context from the cache, and writes a summary of {} tokens.", grouped(SUMMARY_TOKENS)),
            "The agent reads nothing again that the summary lost.".into(),
        ],
        Question::Without(part) => vec![format!("The agent does the same work without {part}, and nothing takes its place.")],
    }
}
