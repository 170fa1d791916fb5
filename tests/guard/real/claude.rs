//! Claude Code, whose command hooks and plugin module work together.

use serde_json::{Value, json};
use shim_cli::agent::Client;
use shim_cli::agent::hook::coverage::{Channel, Cover};

use super::channels::{furnish, secret, tool_channels, with_mcp};
use super::{installed, results};
use crate::guard::events::{CONFIG, path_with_shim};
use crate::support::agents::{Run, run_to_end};
use crate::support::fakes;
use crate::support::mock::{Agent, Mock, Turn};
use crate::support::sandbox::{Ran, SHIM, Sandbox};

const TOOL_CHANNELS: [Channel; 5] =
    [Channel::FileRead, Channel::Command, Channel::FailedCommand, Channel::McpResult, Channel::McpError];

fn subagents_secret() -> String {
    fakes::github_token(40)
}

/// A model that uses every tool, and then has a subagent read a file.
fn busy_model(sandbox: &Sandbox) -> Mock {
    let (project, file) = (
        sandbox.project(),
        sandbox.write("Subagent.txt", format!("(Subagent) holds {}", subagents_secret())),
    );
    Mock::start(move |prompt| {
        Turn::step(prompt, || {
            if prompt.user_said("the subtask") {
                return vec![Turn::read(prompt, &file)];
            }
            let task = json!({ "description": "Read", "prompt": "Do the subtask", "subagent_type": "general-purpose", "run_in_background": false });
            tool_channels(Agent::Claude, prompt, &project)
                .into_iter()
                .take(5)
                .chain([Turn::call("Agent", task)])
                .collect()
        })
    })
}

fn run<'a>(sandbox: &'a Sandbox, mock: &'a Mock) -> Run<'a> {
    furnish(Agent::Claude, sandbox);
    with_mcp(Agent::Claude, sandbox, mock)
}

fn prompt_with_secrets() -> String {
    format!("(Prompt) holds {} and see @AttachedFile.txt", secret(Channel::Prompt))
}

#[track_caller]
fn assert_every_channel_masked(mock: &Mock, ran: &Ran) {
    let channels =
        TOOL_CHANNELS.into_iter().chain([Channel::Prompt, Channel::AttachedFile, Channel::Instructions]);
    let named = channels
        .map(|channel| (format!("{channel:?}"), secret(channel)))
        .chain([("Subagent".into(), subagents_secret())]);
    for (name, secret) in named {
        assert!(!mock.received(&secret), "{name} leaked");
        assert!(mock.received(&format!("({name}) holds <SECRET_")), "{name} never came: {ran:?}");
    }
}

fn claude(sandbox: &Sandbox, mock: &Mock, arguments: &[&str]) {
    let mut command = sandbox.command(Agent::Claude.program());
    Run::new(Agent::Claude, sandbox, mock).aim(&mut command);
    let ran = run_to_end(command.args(arguments));
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[test]
fn no_secret_passes_any_channel_and_each_is_counted_once() {
    let sandbox = installed(Agent::Claude);
    sandbox.write(CONFIG, "ledger = true");
    let mock = busy_model(&sandbox);
    let ran = run(&sandbox, &mock).prompt(&prompt_with_secrets());
    assert_every_channel_masked(&mock, &ran);
    let summary = sandbox.store().newest_hooks(None).unwrap().unwrap();
    let actions = serde_json::to_value(&summary.actions).unwrap();
    assert_eq!(
        (summary.actions.len(), &actions["mask"]["entities"]),
        (1, &json!({ "SECRET": 9 })),
        "{actions:#}"
    );
    assert_eq!(
        actions["mask"]["sources"]["SECRET"].as_array().unwrap()[..3],
        ["prompt", "AttachedFile.txt", "CLAUDE.md"]
    );
}

#[test]
fn the_marketplace_plugin_closes_the_same_channels() {
    let sandbox = Sandbox::new();
    let mock = busy_model(&sandbox);
    let root = env!("CARGO_MANIFEST_DIR");
    claude(&sandbox, &mock, &["plugin", "validate", &format!("{root}/plugins/claude")]);
    claude(&sandbox, &mock, &["plugin", "marketplace", "add", root]);
    claude(&sandbox, &mock, &["plugin", "install", "shim@shim"]);
    let ran = run(&sandbox, &mock).env("PATH", &path_with_shim()).prompt(&prompt_with_secrets());
    assert_every_channel_masked(&mock, &ran);

    let mock = busy_model(&sandbox);
    let ran = run(&sandbox, &mock).env("PATH", "/usr/bin:/bin").prompt("hello");
    assert!(mock.calls().is_empty() && format!("{ran:?}").contains("shim is missing"), "{ran:?}");
}

#[test]
fn a_project_install_closes_the_same_channels_once_the_folder_is_trusted() {
    let sandbox = Sandbox::new();
    sandbox.install(&["claude", "--project"]);
    let project = sandbox.project().to_string_lossy().into_owned();
    sandbox.write(
        "~/.claude.json",
        json!({ "projects": { project: { "hasTrustDialogAccepted": true } } }).to_string(),
    );
    let mock = busy_model(&sandbox);
    let ran = run(&sandbox, &mock).prompt(&prompt_with_secrets());
    assert_every_channel_masked(&mock, &ran);
}

#[test]
fn without_the_module_the_command_hooks_still_hold_their_channels() {
    let sandbox = installed(Agent::Claude);
    std::fs::remove_dir_all(sandbox.path("~/.claude/skills")).unwrap();
    let mock = busy_model(&sandbox);
    let ran = run(&sandbox, &mock).prompt(&prompt_with_secrets());
    assert!(mock.calls().is_empty() && format!("{ran:?}").contains("take its text as my prompt"), "{ran:?}");
    assert!(!format!("{ran:?}").contains(&secret(Channel::Prompt)), "{ran:?}");
    run(&sandbox, &mock).prompt("see @AttachedFile.txt");
    for channel in TOOL_CHANNELS.into_iter().chain([Channel::AttachedFile, Channel::Instructions]) {
        assert_eq!(
            mock.received(&secret(channel)),
            !Client::Claude
                .agent()
                .hooks
                .unwrap()
                .coverage_without_plugin()
                .channels()
                .contains(&(channel, Cover::Masked)),
            "{channel:?}"
        );
    }
}

#[test]
fn a_masked_env_file_keeps_its_values_and_takes_an_edit() {
    let sandbox = installed(Agent::Claude);
    let content = |port| {
        format!(
            "GITHUB_TOKEN={}\nDATABASE_URL={}\nPORT={port}\n",
            fakes::github_token(1),
            fakes::database_url(2)
        )
    };
    let file = sandbox.write(".env", content(3000));
    let mock = Mock::steps(move |prompt| {
        let seen = prompt.results().first().map(|read| read.text.clone()).unwrap_or_default();
        let seen: String =
            seen.lines().filter_map(|line| Some(format!("{}\n", line.split_once('\t')?.1))).collect();
        vec![
            Turn::read(prompt, &file),
            Turn::call("Write", json!({ "file_path": file, "content": seen.replace("3000", "4000") })),
            Turn::call(
                "Edit",
                json!({ "file_path": file, "old_string": "PORT=4000", "new_string": "PORT=5000" }),
            ),
        ]
    });
    Run::new(Agent::Claude, &sandbox, &mock).prompt("change the port");
    let results = results(&mock);
    assert_eq!(sandbox.read(".env").trim_end(), content(5000).trim_end(), "{results:#?}");
    assert!(!mock.received(&fakes::github_token(1)) && !mock.received(&fakes::password(2)));
}

#[test]
fn a_resumed_conversation_goes_on_counting_and_still_refuses_its_placeholders() {
    let sandbox = installed(Agent::Claude);
    let mock = Mock::steps(|_| Vec::new());
    let first = Run::new(Agent::Claude, &sandbox, &mock).args(&["--output-format", "json"]);
    let id = first.prompt(&format!("first {}", fakes::github_token(1))).json()["session_id"].clone();
    let mock = Mock::steps(|prompt| vec![Turn::shell(prompt, "echo '<SECRET_1>' > key")]);
    let resumed = Run::new(Agent::Claude, &sandbox, &mock).args(&["--resume", id.as_str().unwrap()]);
    resumed.prompt(&format!("second {}", fakes::github_token(2)));
    assert!(mock.received("first <SECRET_1>") && mock.received("second <SECRET_2>"));
    assert!(mock.received("is a placeholder") && !sandbox.path("key").exists());
}

#[test]
fn a_slash_commands_arguments_and_body_are_masked_and_typed_personal_data_is_not() {
    let sandbox = installed(Agent::Claude);
    sandbox.write(".claude/commands/ship.md", format!("Ship $ARGUMENTS using {}", fakes::github_token(1)));
    let file = sandbox.write("people", format!("{} and {}", fakes::email(1), fakes::email(2)));
    let mock = Mock::steps(move |prompt| vec![Turn::read(prompt, &file)]);
    Run::new(Agent::Claude, &sandbox, &mock).prompt(&format!(
        "/ship {} to {}",
        fakes::github_token(2),
        fakes::email(1)
    ));
    assert!(mock.received(&format!("Ship <SECRET_1> to {} using <SECRET_2>", fakes::email(1))));
    assert!(results(&mock)[0].contains(&format!("{} and <EMAIL_1>", fakes::email(1))));
    assert!(!mock.received(&fakes::github_token(1)) && !mock.received(&fakes::github_token(2)));
}

#[test]
fn the_client_takes_a_withheld_result_in_each_tools_shape() {
    let sandbox = installed(Agent::Claude);
    std::fs::remove_dir_all(sandbox.path("~/.claude/skills")).unwrap();
    // With a file in the place of its state folder, shim cannot number a placeholder.
    sandbox.write("~/.local/state/shim/hooks", "");
    let mock = busy_model(&sandbox);
    run(&sandbox, &mock).prompt("go");
    for channel in [Channel::FileRead, Channel::Command, Channel::McpResult] {
        assert!(!mock.received(&format!("({channel:?}) holds")), "{channel:?}");
    }
    assert!(results(&mock)[0].contains("so it was withheld"), "{:#?}", results(&mock));
}

#[test]
fn under_watch_no_credential_is_seen_and_the_report_has_the_hooks_summary() {
    let sandbox = installed(Agent::Claude);
    let mock = busy_model(&sandbox);
    let (ran, _) = run(&sandbox, &mock).watched(&prompt_with_secrets());
    assert_every_channel_masked(&mock, &ran);
    let values: Value = sandbox.shim(&["compare", "--json"]).json()["values"].clone();
    assert_eq!(values, json!([]));
    let report = sandbox.shim(&["report", "--json"]).json();
    assert_eq!(report["hooks"]["actions"]["mask"]["entities"], json!({ "SECRET": 9 }), "{report:#}");
}

#[test]
fn the_module_guards_writes_when_the_client_skips_its_settings_file() {
    let sandbox = installed(Agent::Claude);
    let settings = sandbox.read("~/.claude/settings.json");
    sandbox.write("~/.claude/settings.json", settings.replacen('{', r#"{"cleanupPeriodDays": "30","#, 1));
    let original = format!("KEY={}\n", fakes::github_token(1));
    let file = sandbox.write("app.conf", &original);
    let mock = Mock::steps(move |prompt| {
        let write = |content| Turn::call("Write", json!({ "file_path": file, "content": content }));
        vec![Turn::read(prompt, &file), write("TOKEN=<SECRET_1>\n"), write("KEY=your-key-here\n")]
    });
    let ran = Run::new(Agent::Claude, &sandbox, &mock).prompt("Tidy app.conf");
    assert_eq!(sandbox.read("app.conf"), original.replace("KEY", "TOKEN"), "{ran:?}");
    let results = results(&mock);
    assert!(results[2].contains("would be lost"), "{results:#?}");

    let clients = Agent::Claude.program().parent().unwrap().to_owned();
    let path = format!("{}:{}", clients.display(), path_with_shim());
    let doctor = || run_to_end(sandbox.command(SHIM).env("PATH", &path).args(["doctor", "claude"]));
    let ran = doctor();
    assert!(ran.code == 2 && ran.stdout.contains("cleanupPeriodDays"), "{ran:?}");
    sandbox.write("~/.claude/settings.json", settings.replacen('{', "{ // mine\n", 1));
    assert_eq!(doctor().code, 2);
    sandbox
        .write("~/.claude/settings.json", settings.replacen('{', r#"{"permissions": {"allow": ["a("]},"#, 1));
    assert_eq!(doctor().code, 0, "the client drops a bad rule alone");
}

#[test]
fn a_credential_in_a_subagents_definition_or_an_appended_prompt_stops_the_prompt() {
    let (sandbox, mock) = (installed(Agent::Claude), Mock::steps(|_| Vec::new()));
    let text = format!("---\nname: x\ndescription: Helps\n---\nUse {}\n", fakes::github_token(1));
    let stopped = |arguments: &[&str], place: &str| {
        let ran = Run::new(Agent::Claude, &sandbox, &mock).args(arguments).prompt("hello");
        assert!(mock.calls().is_empty() && format!("{ran:?}").contains(place), "{ran:?}");
    };
    sandbox.write("extra.txt", &text);
    stopped(&["--append-system-prompt-file", "extra.txt"], "extra.txt, line 5");
    sandbox.write(".claude/agents/x.md", &text);
    stopped(&[], "x.md, line 5");
    std::fs::remove_dir_all(sandbox.path("~/.claude/skills")).unwrap();
    stopped(&["--append-system-prompt", &text.replace('-', "")], "the text of --append-system-prompt");
}

#[test]
fn the_action_guard_stops_a_read_with_the_module_and_without() {
    let sandbox = installed(Agent::Claude);
    sandbox.write(CONFIG, "[action_guard]\ndeny = [\"infra/\"]");
    let file = sandbox.write("infra/plan.txt", "tangerine");
    let mock = Mock::steps(move |prompt| vec![Turn::read(prompt, &file)]);
    Run::new(Agent::Claude, &sandbox, &mock).prompt("go");
    std::fs::remove_dir_all(sandbox.path("~/.claude/skills")).unwrap();
    Run::new(Agent::Claude, &sandbox, &mock).prompt("go");
    assert!(mock.received("deny list") && !mock.received("tangerine"));
}

#[test]
fn a_line_number_that_read_showed_after_a_private_key_is_true() {
    let sandbox = installed(Agent::Claude);
    let kept = format!("first\n{}\n", fakes::private_key(1).trim_end());
    let file = sandbox.write("app.conf", format!("{kept}doomed\n"));
    let mock = Mock::steps(move |prompt| {
        let seen = prompt.results().first().map(|read| read.text.clone()).unwrap_or_default();
        let number = seen.lines().find_map(|line| line.strip_suffix("\tdoomed")).unwrap_or_default();
        vec![Turn::read(prompt, &file), Turn::shell(prompt, &format!("sed -i {number}d app.conf"))]
    });
    Run::new(Agent::Claude, &sandbox, &mock).prompt("go");
    assert_eq!(sandbox.read("app.conf"), kept);
}
