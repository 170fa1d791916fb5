//! What a client asks and what shim answers, free of any client's format.

use std::borrow::Cow;

use crate::agent::tools::ToolKind;
use crate::json::Value;

pub struct Event<'a> {
    /// The client's name for it, which `[mode]` and `[entities]` may use.
    pub name: Cow<'a, str>,
    pub conversation: Cow<'a, str>,
    pub cwd: Cow<'a, str>,
    /// The file in which the client keeps the conversation.
    pub transcript: Option<Cow<'a, str>>,
    /// It came from shim's own plugin code, not from a command hook.
    pub from_plugin: bool,
    pub kind: EventKind<'a>,
}

pub enum EventKind<'a> {
    /// What a person typed. From byte `attached_at` on, it is files that the client pasted in.
    Prompt { text: Value<'a>, attached_at: Option<usize>, capability: Capability },
    /// `capability` is for the arguments. If no hook will see the result, the file to be read is scanned first.
    /// If a model may review the call for approval, it would see any value that is put back into it.
    Call { tool: Tool<'a>, capability: Capability, result_is_hidden: bool, has_model_reviewer: bool },
    /// Text on its way to the model that nobody typed.
    Inbound { origin: Origin<'a>, text: Value<'a>, capability: Capability },
    /// The end of a turn.
    Stop { reply: Value<'a> },
    /// The end of the conversation.
    End,
}

impl EventKind<'_> {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Prompt { .. } => "prompt",
            Self::Call { .. } => "call",
            Self::Inbound { .. } => "result",
            Self::Stop { .. } | Self::End => "reply",
        }
    }
}

#[derive(Clone)]
pub struct Tool<'a> {
    pub name: Cow<'a, str>,
    pub kind: ToolKind,
    pub input: Value<'a>,
}

pub enum Origin<'a> {
    Tool(Tool<'a>),
    /// A tool's result as the client rendered it, after the command hook has had its turn.
    Rendered(Tool<'a>),
    /// An attached file or an instruction file.
    File(Cow<'a, str>),
    /// The client's own words, such as the account's address and the git status.
    Client(Cow<'a, str>),
    Other(Cow<'a, str>),
}

/// The most that the client lets a hook do about an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capability {
    Rewrite,
    /// Other text can take a result's place, but the model gets it as an error.
    Replace,
    Refuse,
    /// A command hook judges this call too, if it loaded. The plugin asks only whether a value would be lost.
    GuardWrites,
    /// Only shim's plugin can mask it.
    Plugin,
    Nothing,
}

#[derive(Default)]
pub struct Answer {
    pub change: Change,
    pub to_model: Option<String>,
    pub to_person: Option<String>,
}

#[derive(Default)]
pub enum Change {
    #[default]
    None,
    /// The JSON that takes the place of the event's text or arguments.
    Rewrite(String),
    Refuse(String),
}

impl Answer {
    pub fn refuse(reason: String) -> Self {
        Self { change: Change::Refuse(reason), ..Self::default() }
    }

    pub fn tell(message: Option<String>) -> Self {
        Self { to_person: message, ..Self::default() }
    }
}
