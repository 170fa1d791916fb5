//! Looks out for model calls that leave a run without passing its proxy: an agent that a script starts
//! and that is never heard from, and a conversation that moves to an agent's background service.

use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::background;
use crate::agent::service::Visit;
use crate::agent::{Client, CommandLine};
use crate::environment::Environment;
use crate::meter::inspect::Gaps;
use crate::meter::launch::descendants;
use crate::record::{Entry, Gap, Label};

/// An agent takes longer than this to start, so a gate misses none.
const GATED_INTERVAL: Duration = Duration::from_millis(100);
const USUAL_INTERVAL: Duration = Duration::from_secs(2);
/// A script may start an agent any number of times.
const MAX_COMMANDS: usize = 256;

pub(super) struct Lookout {
    command: CommandLine,
    environment: Environment,
    since: Timestamp,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    conversations: Vec<Label>,
    /// The agents' commands among the child and the processes below it.
    commands: Vec<CommandLine>,
    has_model_call: bool,
}

impl Lookout {
    pub fn new(command: &CommandLine, environment: &Environment, since: Timestamp) -> Self {
        let commands = Vec::from_iter(command.client.map(|_| command.clone()));
        let seen = Mutex::new(Seen { commands, ..Seen::default() });
        Self { command: command.clone(), environment: environment.clone(), since, seen }
    }

    pub fn observe(&self, entry: &Entry) {
        if let Entry::Call(call) = entry {
            let seen = &mut *self.seen.lock();
            seen.has_model_call = true;
            let is_new = |id: &Label| !seen.conversations.contains(id);
            seen.conversations.extend(call.conversation.clone().filter(is_new));
        }
    }

    /// Runs for as long as the child does. A conversation can be deleted before the run ends, and a gate
    /// must not miss it for that.
    pub async fn keep_looking(&self, gaps: &Gaps, is_gated: bool) -> ! {
        loop {
            tokio::time::sleep(if is_gated { GATED_INTERVAL } else { USUAL_INTERVAL }).await;
            self.note_agents();
            if is_gated {
                self.record_handovers(gaps);
            }
        }
    }

    fn note_agents(&self) {
        let commands = descendants::command_lines().unwrap_or_default().into_iter().map(CommandLine::new);
        let known = &mut self.seen.lock().commands;
        for command in commands.filter(|command| command.client.is_some() && !command.calls_no_model()) {
            if known.len() < MAX_COMMANDS && known.iter().all(|other| other.words != command.words) {
                known.push(command);
            }
        }
    }

    /// Names what was found as gaps, once the child has ended. True if a conversation moved to a service.
    pub fn finish(&self, gaps: &Gaps) -> bool {
        let was_handed_over = self.record_handovers(gaps);
        let seen = self.seen.lock();
        if !was_handed_over && !seen.has_model_call && self.command.client.is_none() {
            for client in seen.commands.iter().filter_map(|command| command.client) {
                gaps.record(Gap::AgentUnseen, client.title());
            }
        }
        was_handed_over
    }

    fn record_handovers(&self, gaps: &Gaps) -> bool {
        let mut any = false;
        for &client in Client::ALL {
            let Some(service) = &client.agent().routing.service else { continue };
            let (commands, conversations) = {
                let seen = self.seen.lock();
                let own = seen.commands.iter().filter(|command| command.client == Some(client));
                (Vec::from_iter(own.cloned()), seen.conversations.clone())
            };
            let visit = Visit { commands, conversations, environment: &self.environment, since: self.since };
            if let Some(handover) = (service.handover)(&visit) {
                let is_measured = background::measures(&handover.wrapper);
                gaps.record(
                    if is_measured { Gap::BackgroundRun } else { Gap::BackgroundUnmeasured },
                    client.title(),
                );
                any = true;
            }
        }
        any
    }
}
