//! What removes waste from Claude Code's requests, as run on 2.1.358 on 2026-12-31.
//!
//! Two settings are left out on purpose. `disableBundledSkills` and a deny rule for `Skill` each move the
//! manual of the Workflow tool into its definition, which makes every request larger.

use crate::agent::fixes::{Edit, Fix, Fixes, Waste};
use crate::agent::tools::ToolKind;

/// A rule with a tool's bare name takes its definition out of the request.
const DENY: &[&str] = &["permissions", "deny"];

pub static FIXES: Fixes = Fixes {
    user_files: &["settings.json"],
    usual_home: "~/.claude",
    project_file: Some(".claude/settings.local.json"),
    team_file: Some(".claude/settings.json"),
    needs_plain_json: true,
    rows: &[
        Fix {
            id: "artifact",
            waste: Waste::Tools {
                title: "Artifact",
                names: &["Artifact"],
                skills: &["artifact-design", "artifact-diagramming"],
                text_weight: 0,
            },
            edits: &[Edit::set(&["disableArtifact"], "true")],
        },
        Fix {
            id: "workflow",
            waste: Waste::Tools {
                title: "Workflow",
                names: &["Workflow"],
                skills: &["workflow-authoring"],
                text_weight: 0,
            },
            edits: &[Edit::set(&["disableWorkflows"], "true")],
        },
        Fix {
            id: "agent",
            waste: Waste::Tools { title: "Agent", names: &["Agent"], skills: &[], text_weight: 350 },
            edits: &[Edit::add(DENY, r#""Agent""#)],
        },
        Fix::tool("schedule-wakeup", &["ScheduleWakeup"], &[Edit::add(DENY, r#""ScheduleWakeup""#)]),
        Fix::tool("report-findings", &["ReportFindings"], &[Edit::add(DENY, r#""ReportFindings""#)]),
        Fix::tool("list-agents", &["ListAgents"], &[Edit::add(DENY, r#""ListAgents""#)]),
        Fix {
            id: "mcp-server",
            waste: Waste::McpServer,
            edits: &[
                // A deny rule alone would leave the server's instructions in.
                Edit::add(&["deniedMcpServers"], r#"{"serverName": "NAME"}"#),
                // The first goes by the name in the settings, and this by the one on the wire.
                Edit::add(DENY, r#""mcp__NAME""#).for_respelt_names(),
            ],
        },
        Fix {
            id: "skill",
            waste: Waste::Skill,
            // The person can still type its slash command.
            edits: &[Edit::set(&["skillOverrides", "NAME"], r#""user-invocable-only""#).unless_it_is("off")],
        },
        Fix {
            id: "cache-1h",
            waste: Waste::Lifetime { is_for_subagents: false, is_long: true },
            edits: &[Edit::set(&["promptCacheTtl"], r#""1h""#)],
        },
        Fix {
            id: "cache-5m",
            waste: Waste::Lifetime { is_for_subagents: false, is_long: false },
            edits: &[Edit::set(&["promptCacheTtl"], r#""5m""#)],
        },
        Fix {
            id: "subagent-cache-1h",
            waste: Waste::Lifetime { is_for_subagents: true, is_long: true },
            edits: &[Edit::set(&["subagentPromptCacheTtl"], r#""1h""#)],
        },
        Fix {
            id: "subagent-cache-5m",
            waste: Waste::Lifetime { is_for_subagents: true, is_long: false },
            edits: &[Edit::set(&["subagentPromptCacheTtl"], r#""5m""#)],
        },
        Fix {
            id: "tool-search",
            waste: Waste::NoToolSearch {
                search: "ToolSearch",
                weight: 450,
                deferred: &[
                    "CronCreate",
                    "CronDelete",
                    "CronList",
                    "EnterPlanMode",
                    "EnterWorktree",
                    "ExitPlanMode",
                    "ExitWorktree",
                    "Monitor",
                    "NotebookEdit",
                    "SendMessage",
                    "TaskStop",
                    "WebFetch",
                    "WebSearch",
                ],
                host: "api.anthropic.com",
            },
            // A settings file's variables win over the shell's.
            edits: &[Edit::set(&["env", "ENABLE_TOOL_SEARCH"], r#""true""#)],
        },
        Fix {
            id: "titles",
            waste: Waste::Titles,
            edits: &[Edit::set(&["env", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE"], r#""1""#)],
        },
        Fix {
            id: "suggestions",
            waste: Waste::Suggestions,
            edits: &[Edit::set(&["promptSuggestionEnabled"], "false")],
        },
        Fix {
            id: "shell-limit",
            // Past the limit, the model gets a preview and the path of the rest.
            waste: Waste::LongResults { noun: "shell", kind: Some(ToolKind::Shell), over: 3_000, left: 650 },
            edits: &[Edit::limit(&["bashOutputMaxChars"], "12000")],
        },
        Fix {
            id: "read-limit",
            waste: Waste::LongResults {
                noun: "read",
                kind: Some(ToolKind::Read),
                over: 10_000,
                left: 10_000,
            },
            edits: &[Edit::limit(&["env", "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS"], r#""10000""#)],
        },
        Fix {
            id: "mcp-limit",
            waste: Waste::LongResults { noun: "MCP", kind: Some(ToolKind::Mcp), over: 8_000, left: 400 },
            edits: &[Edit::limit(&["env", "MAX_MCP_OUTPUT_TOKENS"], r#""8000""#)],
        },
        Fix {
            id: "compaction",
            // The client keeps part of the window free for the summary.
            waste: Waste::LateCompaction { at: 167_000 },
            edits: &[Edit::limit(&["autoCompactWindow"], "200000")],
        },
    ],
};
