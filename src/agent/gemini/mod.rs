//! Gemini CLI, as of 0.72.0.

mod conversations;
mod hooks;
mod route;

use super::Agent;
use super::identity::Headers;
use super::launcher::Launcher;
use super::markers::{Context, Phrases, Stretch, Until, is_path};
use super::tools::Tools;

/// The client pastes the files behind `@` into the prompt, after this line.
const ATTACHMENTS: &str = "--- Content from referenced files ---";

pub static AGENT: Agent = Agent {
    id: "gemini",
    title: "Gemini CLI",
    package: Some("@google/gemini-cli"),
    home: |environment| environment.folder("GEMINI_CLI_HOME", "").join(".gemini"),
    credentials: Some(|environment| (AGENT.home)(environment).join("oauth_creds.json")),
    own_tokens: &["GEMINI_CLI_IDE_AUTH_TOKEN"],
    routing: route::ROUTING,
    launcher: Some(Launcher::BY_NAME),
    tools: Tools {
        shell: "run_shell_command",
        write: "write_file replace",
        read: "read_file",
        search: "read_many_files grep_search",
        web: "web_fetch google_web_search",
        skill: "activate_skill",
        other: "",
        mcp_server: |tool| Some(tool.strip_prefix("mcp_")?.split_once('_')?.0),
    },
    phrases: Phrases {
        wrappers: &[
            ("<session_context>", "</session_context>"),
            (ATTACHMENTS, ATTACHMENTS),
            ("--- End of content ---", "--- End of content ---"),
        ],
        summary: Some("<state_snapshot>"),
        asks_for_summary: None,
        announced_skill: |_| None,
        marker,
    },
    headers: Headers::NONE,
    conversations: Some(conversations::CONVERSATIONS),
    hooks: Some(&hooks::HOOKS),
    fixes: None,
    transcripts: None,
};

fn marker<'a>(line: &'a str, _: &Context) -> Option<Stretch<'a>> {
    if let Some(path) = line.strip_prefix("Content from @").and_then(|rest| rest.strip_suffix(':')) {
        return is_path(path).then(|| Stretch::announcement(Some(path.to_owned())).also_in_prompts());
    }
    let path = line.strip_prefix("--- Context from: ")?.trim_end_matches(" ---");
    is_path(path).then(|| Stretch::instructions(path, Until::After("--- End of Context from")))
}
