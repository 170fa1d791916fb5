//! Records where the agent works, at the start and whenever that has changed by a request: the git branch,
//! and the conversation of a client whose requests name none.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Recording;
use crate::agent::conversations::Current;
use crate::environment::Environment;
use crate::label::Scrubber;
use crate::project::branch;
use crate::record::store::Journal;
use crate::record::{Entry, Place};

pub(super) struct Places {
    journal: Arc<Journal>,
    scrubber: Scrubber,
    folder: PathBuf,
    environment: Environment,
    current_conversation: Option<Current>,
    since: Timestamp,
    /// The branch and the conversation that were recorded last.
    last: Mutex<Option<[Option<String>; 2]>>,
}

impl Places {
    pub fn new(
        Recording { setup, journal, .. }: &Recording,
        environment: &Environment,
        since: Timestamp,
    ) -> Self {
        Self {
            journal: journal.clone(),
            scrubber: setup.scrubber.clone(),
            folder: setup.project.clone(),
            environment: environment.clone(),
            current_conversation: setup
                .client
                .and_then(|client| client.agent().conversations.as_ref()?.current),
            since,
            last: Mutex::default(),
        }
    }

    pub fn observe(&self, entry: &Entry) {
        let from = match entry {
            Entry::Start(_) => 0,
            Entry::Request(request) => request.number,
            _ => return,
        };
        let conversation =
            self.current_conversation.and_then(|current| current(&self.environment, self.since));
        let now = [branch::of(&self.folder, self.environment.home()), conversation];
        let last = &mut *self.last.lock();
        if last.as_ref() != Some(&now) {
            let [branch, conversation] = now.each_ref().map(|name| Some(self.scrubber.label(name.as_ref()?)));
            self.journal.append(&Entry::Place(Place { from, branch, conversation }));
            *last = Some(now);
        }
    }
}
