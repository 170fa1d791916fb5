//! OpenCode, as of 1.19.5.

mod conversations;
mod fixes;
mod hooks;
mod route;

use hyper::HeaderMap;

use super::Agent;
use super::identity::{Headers, header};
use super::launcher::Launcher;
use super::markers::{Phrases, Stretch, Until, is_path};
use super::tools::Tools;
use crate::record::Call;

pub static AGENT: Agent = Agent {
    id: "opencode",
    title: "OpenCode",
    package: Some("opencode-ai"),
    home: |environment| environment.folder("XDG_CONFIG_HOME", ".config").join("opencode"),
    credentials: Some(|environment| {
        environment.folder("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
    }),
    own_tokens: &[],
    routing: route::ROUTING,
    launcher: Some(Launcher::BY_NAME),
    tools: Tools {
        shell: "bash",
        write: "write edit multiedit patch apply_patch",
        read: "read",
        search: "grep",
        web: "webfetch websearch",
        skill: "skill",
        other: "task plan_enter plan_exit",
        // `server_tool`. Those of its own tools that have an underscore are listed above.
        mcp_server: |tool| Some(tool.split_once('_')?.0),
    },
    phrases: Phrases {
        wrappers: &[],
        summary: None,
        asks_for_summary: None,
        announced_skill: |_| None,
        marker: |line, _| {
            let path = line.strip_prefix("Instructions from: ").filter(|path| is_path(path))?;
            Some(Stretch::instructions(path, Until::Before("Skills provide specialized")))
        },
    },
    headers: Headers { conversation: Some("x-opencode-session-id"), describe },
    conversations: Some(conversations::CONVERSATIONS),
    hooks: Some(&hooks::HOOKS),
    fixes: Some(&fixes::FIXES),
    transcripts: None,
};

/// A subagent has an id of its own, and names the one that started it.
fn describe(headers: &HeaderMap, call: &mut Call<String>) {
    if call.conversation.is_some()
        && let Some(parent) = header(headers, "x-parent-session-id")
    {
        call.agent_id = call.conversation.replace(parent.into());
    }
}
