//! The coding agents that shim knows: one file each, with where it keeps its settings and how it routes.

mod claude;
mod codex;
mod command;
mod gemini;
pub mod identity;
pub mod markers;
mod opencode;
mod route;
pub mod tools;

use serde::{Deserialize, Serialize};

pub use command::CommandLine;
pub use route::{Adjustment, Route};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Copilot,
    OpenCode,
    Cursor,
    VsCode,
}

impl Client {
    /// The name on shim's command line and in JSON.
    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::OpenCode => "opencode",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
        }
    }

    /// The product's name, for people.
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Copilot => "Copilot CLI",
            Self::OpenCode => "OpenCode",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
        }
    }
}
