//! Claude Code.

pub(super) mod route;
