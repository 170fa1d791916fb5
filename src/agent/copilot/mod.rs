//! Copilot CLI, as of 1.0.102.

pub(super) mod hooks;

use super::conversations::{Conversations, files, jsonl_stem};
use super::identity::Headers;
use super::launcher::Launcher;
use super::markers::{Phrases, Stretch, Until};
use super::tools::Tools;
use super::{Agent, Routing};

pub static AGENT: Agent = Agent {
    id: "copilot",
    title: "Copilot CLI",
    package: Some("@github/copilot"),
    home: |environment| environment.folder("COPILOT_HOME", ".copilot"),
    credentials: None,
    own_tokens: &[],
    routing: Routing::by_variables(
        "login, help, config, update, version, plugin, mcp, skill, lsp, completion",
    ),
    launcher: Some(Launcher::BY_NAME),
    tools: Tools {
        shell: "bash powershell write_bash",
        write: "create edit apply_patch str_replace_editor",
        read: "view",
        search: "grep rg",
        web: "web_fetch web_search",
        skill: "skill",
        other: "",
        // `server-tool`. Its own tools have no hyphen.
        mcp_server: |tool| Some(tool.rsplit_once('-')?.0),
    },
    phrases: Phrases {
        wrappers: &[],
        summary: None,
        asks_for_summary: None,
        announced_skill: |_| None,
        marker: |line, _| {
            if let Some(name) = line.strip_prefix("<skill-context name=\"") {
                return Stretch::tagged_skill(name, "</skill-context>");
            }
            (line == "<custom_instruction>")
                .then(|| Stretch::instructions("custom instructions", Until::After("</custom_instruction>")))
        },
    },
    headers: Headers { conversation: Some("x-client-session-id"), describe: |_, _| {} },
    conversations: Some(Conversations {
        list: |environment, since| {
            let id = |path: &std::path::Path| {
                jsonl_stem(path).filter(|name| *name == "events")?;
                Some(path.parent()?.file_name()?.to_str()?.to_owned())
            };
            Ok(files(&(AGENT.home)(environment).join("session-state"), 2, since, id))
        },
        model_called: r#""type":"assistant."#,
        current: None,
    }),
    hooks: Some(&hooks::HOOKS),
    fixes: None,
    transcripts: None,
};
