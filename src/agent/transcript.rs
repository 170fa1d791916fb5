//! What an agent's own transcripts say, in terms that are the same for every agent.

use std::path::Path;

use crate::dialect::Dialect;
use crate::json::Value;
use crate::record::PartKind;

/// Where an agent keeps its transcripts, and how they are read.
pub struct Transcripts {
    /// The variable that moves the agent's home.
    pub home_variable: &'static str,
    /// Inside the agent's home.
    pub folders: &'static [&'static str],
    /// The endings of their file names.
    pub endings: &'static [&'static str],
    /// The API whose shapes its [`Event`]s have.
    pub dialect: Dialect,
    /// Reads one of a file's first lines, for an agent whose forks copy their parent's lines with new times.
    pub thread: Option<fn(Value<'_>) -> Option<Thread>>,
    /// Makes a reader, which lasts for one file.
    pub reader: fn() -> Box<dyn Reader>,
}

/// What a line says about a thread whose lines the file holds.
pub struct Thread {
    pub id: String,
    pub forked_from: Option<String>,
}

pub trait Reader {
    fn read(&mut self, line: Value<'_>, emit: &mut dyn FnMut(Event<'_>)) -> Result<(), UnknownFormat>;
}

pub struct UnknownFormat;

pub enum Event<'a> {
    /// The conversation that the lines from here on belong to, and the folder that it works in.
    Conversation { id: &'a str, folder: &'a Path },
    /// A request body that holds just what this line adds, and the ids of the tool calls that failed.
    Said { request: &'a [u8], failed: &'a [String] },
    /// Text that the client put into the conversation. `name` and `file` are as in a block.
    Attached { kind: PartKind, name: Option<&'a str>, file: Option<&'a str>, text: Value<'a> },
    /// The reply to one request, with its usage. Of several with one id, the last counts.
    Billed { id: &'a [u8], requested_model: Option<&'a str>, reply: Value<'a> },
}
