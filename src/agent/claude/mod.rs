//! Claude Code, as of 2.1.358.

mod fixes;
mod hooks;
mod replies;
mod route;
mod service;
mod settings_faults;
mod transcript;

use hyper::HeaderMap;

use super::Agent;
use super::conversations::{Conversations, files, jsonl_stem};
use super::identity::{Headers, header};
use super::launcher::{Extension, Launcher, StatusLine};
use super::markers::{Context, Phrases, Stretch, Until, is_name, is_path};
use super::tools::{Subject, Tools, mcp_server};
use crate::json::Document;
use crate::record::{Call, PartKind, Purpose};

const HOME_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

pub static AGENT: Agent = Agent {
    id: "claude",
    title: "Claude Code",
    package: Some("@anthropic-ai/claude-code"),
    home: |environment| environment.folder(HOME_VARIABLE, ".claude"),
    credentials: Some(|environment| (AGENT.home)(environment).join(".credentials.json")),
    own_tokens: &["CLAUDE_CODE_MESSAGING_TOKEN", "CLAUDE_CODE_SHELL_HANDOVER_KEY"],
    routing: route::ROUTING,
    launcher: Some(Launcher {
        adapters: &["claude-code-acp", "claude-agent-acp"],
        aliased_program: Some(|environment| (AGENT.home)(environment).join("local/claude")),
        extension: Some(Extension {
            id: "anthropic.claude-code",
            setting: "claudeCode.claudeProcessWrapper",
            replaces: None,
            // Behind a wrapper, conversations start in Manual mode unless this names another.
            needs_setting: Some("claudeCode.initialPermissionMode"),
        }),
        status_line: Some(StatusLine { file: "settings.json", key: "statusLine" }),
    }),
    tools: Tools {
        shell: "Bash PowerShell Monitor",
        write: "Write Edit MultiEdit NotebookEdit",
        read: "Read NotebookRead",
        search: "Grep",
        web: "WebFetch WebSearch",
        skill: "Skill",
        other: "Skill SlashCommand",
        mcp_server: |_| None,
    },
    phrases: Phrases {
        wrappers: &[("<system-reminder>", "</system-reminder>")],
        summary: Some("This session is being continued from a previous conversation"),
        // Behind a gateway, 2.1.358 leaves out the header that says so.
        asks_for_summary: Some("CRITICAL: Respond with TEXT ONLY"),
        announced_skill,
        marker,
    },
    headers: Headers { conversation: Some("x-claude-code-session-id"), describe },
    conversations: Some(Conversations {
        // Subagents have files further down, or in older versions beside it.
        list: |environment, since| {
            let id = |path: &_| jsonl_stem(path).filter(|name| !name.starts_with("agent-")).map(String::from);
            Ok(files(&(AGENT.home)(environment).join("projects"), 2, since, id))
        },
        model_called: r#""type":"assistant""#,
        current: None,
    }),
    hooks: Some(&hooks::HOOKS),
    fixes: Some(&fixes::FIXES),
    transcripts: Some(transcript::TRANSCRIPTS),
};

const SERVERS_HEADING: &str = "# MCP Server Instructions";
/// After compaction, the skills and slash commands that were used are sent again under this.
const USED_SKILLS_HEADING: &str = "The following skills were invoked";
/// How the notes that can follow those skills begin. In a system message nothing else marks their end.
const NOTES: [&str; 4] = [
    "The following deferred tools are",
    "Available agent types for",
    "You have been invoked in the following environment",
    "Today's date is",
];

/// A command that the client runs by itself, such as `/compact`, has its name first and no text after it.
fn announced_skill(text: &str) -> Option<&str> {
    if text.starts_with("<command-message>") {
        let (name, _) = text.split_once("<command-name>")?.1.split_once("</command-name>")?;
        Some(name.trim_start_matches('/'))
    } else {
        // For older models, reminders are added to the end of the result.
        text.strip_prefix("Launching skill: ")?.split("<system-reminder>").next().map(str::trim_end)
    }
}

fn marker<'a>(line: &'a str, context: &Context) -> Option<Stretch<'a>> {
    let is_among_skills = context.heading == Some(USED_SKILLS_HEADING);
    if line.starts_with(USED_SKILLS_HEADING) {
        Some(Stretch::heading(PartKind::Reminder, USED_SKILLS_HEADING))
    } else if is_among_skills && let Some(name) = line.strip_prefix("### Skill: ") {
        is_name(name).then(|| Stretch::skill(name, Until::NextMarker))
    } else if is_among_skills && let Some(note) = NOTES.into_iter().find(|note| line.starts_with(note)) {
        Some(Stretch::heading(PartKind::Reminder, note))
    } else if let Some(rest) = line.strip_prefix("Contents of ").and_then(|rest| rest.strip_suffix(':')) {
        let path =
            rest.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map_or(rest, |(path, _)| path);
        is_path(path).then(|| Stretch::instructions(path, Until::NextMarker))
    } else if let Some(input) = line.strip_prefix("Called the Read tool with the following input: ") {
        let input = Document::parse(input.as_bytes()).ok();
        Some(Stretch::announcement(input.and_then(|input| Subject::of("Read", input.root(), "").file)))
    } else if line.starts_with("Result of calling the Read tool:") {
        Some(Stretch::of(PartKind::File, Until::After("</system-reminder>")))
    } else if line.starts_with("The following skills are available") {
        Some(Stretch::of(PartKind::Skills, Until::ListEnds))
    } else if line == SERVERS_HEADING {
        Some(Stretch::heading(PartKind::Reminder, SERVERS_HEADING))
    } else if let Some(name) = line.strip_prefix("## ") {
        let is_server = context.heading == Some(SERVERS_HEADING) && !name.contains(' ');
        is_server.then(|| Stretch::server(name, Until::Before("Today's date is")))
    } else if !context.in_stretch && !line.contains(' ') {
        // Deferred tools are listed one to a line.
        mcp_server(None, line).map(|name| Stretch::server(name, Until::LineEnds))
    } else {
        None
    }
}

fn describe(headers: &HeaderMap, call: &mut Call<String>) {
    if let Some(id) = header(headers, "x-claude-code-agent-id") {
        call.agent_id = Some(id.into());
    }
    if let Some(kind) = header(headers, "x-claude-code-agent-type") {
        call.agent_type = Some(kind.into());
    }
    call.purpose = match header(headers, "x-claude-code-request-class") {
        Some("main") => Some(Purpose::Main),
        Some("subagent") => Some(Purpose::Subagent),
        Some("compaction") => Some(Purpose::Compaction),
        Some("auxiliary") => Some(Purpose::Auxiliary),
        _ => call.purpose,
    };
}
