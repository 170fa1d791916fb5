//! Codex.

pub(super) mod route;
