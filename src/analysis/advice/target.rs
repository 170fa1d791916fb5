//! The things that a change can take out of requests, each with a number.

use serde::{Deserialize, Serialize};

use crate::agent::Client;
use crate::agent::fixes::{Fix, Setting, Waste};
use crate::record::{Cause, Label};

pub type TargetId = u32;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// A row of an agent's fixes, and the server or the skill that it is applied to.
    Fix {
        client: Client,
        row: Label,
        name: Option<Label>,
    },
    /// A server of an agent for which no setting is known.
    Server(Label),
    Instructions(Label),
    Miss(Cause),
    /// The part that `--what-if without` names, by that question's position.
    Asked(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    UnusedTool,
    UnusedMcpServer,
    UnusedSkills,
    CacheLifetime,
    ToolSearchOff,
    SideCalls,
    HugeResult,
    LateCompaction,
    LongInstructions,
    CacheMiss,
    UncachedHistory,
    RepeatedRead,
    DuplicateRequests,
    RepliesCutOff,
}

impl Target {
    pub fn fix(&self) -> Option<&'static Fix> {
        let Self::Fix { client, row, .. } = self else { return None };
        client.agent().fixes?.rows.iter().find(|fix| fix.id == &**row)
    }

    pub fn waste(&self) -> Option<&'static Waste> {
        self.fix().map(|fix| &fix.waste)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Fix { name: Some(name), .. } | Self::Server(name) | Self::Instructions(name) => name,
            _ => "",
        }
    }

    pub fn settings(&self) -> Vec<Setting> {
        self.fix().map(|fix| fix.settings(self.name())).unwrap_or_default()
    }

    pub fn rule(&self) -> Rule {
        match (self, self.waste()) {
            (Self::Instructions(_), _) => Rule::LongInstructions,
            (Self::Miss(_), _) => Rule::CacheMiss,
            (Self::Server(_), _) | (_, Some(Waste::McpServer)) => Rule::UnusedMcpServer,
            (_, Some(Waste::Tools { .. } | Waste::InnerTool { .. }) | None) => Rule::UnusedTool,
            (_, Some(Waste::Skill)) => Rule::UnusedSkills,
            (_, Some(Waste::Lifetime { .. })) => Rule::CacheLifetime,
            (_, Some(Waste::NoToolSearch { .. })) => Rule::ToolSearchOff,
            (_, Some(Waste::Titles | Waste::Suggestions)) => Rule::SideCalls,
            (_, Some(Waste::LongResults { .. })) => Rule::HugeResult,
            (_, Some(Waste::LateCompaction { .. })) => Rule::LateCompaction,
        }
    }
}

impl Rule {
    /// Whether the waste is in every request until something is changed, and not only in some.
    pub(super) fn is_in_setup(self) -> bool {
        matches!(
            self,
            Self::UnusedTool
                | Self::UnusedMcpServer
                | Self::UnusedSkills
                | Self::ToolSearchOff
                | Self::LongInstructions
        )
    }
}

/// Gives each distinct item a number, in the order in which they come.
pub struct Numbered<T> {
    items: Vec<T>,
    numbers: foldhash::HashMap<T, u32>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: Default::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Numbered<T> {
    pub fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    pub fn find(&self, item: &T) -> Option<u32> {
        self.numbers.get(item).copied()
    }

    pub fn get(&self, number: u32) -> &T {
        &self.items[number as usize]
    }
}
