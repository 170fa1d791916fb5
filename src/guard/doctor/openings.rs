//! The channels that the user's settings open, though the hooks could close them.

use crate::agent::HookedAgent;
use crate::agent::hook::coverage::{Channel, Cover};
use crate::agent::hook::event::EventKind;
use crate::agent::tools::ToolKind;
use crate::detect::Entities;
use crate::json::Value;
use crate::settings::{Direction, Mode, Settings};

const COMMANDS: &[Channel] = &[Channel::Command, Channel::FailedCommand, Channel::RunningCommand];
const MCP: &[Channel] = &[Channel::McpResult, Channel::McpError];
const FILES: &[Channel] = &[Channel::AttachedFile, Channel::Instructions];

/// One setting that lets credentials pass.
pub struct Opening {
    /// As in `inbound is not enforced`.
    pub cause: String,
    pub channels: Vec<Channel>,
    pub cover: Cover,
}

pub fn of(settings: &Settings, agent: HookedAgent) -> Vec<Opening> {
    let results = [COMMANDS, MCP, &[Channel::FileRead]].concat();
    let inbound = [&results, FILES].concat();
    let mut openings = Vec::new();
    let mut check_mode = |name: &str, names: &[&str], direction, channels: &[Channel]| {
        if settings.mode_for(names, direction, Mode::Enforce) < Mode::Enforce {
            let cause = format!("{name} is not enforced");
            openings.push(Opening { cause, channels: channels.to_vec(), cover: Cover::Reported });
        }
    };
    for (direction, channels) in [
        (Direction::UserPrompt, &[Channel::Prompt][..]),
        (Direction::Inbound, &inbound),
        (Direction::Outbound, &[]),
    ] {
        check_mode(&direction.to_string(), &[], direction, channels);
    }
    for name in settings.names_with_a_mode() {
        if let Some((direction, channels)) = reach(name, agent, &results) {
            check_mode(name, &[name], direction, &channels);
        }
    }
    let everything = [&inbound[..], &[Channel::Prompt]].concat();
    let narrowed = settings.entities.iter().filter_map(|(name, entities)| {
        Some((format!(" for {name}"), *entities, reach(name, agent, &results)?.1))
    });
    for (place, entities, channels) in
        [(String::new(), settings.enabled_entities, everything)].into_iter().chain(narrowed)
    {
        for entity in Entities::CREDENTIALS.iter().filter(|entity| !entities.contains(*entity)) {
            let cause = format!("{entity} is off{place}");
            openings.push(Opening { cause, channels: channels.clone(), cover: Cover::Open });
        }
    }
    openings
}

/// The texts on their way to the model that a setting for this tool or event applies to.
fn reach(name: &str, agent: HookedAgent, results: &[Channel]) -> Option<(Direction, Vec<Channel>)> {
    let channels = match (agent.kind_of_event(name), ToolKind::of(agent.client, name, Value::default())) {
        (Some(EventKind::Prompt { .. }), _) => return Some((Direction::UserPrompt, vec![Channel::Prompt])),
        (Some(EventKind::Inbound { .. }), _) => results,
        (Some(_), _) | (None, ToolKind::Other) => return None,
        (None, ToolKind::Shell) => COMMANDS,
        (None, ToolKind::Read | ToolKind::Search) => &[Channel::FileRead],
        (None, ToolKind::Mcp) => MCP,
        (None, ToolKind::Web | ToolKind::Write) => &[],
    };
    Some((Direction::Inbound, channels.to_vec()))
}
