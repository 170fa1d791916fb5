//! The keys that `enable` sets for agents and editors: each keeps what the user had there.

use serde_json::json;
use shim_cli::environment::Environment;

use super::machine::{LAUNCHER, Machine, contents};

const CLAUDE: &str = "~/.claude/settings.json";
const ZED: &str = "~/.config/zed/settings.json";
const VS_CODE: &str = if cfg!(target_os = "macos") {
    "~/Library/Application Support/Code/User/settings.json"
} else {
    "~/.config/Code/User/settings.json"
};
const EXTENSION: &str = "~/.vscode/extensions/anthropic.claude-code-2.1.358/resources/native-binary/claude";
const WRAPPER: &str = "claudeCode.claudeProcessWrapper";
const OWN_LINE: &str = r#"printf "it's %s\n" "$(cat)"; exit # mine"#;

#[test]
fn the_editors_wrapper_is_set_only_where_the_permission_mode_stays_as_it_is() {
    let machine = Machine::new();
    let bundled = machine.client_at(EXTENSION);
    let document = machine.enable();
    assert!(document["warnings"][0].as_str().unwrap().contains("initialPermissionMode"), "{document}");
    assert!(!machine.sandbox.path(VS_CODE).exists());

    machine.sandbox.write(VS_CODE, r#"{"claudeCode.initialPermissionMode": "plan"}"#);
    assert_eq!(machine.enable()["editors"], json!(["Claude Code in VS Code"]));
    let settings = machine.json(VS_CODE);
    assert_eq!(settings["settingsSync.ignoredSettings"], json!([WRAPPER]));
    let ran = machine
        .assert_measured(|| machine.start(settings[WRAPPER].as_str().unwrap(), &[bundled.to_str().unwrap()]));
    assert!(ran.stdout.contains("native-binary") && ran.stderr.is_empty(), "{ran:?}");
}

#[test]
fn an_editors_own_wrapper_still_gets_the_program_first() {
    let machine = Machine::new();
    let bundled = machine.client_at(EXTENSION);
    let theirs = machine.script("their wrapper", r#"echo "theirs ran $1"; exec "$@""#);
    machine.sandbox.write(VS_CODE, json!({ WRAPPER: theirs }).to_string());
    // This makes shim give the client a flag.
    machine.sandbox.write(CLAUDE, json!({ "env": { "NO_PROXY": "corp.example" } }).to_string());
    machine.enable();
    let ours = machine.json(VS_CODE)[WRAPPER].as_str().unwrap().to_owned();
    let ran = machine.assert_measured(|| machine.start(&ours, &[bundled.to_str().unwrap()]));
    assert!(ran.stdout.starts_with(&format!("theirs ran {}", bundled.display())), "{ran:?}");
    assert!(ran.stdout.contains("[--settings "), "{ran:?}");
}

#[test]
fn an_extension_whose_program_is_replaced_runs_its_newest() {
    let machine = Machine::new();
    let version =
        |number| machine.client_at(&format!("~/.vscode/extensions/openai.chatgpt-{number}/bin/linux/codex"));
    machine.start("touch", &["-t", "202001010000", version("26.9.1").to_str().unwrap()]);
    machine.change(&["enable", "codex"]);
    version("26.10.1");
    let ours = machine.json(VS_CODE)["chatgpt.cliExecutable"].as_str().unwrap().to_owned();
    assert!(machine.assert_measured(|| machine.start(&ours, &["app-server"])).stdout.contains("26.10.1"));
}

#[test]
fn an_agent_server_keeps_its_arguments_and_gets_its_command_back_under_a_new_name() {
    let machine = Machine::new();
    let servers =
        json!({ "Mine": { "command": "claude", "args": ["--acp"] }, "Other": { "command": "other" } });
    machine.sandbox.write(ZED, json!({ "agent_servers": servers }).to_string());
    machine.enable();
    let now = &machine.json(ZED)["agent_servers"];
    assert_eq!((&now["Mine"]["args"], &now["Other"]), (&servers["Mine"]["args"], &servers["Other"]));
    // An editor takes PATH from the user's shell, so the launcher is on it.
    machine.assert_measured(|| machine.typed("bash", &format!("{} --acp", now["Mine"]["command"])));
    machine.sandbox.write(ZED, machine.sandbox.read(ZED).replace("Mine", "Renamed"));
    machine.change(&["disable"]);
    assert_eq!(machine.json(ZED)["agent_servers"]["Renamed"], servers["Mine"]);
}

#[test]
fn all_settings_come_back_to_the_byte() {
    let machine = Machine::new();
    machine.client_at(EXTENSION);
    machine.client_at("~/.vscode/extensions/openai.chatgpt-26.9.1/bin/linux/codex");
    machine.sandbox.write(VS_CODE, format!("{{\r\n\t// mine\r\n\t\"{WRAPPER}\": \"\\/opt/w\",\r\n}}"));
    machine.sandbox.write(ZED, "// Zed\n{\"agent_servers\": {\"A\": {\"command\": \"npx\", \"args\": [\"@zed-industries/claude-code-acp\"]}}}");
    let own =
        json!({ "statusLine": { "type": "command", "command": OWN_LINE }, "processWrapper": "nice -n 1" });
    machine.sandbox.write(CLAUDE, format!("{own:#}"));
    let before = contents(&machine.home);
    let enabled = machine.change(&["enable", "claude", "codex", "--statusline"]);
    assert_eq!(enabled["editors"].as_array().unwrap().len(), 3, "{enabled}");
    machine.change(&["enable", "claude", "--max-spend=5"]);
    assert_eq!(machine.enable()["action"], "unchanged");
    machine.change(&["disable"]);
    assert_eq!(contents(&machine.home), before);
}

#[test]
fn the_users_own_status_line_is_shown_with_shim_and_without() {
    let machine = Machine::new();
    machine
        .sandbox
        .write(CLAUDE, json!({ "statusLine": { "type": "command", "command": OWN_LINE } }).to_string());
    let shown = || {
        let settings = machine.json(CLAUDE);
        let mut shell = machine.command("sh");
        crate::support::sandbox::run(
            shell.args(["-c", settings["statusLine"]["command"].as_str().unwrap()]),
            b"{}",
        )
    };
    machine.enable_and_remove_shim(&["--statusline"]);
    assert_eq!(shown().stdout, "it's {}\n");
    machine.script("shim", r#"printf '%s|' "$@""#);
    assert_eq!(shown().stdout, format!("statusline|--after|{OWN_LINE}|"));
}

#[test]
fn with_the_receipt_lost_nothing_is_wrapped_twice_and_disable_still_undoes_it() {
    let machine = Machine::new();
    let own =
        json!({ "statusLine": { "type": "command", "command": OWN_LINE }, "processWrapper": "[\"nice\"]" });
    machine.sandbox.write(CLAUDE, own.to_string());
    machine.sandbox.write("~/.bashrc", "A=1\n");
    let mut enabled = Vec::new();
    for _ in 0..2 {
        machine.change(&["enable", "claude", "--statusline"]);
        enabled.push(machine.json(CLAUDE));
        std::fs::remove_dir_all(machine.sandbox.path("~/.local/share/shim")).unwrap();
    }
    assert_eq!(enabled[0], enabled[1]);
    machine.change(&["disable"]);
    assert_eq!((machine.json(CLAUDE), &*machine.sandbox.read("~/.bashrc")), (own, "A=1\n"));
}

#[test]
fn what_is_enabled_and_what_has_broken_can_be_asked() {
    let machine = Machine::new();
    let path = ("PATH".to_owned(), machine.sandbox.path("real").display().to_string());
    let environment = Environment::new([path], machine.home.clone(), machine.sandbox.project());
    let problems =
        || shim_cli::setup::always_on::enabled(&environment).map(|enabled| enabled.problems.join(" "));
    assert_eq!(problems(), None);
    machine.enable();
    assert_eq!(problems().unwrap(), "");
    machine.sandbox.write("~/.bashrc", "");
    machine.start("chmod", &["-x", machine.sandbox.path(LAUNCHER).to_str().unwrap()]);
    assert!(problems().unwrap().contains("~/.local/share/shim/bin/claude, ~/.bashrc"), "{:?}", problems());
    machine.enable_and_remove_shim(&[]);
    assert!(problems().unwrap().ends_with("which is gone, so nothing is measured. Run shim enable."));
}

#[test]
fn the_status_line_is_refreshed_at_the_users_interval_or_else_at_shims() {
    for (own, seconds) in [
        (json!({}), 5),
        (json!({ "statusLine": { "type": "command", "command": OWN_LINE } }), 5),
        (json!({ "statusLine": { "type": "command", "command": OWN_LINE, "refreshInterval": 60 } }), 60),
    ] {
        let machine = Machine::new();
        machine.sandbox.write(CLAUDE, own.to_string());
        machine.change(&["enable", "claude", "--statusline"]);
        assert_eq!(machine.json(CLAUDE)["statusLine"]["refreshInterval"], seconds);
        machine.change(&["disable"]);
        assert_eq!(machine.sandbox.read(CLAUDE), own.to_string());
    }
}
