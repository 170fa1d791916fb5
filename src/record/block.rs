//! The distinct pieces of text in a run, and the sensitive values in them, without the text.

use serde::{Deserialize, Serialize};

use super::{Fingerprint, Label, ValueId};

pub type BlockId = u32;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    pub id: BlockId,
    pub section: Section,
    pub kind: PartKind,
    /// The tool that it defines or calls, or the instruction file that it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Label>,
    /// The MCP server that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Label>,
    /// The file that a call reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Label>,
    /// The files that a call reads one after another, each for a result of its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<Label>,
    /// The tools that a call's script calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inner_tools: Vec<Label>,
    /// The programs that a call runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Label>,
    /// The skill or slash command that it is the text of, that it lists, or that a call loads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skill: Option<Label>,
    /// The skill or slash command whose text is the next prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_skill: Option<Label>,
    /// The subagent that a call starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Label>,
    /// Shared by a call that hands over a task, and the prompt that is that task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Fingerprint>,
    /// Shared by calls that ask for the same lines of the same file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<Fingerprint>,
    /// Shared by a call and its results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Fingerprint>,
    /// The call, or the result of one, failed. Only transcripts say so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    pub weight: u32,
    #[serde(skip_serializing_if = "Sizing::is_text")]
    pub sizing: Sizing,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<ValueId>,
}

/// What a block's weight means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sizing {
    /// Its o200k tokens, which the model's own tokenizer scales.
    #[default]
    Text,
    /// The provider's tokens, by its published rule.
    Fixed,
    /// A guess: the content is sealed, or held by the provider.
    Opaque,
}

impl Sizing {
    fn is_text(&self) -> bool {
        *self == Self::Text
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Section {
    Tools,
    System,
    Messages,
    Images,
    #[default]
    Other,
    Unmeasured,
}

impl Section {
    pub const ALL: [Self; 6] =
        [Self::Tools, Self::System, Self::Messages, Self::Images, Self::Other, Self::Unmeasured];

    pub fn name(self) -> &'static str {
        ["tools", "system", "messages", "images", "other", "unmeasured"][self as usize]
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PartKind {
    Tool,
    McpServer,
    System,
    /// CLAUDE.md, AGENTS.md and their kin.
    Instructions,
    /// The list of the skills on offer.
    Skills,
    /// One skill or slash command. Only a part has this kind: its blocks have the kind that they were sent as.
    Skill,
    Reminder,
    File,
    ToolResult,
    Prompt,
    /// What compaction left of the history.
    Summary,
    ModelText,
    Thinking,
    ToolCall,
    Image,
    Overhead,
    #[default]
    Other,
    Unmeasured,
}

impl PartKind {
    pub fn is_written_by_model(self) -> bool {
        matches!(self, Self::ModelText | Self::Thinking | Self::ToolCall)
    }

    /// Belongs to one conversation, where a tool or a reminder is shared by many.
    pub fn is_dialogue(self) -> bool {
        self.is_written_by_model()
            || matches!(self, Self::File | Self::ToolResult | Self::Prompt | Self::Summary)
    }
}
