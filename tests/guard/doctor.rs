//! `shim doctor CLIENT`.

use shim_cli::agent::HookedAgent;
use shim_cli::agent::hook::coverage::Coverage;

use crate::guard::events::CONFIG;
use crate::support::sandbox::{SHIM, Sandbox};

const SETTINGS: &str = "~/.claude/settings.json";

fn installed(client: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install(&[client]);
    sandbox
}

/// Runs with an empty PATH, so that no client of this machine is asked for its version.
fn doctor(sandbox: &Sandbox, arguments: &[&str]) -> crate::support::sandbox::Ran {
    crate::support::sandbox::run(sandbox.command(SHIM).env("PATH", "").arg("doctor").args(arguments), b"")
}

/// The details of the checks at `level`.
fn said(sandbox: &Sandbox, client: &str, level: &str) -> String {
    let ran = doctor(sandbox, &[client, "--json"]);
    let checks = ran.json()["checks"].as_array().unwrap().clone();
    assert_eq!(ran.code, if checks.iter().any(|check| check["status"] == "fail") { 2 } else { 0 });
    checks
        .iter()
        .filter(|check| check["status"] == level)
        .map(|check| check["detail"].as_str().unwrap())
        .collect()
}

#[test]
fn a_fresh_install_passes_and_the_open_channels_are_named() {
    for client in ["claude", "gemini", "copilot", "opencode", "cursor", "vscode"] {
        let sandbox = installed(client);
        assert_eq!(said(&sandbox, client, "fail"), "");
        assert!(said(&sandbox, client, "pass").contains("kept a made-up secret from the model"));
        assert_eq!(
            said(&sandbox, client, "warn").contains("not been run"),
            matches!(client, "cursor" | "vscode")
        );
        assert!(sandbox.state_files().is_empty(), "the trial leaves no record");
    }
    assert!(
        doctor(&installed("gemini"), &["gemini"]).stdout.contains("\n  instruction file       stopped\n")
    );
    assert!(doctor(&installed("claude"), &["claude"]).stdout.contains("\n  page in WebFetch       open\n"));
    assert!(doctor(&installed("claude"), &["claude"]).stdout.contains("tool-results"));
    assert!(said(&Sandbox::new(), "claude", "fail").contains("Run `shim install claude`"));
}

#[test]
fn a_moved_program_fails_and_the_advice_mends_it() {
    let sandbox = installed("claude");
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace(SHIM, "/moved/shim"));
    assert!(
        said(&sandbox, "claude", "fail")
            .ends_with("call /moved/shim, which is gone. Run `shim install claude`.")
    );
    assert_eq!(sandbox.shim(&["status", "claude", "--json"]).json()["state"], "broken");
    sandbox.install(&["claude"]);
    assert_eq!(said(&sandbox, "claude", "fail"), "");
}

#[test]
#[cfg(unix)]
fn a_hook_that_masks_nothing_fails_and_a_projects_own_program_is_not_run() {
    for (scope, file) in
        [(&["gemini"][..], "~/.gemini/settings.json"), (&["gemini", "--project"], ".gemini/settings.json")]
    {
        let sandbox = Sandbox::new();
        sandbox.install(scope);
        let idle = sandbox.write("shim", format!("#!/bin/sh\n: > {}\n", sandbox.path("ran").display()));
        shim_cli::files::make_executable(&idle).unwrap();
        sandbox.write(file, sandbox.read(file).replace(SHIM, idle.to_str().unwrap()));
        let is_users = scope.len() == 1;
        assert_eq!(said(&sandbox, "gemini", "fail").contains("let a made-up secret through"), is_users);
        assert_eq!(sandbox.path("ran").exists(), is_users);
    }
}

#[test]
fn whatever_doubles_or_disarms_the_hooks_fails() {
    let faults = [
        (
            ".claude/settings.local.json",
            r#"{"disableAllHooks":true}"#,
            "`disableAllHooks` in .claude/settings.local.json",
        ),
        (".claude/settings.json", r#"{"enabledPlugins":{"shim@shim":true}}"#, "inspected twice"),
        (
            ".claude/settings.json",
            r#"{"hooks":{"Stop":[{"command":"python -m shim_cli.hook"}]}}"#,
            "the Python tool's hooks",
        ),
        ("~/.claude/skills/shim-hooks/hooks/hooks.json", "{}", "old or incomplete"),
        (CONFIG, "ledgr = true", "ledgr"),
    ];
    for (file, text, expected) in faults {
        let sandbox = installed("claude");
        sandbox.write(file, text);
        assert!(said(&sandbox, "claude", "fail").contains(expected), "{expected}");
    }
    assert!(
        said(&installed("codex"), "codex", "fail")
            .contains("you have not trusted: UserPromptSubmit, PreToolUse")
    );
}

#[test]
fn settings_that_let_credentials_pass_get_a_warning() {
    let sandbox = installed("claude");
    sandbox.write(CONFIG, "enabled_entities = [\"DB_URI\"]\n[mode]\ninbound = \"warn\"");
    assert!(said(&sandbox, "claude", "warn").contains("inbound is not enforced, SECRET is off"));
}

#[test]
fn a_credential_in_an_instruction_file_that_no_hook_sees_gets_a_warning() {
    let sandbox = installed("gemini");
    sandbox.write("GEMINI.md", crate::support::fakes::github_token(1));
    assert!(said(&sandbox, "gemini", "warn").contains("GEMINI.md, line 1"));
}

#[test]
fn a_channel_that_the_settings_open_is_never_called_masked() {
    let cases = [
        (
            "claude",
            "[mode]\nBash = \"warn\"",
            "Bash is not enforced",
            "command output         open, reported",
        ),
        ("claude", "[entities]\nBash = [\"EMAIL\"]", "SECRET is off for Bash", "failed command         open"),
        (
            "claude",
            "[mode]\nmcp__vault__get = \"observe\"",
            "is not enforced",
            "MCP result             open, reported",
        ),
        (
            "gemini",
            "[mode]\nBeforeAgent = \"warn\"",
            "is not enforced",
            "typed prompt           open, reported",
        ),
        ("opencode", "[entities]\n\"tool.execute.after\" = []", "is off", "command output         open"),
    ];
    for (client, settings, warning, row) in cases {
        let sandbox = installed(client);
        sandbox.write(CONFIG, settings);
        assert!(said(&sandbox, client, "warn").contains(warning), "{settings}");
        let text = doctor(&sandbox, &[client]).stdout;
        assert!(
            text.contains(&format!("\n  {row}\n")) && !text.contains("@file                  open"),
            "{text}"
        );
    }
}

#[test]
fn the_demo_shows_each_clients_answer_and_leaves_nothing_behind() {
    let sandbox = Sandbox::new();
    for client in HookedAgent::all() {
        let ran = sandbox.shim(&["demo", client.id(), "--json"]);
        assert_eq!(ran.json()["counts"], serde_json::json!({ "EMAIL": 1, "SECRET": 1 }), "{ran:?}");
        let text = sandbox.shim(&["demo", client.id()]).stdout;
        assert!(text.contains("\n  OWNER=ada@northwind-mail.com\nshim answers\n  "), "{text}");
    }
    assert!(sandbox.state_files().is_empty() && sandbox.temp().read_dir().unwrap().next().is_none());
}

#[test]
fn the_manual_has_the_same_table() {
    let manual = include_str!("../../docs/hooks.md");
    let columns: Vec<_> = HookedAgent::all().map(|agent| agent.hooks.coverage.channels()).collect();
    for (index, (channel, _)) in Coverage::ALL_MASKED.channels().into_iter().enumerate() {
        let cells: Vec<_> = columns.iter().map(|column| column[index].1.to_string()).collect();
        let row = format!("| {channel} | {} |", cells.join(" | "));
        assert!(manual.contains(&row), "{row}");
    }
}

#[test]
fn a_misspelt_direction_gets_a_warning_and_a_tools_name_does_not() {
    let sandbox = installed("claude");
    sandbox
        .write(CONFIG, "[mode]\nBash = 'enforce'\nUserPromptSubmit = 'enforce'\nmcp__db__write = 'enforce'");
    assert_eq!(said(&sandbox, "claude", "warn"), "");
    for (key, meant) in [("user-promt", "user-prompt"), ("inbond", "inbound"), ("defaults", "default")] {
        sandbox.write("shim.toml", format!("[mode]\n{key} = 'enforce'"));
        assert!(said(&sandbox, "claude", "warn").contains(&format!("If you meant `{meant}`")), "{key}");
    }
}
