//! Codex, as of 0.177.4.

mod conversations;
mod fixes;
mod hooks;
mod route;
pub(super) mod script;
mod transcript;
mod trust;

use hyper::HeaderMap;

use super::Agent;
use super::identity::{Headers, header};
use super::launcher::{Extension, Launcher};
use super::markers::{Context, Phrases, Stretch, Until, is_name};
use super::tools::Tools;
use crate::json::Document;
use crate::record::{Call, PartKind, Purpose};

const HOME_VARIABLE: &str = "CODEX_HOME";

pub static AGENT: Agent = Agent {
    id: "codex",
    title: "Codex",
    package: Some("@openai/codex"),
    home: |environment| environment.folder(HOME_VARIABLE, ".codex"),
    credentials: Some(|environment| (AGENT.home)(environment).join("auth.json")),
    own_tokens: &[],
    routing: route::ROUTING,
    launcher: Some(Launcher {
        extension: Some(Extension {
            id: "openai.chatgpt",
            setting: "chatgpt.cliExecutable",
            replaces: Some("bin/*/codex"),
            needs_setting: None,
        }),
        ..Launcher::BY_NAME
    }),
    tools: Tools {
        shell: "Bash shell shell_command exec_command write_stdin",
        write: "apply_patch",
        read: "view_image",
        search: "",
        web: "web_search",
        skill: "",
        other: "",
        mcp_server: |_| None,
    },
    phrases: Phrases {
        wrappers: &[
            ("<environment_context>", "</environment_context>"),
            ("<permissions instructions>", "</permissions instructions>"),
        ],
        summary: Some("Another language model started to solve this problem"),
        asks_for_summary: None,
        announced_skill: |_| None,
        marker,
    },
    headers: Headers { conversation: Some("session-id"), describe },
    conversations: Some(conversations::CONVERSATIONS),
    hooks: Some(&hooks::HOOKS),
    fixes: Some(&fixes::FIXES),
    transcripts: Some(transcript::TRANSCRIPTS),
};

/// Opens the user message that holds a skill which the prompt named with `$`.
const SKILL_TAG: &str = "<skill>";

fn marker<'a>(line: &'a str, context: &Context) -> Option<Stretch<'a>> {
    if line == SKILL_TAG {
        return Some(Stretch::heading(PartKind::Reminder, SKILL_TAG).also_in_prompts());
    }
    if context.heading == Some(SKILL_TAG)
        && let Some(name) = line.strip_prefix("<name>").and_then(|rest| rest.strip_suffix("</name>"))
    {
        let skill = Stretch::skill(name, Until::After("</skill>"));
        return is_name(name).then(|| skill.also_in_prompts());
    }
    if line == "<skills_instructions>" {
        return Some(Stretch::of(PartKind::Skills, Until::After("</skills_instructions>")));
    }
    let folder = line.strip_prefix("# AGENTS.md instructions")?.strip_prefix(" for ");
    let path = folder.map_or("AGENTS.md".to_owned(), |folder| format!("{folder}/AGENTS.md"));
    Some(Stretch::instructions(&path, Until::After("</INSTRUCTIONS>")).also_in_prompts())
}

fn describe(headers: &HeaderMap, call: &mut Call<String>) {
    if let Some(kind) = header(headers, "x-openai-subagent") {
        call.agent_type = Some(kind.into());
    }
    let metadata = header(headers, "x-codex-turn-metadata").map(|json| Document::parse(json.as_bytes()));
    let Some(Ok(metadata)) = metadata else { return };
    let field = |name| metadata.root().get(name);
    if field("thread_source").is("thread_title") {
        call.purpose = Some(Purpose::Title);
    } else if field("request_kind").is("compaction") {
        call.purpose = Some(Purpose::Compaction);
    } else if field("thread_source").is("subagent") {
        call.agent_id = field("thread_id").text().map(Into::into);
    }
}
