//! VS Code's agent, from its published hook format. shim has not been run against it.

mod hooks;

use super::identity::Headers;
use super::markers::Phrases;
use super::tools::Tools;
use super::{Agent, Routing};

pub static AGENT: Agent = Agent {
    id: "vscode",
    title: "VS Code",
    package: None,
    // It reads the user's hooks from Copilot CLI's default folder.
    home: |environment| environment.home().join(".copilot"),
    credentials: None,
    own_tokens: &[],
    routing: Routing::by_variables(""),
    launcher: None,
    tools: Tools {
        shell: "run_in_terminal runTerminalCommand",
        write: "create_file editFiles replace_string_in_file multi_replace_string_in_file \
            insert_edit_into_file edit_notebook_file apply_patch",
        read: "read_file readFile",
        search: "grep_search",
        web: "fetch_webpage",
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
