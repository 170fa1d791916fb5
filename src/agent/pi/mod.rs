//! pi, as of 0.73.1. shim watches it, and has no hooks for it.

mod route;

use super::Agent;
use super::identity::Headers;
use super::launcher::Launcher;
use super::markers::{Context, Phrases, Stretch, Until};
use super::tools::Tools;
use crate::record::PartKind;

pub static AGENT: Agent = Agent {
    id: "pi",
    title: "pi",
    package: Some("@mariozechner/pi-coding-agent"),
    home: |environment| environment.folder("PI_CODING_AGENT_DIR", ".pi/agent"),
    credentials: Some(|environment| (AGENT.home)(environment).join("auth.json")),
    own_tokens: &[],
    routing: route::ROUTING,
    launcher: Some(Launcher::BY_NAME),
    tools: Tools {
        shell: "bash",
        write: "write edit",
        read: "read",
        search: "grep",
        web: "",
        skill: "",
        other: "",
        mcp_server: |_| None,
    },
    phrases: Phrases {
        wrappers: &[],
        summary: Some("The conversation history before this point was compacted"),
        asks_for_summary: None,
        announced_skill: |_| None,
        marker,
    },
    // Only its requests to OpenAI's APIs have this header.
    headers: Headers { conversation: Some("session_id"), describe: |_, _| {} },
    conversations: None,
    hooks: None,
    fixes: None,
    transcripts: None,
};

/// In the system prompt, each instruction file follows this line under a heading that is its path.
const INSTRUCTIONS: &str = "Project-specific instructions and guidelines:";

fn marker<'a>(line: &'a str, context: &Context) -> Option<Stretch<'a>> {
    if line == INSTRUCTIONS && !context.in_stretch {
        return Some(Stretch::heading(PartKind::System, INSTRUCTIONS));
    }
    if line == "The following skills provide specialized instructions for specific tasks." {
        return Some(Stretch::of(PartKind::Skills, Until::After("</available_skills>")));
    }
    if let Some(name) = line.strip_prefix("<skill name=\"") {
        return Stretch::tagged_skill(name, "</skill>");
    }
    let path = line.strip_prefix("## ")?;
    // An instruction file has headings of its own, so only the names that pi loads count.
    let is_loaded =
        ["/agents.md", "/claude.md"].iter().any(|end| path.replace('\\', "/").to_lowercase().ends_with(end));
    (context.heading == Some(INSTRUCTIONS) && is_loaded)
        .then(|| Stretch::instructions(path, Until::Before("Current date: ")))
}
