//! Headless Claude Code under watch.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::agents::{Run, run_to_end};
use crate::support::mock::{Agent, Call, DONE, Mock, Reply, Request, Turn, installed, mcp_server};
use crate::support::sandbox::Sandbox;
use crate::support::watch::gap_names;
use crate::support::watch::{assert_exact, files_under, read_report, watch_command};
use crate::support::{fakes, pictures};
use std::path::PathBuf;

const SUBTASKS: [&str; 4] = ["Audit the north", "Audit the south", "Audit the east", "Audit the west"];

/// The model reads a file, starts four subagents at once, each of which reads it too, and runs a command.
fn busy_mock(sandbox: &Sandbox) -> Mock {
    let file = sandbox.write("deploy.txt", format!("token {}\n", fakes::github_token(1)));
    Mock::steps(move |prompt| {
        let read = Turn::thinking("The file first.").and(Turn::read(prompt, &file));
        if SUBTASKS.iter().any(|task| prompt.user_said(task)) {
            return vec![read];
        }
        let delegate = |task| {
            Turn::call("Agent", json!({ "description": "Audit", "prompt": task, "run_in_background": false }))
        };
        vec![
            read,
            SUBTASKS.map(delegate).into_iter().reduce(Turn::and).unwrap(),
            Turn::shell(prompt, "echo marzipan"),
        ]
    })
}

#[test]
fn tokens_equal_the_mocks_and_spend_equals_the_clients_own() {
    for basis in ["api-key", "subscription"] {
        let sandbox = Sandbox::new();
        let mock = busy_mock(&sandbox);
        let run = Run::new(Agent::Claude, &sandbox, &mock).args(&["--output-format", "json"]);
        let (ran, report) = if basis == "api-key" { run } else { run.signed_in() }.watched("Audit zanzibar");
        let result = ran.json();
        assert_eq!(result["result"], DONE);
        assert_eq!(mock.calls().len(), 4 + 2 * SUBTASKS.len());

        assert_eq!(
            [&report["requests"], &report["errors"], &report["inspection_incomplete"]],
            [mock.calls().len(), 0, 0]
        );
        assert_exact(&report, mock.billed());
        assert_eq!(report["spend_basis"], basis);
        assert_eq!(report["cache_misses"], json!([]));
        let [ours, theirs] = [&report["approximate"]["spend_usd"], &result["total_cost_usd"]]
            .map(|spend| spend.as_f64().unwrap());
        assert!(theirs > 0.0 && (ours - theirs).abs() < 1e-6, "{ours} against {theirs}");

        let stored = files_under(&sandbox.path("~/.local/state/shim"));
        assert!(!stored.is_empty());
        for content in stored.iter().map(|file| std::fs::read_to_string(file).unwrap()) {
            assert!(
                [&fakes::github_token(1), Agent::KEY, "zanzibar", "marzipan"]
                    .iter()
                    .all(|text| !content.contains(text))
            );
        }
    }
}

#[test]
fn the_first_request_is_the_same_as_without_shim() {
    /// Leaves out what differs between any two runs: ids, and the billing line that holds one.
    fn comparable(call: &Call) -> Value {
        let headers = call.prompt.request.head.headers().into_iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| (name, if name.to_lowercase().ends_with("-id") { "" } else { value }))
            .collect();
        let mut body = call.prompt.json.clone();
        body["system"][0].take();
        body["metadata"].take();
        json!([call.prompt.request.head.target(), headers, body])
    }
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    sandbox.write("CLAUDE.md", "Keep answers short.");
    let run = Run::new(Agent::Claude, &sandbox, &mock);
    run.prompt("hi");
    assert_eq!(run.watched("hi").1["requests"], 1);
    let [direct, watched] = &mock.calls()[..] else { panic!("{} calls", mock.calls().len()) };
    assert_eq!(comparable(watched), comparable(direct));
}

#[test]
fn the_agents_own_curl_is_measured_and_its_environment_is_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ask.json",
        json!({ "model": "claude-haiku-4-5", "messages": [{ "role": "user", "content": "hi" }] }).to_string(),
    );
    let commands = ["curl -sS -d @ask.json https://api.anthropic.com/v1/messages", "env | grep -i proxy"];
    let mock = Mock::steps(move |prompt| commands.map(|command| Turn::shell(prompt, command)).into());
    let (_, report) = Run::new(Agent::Claude, &sandbox, &mock).watched("Look around");
    assert!(mock.received("HTTPS_PROXY=http://shim:"));
    assert_eq!(report["exchanges"][1]["model"], "claude-haiku-4-5");
    assert_exact(&report, mock.billed());
    assert_eq!(sandbox.shim(&["compare", "--json"]).json()["values"], json!([]));
}

#[test]
fn a_proxy_and_a_ca_in_the_settings_are_chained_to() {
    for file in ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"] {
        let (sandbox, in_environment, in_settings) =
            (Sandbox::new(), Mock::builder().start(), Mock::builder().start());
        let settings = json!({ "env": { "HTTPS_PROXY": in_settings.proxy_url(), "NODE_EXTRA_CA_CERTS": in_settings.ca_file() } });
        let (ran, report) = Run::new(Agent::Claude, &sandbox, &in_environment)
            .file(file, &settings.to_string())
            .watched("hi");
        assert!(ran.stdout.contains(DONE), "{file}: {ran:?}");
        assert_eq!([in_settings.calls().len(), in_environment.calls().len()], [1, 0], "{file}");
        assert_exact(&report, in_settings.billed());
        assert_eq!(sandbox.read(file), settings.to_string());
    }
}

#[test]
fn a_base_url_in_the_settings_is_measured() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": "https://llm.corp.example" } }).to_string();
    let (_, report) =
        Run::new(Agent::Claude, &sandbox, &mock).file("~/.claude/settings.json", &settings).watched("hi");
    assert_eq!(mock.calls()[0].prompt.request.host, "llm.corp.example");
    assert_exact(&report, mock.billed());
}

#[test]
fn the_users_own_settings_flag_still_applies() {
    for is_inline in [true, false] {
        let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
        let settings =
            json!({ "model": "claude-sonnet-5-6", "env": { "https_proxy": mock.proxy_url() } }).to_string();
        let saved =
            json!({ "env": { "HTTPS_PROXY": mock.proxy_url(), "NODE_EXTRA_CA_CERTS": mock.ca_file() } });
        sandbox.write("~/.claude/settings.json", saved.to_string());
        let run = Run::new(Agent::Claude, &sandbox, &mock).file("mine.json", &settings);
        let (_, report) =
            run.args(&["--settings", if is_inline { &settings } else { "mine.json" }]).watched("hi");
        assert_eq!(report["exchanges"][0]["model"], "claude-sonnet-5-6", "{report:#}");
    }
}

#[test]
fn a_diff_of_runs_without_and_with_an_mcp_server_names_the_server() {
    let (sandbox, mock) = (Sandbox::new(), Mock::steps(|prompt| vec![Turn::shell(prompt, "true")]));
    let run = || Run::new(Agent::Claude, &sandbox, &mock).env("ENABLE_TOOL_SEARCH", "false");
    let config = json!({ "mcpServers": { "tickets": mcp_server(30) } }).to_string();
    let reports = [run(), run().args(&["--mcp-config", &config])].map(|run| run.watched("hi").1);
    assert!(reports.iter().all(|report| report["cache_misses"] == json!([])));

    let [before, after] = reports.each_ref().map(|report| report["session"].as_str().unwrap());
    let diff = sandbox.shim(&["diff", before, after]);
    assert!(diff.stdout.contains("tickets"), "{diff:?}");
    assert!(reports[1]["findings"].to_string().contains("tickets"), "{:#}", reports[1]["findings"]);
}

#[test]
fn a_client_started_through_npx_is_recognised() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    std::os::unix::fs::symlink(installed("node_modules"), sandbox.path("node_modules")).unwrap();
    // Only a recognised client is kept from following this setting past shim.
    let settings = json!({ "env": { "HTTPS_PROXY": mock.proxy_url() } }).to_string();
    let (mut command, report_file) = watch_command(&sandbox);
    Run::new(Agent::Claude, &sandbox, &mock).file("~/.claude/settings.json", &settings).aim(&mut command);
    let ran = run_to_end(command.args(["--", "npx", "--offline", "claude", "-p", "hi"]));
    assert!(ran.stdout.contains(DONE), "{ran:?}");
    let report = read_report(&report_file);
    assert_eq!(report["client"], "claude");
    assert_exact(&report, mock.billed());
}

#[test]
fn each_file_that_it_reads_is_sized_within_three_percent() {
    let sandbox = Sandbox::new();
    let rows: String = (0..600).map(|row| format!("{row},{}\n", row * 7_919 % 1_000)).collect();
    let contents = [
        ("terms.txt", include_str!("../../LICENSE")),
        ("server.rs", include_str!("../support/mock/server.rs")),
        ("rows.csv", &rows),
    ];
    let files = contents.map(|(name, content)| sandbox.write(name, content));
    let mock = Mock::steps(move |prompt| files.iter().map(|file| Turn::read(prompt, file)).collect());
    let (_, report) = Run::new(Agent::Claude, &sandbox, &mock).watched("Read them");
    let last = mock.calls().pop().unwrap();
    assert_eq!(last.prompt.results().len(), contents.len());
    for ((name, _), truth) in contents.iter().zip(last.prompt.results()) {
        let part = report["parts"].as_array().unwrap().iter().find(|part| part["name"] == *name);
        let size = part.and_then(|part| part["size_tokens"].as_u64()).unwrap_or_default();
        assert!(
            size.abs_diff(truth.tokens) * 100 <= truth.tokens * 3,
            "{name} is {}: {part:?}",
            truth.tokens
        );
    }
}

#[test]
fn a_retry_after_529_is_one_error_and_no_miss() {
    let (sandbox, has_failed) = (Sandbox::new(), AtomicBool::new(false));
    let overloaded = Reply::json(529, &json!({ "type": "error", "error": { "type": "overloaded_error" } }));
    let fails_once = move |request: &Request| {
        let is_due = request.path() == "/v1/messages" && request.text().contains("\"tool_result\"");
        (is_due && !has_failed.swap(true, Ordering::SeqCst)).then(|| overloaded.clone())
    };
    let model = |prompt: &_| Turn::step(prompt, || vec![Turn::shell(prompt, "true")]);
    let mock = Mock::builder().raw(fails_once).model(model).start();
    let (_, report) = Run::new(Agent::Claude, &sandbox, &mock).watched("hi");
    assert_eq!([&report["requests"], &report["errors"], &report["inspection_incomplete"]], [3, 1, 0]);
    assert_eq!(report["cache_misses"], json!([]));
    assert_exact(&report, mock.billed());
}

#[test]
fn turns_of_one_conversation_in_several_processes_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("CLAUDE.md", "Keep answers short.");
    let mock = Mock::start(|_| Turn::text("A long answer, and more of it. ".repeat(400)));
    let script = r#""$0" -p one; "$0" -c -p two; "$0" -c -p three --model claude-sonnet-5-6
        "$0" -c -p /compact --model claude-sonnet-5-6; "$0" -c -p four --model claude-sonnet-5-6"#;
    let (mut command, report_file) = watch_command(&sandbox);
    Run::new(Agent::Claude, &sandbox, &mock).aim(&mut command);
    run_to_end(command.args(["--", "sh", "-c", script]).arg(Agent::Claude.program()));
    let report = read_report(&report_file);
    assert_exact(&report, mock.billed());
    let misses = report["cache_misses"].as_array().unwrap().iter();
    let causes: Vec<_> = misses.map(|miss| json!([miss["request"], miss["cause"]])).collect();
    let billed: Vec<_> = mock.calls().iter().map(|call| call.usage).collect();
    assert_eq!(
        causes,
        [json!([3, "model_changed"]), json!([billed.len(), "compacted"])],
        "{billed:?} {:#}",
        report["cache_misses"]
    );
}

#[test]
fn sixty_screenshots_do_not_hide_the_credential_that_is_read_after_them() {
    let sandbox = Sandbox::new();
    let screenshots: Vec<_> =
        (0..60).map(|seed| sandbox.write(&format!("{seed}.png"), pictures::png(seed, 400, 323))).collect();
    let secret = sandbox.write("notes.txt", fakes::github_token(1));
    let mock = Mock::builder().forgetful().model(move |prompt| {
        let read_all =
            |files: &[PathBuf]| files.iter().map(|file| Turn::read(prompt, file)).reduce(Turn::and).unwrap();
        Turn::step(prompt, || {
            screenshots.chunks(20).map(read_all).chain([Turn::read(prompt, &secret)]).collect()
        })
    });
    let (ran, report) = Run::new(Agent::Claude, &sandbox, &mock.start()).watched("Look at the screenshots");
    assert_eq!(
        (ran.code, gap_names(&report), &report["rotate"]),
        (0, vec![], &json!(["SECRET#1"])),
        "{ran:?}"
    );
    let largest =
        report["exchanges"].as_array().unwrap().iter().filter_map(|row| row["request_bytes"].as_u64()).max();
    assert!(largest > Some(20_000_000), "{largest:?}");
}

#[test]
fn a_script_on_a_javascript_sdk_that_the_agent_runs_is_measured() {
    let sandbox = Sandbox::new();
    let call = r#"new (require("openai"))({ apiKey: "made-up" }).responses.create({ model: "gpt-4.1", input: "hi" })"#;
    let script = sandbox
        .script("ask", &format!("cd {}; node_modules/.bin/node -e '{call}'", installed("sdks").display()));
    let mock = Mock::steps(move |prompt| vec![Turn::shell(prompt, script.to_str().unwrap())]);
    let (_, report) = Run::new(Agent::Claude, &sandbox, &mock).watched("Run it");
    assert!(mock.calls().iter().any(|call| call.prompt.model == "gpt-4.1"));
    assert_exact(&report, mock.billed());
}
