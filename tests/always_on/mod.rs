//! `shim enable` and `shim disable`, with a script in the agent's place. `clients::always_on` has the real ones.

pub mod failures;
mod files;
pub mod machine;
mod settings;
mod starts;
