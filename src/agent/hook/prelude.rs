//! All that an agent's `hooks.rs` is written with.

pub use serde_json::json;

pub use super::coverage::Cover::*;
pub use super::coverage::{Channel, Coverage, Unseen};
pub use super::event::{Answer, Capability, Change, Event, EventKind, Origin};
pub use super::input::EventNaming;
pub use super::layout::*;
pub use super::output::{as_text, block, denial, object, refusal};
pub use super::{HookSupport, sample};
