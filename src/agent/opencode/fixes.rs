//! What removes waste from OpenCode's requests, as run on 1.19.5 on 2026-12-31.
//!
//! Of its permissions the last that matches wins, and a key keeps the place that it has in the first file to
//! name it. So setting `task` here would move a project's own `"task": "ask"` ahead of its `"*": "allow"`, and
//! loosen it. `task *` matches the same one tool, and is nobody else's key.

use crate::agent::fixes::{Edit, Fix, Fixes};

/// A tool that is denied outright is not sent.
const DENY: &str = r#""deny""#;

pub static FIXES: Fixes = Fixes {
    user_files: &["opencode.json", "opencode.jsonc"],
    usual_home: "~/.config/opencode",
    project_file: None,
    team_file: None,
    needs_plain_json: false,
    rows: &[
        Fix::tool("todowrite", &["todowrite"], &[Edit::set(&["permission", "todowrite *"], DENY)]),
        Fix::tool("task", &["task"], &[Edit::set(&["permission", "task *"], DENY)]),
        Fix::tool("webfetch", &["webfetch"], &[Edit::set(&["permission", "webfetch *"], DENY)]),
    ],
};
