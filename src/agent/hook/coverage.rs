//! The channels by which a credential can reach the model, and what each client lets shim do in them.
//! The tests on real clients and the table in docs/hooks.md are checked against this.

use serde::Serialize;

use Cover::Masked;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    #[strum(to_string = "typed prompt")]
    Prompt,
    #[strum(to_string = "@file")]
    AttachedFile,
    #[strum(to_string = "instruction file")]
    Instructions,
    #[strum(to_string = "file read")]
    FileRead,
    #[strum(to_string = "command output")]
    Command,
    #[strum(to_string = "failed command")]
    FailedCommand,
    #[strum(to_string = "command still running")]
    RunningCommand,
    #[strum(to_string = "MCP result")]
    McpResult,
    #[strum(to_string = "MCP error")]
    McpError,
    /// A fetched page that the agent hands to a side model.
    #[strum(to_string = "page in WebFetch")]
    FetchedPage,
}

/// From the most closed to the most open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Cover {
    #[strum(to_string = "masked")]
    Masked,
    #[strum(to_string = "stopped")]
    Stopped,
    /// Open, and the summary says what went through.
    #[strum(to_string = "open, reported")]
    Reported,
    /// Open, and no hook sees it.
    #[strum(to_string = "open")]
    Open,
}

/// What happens to a credential in each channel, under the default settings.
pub struct Coverage {
    pub prompt: Cover,
    pub attached_file: Cover,
    pub instructions: Cover,
    pub file_read: Cover,
    pub command: Cover,
    pub failed_command: Cover,
    pub running_command: Cover,
    pub mcp_result: Cover,
    pub mcp_error: Cover,
    /// The channels that only this agent has, and that no hook sees.
    pub also_open: &'static [Channel],
}

impl Coverage {
    pub const ALL_MASKED: Self = Self {
        prompt: Masked,
        attached_file: Masked,
        instructions: Masked,
        file_read: Masked,
        command: Masked,
        failed_command: Masked,
        running_command: Masked,
        mcp_result: Masked,
        mcp_error: Masked,
        also_open: &[],
    };

    pub fn channels(&self) -> Vec<(Channel, Cover)> {
        let common = [
            (Channel::Prompt, self.prompt),
            (Channel::AttachedFile, self.attached_file),
            (Channel::Instructions, self.instructions),
            (Channel::FileRead, self.file_read),
            (Channel::Command, self.command),
            (Channel::FailedCommand, self.failed_command),
            (Channel::RunningCommand, self.running_command),
            (Channel::McpResult, self.mcp_result),
            (Channel::McpError, self.mcp_error),
        ];
        common.into_iter().chain(self.also_open.iter().map(|channel| (*channel, Cover::Open))).collect()
    }
}

/// What an agent sends to its model where no hook can mask it. Each path is a file, or a folder of them.
pub struct Unseen {
    /// In the current folder, and each above it in its repository.
    pub in_project: &'static [&'static str],
    /// In the agent's home folder.
    pub in_home: &'static [&'static str],
    /// A JSON pointer to the setting that names further such files.
    pub named_by: Option<&'static str>,
    /// `@path` in one of them brings in another file.
    pub has_imports: bool,
    /// The options that give such a text, or the path of one.
    pub options: &'static [&'static str],
}

impl Unseen {
    pub const NOTHING: Self =
        Self { in_project: &[], in_home: &[], named_by: None, has_imports: false, options: &[] };
}

impl Cover {
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Masked | Self::Stopped)
    }
}
