//! Codex's hooks. If an answer has a field that Codex does not know, it fails the hook and sends the raw text.

use memchr::memmem;

use crate::agent::hook::prelude::*;
use crate::agent::tools::ToolKind;

/// The most that Codex gives its last event.
const END_SECONDS: u64 = 3;

/// Several full contexts.
const MAX_TURN_BYTES: u64 = 16 << 20;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("UserPromptSubmit", |input| input.prompt(Capability::Refuse)),
        ("PreToolUse", |input| {
            let is_write = input.tool().kind == ToolKind::Write;
            input.reviewed_call(
                Capability::Refuse,
                is_write && has_model_reviewer(&input.get("transcript_path").str()),
            )
        }),
        ("PostToolUse", |input| input.result(input.get("tool_response"), Capability::Replace)),
        ("Stop", |input| Some(EventKind::Stop { reply: input.get("last_assistant_message") })),
        ("SessionEnd", |_| Some(EventKind::End)),
    ],
    naming: EventNaming::Named,
    write: answer,
    sample_prompt: |text| sample::prompt("UserPromptSubmit", text),
    sample_result: |text| sample::result("PostToolUse", "Bash", "tool_response", json!(text)),
    coverage: Coverage {
        prompt: Stopped,
        attached_file: Masked,
        instructions: Stopped,
        file_read: Masked,
        command: Masked,
        failed_command: Masked,
        running_command: Open,
        mcp_result: Masked,
        mcp_error: Open,
        also_open: &[],
    },
    is_tested: true,
    unseen: Unseen {
        in_project: &["AGENTS.md", "AGENTS.override.md", ".codex/agents"],
        in_home: &["AGENTS.md", "AGENTS.override.md", "agents"],
        named_by: Some("/project_doc_fallback_filenames"),
        ..Unseen::NOTHING
    },
    takes_values_back: true,
    remarks: &[],
    project_variable: None,
    layout: Layout {
        project_folder: ".codex",
        hook_file: Some(HookFile {
            path: "hooks.json",
            entry: |event, command| {
                group(command, if event == "SessionEnd" { END_SECONDS } else { TIMEOUT_SECONDS })
            },
            is_versioned: false,
            allows_comments: false,
            faults: None,
            uses_powershell: false,
            legacy_path: None,
        }),
        plugin: None,
        needs_trusted_folder: true,
        review: Some(Review { command: "/hooks", file: "config.toml", is_trusted: super::trust::is_trusted }),
        has_own_skills: false,
    },
    switches: Switches {
        program: Some("codex"),
        options: &[],
        variables: &[super::HOME_VARIABLE],
        files: &["config.toml"],
        off: &[("/features/hooks", false), ("/features/codex_hooks", false)],
        choices: &["/hooks/state"],
    },
};

/// No event says who approves calls, but the transcript does at the start of each turn.
fn has_model_reviewer(transcript: &str) -> bool {
    const KEY: &[u8] = br#""approvals_reviewer":""#;
    let lines = crate::files::tail(transcript.as_ref(), MAX_TURN_BYTES).unwrap_or_default();
    memmem::rfind(&lines, KEY).is_some_and(|at| !lines[at + KEY.len()..].starts_with(br#"user""#))
}

fn answer(event: &Event, answer: Answer) -> String {
    let fields = match answer.change {
        Change::None => object().specific(event, object().maybe("additionalContext", answer.to_model)),
        // Changed arguments must come with "allow". In Codex 0.177.4 its sandbox and approvals still apply.
        Change::Rewrite(json) if matches!(event.kind, EventKind::Call { .. }) => {
            object().specific(event, object().text("permissionDecision", "allow").raw("updatedInput", &json))
        }
        // The reason of a block takes the result's place.
        Change::Rewrite(json) => refusal(event, &as_text(&json, answer.to_model.as_deref())),
        Change::Refuse(reason) => refusal(event, &reason),
    };
    fields.maybe("systemMessage", answer.to_person).json()
}
