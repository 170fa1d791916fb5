//! Gemini CLI's hooks.

use super::ATTACHMENTS;
use crate::agent::hook::prelude::*;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        // BeforeModel could rewrite the prompt, but the router's call would still carry the original.
        ("BeforeAgent", |input| {
            let text = input.get("prompt");
            let attached_at = text.str().find(&format!("\n{ATTACHMENTS}"));
            Some(EventKind::Prompt { text, attached_at, capability: Capability::Refuse })
        }),
        ("BeforeTool", |input| input.call(Capability::Rewrite)),
        ("AfterTool", |input| {
            let response = input.get("tool_response");
            input.result(response.get("llmContent").or(response), Capability::Replace)
        }),
        ("AfterAgent", |input| Some(EventKind::Stop { reply: input.get("prompt_response") })),
        ("SessionEnd", |_| Some(EventKind::End)),
    ],
    naming: EventNaming::Named,
    write: answer,
    sample_prompt: |text| sample::prompt("BeforeAgent", text),
    sample_result: |text| {
        sample::result("AfterTool", "run_shell_command", "tool_response", json!({ "llmContent": text }))
    },
    coverage: Coverage {
        prompt: Stopped,
        attached_file: Stopped,
        instructions: Stopped,
        file_read: Masked,
        command: Masked,
        failed_command: Masked,
        running_command: Masked,
        mcp_result: Masked,
        mcp_error: Masked,
        also_open: &[],
    },
    is_tested: true,
    unseen: Unseen {
        in_project: &["GEMINI.md", ".gemini/agents"],
        in_home: &["GEMINI.md", "agents"],
        named_by: Some("/context/fileName"),
        has_imports: true,
        options: &[],
    },
    // Gemini CLI 0.72.0 records a call as the hook changed it, and sends that to the model on a resume.
    takes_values_back: false,
    remarks: &[],
    project_variable: Some("GEMINI_PROJECT_DIR"),
    layout: Layout {
        project_folder: ".gemini",
        hook_file: Some(HookFile {
            path: "settings.json",
            entry: |_, command| group(command, TIMEOUT_SECONDS * 1000),
            is_versioned: false,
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
        program: Some("gemini"),
        options: &[],
        variables: &["GEMINI_CLI_HOME"],
        files: &[],
        off: &[("/hooksConfig/enabled", false)],
        choices: &["/hooks/disabled", "/hooksConfig/disabled"],
    },
};

fn answer(event: &Event, answer: Answer) -> String {
    let deny = |reason: &str| object().text("decision", "deny").text("reason", reason);
    let specific = |fields| object().specific(event, fields);
    let fields = match (answer.change, &event.kind) {
        (Change::None, _) => specific(object().maybe("additionalContext", answer.to_model)),
        (Change::Rewrite(json), EventKind::Call { .. }) => specific(object().raw("tool_input", &json)),
        // The reason of a denial takes the result's place.
        (Change::Rewrite(json), _) => deny(&as_text(&json, answer.to_model.as_deref())),
        (Change::Refuse(reason), _) => deny(&reason),
    };
    fields.maybe("systemMessage", answer.to_person).json()
}
