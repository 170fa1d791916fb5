//! An agent's background service: one process for all terminals, which runs conversations in workers.

use jiff::Timestamp;

use super::CommandLine;
use crate::environment::Environment;
use crate::record::Label;

pub struct Service {
    /// The variable that holds, as a JSON array, a command to put before each process of the service.
    pub wrapper_variable: &'static str,
    /// The file in the agent's home folder, and the key in it, that do the same for good.
    pub wrapper_file: &'static str,
    pub wrapper_key: &'static str,
    /// The command that the user has there already, which must still run.
    pub users_wrapper: fn(&Environment) -> Vec<String>,
    /// What a process that is started through the wrapper is.
    pub role: fn(&CommandLine, &Environment) -> Role,
    /// Whether a conversation has left a run for the service.
    pub handover: fn(&Visit<'_>) -> Option<Handover>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It calls no model itself.
    Supervisor,
    /// It runs one conversation, and may be started before it is told in which folder.
    Worker,
    /// No part of the service: the agent is starting itself again, say after an update.
    Other,
}

/// What is known of a run that may have used the service.
pub struct Visit<'a> {
    /// The agent's commands that the run was seen to start.
    pub commands: Vec<CommandLine>,
    /// The agent's own ids for the conversations that the run saw.
    pub conversations: Vec<Label>,
    pub environment: &'a Environment,
    pub since: Timestamp,
}

pub struct Handover {
    /// The wrapper that the conversations run behind, or nothing if any has none.
    pub wrapper: String,
}

/// The words of a wrapper, which is written as a JSON array or as a command line.
pub fn words_of(wrapper: &str) -> Option<Vec<String>> {
    serde_json::from_str(wrapper).ok().or_else(|| shlex::split(wrapper))
}

/// A service may outlive this copy of shim, and must then run without it.
const SCRIPT: &str = r#"if [ -x "$0" ]; then exec "$0" background "$@"; fi; while [ "$1" != -- ]; do shift; done; shift; exec "$@""#;
/// Unless a gate must hold.
const GATED_SCRIPT: &str = r#"if [ -x "$0" ]; then exec "$0" background "$@"; fi; echo "shim: $0 is gone, so its gate cannot hold. Install shim again." >&2; exit 2"#;

/// The wrapper that has `shim background` start each process of a service.
pub struct ShimsWrapper {
    pub shim: String,
    pub client: String,
    pub options: Vec<String>,
    /// Whether it refuses to go on without shim.
    pub is_required: bool,
    /// The user's own wrapper, which runs inside it.
    pub theirs: Vec<String>,
}

impl ShimsWrapper {
    /// `None` if these words are another's wrapper.
    pub fn parse(words: &[String]) -> Option<Self> {
        let [_, _, script, shim, client, rest @ ..] = words else { return None };
        let end = rest.iter().position(|word| word == "--")?;
        [SCRIPT, GATED_SCRIPT].contains(&script.as_str()).then(|| Self {
            shim: shim.clone(),
            client: client.clone(),
            options: rest[..end].to_vec(),
            is_required: script == GATED_SCRIPT,
            theirs: rest[end + 1..].to_vec(),
        })
    }

    pub fn to_json(&self) -> String {
        let script = if self.is_required { GATED_SCRIPT } else { SCRIPT };
        let ours = ["/bin/sh", "-c", script, &self.shim, &self.client].map(str::to_owned);
        let words = [&ours[..], &self.options, &["--".to_owned()], &self.theirs].concat();
        serde_json::Value::from(words).to_string()
    }
}
