//! An edit of a masked line, by each real client's own tool. The value must stay on disk and reach no
//! request, also when the edit fails and when the conversation is resumed.

use std::path::Path;

use serde_json::json;
use shim_cli::agent::HookedAgent;

use super::{installed, results};
use crate::support::agents::Run;
use crate::support::fakes;
use crate::support::mock::{Agent, Mock, Turn};

fn edit(agent: Agent, file: &Path, old: &str, new: &str) -> Turn {
    let patch =
        format!("*** Begin Patch\n*** Update File: {}\n@@\n-{old}\n+{new}\n*** End Patch\n", file.display());
    match agent {
        Agent::Claude => {
            Turn::call("Edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
        }
        Agent::Codex => {
            Turn::call("exec", json!(format!("text(await tools.apply_patch({}));", json!(patch))))
        }
        Agent::Gemini => Turn::call(
            "replace",
            json!({ "file_path": file, "old_string": old, "new_string": new, "instruction": "Rename" }),
        ),
        Agent::Copilot => Turn::call("edit", json!({ "path": file, "old_str": old, "new_str": new })),
        Agent::OpenCode => {
            Turn::call("edit", json!({ "filePath": file, "oldString": old, "newString": new }))
        }
    }
}

fn a_masked_line_is_edited(agent: Agent) {
    let (sandbox, password, mail) = (installed(agent), fakes::password(1), fakes::email(1));
    let content = |name: &str| format!("{name} = \"{password}\" # {mail}\ntwice = {mail}\ntwice = {mail}\n");
    let file = sandbox.write("app.conf", content("password"));
    let mock = Mock::steps(move |prompt| {
        let line = |name: &str| format!("{name} = \"<SECRET_1>\" # <EMAIL_1>");
        let mut turns =
            vec![Turn::read(prompt, &file), edit(agent, &file, &line("password"), &line("db_password"))];
        // These fail: one matches twice, which only a patch does not mind, and one changes nothing.
        if agent != Agent::Codex {
            turns.push(edit(agent, &file, "twice = <EMAIL_1>", "again = <EMAIL_1>"));
            turns.push(edit(agent, &file, "<SECRET_1>", "<SECRET_1>"));
        }
        turns
    });
    let ran = Run::new(agent, &sandbox, &mock).prompt("Rename it");
    let results = results(&mock);
    if HookedAgent::named(agent.name()).unwrap().hooks.takes_values_back {
        assert_eq!(sandbox.read("app.conf"), content("db_password"), "{results:#?} {ran:?}");
    } else {
        assert!(results[1].contains("Edit only text that holds no placeholder"), "{results:#?}");
        assert_eq!(sandbox.read("app.conf"), content("password"));
    }
    let assert_no_value = |mock: &Mock| {
        for text in mock.requests().iter().map(|request| request.text()) {
            let place = text.find(&password).or(text.find(&mail));
            assert_eq!(place.map(|at| &text[text.floor_char_boundary(at.saturating_sub(300))..at]), None);
        }
    };
    assert_no_value(&mock);

    let resume: &[&str] = match agent {
        Agent::Codex => &["resume", "--last"],
        Agent::Gemini => &["--resume", "latest"],
        _ => &["--continue"],
    };
    let mock = Mock::steps(|_| Vec::new());
    let ran = Run::new(agent, &sandbox, &mock).args(resume).prompt("Go on");
    assert!(mock.received("db_password"), "the edit is not in the history: {ran:?}");
    assert_no_value(&mock);
}

#[test]
fn claude() {
    a_masked_line_is_edited(Agent::Claude);
}

#[test]
fn codex() {
    a_masked_line_is_edited(Agent::Codex);
}

#[test]
fn gemini() {
    a_masked_line_is_edited(Agent::Gemini);
}

#[test]
fn copilot() {
    a_masked_line_is_edited(Agent::Copilot);
}

#[test]
fn opencode() {
    a_masked_line_is_edited(Agent::OpenCode);
}

#[test]
fn a_patch_that_shim_changed_gets_no_leave_to_write_in_codexs_read_only_sandbox() {
    let sandbox = installed(Agent::Codex);
    let content = format!("KEY={}\n", fakes::github_token(1));
    let file = sandbox.write("app.conf", &content);
    let shown = json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_response": content });
    let root = sandbox.root().to_owned();
    let mock = Mock::steps(move |prompt| {
        // The sandbox may let no command run here, so the value gets its number from an event of our own.
        let mut shown = shown.clone();
        shown["session_id"] = prompt.request.head.header("session-id").into();
        let mut hook = std::process::Command::new(crate::support::sandbox::SHIM);
        hook.env_clear()
            .env("HOME", root.join("home"))
            .current_dir(root.join("project"))
            .args(["hook", "codex"]);
        crate::support::sandbox::run(&mut hook, shown.to_string().as_bytes());
        vec![edit(Agent::Codex, &file, "KEY=<SECRET_1>", "TOKEN=<SECRET_1>")]
    });
    let mut command = sandbox.command(Agent::Codex.program());
    Run::new(Agent::Codex, &sandbox, &mock).aim(&mut command);
    crate::support::agents::run_to_end(command.args(["exec", "--sandbox", "read-only", "Rename it"]));
    let results = results(&mock);
    assert!(results[0].contains("approval") && !results[0].contains("shim refused"), "{results:#?}");
    assert_eq!(sandbox.read("app.conf"), content);
}

#[test]
fn claude_codes_classifier_is_never_shown_a_value_that_was_put_back() {
    let (sandbox, key) = (installed(Agent::Claude), fakes::github_token(1));
    // Auto mode has its classifier judge a write to this file.
    let file = sandbox.write(".npmrc", format!("KEY={key}\n"));
    let mock = Mock::steps(move |prompt| {
        let write = Turn::call("Write", json!({ "file_path": file, "content": "TOKEN=<SECRET_1>\n" }));
        vec![Turn::read(prompt, &file), write]
    });
    let run = || {
        let mut command = sandbox.command(Agent::Claude.program());
        Run::new(Agent::Claude, &sandbox, &mock).aim(&mut command);
        crate::support::agents::run_to_end(command.args(["--permission-mode", "auto", "-p", "Rename it"]));
    };
    run();
    std::fs::remove_dir_all(sandbox.path("~/.claude/skills")).unwrap();
    run();
    assert!(mock.received("TOKEN=<SECRET_1>") && !mock.received(&key));
    assert_eq!(sandbox.read(".npmrc"), format!("KEY={key}\n"));
}
