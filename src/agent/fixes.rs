//! The settings that remove waste from an agent's requests. Each row was run on the real client, and a test
//! runs it again, since the obvious setting can make a request larger.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tools::ToolKind;

/// Stands in an [`Edit`] for the name of the server or the skill.
const NAME: &str = "NAME";

pub struct Fixes {
    /// The user's settings, in the agent's home folder. A later file wins, and is edited if it is there.
    pub user_files: &'static [&'static str],
    /// The agent's home folder as a person would write it, where no variable moves it.
    pub usual_home: &'static str,
    /// One person's settings for one project, from its top.
    pub project_file: Option<&'static str>,
    /// The project's shared settings, which win over the user's and give way to `project_file`.
    pub team_file: Option<&'static str>,
    /// The agent skips a file that has a comment or a trailing comma.
    pub needs_plain_json: bool,
    pub rows: &'static [Fix],
}

pub struct Fix {
    /// Stored with an applied change, so it never changes.
    pub id: &'static str,
    pub waste: Waste,
    pub edits: &'static [Edit],
}

/// What a fix takes out of a request. Each weight is in the tokens of shim's own tokenizer.
pub enum Waste {
    /// Built-in tools that the agent can work without. Only these are ever advised against.
    Tools {
        /// As in "the Artifact tool".
        title: &'static str,
        names: &'static [&'static str],
        /// The skills that go with them.
        skills: &'static [&'static str],
        /// The weight of the agent's own text about them, which goes too.
        text_weight: u32,
    },
    /// A tool that is described inside another, and called from that one's scripts.
    InnerTool {
        title: &'static str,
        name: &'static str,
        inside: &'static str,
        weight: u32,
        outer_weight: u32,
    },
    McpServer,
    /// A line in the list of skills.
    Skill,
    /// The cache lives for the other of five minutes and an hour.
    Lifetime {
        is_for_subagents: bool,
        is_long: bool,
    },
    /// Without the `search` tool, these and all MCP tools are sent whole. Only `host` is known to serve it.
    NoToolSearch {
        search: &'static str,
        weight: u32,
        deferred: &'static [&'static str],
        host: &'static str,
    },
    Titles,
    /// The side calls that show the model the conversation, for a guess at the next prompt.
    Suggestions,
    /// A result that weighs more than `over` comes down to `left`.
    LongResults {
        noun: &'static str,
        kind: Option<ToolKind>,
        over: u32,
        left: u32,
    },
    /// The conversation is compacted when it reaches this many tokens.
    LateCompaction {
        at: u32,
    },
}

pub struct Edit {
    key: &'static [&'static str],
    /// As JSON, also for a file in TOML.
    value: &'static str,
    is_item: bool,
    needs_its_table: bool,
    enough: Enough,
    is_for_respelt_names: bool,
}

/// Which other values do what an edit's does, or more. Such a value is never replaced.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Enough {
    #[default]
    NoOther,
    AnyLower,
    This(&'static str),
}

/// An [`Edit`] for one name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub key: Vec<String>,
    pub value: Value,
    /// The value is added to the list at the key.
    pub is_item: bool,
    /// The table around the key must be in the file already, or the agent would reject it as incomplete.
    pub needs_its_table: bool,
    #[serde(skip)]
    enough: Enough,
}

/// Where settings would go. `shown` is the file's path as a person would type it.
pub enum Destination {
    File {
        path: PathBuf,
        shown: String,
    },
    /// Only the user may edit it, for the reason given.
    ByHand {
        shown: String,
        reason: &'static str,
    },
}

impl Edit {
    pub const fn set(key: &'static [&'static str], value: &'static str) -> Self {
        Self {
            key,
            value,
            is_item: false,
            needs_its_table: false,
            enough: Enough::NoOther,
            is_for_respelt_names: false,
        }
    }

    pub const fn add(key: &'static [&'static str], item: &'static str) -> Self {
        Self { is_item: true, ..Self::set(key, item) }
    }

    pub const fn limit(key: &'static [&'static str], most: &'static str) -> Self {
        Self { enough: Enough::AnyLower, ..Self::set(key, most) }
    }

    pub const fn unless_it_is(self, stricter: &'static str) -> Self {
        Self { enough: Enough::This(stricter), ..self }
    }

    /// Only for a name with an underscore, which on the wire stands for whatever a tool's name cannot hold.
    pub const fn for_respelt_names(self) -> Self {
        Self { is_for_respelt_names: true, ..self }
    }

    pub const fn only_in_its_table(self) -> Self {
        Self { needs_its_table: true, ..self }
    }

    /// `name` is of letters, digits, `-` and `_`.
    pub fn for_name(&self, name: &str) -> Setting {
        let value = self.value.replace(NAME, name);
        Setting {
            key: self.key.iter().map(|&part| if part == NAME { name } else { part }.to_owned()).collect(),
            value: serde_json::from_str(&value).expect("a test reads every row's value"),
            is_item: self.is_item,
            needs_its_table: self.needs_its_table,
            enough: self.enough,
        }
    }
}

impl Setting {
    /// Whether what stands at its key does as much already.
    pub fn is_met_by(&self, present: &Value) -> bool {
        let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
        match self.enough {
            _ if self.is_item => present.as_array().is_some_and(|items| items.contains(&self.value)),
            _ if *present == self.value => true,
            Enough::NoOther => false,
            Enough::AnyLower => number(present).is_some_and(|present| Some(present) <= number(&self.value)),
            Enough::This(stricter) => present == stricter,
        }
    }
}

impl Fixes {
    pub fn usual_user_file(&self) -> String {
        format!("{}/{}", self.usual_home, self.user_files[0])
    }
}

impl Waste {
    pub fn removes_tool(&self, tool: &str) -> bool {
        matches!(self, Self::Tools { names, .. } | Self::NoToolSearch { deferred: names, .. } if names.contains(&tool))
    }
}

impl Fix {
    /// The row for one built-in tool that nothing else goes with.
    pub const fn tool(id: &'static str, names: &'static [&'static str], edits: &'static [Edit]) -> Self {
        Self { id, waste: Waste::Tools { title: names[0], names, skills: &[], text_weight: 0 }, edits }
    }

    /// None for a name that was scrubbed, or that the agent's settings would not take.
    pub fn settings(&self, name: &str) -> Vec<Setting> {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        let edits =
            self.edits.iter().filter(|edit| is_plain && (!edit.is_for_respelt_names || name.contains('_')));
        edits.map(|edit| edit.for_name(name)).collect()
    }

    /// Whether the agent may answer otherwise under it. Such a fix is applied only when it is named.
    pub fn may_alter_answers(&self) -> bool {
        matches!(self.waste, Waste::LongResults { .. } | Waste::LateCompaction { .. })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_has_an_id_of_its_own_and_values_that_parse() {
        for fixes in crate::agent::all().filter_map(|agent| agent.fixes) {
            for (index, row) in fixes.rows.iter().enumerate() {
                assert!(fixes.rows[..index].iter().all(|other| other.id != row.id), "{}", row.id);
                assert_eq!((row.settings("a_b").len(), row.settings("a \"b\"").len()), (row.edits.len(), 0));
            }
        }
    }
}
