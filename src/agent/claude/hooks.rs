//! Claude Code's command hooks. shim's plugin module covers what they cannot, and sees a prompt first.

use crate::agent::hook::payload::emptied;
use crate::agent::hook::prelude::*;
use crate::agent::tools::ToolKind;

pub static HOOKS: HookSupport = HookSupport {
    events: &[
        ("UserPromptSubmit", |input| input.prompt(Capability::Refuse)),
        ("PreToolUse", |input| input.call(Capability::Rewrite)),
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
    unseen_instructions: &[],
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    layout: Layout {
        project_folder: ".claude",
        hook_file: Some(HookFile {
            path: "settings.json",
            entry: |_, command| group(command, TIMEOUT_SECONDS),
            is_versioned: false,
            allows_comments: false,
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

/// Claude Code loads a plugin from `skills` with no setting.
const PLUGIN: Plugin = Plugin {
    place: "skills/shim-hooks",
    files: &[
        ("skills/shim-hooks/hooks/register.ts", include_str!("../../../plugins/claude/hooks/register.ts")),
        // A version that knows no modules demands `hooks`.
        ("skills/shim-hooks/hooks/hooks.json", include_str!("plugin/hooks.json")),
        ("skills/shim-hooks/.claude-plugin/plugin.json", include_str!("plugin/plugin.json")),
    ],
    optional: Some(OptionalPlugin { first_version: [2, 1, 358], coverage_without: WITHOUT_PLUGIN }),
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
