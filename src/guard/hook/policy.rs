//! Chooses what is done about a value, from its direction, the mode and what the client lets a hook do.

use crate::agent::hook::event::Capability;
use crate::agent::tools::ToolKind;
use crate::detect::Entity;
use crate::record::hook::Action;
use crate::settings::{Direction, Mode, Settings};

pub fn direction_of_call(kind: ToolKind) -> Direction {
    match kind {
        ToolKind::Shell => Direction::ExecutableText,
        ToolKind::Write => Direction::LocalWrite,
        ToolKind::Web | ToolKind::Mcp => Direction::Outbound,
        ToolKind::Read | ToolKind::Search | ToolKind::Other => Direction::LocalTool,
    }
}

/// What is done about one kind of value in one text.
#[derive(Clone, Copy)]
pub struct Treatment {
    pub action: Action,
    /// The person hears of it at once, not only in the summary.
    pub announced: bool,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub direction: Direction,
    credential: Treatment,
    personal: Treatment,
}

impl Policy {
    /// `names` are the tool's and the event's. `kind` is the tool's, for a call.
    pub fn new(
        settings: &Settings,
        names: &[&str],
        direction: Direction,
        kind: Option<ToolKind>,
        capability: Capability,
    ) -> Self {
        use Direction::*;
        let can_mask = matches!(capability, Capability::Rewrite | Capability::Replace);
        let treatment = |is_credential: bool| {
            let built_in = match direction {
                UserPrompt | Inbound | Outbound if is_credential => Mode::Enforce,
                Inbound | Outbound if can_mask => Mode::Enforce,
                _ => Mode::Warn,
            };
            let mode = settings.mode_for(names, direction, built_in);
            let passed = if direction == Inbound { Action::Unmasked } else { Action::Report };
            let action = match (direction, mode) {
                (ModelOutput, _) => Action::ModelOutput,
                (_, Mode::Observe | Mode::Warn) | (LocalTool, _) => passed,
                (LocalWrite | ExecutableText, _) => Action::Refuse,
                // A server would store or send a placeholder as if it were the value.
                (Outbound, _) if kind == Some(ToolKind::Mcp) && is_credential => Action::Refuse,
                (Outbound, _) if kind == Some(ToolKind::Mcp) => passed,
                _ if can_mask => Action::Mask,
                _ if capability == Capability::Refuse => Action::Refuse,
                _ => passed,
            };
            Treatment { action, announced: action == passed && mode > Mode::Observe }
        };
        Self { direction, credential: treatment(true), personal: treatment(false) }
    }

    pub fn treatment(&self, entity: Entity) -> Treatment {
        if entity.is_credential() { self.credential } else { self.personal }
    }
}
