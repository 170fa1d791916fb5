//! The doors by which a credential can reach the model, and what each client lets shim do at them.
//! The tests on real clients and the table in docs/hooks.md are checked against this.

use serde::Serialize;

use crate::agent::Client;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    Prompt,
    AttachedFile,
    Instructions,
    FileRead,
    Command,
    FailedCommand,
    RunningCommand,
    McpResult,
    McpError,
    /// Claude Code 2.1.358 hands the page that WebFetch got to a side model, before any hook sees it.
    FetchedPage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cover {
    Masked,
    Stopped,
    /// Open, and the summary says what went through.
    Reported,
    /// Open, and no hook sees it.
    Open,
}

impl Door {
    /// The doors that every client has.
    pub const ALL: [Self; 9] = [
        Self::Prompt,
        Self::AttachedFile,
        Self::Instructions,
        Self::FileRead,
        Self::Command,
        Self::FailedCommand,
        Self::RunningCommand,
        Self::McpResult,
        Self::McpError,
    ];

    pub fn of(client: Client) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().chain((client == Client::Claude).then_some(Self::FetchedPage))
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Prompt => "typed prompt",
            Self::AttachedFile => "@file",
            Self::Instructions => "instruction file",
            Self::FileRead => "file read",
            Self::Command => "command output",
            Self::FailedCommand => "failed command",
            Self::RunningCommand => "command still running",
            Self::McpResult => "MCP result",
            Self::McpError => "MCP error",
            Self::FetchedPage => "page in WebFetch",
        }
    }

    /// Under the default settings. `has_module` matters for Claude Code alone.
    pub fn cover(self, client: Client, has_module: bool) -> Cover {
        use Cover::*;
        let row = match client {
            Client::Claude if !has_module => {
                [Stopped, Open, Open, Masked, Masked, Reported, Masked, Masked, Reported]
            }
            Client::Claude | Client::OpenCode => [Masked; 9],
            Client::Codex => [Stopped, Masked, Open, Masked, Masked, Masked, Open, Masked, Open],
            Client::Gemini => [Stopped, Stopped, Open, Masked, Masked, Masked, Masked, Masked, Masked],
            Client::Copilot => [Masked, Masked, Open, Masked, Masked, Masked, Masked, Masked, Reported],
            Client::Cursor => [Stopped, Open, Open, Stopped, Reported, Reported, Open, Masked, Reported],
            Client::VsCode => [Stopped, Open, Open, Stopped, Reported, Reported, Reported, Reported, Open],
        };
        if self == Self::FetchedPage { Open } else { row[self as usize] }
    }
}

impl Cover {
    pub fn title(self) -> &'static str {
        match self {
            Self::Masked => "masked",
            Self::Stopped => "stopped",
            Self::Reported => "open, reported",
            Self::Open => "open",
        }
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Masked | Self::Stopped)
    }
}

/// Whether the client's hooks have been run against the client itself.
pub fn was_run(client: Client) -> bool {
    !matches!(client, Client::Cursor | Client::VsCode)
}
