//! Reads the JSON that an agent gives a hook. Most agents follow the format that Claude Code began.

use std::borrow::Cow;

use super::event::{Capability, Event, EventKind, Origin, Tool};
use super::{HookedAgent, bridge};
use crate::agent::Client;
use crate::agent::tools::ToolKind;
use crate::environment::Environment;
use crate::json::{Kind, Value};

/// Gives `None` for an event that shim has no part in.
pub type EventReader = for<'a> fn(Input<'a>) -> Option<EventKind<'a>>;

/// How an agent's events are told apart, and told from those of another agent that runs the same hook file.
pub enum EventNaming {
    Named,
    /// They are another agent's when this variable is set.
    NamedUnlessSet(&'static str),
    /// Each is known by the first of these keys that it has. An event with a name is another agent's.
    ByKey(&'static [(&'static str, &'static str)]),
}

#[derive(Debug, thiserror::Error)]
#[error("it does not say what kind of event it is")]
pub struct Unnamed;

impl HookedAgent {
    /// The event, unless it is one that shim has no part in.
    pub fn read<'a>(self, root: Value<'a>, environment: &Environment) -> Result<Option<Event<'a>>, Unnamed> {
        let named = root.get("hook_event_name").or(root.get("hookEventName")).text();
        let name = match self.hooks.naming {
            EventNaming::NamedUnlessSet(variable) if environment.var(variable).is_some() => return Ok(None),
            EventNaming::ByKey(_) if named.is_some() => return Ok(None),
            EventNaming::ByKey(keys) => {
                let found = keys.iter().find(|(key, _)| root.get(key).kind() != Kind::Missing);
                found.map(|(_, name)| Cow::Borrowed(*name))
            }
            _ => named,
        };
        let name = name.ok_or(Unnamed)?;
        let input = Input { client: self.client, root };
        let from_plugin = name.starts_with(bridge::PREFIX);
        let kind = if from_plugin {
            bridge::read(&name, input)
        } else {
            self.hooks.events.iter().find(|(known, _)| *known == name).and_then(|(_, read)| read(input))
        };
        // Most of Cursor's events name the project only this way.
        let workspace = || root.get("workspace_roots").items().next().unwrap_or_default().str();
        Ok(kind.map(|kind| Event {
            name: if from_plugin { root.get("stands_for").str() } else { name },
            conversation: root
                .get("conversation_id")
                .or(root.get("session_id"))
                .or(root.get("sessionId"))
                .str(),
            cwd: root.get("cwd").text().filter(|cwd| !cwd.is_empty()).unwrap_or_else(workspace),
            transcript: root.get("transcript_path").or(root.get("transcriptPath")).text(),
            from_plugin,
            kind,
        }))
    }
}

impl HookedAgent {
    /// What kind of event the agent means by `name`.
    pub fn kind_of_event(self, name: &str) -> Option<EventKind<'static>> {
        let (_, read) = self.hooks.events.iter().find(|(known, _)| *known == name)?;
        read(Input { client: self.client, root: Value::default() })
    }
}

/// One event's JSON, with the usual ways to read it.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    client: Client,
    root: Value<'a>,
}

impl<'a> Input<'a> {
    pub fn get(self, key: &str) -> Value<'a> {
        self.root.get(key)
    }

    pub fn tool(self) -> Tool<'a> {
        let name = self.get("tool_name").or(self.get("toolName")).str();
        let input = self.get("tool_input").or(self.get("toolArgs"));
        Tool { kind: ToolKind::of(self.client, &name, input), name, input }
    }

    pub fn prompt(self, capability: Capability) -> Option<EventKind<'a>> {
        Some(EventKind::Prompt { text: self.get("prompt"), attached_at: None, capability })
    }

    pub fn call(self, capability: Capability) -> Option<EventKind<'a>> {
        self.reviewed_call(capability, false)
    }

    pub fn reviewed_call(self, capability: Capability, has_model_reviewer: bool) -> Option<EventKind<'a>> {
        Some(EventKind::Call { tool: self.tool(), capability, result_is_hidden: false, has_model_reviewer })
    }

    /// A call whose result no hook will see.
    pub fn blind_call(self, capability: Capability) -> Option<EventKind<'a>> {
        Some(EventKind::Call {
            tool: self.tool(),
            capability,
            result_is_hidden: true,
            has_model_reviewer: false,
        })
    }

    pub fn result(self, text: Value<'a>, capability: Capability) -> Option<EventKind<'a>> {
        Some(EventKind::Inbound { origin: Origin::Tool(self.tool()), text, capability })
    }
}
