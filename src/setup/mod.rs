//! Edits to users' settings: inspect, plan, apply. It changes only what is shim's own, and knows no detector.

pub mod always_on;
pub mod applied;
mod block;
mod draft;
mod entries;
pub mod generated;
pub mod git;
mod hook_command;
mod hooks;
mod jsonc;
mod keys;
mod layout;
mod plan;
mod setting;
mod switches;
pub mod target;
mod toml_keys;
mod tracking;

pub use hooks::{Hooks, Installed, State};
pub use layout::Scope;
pub use plan::{Plan, Step};
pub use switches::{
    Ownership, all_switches, guarded_paths, is_broken, names_a_switch, plugin_enabled_in, shims_part,
    switched_off_in,
};

/// `word` as one word of a POSIX shell command.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).expect("a path holds no NUL").into_owned()
}
