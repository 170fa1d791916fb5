//! What removes waste from Codex's requests, as run on 0.177.4 on 2026-12-31. It has no setting for the
//! cache's lifetime.

use crate::agent::fixes::{Edit, Fix, Fixes, Waste};

pub static FIXES: Fixes = Fixes {
    user_files: &["config.toml"],
    usual_home: "~/.codex",
    // A project's file is the team's, counts only once the folder is trusted, and can fail `--strict-config`.
    project_file: None,
    team_file: Some(".codex/config.toml"),
    needs_plain_json: false,
    rows: &[
        Fix {
            id: "subagents",
            waste: Waste::Tools {
                title: "subagent",
                names: &[
                    "spawn_agent",
                    "wait_agent",
                    "followup_task",
                    "send_message",
                    "interrupt_agent",
                    "list_agents",
                    "list_agent_models",
                ],
                skills: &[],
                text_weight: 600,
            },
            edits: &[Edit::set(&["agents", "enabled"], "false")],
        },
        Fix {
            id: "web-search",
            waste: Waste::InnerTool {
                title: "web search",
                name: "web__run",
                inside: "exec",
                weight: 1_500,
                outer_weight: 4_300,
            },
            edits: &[Edit::set(&["web_search"], r#""disabled""#)],
        },
        Fix::tool("sleep", &["sleep"], &[Edit::set(&["features", "sleep_tool"], "false")]),
        Fix {
            id: "mcp-server",
            waste: Waste::McpServer,
            edits: &[Edit::set(&["mcp_servers", "NAME", "enabled"], "false").only_in_its_table()],
        },
        Fix {
            id: "skill",
            waste: Waste::Skill,
            edits: &[Edit::add(&["skills", "config"], r#"{"name": "NAME", "enabled": false}"#)],
        },
        Fix {
            id: "output-limit",
            waste: Waste::LongResults { noun: "tool", kind: None, over: 4_000, left: 4_000 },
            edits: &[Edit::limit(&["tool_output_token_limit"], "4000")],
        },
        Fix {
            id: "compaction",
            waste: Waste::LateCompaction { at: 150_000 },
            edits: &[Edit::limit(&["model_auto_compact_token_limit"], "150000")],
        },
    ],
};
