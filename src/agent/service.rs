//! An agent's background service: one process for all terminals, which runs conversations in workers.

use jiff::Timestamp;

use super::CommandLine;
use crate::environment::Environment;
use crate::record::Label;

pub struct Service {
    /// The variable that holds, as a JSON array, a command to put before each process of the service.
    pub wrapper_variable: &'static str,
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
