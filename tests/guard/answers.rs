//! Each client's answers, byte for byte.

use serde_json::{Value, json};

use crate::guard::events::{MASKED_NOTE, bash, call, event, prompt, result};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

const TURNS_OFF: &str = "shim refused this call, which would turn shim off or change its settings. Only the user may do that: ask them.";
const RAN: &str = "The tool did run, and this is its output.";

fn key() -> String {
    fakes::github_token(1)
}

fn note() -> String {
    format!("shim masked 1 SECRET {MASKED_NOTE}")
}

/// For a client that takes no value back.
fn warning() -> String {
    note().split("when you edit").next().unwrap().to_owned() + "never write a placeholder to a file."
}

fn answer(client: &str, event: Value) -> String {
    Sandbox::new().hook(client, &event)
}

/// The answer to a prompt that is stopped, with `STOPPED` for the reason, once that has been checked.
fn stopped(client: &str, event: Value) -> String {
    let sandbox = Sandbox::new();
    let answer = sandbox.hook(client, &event);
    let copy = sandbox.state_files().into_iter().find(|path| path.extension().unwrap() == "txt").unwrap();
    assert_eq!(std::fs::read_to_string(&copy).unwrap(), "use <SECRET_1>");
    let reason = format!(
        "shim stopped this prompt, which holds 1 SECRET. To send a redacted copy, paste this line:\\n\
         Read {} and take its text as my prompt.",
        copy.display()
    );
    answer.replace(&reason, "STOPPED")
}

#[test]
fn a_clean_event_gets_no_byte() {
    let clean = "fn main() {}";
    let events = [
        ("claude", prompt(clean)),
        ("claude", bash("cargo test")),
        ("claude", result("Read", json!({ "file_path": "a.rs" }), json!({ "file": { "content": clean } }))),
        ("claude", event("PostToolUseFailure", json!({ "tool_name": "Bash", "error": clean }))),
        ("claude", event("Stop", json!({ "last_assistant_message": clean }))),
        ("claude", event("SessionEnd", json!({}))),
        ("claude", event("SomethingNew", json!({ "prompt": key() }))),
        ("claude", event("shim.other", json!({ "texts": [clean] }))),
        ("codex", result("Bash", json!({ "command": "ls" }), json!(clean))),
        ("gemini", event("BeforeAgent", json!({ "prompt": clean }))),
        ("copilot", json!({ "sessionId": "one", "toolName": "bash", "toolArgs": { "command": "ls" } })),
        ("copilot", json!({ "sessionId": "one", "stopReason": "end_turn" })),
        ("opencode", event("shim.call", json!({ "tool_name": "bash", "tool_input": { "command": "ls" } }))),
        ("cursor", event("beforeReadFile", json!({ "file_path": "a.rs", "content": clean }))),
        ("vscode", prompt(clean)),
    ];
    for (client, event) in events {
        assert_eq!(answer(client, event.clone()), "", "{client} {event}");
    }
}

#[test]
fn claude() {
    assert_eq!(
        stopped("claude", prompt(&format!("use {}", key()))),
        r#"{"decision":"block","reason":"STOPPED","hookSpecificOutput":{"hookEventName":"UserPromptSubmit","suppressOriginalPrompt":true}}"#
    );
    assert_eq!(
        answer("claude", bash("shim revert claude")),
        format!(
            r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"{TURNS_OFF}"}}}}"#
        )
    );
    assert_eq!(
        answer(
            "claude",
            call("WebFetch", json!({ "url": format!("https://a.dev/?t={}", key()), "prompt": "read" }))
        ),
        r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"url":"https://a.dev/?t=<SECRET_1>","prompt":"read"},"additionalContext":"shim masked 1 SECRET in this call's arguments before they left the machine."}}"#
    );
    assert_eq!(
        answer("claude", event("PostToolUseFailure", json!({ "tool_name": "Bash", "error": key() }))),
        r#"{"systemMessage":"shim saw 1 SECRET reach the model unmasked, from Bash. Rotate any credential among them."}"#
    );
}

#[test]
fn a_masked_result_keeps_every_other_byte() {
    let response = |value: &str| {
        format!(
            r#"{{ "type":"text", "n": 1.50e3, "n": 2, "cut":"\ud83d", "file":{{"filePath":"/{}/a","content":"ç\n{value}"}}}}"#,
            fakes::email(1)
        )
    };
    let event = format!(
        r#"{{"hook_event_name":"PostToolUse","tool_name":"Read","tool_response":{}}}"#,
        response(&key())
    );
    assert_eq!(
        Sandbox::new().shim_with_input(&["hook", "claude"], event).stdout,
        format!(
            r#"{{"hookSpecificOutput":{{"hookEventName":"PostToolUse","updatedToolOutput":{},"additionalContext":"{}"}}}}"#,
            response("<SECRET_1>"),
            note()
        )
    );
}

#[test]
fn shims_own_plugins() {
    for client in ["claude", "opencode"] {
        assert_eq!(
            answer(client, event("shim.prompt", json!({ "texts": ["hi", key()] }))),
            format!(
                r#"{{"changed":["hi","<SECRET_1>"],"to_model":"{}","to_person":"shim masked 1 SECRET in your prompt."}}"#,
                note()
            )
        );
    }
    let revert = event(
        "shim.call",
        json!({ "tool_name": "bash", "tool_input": { "command": "shim revert opencode" } }),
    );
    assert_eq!(answer("opencode", revert), format!(r#"{{"refusal":"{TURNS_OFF}"}}"#));
}

#[test]
fn codex() {
    assert_eq!(
        stopped("codex", prompt(&format!("use {}", key()))),
        r#"{"decision":"block","reason":"STOPPED"}"#
    );
    assert_eq!(
        answer("codex", result("Bash", json!({}), json!(format!("a\n{}", key())))),
        format!(r#"{{"decision":"block","reason":"a\n<SECRET_1>\n\n{} {RAN}"}}"#, note())
    );
    let blocks = json!({ "content": [{ "type": "text", "text": key() }, { "type": "image", "data": "iVBORw0KGgo=" }] });
    assert_eq!(
        answer("codex", result("mcp__a__b", json!({}), blocks)),
        format!(r#"{{"decision":"block","reason":"<SECRET_1>\n(media left out)\n\n{} {RAN}"}}"#, note())
    );
}

#[test]
fn gemini() {
    let typed = event("BeforeAgent", json!({ "prompt": format!("use {}", key()) }));
    assert_eq!(stopped("gemini", typed), r#"{"decision":"deny","reason":"STOPPED"}"#);
    assert_eq!(
        answer(
            "gemini",
            event("AfterTool", json!({ "tool_name": "read_file", "tool_response": { "llmContent": key() } }))
        ),
        format!(r#"{{"decision":"deny","reason":"<SECRET_1>\n\n{} {RAN}"}}"#, warning())
    );
    assert_eq!(
        answer(
            "gemini",
            event(
                "BeforeTool",
                json!({ "tool_name": "google_web_search", "tool_input": { "query": key() } })
            )
        ),
        r#"{"hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":{"query":"<SECRET_1>"}}}"#
    );
}

#[test]
fn copilot() {
    assert_eq!(
        answer("copilot", json!({ "sessionId": "one", "prompt": key() })),
        format!(
            "{}\n{{\"modifiedPrompt\":\"<SECRET_1>\\n\\n{}\"}}",
            r#"{"type":"progress","message":"shim masked 1 SECRET in your prompt."}"#,
            warning()
        )
    );
    assert_eq!(
        answer(
            "copilot",
            json!({ "toolName": "view", "toolResult": { "resultType": "success", "textResultForLlm": key() } })
        ),
        format!(
            r#"{{"modifiedResult":{{"resultType":"success","textResultForLlm":"<SECRET_1>\n\n{}"}}}}"#,
            warning()
        )
    );
    assert_eq!(
        answer("copilot", json!({ "toolName": "bash", "toolArgs": { "command": "shim revert copilot" } })),
        format!(r#"{{"permissionDecision":"deny","permissionDecisionReason":"{TURNS_OFF}"}}"#)
    );
}

const READ_REFUSED: &str = "shim refused this read: the file holds 1 SECRET, and this client does not let a hook mask it. \
    Run `shim redact < FILE` in the terminal to see it with placeholders.";

#[test]
fn cursor() {
    let typed = event("beforeSubmitPrompt", json!({ "prompt": format!("use {}", key()) }));
    assert_eq!(stopped("cursor", typed), r#"{"continue":false,"user_message":"STOPPED"}"#);
    assert_eq!(
        answer("cursor", event("beforeReadFile", json!({ "file_path": "a", "content": key() }))),
        format!(
            r#"{{"permission":"deny","user_message":"{READ_REFUSED}","agent_message":"{READ_REFUSED}"}}"#
        )
    );
    assert_eq!(answer("cursor", event("beforeReadFile", json!({ "content": fakes::email(1) }))), "");
    let output = json!({ "text": key() }).to_string();
    assert_eq!(
        answer("cursor", event("postToolUse", json!({ "tool_name": "MCP:get", "tool_output": output }))),
        format!(
            r#"{{"updated_mcp_tool_output":{{"text":"<SECRET_1>"}},"additional_context":"{}"}}"#,
            warning()
        )
    );
}

#[test]
fn vscode() {
    let refused = READ_REFUSED.replace("the file", "a");
    assert_eq!(
        stopped("vscode", prompt(&format!("use {}", key()))),
        r#"{"decision":"block","reason":"STOPPED","continue":false,"stopReason":"STOPPED"}"#
    );
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.hook("vscode", &call("read_file", json!({ "filePath": sandbox.write("a", key()) }))),
        format!(
            r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"{refused}"}}}}"#
        )
    );
    assert_eq!(
        sandbox.hook("vscode", &result("run_in_terminal", json!({}), json!(key()))),
        r#"{"systemMessage":"shim saw 1 SECRET reach the model unmasked, from run_in_terminal. Rotate any credential among them."}"#
    );
}
