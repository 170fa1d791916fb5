//! Cursor, from its published hook format. shim has not been run against it.

mod hooks;

use super::identity::Headers;
use super::markers::Phrases;
use super::tools::Tools;
use super::{Agent, Routing};

pub static AGENT: Agent = Agent {
    id: "cursor",
    title: "Cursor",
    package: None,
    home: |environment| environment.home().join(".cursor"),
    credentials: None,
    own_tokens: &[],
    routing: Routing::by_variables(""),
    launcher: None,
    tools: Tools {
        shell: "Shell run_terminal_command",
        write: "Write StrReplace Delete edit_file",
        read: "Read",
        search: "Grep",
        web: "Fetch WebFetch WebSearch",
        skill: "",
        other: "",
        mcp_server: |_| None,
    },
    phrases: Phrases::NONE,
    headers: Headers::NONE,
    conversations: None,
    hooks: Some(&hooks::HOOKS),
    fixes: None,
    transcripts: None,
};
