//! Agents' background services. One outlives the run that starts it, so it must not keep that run's proxy.
//! The agent is told to start its processes through `shim background`, which gives the service the user's
//! own variables back, and runs each of its conversations under a watch of its own.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::agent::service::{Handover, Visit};
use crate::agent::{Client, CommandLine, Route};
use crate::meter::inspect::Gaps;
use crate::meter::launch::Variables;
use crate::record::{Entry, Gap, Label};

/// The hidden command that stands before each process of a service.
pub const COMMAND: &str = "background";
/// A service may outlive this copy of shim, and must then run without it.
const SCRIPT: &str = r#"if [ -x "$0" ]; then exec "$0" background "$@"; fi; while [ "$1" != -- ]; do shift; done; shift; exec "$@""#;
/// By this a wrapper is known to be ours.
const MARK: &str = " background ";
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// Any command may start any agent, so each service's variable is set. `options` are for [`COMMAND`].
pub(super) fn wrappers(shim: &Path, options: &[String], route: &Route) -> Variables {
    let wrapper = |client: &Client| {
        let service = client.agent().routing.service.as_ref().filter(|_| cfg!(unix))?;
        let theirs = (service.users_wrapper)(&route.process_environment);
        if theirs.iter().any(|word| word == SCRIPT) {
            return None;
        }
        let ours = ["/bin/sh", "-c", SCRIPT, shim.to_str()?, client.id()].map(str::to_owned);
        let words = [&ours[..], options, &["--".to_owned()], &theirs].concat();
        Some((service.wrapper_variable, serde_json::to_string(&words).ok()?))
    };
    Client::ALL.iter().filter_map(wrapper).collect()
}

/// Finds the conversations that leave a run for a service.
pub(super) struct Handovers {
    pub command: CommandLine,
    pub route: Route,
    pub since: Timestamp,
    /// Whether the conversations of a service that we wrap are saved.
    pub are_saved: bool,
    /// The run is itself a conversation of a service, so none leaves it for one.
    pub is_in_service: bool,
    pub conversations: Mutex<Vec<Label>>,
}

impl Handovers {
    pub fn observe(&self, entry: &Entry) {
        let conversations = &mut *self.conversations.lock();
        if let Entry::Call(call) = entry
            && let Some(id) = call.conversation.as_ref().filter(|id| !conversations.contains(id))
        {
            conversations.push(id.clone());
        }
    }

    /// Names each hand-over so far as a gap. False if there was none.
    pub fn record(&self, gaps: &Gaps) -> bool {
        if self.is_in_service {
            return false;
        }
        let conversations = self.conversations.lock().clone();
        let mut any = false;
        for client in
            Client::ALL.iter().filter(|&&client| self.command.client.is_none_or(|own| own == client))
        {
            let Some(service) = &client.agent().routing.service else { continue };
            let visit = Visit {
                command: &self.command,
                route: &self.route,
                since: self.since,
                conversations: &conversations,
            };
            let Some(Handover { wrapper }) = (service.handover)(&visit) else { continue };
            let is_measured = self.are_saved && wrapper.contains(MARK) && !wrapper.contains("--no-save");
            gaps.record(
                if is_measured { Gap::BackgroundRun } else { Gap::BackgroundUnmeasured },
                client.title(),
            );
            any = true;
        }
        any
    }

    /// A conversation can be deleted before the run ends, and a gate must not miss it for that.
    pub async fn keep_recording(&self, gaps: &Gaps) {
        while !self.record(gaps) {
            tokio::time::sleep(CHECK_EVERY).await;
        }
    }
}
