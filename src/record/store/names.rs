//! What a name on the command line means: a run, or one of the client's conversations.

use std::collections::BTreeMap;

use super::Store;
use crate::failure::{Code, Failure, Result};
use crate::record::Label;

pub enum Named {
    Run(String),
    /// With the ids of the runs that hold it, oldest first.
    Conversation(Label, Vec<String>),
}

impl Store {
    /// The run that `name` means: an id, an unambiguous start or end of one, `last`, or `last~N`.
    pub fn find(&self, name: &str) -> Result<String> {
        find_among(&self.ids()?, name)
    }

    /// As [`Self::find`], and `name` may also be a conversation's id or an unambiguous start of one.
    pub fn look_up(&self, name: &str) -> Result<Named> {
        // A turn is written as its run, `#` and a number.
        let (ids, name) = (self.ids()?, name.trim().split('#').next().unwrap_or_default());
        let runs = runs_named(&ids, name);
        let is_settled = name.is_empty() || steps_back(name).is_some() || runs == [name];
        let mut conversations =
            if is_settled { BTreeMap::new() } else { self.conversations_from(name, &ids) };
        if let Some((id, runs)) = conversations.remove_entry(name) {
            return Ok(Named::Conversation(id, runs));
        }
        let conversations = conversations.into_iter().map(|(id, runs)| Named::Conversation(id, runs));
        only_one(runs.into_iter().map(Named::Run).chain(conversations).collect(), name, "run or conversation")
    }

    /// The conversations whose ids begin with `start`, each with its runs. Only a run whose file holds
    /// those letters is parsed.
    fn conversations_from(&self, start: &str, ids: &[String]) -> BTreeMap<Label, Vec<String>> {
        let mut quoted = serde_json::Value::from(start).to_string();
        quoted.pop();
        let finder = memchr::memmem::Finder::new(&quoted);
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for id in ids {
            let bytes = std::fs::read(self.path(id)).unwrap_or_default();
            let Some(Ok(run)) = finder.find(&bytes).map(|_| super::line::read_run(id, &bytes)) else {
                continue;
            };
            let held = run.conversations().into_iter().filter_map(|(conversation, _)| conversation);
            for conversation in held.filter(|conversation| conversation.starts_with(start)) {
                found.entry(conversation.clone()).or_default().push(id.clone());
            }
        }
        found
    }
}

/// As [`Store::find`], among `ids`, which are in the order of time.
pub fn find_among(ids: &[String], name: &str) -> Result<String> {
    only_one(runs_named(ids, name.trim()), name.trim(), "run")
}

fn steps_back(name: &str) -> Option<usize> {
    if name == "last" { Some(0) } else { name.strip_prefix("last~")?.parse().ok() }
}

fn runs_named(ids: &[String], name: &str) -> Vec<String> {
    match steps_back(name) {
        Some(steps) => ids.iter().rev().nth(steps).into_iter().cloned().collect(),
        None => ids.iter().filter(|id| id.starts_with(name) || id.ends_with(name)).cloned().collect(),
    }
}

fn only_one<T>(mut matches: Vec<T>, name: &str, kind: &str) -> Result<T> {
    if matches.len() > 1 {
        let error = format!("{} ids match {name}.", matches.len());
        return Err(Failure::new(
            Code::SessionAmbiguous,
            error,
            "Give more of the id. shim ledger show lists them.",
        ));
    }
    matches.pop().ok_or_else(|| {
        Failure::new(
            Code::SessionNotFound,
            format!("No {kind} is named {name}."),
            "Run shim ledger show to list them. For a period, use --since.",
        )
    })
}
