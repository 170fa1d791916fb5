//! OpenCode.

pub(super) mod route;
