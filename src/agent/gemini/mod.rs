//! Gemini CLI.

pub(super) mod route;
