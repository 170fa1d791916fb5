//! What no hook is shown is read ahead: the files that a client loads, and what a search would find.

use serde_json::{Value, json};

use crate::guard::events::{CONFIG, call, event, prompt, result};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

#[test]
fn a_prompt_is_stopped_while_a_file_that_the_client_loads_holds_a_credential() {
    let gemini = event("BeforeAgent", json!({ "prompt": "hi" }));
    let copilot = json!({ "sessionId": "one", "prompt": "hi" });
    let cases = [
        ("claude", prompt("hi"), ".claude/agents/team/x.md"),
        ("claude", prompt("hi"), "~/.claude/agents/x.md"),
        ("codex", prompt("hi"), "AGENTS.override.md"),
        ("codex", prompt("hi"), "~/.codex/AGENTS.md"),
        ("gemini", gemini.clone(), "docs/imported.md"),
        ("gemini", gemini, "RULES.md"),
        ("copilot", copilot, ".github/instructions/a.instructions.md"),
        ("cursor", event("beforeSubmitPrompt", json!({ "prompt": "hi" })), ".cursor/rules/a.mdc"),
    ];
    for (client, prompt, file) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("GEMINI.md", "See @docs/imported.md and @GEMINI.md");
        sandbox.write("~/.gemini/settings.json", r#"{"context": {"fileName": ["RULES.md"]}}"#);
        sandbox.write(file, format!("Write to {}.\r\n", fakes::email(1)));
        assert_eq!(sandbox.hook(client, &prompt), "", "{file}");
        sandbox.write(file, format!("Be brief.\r\nUse {}\r\n", fakes::github_token(1)));
        let answer = sandbox.hook(client, &prompt);
        assert!(
            answer.contains("shim stopped this prompt") && answer.contains(&format!("{file}, line 2")),
            "{answer}"
        );
        sandbox.write(CONFIG, "[[allowlist]]\npath = \"*.md*\"\nrule = \"github-token\"");
        assert!(file.starts_with('~') || sandbox.hook(client, &prompt).is_empty(), "{file}");
    }
}

#[test]
fn a_search_whose_result_no_hook_sees_is_refused_if_it_would_show_a_credential() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write(".gitignore", ".env\n");
    sandbox.write(".env", format!("PORT=1\nTOKEN={}\n", fakes::github_token(1)));
    sandbox.write("conf/app.ini", format!("deploy_key = {}\n", fakes::github_token(2)));
    let grep = |input: Value| {
        sandbox.hook("cursor", &event("preToolUse", json!({ "tool_name": "Grep", "tool_input": input })))
    };
    let search = |input: Value| sandbox.hook("vscode", &call("grep_search", input));
    for answer in [
        grep(json!({ "pattern": "TOKEN", "file_path": ".env" })),
        grep(json!({ "pattern": "TOK.N", "glob": ".env*" })),
        grep(json!({ "pattern": "deploy_" })),
        search(json!({ "query": "token", "includePattern": "**/.env" })),
        search(json!({ "query": "TOKEN", "includePattern": sandbox.path(".env") })),
        search(json!({ "query": "deploy", "includePattern": "conf" })),
        search(json!({ "query": "TOKEN", "includeIgnoredFiles": true })),
    ] {
        assert!(answer.contains("deny") && answer.contains("holds 1 SECRET"), "{answer}");
    }
    for answer in [
        grep(json!({ "pattern": "TOKEN" })),
        grep(json!({ "pattern": "deploy_", "output_mode": "files_with_matches" })),
        search(json!({ "query": "PORT(", "includePattern": "**/.env" })),
    ] {
        assert_eq!(answer, "");
    }
}

#[test]
fn cursors_fetch_may_not_carry_a_credential() {
    let input = json!({ "url": format!("https://files.example/?key={}", fakes::github_token(1)) });
    let answer = Sandbox::new()
        .hook("cursor", &event("preToolUse", json!({ "tool_name": "Fetch", "tool_input": input })));
    assert!(answer.contains(r#""permission":"deny""#), "{answer}");
}

#[test]
fn without_the_module_a_read_that_the_action_guard_refuses_is_withheld() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "[action_guard]\ndeny = [\"infra/\"]");
    let picture = json!({ "type": "image", "file": { "base64": "iVBORw0KGgoAAAA", "type": "image/png" } });
    for response in [json!({ "type": "text", "file": { "content": "plan" } }), picture] {
        let answer = sandbox.claude(&result("Read", json!({ "file_path": "infra/plan" }), response));
        let output = &answer["hookSpecificOutput"]["updatedToolOutput"];
        assert!(
            output["type"] == "text" && output["file"]["content"].as_str().unwrap().contains("deny list"),
            "{answer}"
        );
    }
}
