//! VS Code's agent hooks. It lets a hook refuse a prompt or a call, and change nothing.

use crate::agent::copilot::hooks::PROJECT_INSTRUCTIONS;
use crate::agent::hook::prelude::*;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("UserPromptSubmit", |input| input.prompt(Capability::Refuse)),
        // What `read_file` read reaches the next hook as an empty string.
        ("PreToolUse", |input| input.blind_call(Capability::Refuse)),
        ("PostToolUse", |input| input.result(input.get("tool_response"), Capability::Nothing)),
        ("Stop", |_| Some(EventKind::Stop { reply: Default::default() })),
    ],
    // Copilot CLI runs this hook file too, and has hooks of its own.
    naming: EventNaming::NamedUnlessSet("COPILOT_CLI"),
    write: answer,
    sample_prompt: |text| sample::prompt("UserPromptSubmit", text),
    sample_result: |text| sample::result("PostToolUse", "run_in_terminal", "tool_response", json!(text)),
    coverage: Coverage {
        prompt: Stopped,
        attached_file: Open,
        instructions: Stopped,
        file_read: Stopped,
        command: Reported,
        failed_command: Reported,
        running_command: Reported,
        mcp_result: Reported,
        mcp_error: Open,
        also_open: &[],
    },
    is_tested: false,
    unseen: Unseen {
        in_project: PROJECT_INSTRUCTIONS,
        in_home: &["instructions", "agents"],
        ..Unseen::NOTHING
    },
    takes_values_back: false,
    remarks: &[],
    project_variable: None,
    layout: Layout {
        project_folder: ".github",
        hook_file: Some(HookFile {
            path: "hooks/shim-vscode.json",
            entry: |_, command| handler(command, "timeout", TIMEOUT_SECONDS),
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
        program: None,
        options: &[],
        variables: &[],
        files: &[],
        off: &[("/chat.useHooks", false)],
        choices: &[],
    },
};

fn answer(event: &Event, answer: Answer) -> String {
    match (answer.change, &event.kind) {
        (Change::Refuse(reason), EventKind::Prompt { .. }) => {
            refusal(event, &reason).raw("continue", "false").text("stopReason", &reason)
        }
        (Change::Refuse(reason), _) => refusal(event, &reason),
        _ => object()
            .specific(event, object().maybe("additionalContext", answer.to_model))
            .maybe("systemMessage", answer.to_person),
    }
    .json()
}
