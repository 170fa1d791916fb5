//! The coding agents that shim knows. Each has a folder here, whose `AGENT` holds all that is particular
//! to it. Code outside this module reads that value, and never tests which agent it has.

mod claude;
mod codex;
mod command;
pub mod conversations;
mod copilot;
mod cursor;
pub mod editors;
pub mod fixes;
mod gemini;
pub mod hook;
pub mod identity;
pub mod launcher;
pub mod markers;
mod opencode;
mod pi;
mod route;
pub mod service;
mod shell;
pub mod tools;
pub mod transcript;
mod vscode;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use command::CommandLine;
pub use hook::HookedAgent;
pub use route::{Adjustment, Proxies, Route, Routing, UsersSettings};

use crate::environment::Environment;

/// No field has a default, so the compiler asks for each when an agent or a field is added.
pub struct Agent {
    /// Its name on shim's command line, in JSON and in stored runs.
    pub id: &'static str,
    /// The product's name, for people.
    pub title: &'static str,
    /// Its npm package. An editor has none, and is not started under `shim watch`.
    pub package: Option<&'static str>,
    /// The folder in which it keeps the user's settings.
    pub home: fn(&Environment) -> PathBuf,
    /// The file in which it keeps the user's sign-in, if it has one for that alone.
    pub credentials: Option<fn(&Environment) -> PathBuf>,
    /// The variables in which it gives its child processes a token that it made itself. Such a token opens
    /// only a local channel to that process, and cannot be rotated, so it is no finding.
    pub own_tokens: &'static [&'static str],
    pub routing: Routing,
    /// `None` for an editor, which `shim enable` cannot start.
    pub launcher: Option<launcher::Launcher>,
    pub tools: tools::Tools,
    pub phrases: markers::Phrases,
    pub headers: identity::Headers,
    /// `None` if `shim status` cannot count its conversations.
    pub conversations: Option<conversations::Conversations>,
    /// `None` for an agent that shim only watches.
    pub hooks: Option<&'static hook::HookSupport>,
    /// `None` if no setting is known to remove waste from its requests.
    pub fixes: Option<&'static fixes::Fixes>,
    /// `None` if `shim audit` cannot read its past conversations.
    pub transcripts: Option<transcript::Transcripts>,
}

/// Declares [`Client`], so that the enum, the list of all agents and the way to each value cannot disagree.
macro_rules! clients {
    ($($variant:ident => $folder:ident,)*) => {
        /// Which agent it is.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum Client {
            $($variant,)*
        }

        impl Client {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn agent(self) -> &'static Agent {
                match self {
                    $(Self::$variant => &$folder::AGENT,)*
                }
            }
        }
    };
}

clients! {
    Claude => claude,
    Codex => codex,
    Gemini => gemini,
    Copilot => copilot,
    OpenCode => opencode,
    Cursor => cursor,
    VsCode => vscode,
    Pi => pi,
}

impl Client {
    pub fn from_id(id: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|client| client.id() == id)
    }

    pub fn id(self) -> &'static str {
        self.agent().id
    }

    pub fn title(self) -> &'static str {
        self.agent().title
    }
}

/// Every agent's value. A watched script can start any agent, and some agents run each other's hooks, so
/// headers, phrases and tool names are looked up in all of them.
pub fn all() -> impl Iterator<Item = &'static Agent> {
    Client::ALL.iter().map(|client| client.agent())
}

/// Every agent's [`Agent::own_tokens`].
pub fn own_tokens() -> Vec<&'static str> {
    all().flat_map(|agent| agent.own_tokens).copied().collect()
}

/// Each agent's credential file: where the variables put it, and in its default place, where an earlier
/// sign-in may have left one.
pub fn credential_files(environment: &Environment) -> Vec<PathBuf> {
    let unset = Environment::new([], environment.home().into(), environment.cwd().into());
    all().filter_map(|agent| agent.credentials).flat_map(|file| [file(environment), file(&unset)]).collect()
}
