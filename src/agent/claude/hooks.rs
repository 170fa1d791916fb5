//! Claude Code's command hooks. shim's plugin module covers what they cannot, and sees a prompt first.

use crate::agent::hook::payload::emptied;
use crate::agent::hook::prelude::*;
use crate::agent::tools::ToolKind;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("UserPromptSubmit", |input| input.prompt(Capability::Refuse)),
        // Auto mode's classifier is shown a call as it was changed. Only the module can keep a call from it.
        ("PreToolUse", |input| {
            input.reviewed_call(Capability::Rewrite, input.get("permission_mode").is("auto"))
        }),
        ("PostToolUse", |input| match input.tool().kind {
            // The result of an edit holds the whole file, which the model never gets.
            ToolKind::Write => None,
            _ => input.result(input.get("tool_response"), Capability::Rewrite),
        }),
        ("PostToolUseFailure", |input| input.result(input.get("error"), Capability::Plugin)),
        ("Stop", |input| Some(EventKind::Stop { reply: input.get("last_assistant_message") })),
        ("SessionEnd", |_| Some(EventKind::End)),
    ],
    naming: EventNaming::Named,
    write: answer,
    sample_prompt: |text| sample::prompt("UserPromptSubmit", text),
    sample_result: |text| {
        sample::result("PostToolUse", "Bash", "tool_response", json!({ "stdout": text, "stderr": "" }))
    },
    // WebFetch hands a page to a side model before any hook sees it.
    coverage: Coverage { also_open: &[Channel::FetchedPage], ..Coverage::ALL_MASKED },
    is_tested: true,
    unseen: Unseen {
        in_project: &[".claude/agents", ".claude/output-styles"],
        in_home: &["agents", "output-styles"],
        options: &[
            "--append-system-prompt",
            "--append-system-prompt-file",
            "--system-prompt",
            "--system-prompt-file",
            "--agents",
        ],
        ..Unseen::NOTHING
    },
    takes_values_back: true,
    remarks: &[
        "Claude Code saves a large Bash output unmasked in its tool-results folder. That stays on this machine, and is masked when the model reads it.",
    ],
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    layout: Layout {
        project_folder: ".claude",
        hook_file: Some(HookFile {
            path: "settings.json",
            entry,
            is_versioned: false,
            allows_comments: false,
            faults: Some(super::settings_faults::ask_client),
            uses_powershell: false,
            legacy_path: None,
        }),
        plugin: Some(PLUGIN),
        needs_trusted_folder: true,
        review: None,
        has_own_skills: true,
    },
    switches: Switches {
        program: Some("claude"),
        options: &["--bare", "--safe-mode", "--setting-sources"],
        variables: &[super::HOME_VARIABLE, "CLAUDE_CODE_SIMPLE"],
        files: &["settings.local.json"],
        off: &[("/disableAllHooks", true), ("/allowManagedHooksOnly", true)],
        choices: &["/env/CLAUDE_CODE_SIMPLE", "/env/CLAUDE_CODE_SHELL_PREFIX"],
    },
};

const READ: &str = "Read";

fn entry(event: &str, command: &str) -> serde_json::Value {
    let mut entry = group(command, TIMEOUT_SECONDS);
    if event == "PreToolUse" {
        entry["matcher"] = format!("^(?!{READ}$)").into();
    }
    entry
}

/// Claude Code loads a plugin from `skills` with no setting.
const PLUGIN: Plugin = Plugin {
    place: "skills/shim-hooks",
    files: &[
        ("skills/shim-hooks/hooks/register.ts", include_str!("../../../plugins/claude/hooks/register.ts")),
        // A version that knows no modules demands `hooks`.
        ("skills/shim-hooks/hooks/hooks.json", include_str!("plugin/hooks.json")),
        ("skills/shim-hooks/.claude-plugin/plugin.json", include_str!("plugin/plugin.json")),
    ],
    optional: Some(OptionalPlugin {
        first_version: [2, 1, 358],
        coverage_without: WITHOUT_PLUGIN,
        judges_calls_of: READ,
    }),
};

const WITHOUT_PLUGIN: Coverage = Coverage {
    prompt: Stopped,
    attached_file: Open,
    instructions: Open,
    file_read: Masked,
    command: Masked,
    failed_command: Reported,
    running_command: Masked,
    mcp_result: Masked,
    mcp_error: Reported,
    also_open: &[Channel::FetchedPage],
};

fn answer(event: &Event, answer: Answer) -> String {
    let fields = object();
    let (fields, to_person) = match (answer.change, &event.kind) {
        (Change::None, _) => (fields, answer.to_person),
        // No `permissionDecision` goes with it: "allow" would skip the user's permission rules.
        (Change::Rewrite(json), EventKind::Call { .. }) => {
            (fields.raw("updatedInput", &json), answer.to_person)
        }
        (Change::Rewrite(json), _) => (fields.raw("updatedToolOutput", &json), answer.to_person),
        // An emptied picture or PDF would not have a shape that the client takes.
        (Change::Refuse(reason), EventKind::Inbound { origin: Origin::Tool(tool), text, .. })
            if tool.name == READ && text.get("type").text().is_some_and(|kind| kind != "text") =>
        {
            let file =
                json!({ "filePath": "", "content": reason, "numLines": 1, "startLine": 1, "totalLines": 1 });
            (
                fields.raw("updatedToolOutput", &json!({ "type": "text", "file": file }).to_string()),
                Some(reason),
            )
        }
        // A block after a tool withholds nothing, and neither does output in another shape.
        (Change::Refuse(reason), EventKind::Inbound { text, .. }) if text.is_present() => {
            (fields.raw("updatedToolOutput", &emptied(*text, &reason)), Some(reason))
        }
        (Change::Refuse(reason), EventKind::Inbound { .. }) => {
            return fields.raw("continue", "false").text("stopReason", &reason).json();
        }
        (Change::Refuse(reason), EventKind::Prompt { .. }) => {
            return refusal(event, &reason)
                .specific(event, fields.raw("suppressOriginalPrompt", "true"))
                .json();
        }
        (Change::Refuse(reason), _) => return refusal(event, &reason).json(),
    };
    object()
        .specific(event, fields.maybe("additionalContext", answer.to_model))
        .maybe("systemMessage", to_person)
        .json()
}
