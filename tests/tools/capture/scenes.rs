//! The runs that are captured: a small project, and what the model has each client do in it.

use std::path::Path;

use serde_json::json;

use crate::mock::{Agent, Prompt, Turn, Upgrades, mcp_server};

pub const TASK: &str = "Check the customer list against @notes.txt";
const SUBTASKS: [&str; 2] = ["Count the rows of the first ledger", "Count the rows of the second ledger"];
const RULES: &str = "Keep answers short. Amounts are in euros.";

/// The IBAN is the example that the standard's own registry prints.
pub const FILES: [(&str, &str); 7] = [
    ("CLAUDE.md", RULES),
    ("AGENTS.md", RULES),
    ("GEMINI.md", RULES),
    ("notes.txt", "Ask ines.marlow@harbourmail.net about late invoices."),
    ("customers.csv", "name,iban\nHarbour Books,DE89370400440532013000"),
    ("ledger-0.txt", "first ledger, three rows"),
    ("ledger-1.txt", "second ledger, five rows"),
];

/// Text that a capture may keep, since it is this project's.
pub fn own_text() -> impl Iterator<Item = &'static str> {
    FILES.iter().flat_map(|(_, content)| content.lines()).chain(SUBTASKS).chain([TASK])
}

#[derive(Clone, Copy)]
pub struct Scene {
    pub name: &'static str,
    pub agent: Agent,
    pub is_signed_in: bool,
    pub upgrades: Upgrades,
    pub arguments: fn() -> Vec<String>,
    pub variables: &'static [(&'static str, &'static str)],
    pub model: fn(&Prompt, &Path) -> Turn,
}

pub fn all() -> Vec<Scene> {
    let scene = |name, agent| Scene {
        name,
        agent,
        is_signed_in: false,
        upgrades: Upgrades::Compressed,
        arguments: Vec::new,
        variables: &[],
        model: reads_and_runs,
    };
    vec![
        scene("claude-tools", Agent::Claude),
        Scene { model: delegates, is_signed_in: true, ..scene("claude-subagents", Agent::Claude) },
        Scene {
            model: searches_for_a_tool,
            arguments: with_mcp,
            ..scene("claude-mcp-deferred", Agent::Claude)
        },
        Scene {
            model: calls_mcp,
            arguments: with_mcp,
            variables: &[("ENABLE_TOOL_SEARCH", "false")],
            ..scene("claude-mcp", Agent::Claude)
        },
        Scene { arguments: || model("claude-sonnet-4-5"), ..scene("claude-older-model", Agent::Claude) },
        scene("codex-websocket", Agent::Codex),
        Scene { is_signed_in: true, upgrades: Upgrades::Refused, ..scene("codex-http", Agent::Codex) },
        scene("gemini", Agent::Gemini),
        Scene { is_signed_in: true, ..scene("gemini-code-assist", Agent::Gemini) },
        scene("copilot-messages", Agent::Copilot),
        Scene { arguments: || model("gpt-5.4"), ..scene("copilot-websocket", Agent::Copilot) },
        Scene {
            variables: &[
                ("COPILOT_PROVIDER_BASE_URL", "https://api.openai.com/v1"),
                ("COPILOT_MODEL", "gpt-5.4-mini"),
                ("COPILOT_PROVIDER_WIRE_API", "completions"),
            ],
            ..scene("copilot-chat", Agent::Copilot)
        },
        scene("opencode", Agent::OpenCode),
    ]
}

fn model(name: &str) -> Vec<String> {
    vec!["--model".to_owned(), name.to_owned()]
}

fn with_mcp() -> Vec<String> {
    let config = json!({ "mcpServers": { "tickets": mcp_server(8), "wiki": mcp_server(4) } }).to_string();
    ["--mcp-config", &config, "--allowedTools", "mcp__tickets"].map(str::to_owned).into()
}

fn reads_and_runs(prompt: &Prompt, project: &Path) -> Turn {
    Turn::step(prompt, || {
        let read = Turn::read(prompt, &project.join("customers.csv"));
        vec![Turn::thinking("The list comes first.").and(read), Turn::shell(prompt, "cat ledger-0.txt")]
    })
}

fn delegates(prompt: &Prompt, project: &Path) -> Turn {
    let delegate = |task| {
        Turn::call("Agent", json!({ "description": "Count", "prompt": task, "run_in_background": false }))
    };
    Turn::step(prompt, || match SUBTASKS.iter().position(|task| prompt.user_said(task)) {
        Some(index) => vec![Turn::read(prompt, &project.join(format!("ledger-{index}.txt")))],
        None => vec![
            delegate(SUBTASKS[0]).and(delegate(SUBTASKS[1])),
            Turn::read(prompt, &project.join("customers.csv")),
        ],
    })
}

fn mcp_read(project: &Path) -> Turn {
    Turn::call("mcp__tickets__read", json!({ "path": project.join("customers.csv") }))
}

fn calls_mcp(prompt: &Prompt, project: &Path) -> Turn {
    Turn::step(prompt, || vec![mcp_read(project)])
}

fn searches_for_a_tool(prompt: &Prompt, project: &Path) -> Turn {
    let search = json!({ "query": "select:mcp__tickets__read", "max_results": 1 });
    Turn::step(prompt, || vec![Turn::call("ToolSearch", search), mcp_read(project)])
}
