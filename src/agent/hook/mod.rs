//! What shim must know of an agent in order to hook it, and the reading and writing of hook events.
//! Nothing here decides what happens to an event: that is the guard's job.

pub(super) mod bridge;
pub mod coverage;
pub mod event;
pub mod input;
pub mod layout;
pub(super) mod output;
pub mod payload;
pub(super) mod prelude;
pub mod sample;

use std::sync::LazyLock;

use clap::builder::PossibleValue;

use super::Client;
use coverage::{Coverage, Unseen};
use event::{Answer, Event};
use input::{EventNaming, EventReader};
use layout::{Layout, OptionalPlugin, Switches};

pub struct HookSupport {
    /// The events that shim hooks, by the agent's names for them.
    pub events: &'static [(&'static str, EventReader)],
    pub naming: EventNaming,
    /// Puts an answer in the agent's format.
    pub write: fn(&Event, Answer) -> String,
    /// Made-up events that hold a given text: a typed prompt, and a tool's result.
    pub sample_prompt: fn(&str) -> serde_json::Value,
    pub sample_result: fn(&str) -> serde_json::Value,
    pub coverage: Coverage,
    /// Whether the hooks have been run against the agent itself.
    pub is_tested: bool,
    pub unseen: Unseen,
    /// Whether a hook can put values into a write without the model being shown the changed call, now or
    /// when the conversation is resumed.
    pub takes_values_back: bool,
    /// What `shim doctor` says besides of this agent's own doing.
    pub remarks: &'static [&'static str],
    /// The variable that tells a hook the folder in which the agent was started.
    pub project_variable: Option<&'static str>,
    pub layout: Layout,
    pub switches: Switches,
}

impl HookSupport {
    pub fn optional_plugin(&self) -> Option<&OptionalPlugin> {
        self.layout.plugin.as_ref()?.optional.as_ref()
    }

    pub fn coverage_without_plugin(&self) -> &Coverage {
        self.optional_plugin().map_or(&self.coverage, |plugin| &plugin.coverage_without)
    }
}

/// An agent that has hooks. Only these can be named to `shim install`, `doctor`, `demo` and `hook`.
#[derive(Clone, Copy)]
pub struct HookedAgent {
    pub client: Client,
    pub hooks: &'static HookSupport,
}

impl HookedAgent {
    pub fn of(client: Client) -> Option<Self> {
        Some(Self { client, hooks: client.agent().hooks? })
    }

    pub fn named(id: &str) -> Option<Self> {
        Self::of(Client::from_id(id)?)
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Client::ALL.iter().copied().filter_map(Self::of)
    }

    pub fn id(self) -> &'static str {
        self.client.id()
    }

    pub fn title(self) -> &'static str {
        self.client.title()
    }

    pub fn event_names(self) -> Vec<&'static str> {
        self.hooks.events.iter().map(|(name, _)| *name).collect()
    }

    pub fn write(self, event: &Event, answer: Answer) -> String {
        if event.from_plugin { bridge::write(event, answer) } else { (self.hooks.write)(event, answer) }
    }
}

impl clap::ValueEnum for HookedAgent {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<HookedAgent>> = LazyLock::new(|| HookedAgent::all().collect());
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.id()))
    }
}
