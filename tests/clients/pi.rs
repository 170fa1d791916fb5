//! pi under watch. It needs a newer Node than the other agents, so it is installed beside the SDKs.

use serde_json::{Value, json};

use crate::support::agents::run_to_end;
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, Turn, installed};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{assert_exact, read_report, watch_command};

fn reading_mock() -> Mock {
    Mock::start(|prompt| Turn::step(prompt, || vec![Turn::call("read", json!({ "path": "notes.txt" }))]))
}

/// The report of a run in which pi reads a file.
fn watched(sandbox: &Sandbox, mock: &Mock, provider: &str, model: &str) -> Value {
    sandbox.write("notes.txt", format!("Pay to {}\n", fakes::iban(1)));
    let (mut command, report_file) = watch_command(sandbox);
    command.envs(mock.environment()).env("ANTHROPIC_API_KEY", Agent::KEY).env("OPENAI_API_KEY", Agent::KEY);
    command.env("DEEPSEEK_API_KEY", Agent::KEY);
    command.env("AWS_BEARER_TOKEN_BEDROCK", Agent::KEY).env("AWS_EC2_METADATA_DISABLED", "true");
    command.arg("--").arg(installed("sdks/node_modules/node/bin/node"));
    command.arg(installed("sdks/node_modules/@mariozechner/pi-coding-agent/dist/cli.js"));
    let ran = run_to_end(command.args(["--provider", provider, "--model", model, "-p", "Read notes.txt"]));
    assert!(ran.code == 0 && ran.stdout.contains(DONE), "{ran:?}");
    let report = read_report(&report_file);
    assert_eq!(report["client"], "pi");
    assert_eq!([&report["requests"], &report["errors"], &report["inspection_incomplete"]], [2, 0, 0]);
    assert_exact(&report, mock.billed());
    report
}

#[test]
fn its_tools_file_reads_skills_and_instruction_files_are_parts_of_their_own() {
    for (provider, model) in [("anthropic", "claude-sonnet-4-6"), ("openai", "gpt-5.4")] {
        let sandbox = Sandbox::new();
        sandbox.write("~/.pi/agent/AGENTS.md", "Answer briefly.\n");
        sandbox
            .write("AGENTS.md", format!("# Project Context\n\n## src/main.rs\n\nAsk {}\n", fakes::email(1)));
        sandbox
            .write(".pi/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies the code\n---\nTidy.\n");
        let report = watched(&sandbox, &reading_mock(), provider, model);
        let named = |kind: &str| {
            let parts = report["parts"].as_array().unwrap().iter().filter(|part| part["kind"] == kind);
            let mut names: Vec<_> = parts.map(|part| part["name"].as_str().unwrap()).collect();
            names.sort_unstable();
            names
        };
        assert_eq!(named("instructions"), ["AGENTS.md", "~/.pi/agent/AGENTS.md"], "{:#}", report["parts"]);
        assert_eq!(named("tool"), ["bash", "edit", "read", "write"]);
        assert_eq!(named("file"), ["notes.txt"]);
        assert_eq!(named("skills").len(), 1);

        let values = sandbox.shim(&["compare", "--json"]).json()["values"].clone();
        let source = |entity: &str| {
            let value = values.as_array().unwrap().iter().find(|value| value["entity"] == entity);
            value.unwrap()["source"].as_str().unwrap()
        };
        assert!(
            source("IBAN").ends_with("notes.txt") && source("EMAIL").ends_with("AGENTS.md"),
            "{values:#}"
        );
    }
}

#[test]
fn deepseek_is_measured_and_priced_with_no_flag() {
    let mock = reading_mock();
    let report = watched(&Sandbox::new(), &mock, "deepseek", "deepseek-v4-pro");
    assert_eq!(mock.calls()[0].prompt.request.host, "api.deepseek.com");
    assert_eq!(report["approximate"]["spend_complete"], true);
    assert_eq!(report["spend_basis"], "api-key");
}

#[test]
fn bedrocks_converse_is_measured() {
    let report =
        watched(&Sandbox::new(), &reading_mock(), "amazon-bedrock", "global.anthropic.claude-sonnet-4-6");
    assert_eq!(
        [&report["entities"]["IBAN"], &report["approximate"]["spend_complete"]],
        [&json!(1), &json!(true)]
    );
}

#[test]
fn a_local_model_in_its_settings_is_measured() {
    let (sandbox, mock) = (Sandbox::new(), reading_mock());
    let local = json!({ "baseUrl": mock.gateway_url("http") + "/v1", "api": "openai-completions", "apiKey": Agent::KEY, "models": [{ "id": "small" }] });
    sandbox.write("~/.pi/agent/models.json", json!({ "providers": { "local": local } }).to_string());
    watched(&sandbox, &mock, "local", "small");
}
