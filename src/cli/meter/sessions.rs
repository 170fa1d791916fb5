//! What the commands that read runs share: the store, the prices, and the join with the hooks' records.

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::pricing::Prices;
use crate::analysis::report::{Summary, html, text};
use crate::cli::output::{self, Exit, Level};
use crate::environment::Environment;
use crate::failure::{Failure, Result};
use crate::guard::hook;
use crate::record::Run;
use crate::record::store::Store;

pub struct Sessions {
    pub store: Store,
    pub prices: Prices,
    pub hooks: hook::Records,
}

/// A run's summary, and what the hooks did in the same conversation.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub summary: Summary,
    pub hooks: Option<hook::Summary>,
}

impl Report {
    pub fn text(&self) -> String {
        text::run(&self.summary, &self.hook_lines())
    }

    pub fn write_html(&self, path: &Path) -> Result<()> {
        let page = html::page(&self.summary, &self.hook_lines());
        let written =
            open_output(path).and_then(|mut file| std::io::Write::write_all(&mut file, page.as_bytes()));
        written.map_err(|cause| Failure::file("OUTPUT_FAILED", "write", path, &cause))
    }

    fn hook_lines(&self) -> Vec<String> {
        self.hooks.as_ref().map(hook::Summary::lines).unwrap_or_default()
    }
}

/// A file that the user named for a report. It may be a pipe or a device, so it is written in place.
pub fn open_output(path: &Path) -> std::io::Result<std::fs::File> {
    crate::files::private().write(true).create(true).truncate(true).open(path)
}

impl Sessions {
    pub fn open(environment: &Environment) -> Result<Self> {
        Ok(Self {
            store: Store::new(&environment.state_dir()),
            prices: Prices::load(&environment.config_dir())?,
            hooks: hook::Records::new(environment),
        })
    }

    /// The named run, or else the newest. `None` if there are none.
    pub fn load(&self, name: Option<&str>) -> Result<Option<Run>> {
        let id = match name {
            Some(name) => Some(self.store.find(name)?),
            None => self.store.ids()?.pop(),
        };
        id.map(|id| self.store.load(&id)).transpose()
    }

    pub fn report(&self, run: &Run) -> Report {
        Report {
            summary: Summary::of(run, &self.prices),
            hooks: self.store.hooks(&run.id).or_else(|| self.hooks_of(run)),
        }
    }

    /// Gemini CLI sends no conversation id, so there the same client at the same time stands for one.
    fn hooks_of(&self, run: &Run) -> Option<hook::Summary> {
        let mut conversations: Vec<_> =
            run.exchanges.iter().filter_map(|exchange| exchange.call.conversation.as_ref()).collect();
        conversations.dedup();
        if !conversations.is_empty() {
            return conversations.into_iter().rev().find_map(|id| self.hooks.summary(id).ok()?);
        }
        let client = run.start.client.as_deref()?;
        let seconds_in = |moment: Timestamp| moment.duration_since(run.start.at).as_secs_f64();
        let length = run.end.as_ref().map_or(f64::MAX, |end| end.seconds);
        self.hooks
            .all()
            .ok()?
            .into_iter()
            .find(|hooks| hooks.client.id() == client && (0.0..=length).contains(&seconds_in(hooks.first)))
    }
}

/// Says that there is nothing to show. `empty` is the document's fields for that case.
pub fn nothing_recorded(command: &str, json: bool, empty: &serde_json::Value) -> Result<Exit> {
    if json {
        output::print(&output::document(command, "empty", empty))?;
    } else {
        output::eprint(&output::status_line(
            Level::Warn,
            "No session is on record. Make one with shim watch -- claude, or try shim demo.",
        ));
    }
    Ok(Exit::Notable)
}
