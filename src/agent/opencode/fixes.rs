//! What removes waste from OpenCode's requests, as run on 1.19.5 on 2026-12-31.

use crate::agent::fixes::{Edit, Fix, Fixes};

/// A tool that is denied outright is not sent.
const DENY: &str = r#""deny""#;

pub static FIXES: Fixes = Fixes {
    user_file: "opencode.json",
    usual_home: "~/.config/opencode",
    project_file: None,
    rows: &[
        Fix::tool("todowrite", &["todowrite"], &[Edit::set(&["permission", "todowrite"], DENY)]),
        Fix::tool("task", &["task"], &[Edit::set(&["permission", "task"], DENY)]),
        Fix::tool("webfetch", &["webfetch"], &[Edit::set(&["permission", "webfetch"], DENY)]),
    ],
};
