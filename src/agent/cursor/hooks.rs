//! Cursor's hooks.

use crate::agent::hook::prelude::*;
use crate::agent::tools::ToolKind;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("beforeSubmitPrompt", |input| input.prompt(Capability::Refuse)),
        ("beforeReadFile", |input| {
            let origin = Origin::File(input.get("file_path").str());
            Some(EventKind::Inbound { origin, text: input.get("content"), capability: Capability::Refuse })
        }),
        ("preToolUse", |input| match input.tool().kind {
            // A read has a hook of its own, and no hook sees what a search found.
            ToolKind::Search => input.blind_call(Capability::Refuse),
            _ => input.call(Capability::Refuse),
        }),
        ("postToolUse", |input| {
            let is_mcp = input.tool().kind == ToolKind::Mcp;
            input.result(
                input.get("tool_output"),
                if is_mcp { Capability::Rewrite } else { Capability::Nothing },
            )
        }),
        ("postToolUseFailure", |input| input.result(input.get("error_message"), Capability::Nothing)),
        ("sessionEnd", |_| Some(EventKind::End)),
    ],
    naming: EventNaming::Named,
    write: answer,
    sample_prompt: |text| sample::prompt("beforeSubmitPrompt", text),
    sample_result: |text| sample::result("postToolUse", "MCP:vault", "tool_output", json!(text)),
    coverage: Coverage {
        prompt: Stopped,
        attached_file: Open,
        instructions: Stopped,
        file_read: Stopped,
        command: Reported,
        failed_command: Reported,
        running_command: Open,
        mcp_result: Masked,
        mcp_error: Reported,
        also_open: &[],
    },
    is_tested: false,
    unseen: Unseen {
        in_project: &["AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules", ".cursor/agents"],
        in_home: &["agents"],
        ..Unseen::NOTHING
    },
    // The hook runner of cursor-sdk 1.1.0 takes a changed path, but no changed content.
    takes_values_back: false,
    remarks: &[],
    project_variable: Some("CURSOR_PROJECT_DIR"),
    layout: Layout {
        project_folder: ".cursor",
        hook_file: Some(HookFile {
            path: "hooks.json",
            entry: |_, command| handler(command, "timeout", TIMEOUT_SECONDS),
            is_versioned: true,
            allows_comments: true,
            faults: None,
            uses_powershell: true,
            legacy_path: None,
        }),
        plugin: None,
        needs_trusted_folder: true,
        review: None,
        has_own_skills: false,
    },
    switches: Switches {
        program: Some("cursor-agent"),
        options: &[],
        variables: &[],
        files: &[],
        off: &[],
        choices: &[],
    },
};

/// Only a refusal can carry words for the person. They hear the rest from `shim report`.
fn answer(event: &Event, answer: Answer) -> String {
    let fields = object();
    // The output comes as JSON inside a string, and goes back as JSON.
    let replaced = |text: &str| match serde_json::from_str::<serde::de::IgnoredAny>(text) {
        Ok(_) => object().raw("updated_mcp_tool_output", text),
        Err(_) => {
            let blocks = json!({ "content": [{ "type": "text", "text": text }] });
            object().raw("updated_mcp_tool_output", &blocks.to_string())
        }
    };
    match (answer.change, &*event.name) {
        (Change::None, "postToolUse") => fields.maybe("additional_context", answer.to_model),
        (Change::None, _) => fields,
        (Change::Rewrite(json), _) => {
            replaced(&as_text(&json, None)).maybe("additional_context", answer.to_model)
        }
        (Change::Refuse(reason), "postToolUse") => replaced(&reason),
        (Change::Refuse(reason), "beforeSubmitPrompt") => {
            fields.raw("continue", "false").text("user_message", &reason)
        }
        (Change::Refuse(reason), _) => {
            fields.text("permission", "deny").text("user_message", &reason).text("agent_message", &reason)
        }
    }
    .json()
}
