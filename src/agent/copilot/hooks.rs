//! Copilot CLI's hooks. VS Code runs the same hook files, with events in a format of its own.

use crate::agent::hook::prelude::*;

/// VS Code loads the same files.
pub const PROJECT_INSTRUCTIONS: &[&str] = &[
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    ".claude/CLAUDE.md",
    ".claude/agents",
    ".github/copilot-instructions.md",
    ".github/instructions",
    ".github/agents",
];

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("userPromptSubmitted", |input| input.prompt(Capability::Rewrite)),
        // The prompt again, with whatever the client has added to it.
        ("userPromptTransformed", |input| {
            let text = input.get("transformedPrompt");
            Some(EventKind::Inbound {
                origin: Origin::Other("prompt".into()),
                text,
                capability: Capability::Rewrite,
            })
        }),
        ("preToolUse", |input| input.call(Capability::Rewrite)),
        ("postToolUse", |input| {
            input.result(input.get("toolResult").get("textResultForLlm"), Capability::Rewrite)
        }),
        ("postToolUseFailure", |input| input.result(input.get("error"), Capability::Nothing)),
        ("agentStop", |_| Some(EventKind::Stop { reply: Default::default() })),
        ("sessionEnd", |_| Some(EventKind::End)),
    ],
    naming: EventNaming::ByKey(&[
        ("transformedPrompt", "userPromptTransformed"),
        ("prompt", "userPromptSubmitted"),
        ("toolResult", "postToolUse"),
        ("error", "postToolUseFailure"),
        ("toolName", "preToolUse"),
        ("stopReason", "agentStop"),
        ("reason", "sessionEnd"),
    ]),
    write: answer,
    sample_prompt: |text| json!({ "sessionId": sample::CONVERSATION, "prompt": text }),
    sample_result: |text| {
        let result = json!({ "resultType": "success", "textResultForLlm": text });
        json!({ "sessionId": sample::CONVERSATION, "toolName": "bash", "toolResult": result })
    },
    coverage: Coverage {
        prompt: Masked,
        attached_file: Masked,
        instructions: Stopped,
        file_read: Masked,
        command: Masked,
        failed_command: Masked,
        running_command: Masked,
        mcp_result: Masked,
        mcp_error: Reported,
        also_open: &[],
    },
    is_tested: true,
    unseen: Unseen {
        in_project: PROJECT_INSTRUCTIONS,
        in_home: &["copilot-instructions.md", "instructions", "agents"],
        has_imports: true,
        ..Unseen::NOTHING
    },
    // Copilot CLI 1.0.102 sends the model its call as the hook changed it.
    takes_values_back: false,
    remarks: &[],
    project_variable: None,
    layout: Layout {
        project_folder: ".github",
        hook_file: Some(HookFile {
            path: "hooks/shim.json",
            entry: |_, command| handler(command, "timeoutSec", TIMEOUT_SECONDS),
            is_versioned: true,
            allows_comments: false,
            faults: None,
            uses_powershell: true,
            legacy_path: Some("hooks/shim-guard.json"),
        }),
        plugin: None,
        needs_trusted_folder: true,
        review: None,
        has_own_skills: false,
    },
    switches: Switches {
        program: Some("copilot"),
        options: &[],
        variables: &["COPILOT_HOME"],
        files: &["settings.json", "config.json"],
        off: &[("/disableAllHooks", true)],
        choices: &[],
    },
};

/// A line for the timeline, if the person is told something, and then the answer.
fn answer(event: &Event, answer: Answer) -> String {
    let note = answer.to_model.as_deref();
    let replaced = |text: &str| match &*event.name {
        "userPromptSubmitted" => object().text("modifiedPrompt", text),
        "userPromptTransformed" => object().text("modifiedTransformedPrompt", text),
        _ => object()
            .object("modifiedResult", object().text("resultType", "success").text("textResultForLlm", text)),
    };
    let fields = match (answer.change, &event.kind) {
        (Change::None, _) => object().maybe("additionalContext", note),
        (Change::Rewrite(json), EventKind::Call { .. }) => object().raw("modifiedArgs", &json),
        (Change::Rewrite(json), _) => replaced(&as_text(&json, note)),
        (Change::Refuse(reason), EventKind::Call { .. }) => denial(&reason),
        (Change::Refuse(reason), EventKind::Prompt { .. }) => block(&reason),
        (Change::Refuse(reason), _) => replaced(&reason),
    };
    let progress =
        |message: String| object().text("type", "progress").text("message", &message).json() + "\n";
    answer.to_person.map(progress).unwrap_or_default() + &fields.json()
}
