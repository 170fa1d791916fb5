//! `shim install`, `revert` and `status` for the clients.

use serde_json::{Value, json};

use crate::guard::events::path_with_shim;
use crate::support::fakes;
use crate::support::sandbox::{SHIM, Sandbox, run};

const SETTINGS: &str = "~/.claude/settings.json";
const HOOK_FILES: [(&str, &str); 6] = [
    ("claude", SETTINGS),
    ("codex", "~/.codex/hooks.json"),
    ("gemini", "~/.gemini/settings.json"),
    ("copilot", "~/.copilot/hooks/shim.json"),
    ("cursor", "~/.cursor/hooks.json"),
    ("vscode", "~/.copilot/hooks/shim-vscode.json"),
];

fn revert(sandbox: &Sandbox, arguments: &[&str]) {
    let ran = sandbox.shim(&[&["revert", "--yes"], arguments].concat());
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn state(sandbox: &Sandbox, client: &str) -> (i32, Value) {
    let ran = sandbox.shim(&["status", client, "--json"]);
    (ran.code, ran.json()["state"].clone())
}

fn files_under(folder: &std::path::Path) -> usize {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .filter(|entry| entry.as_ref().unwrap().path().is_file())
        .count()
}

#[test]
fn install_then_revert_gives_back_the_same_bytes() {
    let originals = [
        "",
        "{}",
        "{\n}\n",
        "// only a comment",
        "{ /* empty */ }",
        r#"{"model":"opus"}"#,
        r#"{"version":1}"#,
        "{\n  \"hooks\": {}\n}",
        "{\n  \"version\": 1,\n  \"hooks\": {\n    \"SessionEnd\": [ ],\n    \"sessionEnd\": [\n    ]\n  }\n}\n",
        "\u{feff}{\r\n\t\"é\": 1.50, // why\r\n\t\"hooks\": {\r\n\t\t// none yet\r\n\t},\r\n}\r\n",
        "{\n    \"a\": \"\\u00e9\" // last\n}",
        r#"{"hooks":{"SessionEnd":[{"hooks":[{"type":"command","command":"say shim hook claude"}]}]}, "z": []}"#,
        r#"{"hooks": {"Old": []}, "hooks": {"SessionEnd": [{"hooks": []},]}}"#,
    ];
    for ((client, file), original) in
        HOOK_FILES.iter().flat_map(|client| originals.map(|original| (client, original)))
    {
        let sandbox = Sandbox::new();
        sandbox.write(file, original);
        sandbox.install(&[client]);
        let installed = sandbox.read(file);
        assert_eq!(state(&sandbox, client), (0, json!("installed")), "{client} {installed}");
        sandbox.install(&[client]);
        assert_eq!(sandbox.read(file), installed);
        revert(&sandbox, &[client]);
        assert_eq!(
            (sandbox.read(file), files_under(&sandbox.home())),
            (original.to_owned(), 1),
            "{client} {installed}"
        );
    }
}

#[test]
fn what_install_created_is_gone_after_revert() {
    for client in HOOK_FILES.map(|(client, _)| client).into_iter().chain(["opencode"]) {
        for scope in [&[client][..], &[client, "--project"]] {
            let sandbox = Sandbox::new();
            assert_eq!(state(&sandbox, client), (1, json!("absent")));
            sandbox.install(scope);
            assert_eq!(state(&sandbox, client), (0, json!("installed")));
            assert_eq!(files_under(&sandbox.home()) == 0, scope.len() == 2);
            revert(&sandbox, scope);
            assert_eq!(
                (files_under(sandbox.root()), sandbox.project().read_dir().unwrap().count()),
                (0, 0),
                "{scope:?}"
            );
        }
    }
}

#[test]
fn entries_follow_the_files_layout_and_leave_comments_in_place() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.cursor/hooks.json", "{\r\n\t\"version\": 1 // fixed\r\n}\r\n");
    sandbox.install(&["cursor"]);
    let start = "{\r\n\t\"version\": 1, // fixed\r\n\t\"hooks\": {\r\n\t\t\"beforeSubmitPrompt\": [\r\n\t\t\t{\r\n\t\t\t\t\"type\": \"command\",\r\n";
    let text = sandbox.read("~/.cursor/hooks.json");
    assert!(text.starts_with(start) && text.ends_with("\r\n\t\t\t}\r\n\t\t]\r\n\t}\r\n}\r\n"), "{text}");
}

#[test]
fn changes_made_after_the_install_outlive_the_revert() {
    let sandbox = Sandbox::new();
    sandbox.install(&["claude"]);
    let mut settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
    let theirs = json!({ "type": "command", "command": "notify" });
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    settings["model"] = "opus".into();
    sandbox.write(SETTINGS, format!("{settings:#}"));
    revert(&sandbox, &["claude"]);
    assert_eq!(
        sandbox.read(SETTINGS),
        format!("{:#}", json!({ "hooks": { "Stop": [{ "hooks": [theirs] }] }, "model": "opus" }))
    );
}

#[test]
fn older_entries_are_replaced_in_place_and_other_peoples_are_kept() {
    let sandbox = Sandbox::new();
    let group = |handler| json!({ "hooks": [handler] });
    let python = group(
        json!({ "type": "command", "command": "/v/python", "args": ["-I", "-B", "-m", "shim_cli.hook", "claude"] }),
    );
    let (moved, theirs) =
        (group(json!({ "command": "'/old place/shim' hook claude" })), group(json!({ "command": "lint" })));
    sandbox.write(
        SETTINGS,
        json!({ "hooks": { "Stop": [python, theirs, moved], "Notification": [python] } }).to_string(),
    );
    let done = sandbox.shim(&["install", "claude", "--yes", "--json"]).json();
    assert_eq!((&done["replaced_legacy"], &done["preserved_hooks"]), (&json!(true), &json!(1)));
    let hooks = serde_json::from_str::<Value>(&sandbox.read(SETTINGS)).unwrap()["hooks"].clone();
    let ours = group(json!({ "type": "command", "command": format!("{SHIM} hook claude"), "timeout": 30 }));
    assert_eq!((&hooks["Stop"], hooks.get("Notification")), (&json!([ours, theirs]), None));
}

#[test]
#[cfg(unix)]
fn a_linked_file_is_edited_through_its_link_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    let real = sandbox.write("~/dotfiles/claude.json", "{\"model\": \"opus\"}\n");
    std::fs::set_permissions(&real, std::fs::Permissions::from_mode(0o640)).unwrap();
    std::fs::create_dir(sandbox.path("~/.claude")).unwrap();
    symlink("../dotfiles/claude.json", sandbox.path(SETTINGS)).unwrap();
    sandbox.install(&["claude"]);
    assert!(
        sandbox.path(SETTINGS).is_symlink() && sandbox.read("~/dotfiles/claude.json").contains("hook claude")
    );
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    revert(&sandbox, &["claude"]);
    assert!(sandbox.path(SETTINGS).is_symlink() && sandbox.read(SETTINGS) == "{\"model\": \"opus\"}\n");
}

#[test]
fn a_malformed_file_is_refused_untouched() {
    for (text, cause) in [
        ("{\n\"a\": 1\n\"b\": 2}", "line 2"),
        ("[]", "expected an object"),
        (r#"{"hooks":{"Stop":{}}}"#, "hooks.Stop"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, text);
        let ran = sandbox.shim(&["install", "claude", "--yes", "--json"]);
        assert!(
            ran.code == 2 && ran.json()["code"] == "CLIENT_SETTINGS_INVALID" && ran.stdout.contains(cause),
            "{ran:?}"
        );
        assert_eq!((sandbox.read(SETTINGS).as_str(), files_under(&sandbox.home())), (text, 1));
    }
}

#[test]
fn a_file_that_changes_while_shim_asks_is_refused_untouched() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;
    let sandbox = Sandbox::new();
    sandbox.write(SETTINGS, "{}");
    let mut command = sandbox.command(SHIM);
    let mut shim = command
        .args(["install", "claude"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(shim.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    sandbox.write(SETTINGS, r#"{"model":"opus"}"#);
    shim.stdin.take().unwrap().write_all(b"y\n").unwrap();
    let ended = shim.wait_with_output().unwrap();
    assert!(
        ended.status.code() == Some(2) && String::from_utf8_lossy(&ended.stderr).contains("changed"),
        "{ended:?}"
    );
    assert_eq!((sandbox.read(SETTINGS).as_str(), files_under(&sandbox.home())), (r#"{"model":"opus"}"#, 1));
}

#[test]
fn nothing_changes_without_consent_and_a_dry_run_shows_no_key() {
    let (sandbox, key) = (Sandbox::new(), fakes::github_token(1));
    let original = json!({ "env": { "GITHUB_TOKEN": key } }).to_string();
    sandbox.write(SETTINGS, &original);
    let dry = sandbox.shim(&["install", "claude", "--dry-run"]);
    assert!(dry.code == 0 && dry.stdout.contains("hook claude") && !dry.stdout.contains(&key), "{dry:?}");
    assert_eq!(sandbox.shim_with_input(&["install", "claude"], "n\n").code, 1);
    assert_eq!(sandbox.shim(&["install", "claude", "--json"]).json()["code"], "CONFIRMATION_REQUIRED");
    assert_eq!((sandbox.read(SETTINGS), files_under(&sandbox.home())), (original, 1));
}

#[test]
fn a_project_install_goes_to_the_top_of_the_repository_and_names_no_path() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    let below = sandbox.write("src/main.rs", "");
    let mut command = sandbox.command(SHIM);
    run(
        command
            .args(["install", "claude", "--project", "--yes"])
            .env("PATH", path_with_shim())
            .current_dir(below.parent().unwrap()),
        b"",
    );
    assert!(sandbox.read(".claude/settings.json").contains("\"shim hook claude\""));
    assert!(sandbox.read(".claude/skills/shim-hooks/hooks/register.ts").contains("const SHIM = \"shim\";"));
}

#[test]
fn a_plugin_file_of_the_same_name_that_is_not_shims_is_left_alone() {
    let (sandbox, file) = (Sandbox::new(), "~/.config/opencode/plugins/shim.js");
    sandbox.write(file, "export const Mine = 1;");
    assert_eq!(sandbox.shim(&["install", "opencode", "--yes"]).code, 2);
    revert(&sandbox, &["opencode"]);
    assert_eq!(sandbox.read(file), "export const Mine = 1;");
}
