//! Each agent, by each of its routes, reads a file under watch with no flag and no edit to its settings.

use serde_json::json;

use crate::support::agents::Run;
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, Turn, Upgrades};
use crate::support::sandbox::Sandbox;
use crate::support::watch::assert_exact;

/// Gives the mock back, so that a test can check which route was taken.
#[track_caller]
fn assert_watched(
    agent: Agent,
    upgrades: Upgrades,
    route: impl for<'a> FnOnce(Run<'a>, &Mock) -> Run<'a>,
) -> Mock {
    let sandbox = Sandbox::new();
    let file = sandbox.write("customers.csv", format!("name,iban\nHarbour Books,{}\n", fakes::iban(1)));
    let read = move |prompt: &_| Turn::step(prompt, || vec![Turn::read(prompt, &file)]);
    let mock = Mock::builder().upgrades(upgrades).model(read).start();
    let (ran, report) = route(Run::new(agent, &sandbox, &mock), &mock).watched("Check the customers");
    assert!(ran.code == 0 && ran.stdout.contains(DONE), "{ran:?}");

    assert_eq!(report["client"], agent.name());
    assert_eq!(
        [&report["requests"], &report["errors"], &report["inspection_incomplete"]],
        [mock.calls().len(), 0, 0],
        "{report:#}"
    );
    assert_exact(&report, mock.billed());
    assert_eq!(report["cache_misses"], json!([]));
    let sections = &report["approximate"]["tokens_by_section"];
    assert!(
        ["tools", "system", "messages"].iter().all(|name| sections[name].as_u64() > Some(0)),
        "{sections}"
    );
    assert_eq!(sections["unmeasured"], 0);

    let values = sandbox.shim(&["compare", "--json"]).json()["values"].clone();
    assert_eq!((values.as_array().unwrap().len(), &values[0]["entity"]), (1, &json!("IBAN")), "{values:#}");
    // Codex reads by a shell command, and a command is never stored.
    let source = if agent == Agent::Codex { "exec" } else { "customers.csv" };
    assert!(values[0]["source"].as_str().unwrap().contains(source), "{values:#}");
    mock
}

#[track_caller]
fn assert_route(mock: &Mock, host: &str, path_end: &str, is_websocket: bool) {
    let request = mock.calls().pop().unwrap().prompt.request.clone();
    assert_eq!((request.host.as_str(), request.is_websocket_message), (host, is_websocket));
    assert!(request.path().ends_with(path_end), "{}", request.path());
}

#[test]
fn claude_code_with_gzipped_requests() {
    let mock = assert_watched(Agent::Claude, Upgrades::Refused, |run, _| {
        run.env("CLAUDE_CODE_GZIP_REQUEST_BODIES", "1")
    });
    assert_eq!(mock.calls()[0].prompt.request.head.header("content-encoding"), Some("gzip"));
}

#[test]
fn claude_code_through_a_gateway_on_loopback() {
    let mock = assert_watched(Agent::Claude, Upgrades::Refused, |run, mock| {
        run.env("ANTHROPIC_BASE_URL", &mock.gateway_url("http"))
    });
    assert_route(&mock, "127.0.0.1", "/v1/messages", false);
}

#[test]
fn claude_code_through_bedrock() {
    let mock = assert_watched(Agent::Claude, Upgrades::Refused, |run, _| {
        let run = run.env("CLAUDE_CODE_USE_BEDROCK", "1").env("AWS_REGION", "us-east-1");
        run.env("AWS_ACCESS_KEY_ID", "made-up").env("AWS_SECRET_ACCESS_KEY", "made-up")
    });
    assert_route(&mock, "bedrock-runtime.us-east-1.amazonaws.com", "/invoke-with-response-stream", false);
}

/// Claude Code on the route that `switch` turns on: at the route's own host, and at a base URL in `variable`.
#[track_caller]
fn assert_aws_route(switch: &str, host: &str, variable: &str) {
    for expected in [host, "127.0.0.1"] {
        let mock = assert_watched(Agent::Claude, Upgrades::Refused, |run, mock| {
            let run = run
                .env(switch, "1")
                .env("AWS_REGION", "us-east-1")
                .env("ANTHROPIC_AWS_WORKSPACE_ID", "made-up");
            let run = run.env("AWS_ACCESS_KEY_ID", "made-up").env("AWS_SECRET_ACCESS_KEY", "made-up");
            if expected == host { run } else { run.env(variable, &mock.gateway_url("http")) }
        });
        assert_route(&mock, expected, "/v1/messages", false);
    }
}

#[test]
fn claude_code_through_anthropic_on_aws() {
    assert_aws_route(
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "aws-external-anthropic.us-east-1.api.aws",
        "ANTHROPIC_AWS_BASE_URL",
    );
}

#[test]
fn claude_code_through_bedrock_mantle() {
    assert_aws_route(
        "CLAUDE_CODE_USE_MANTLE",
        "bedrock-mantle.us-east-1.api.aws",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    );
}

#[test]
fn claude_code_through_vertex() {
    let mock = assert_watched(Agent::Claude, Upgrades::Refused, |run, _| {
        let run = run.env("CLAUDE_CODE_USE_VERTEX", "1").env("CLAUDE_CODE_SKIP_VERTEX_AUTH", "1");
        run.env("CLOUD_ML_REGION", "us-east5").env("ANTHROPIC_VERTEX_PROJECT_ID", "made-up")
    });
    assert_route(&mock, "us-east5-aiplatform.googleapis.com", ":streamRawPredict", false);
}

#[test]
fn codex_over_websocket() {
    assert_route(
        &assert_watched(Agent::Codex, Upgrades::Compressed, |run, _| run),
        "api.openai.com",
        "/responses",
        true,
    );
}

#[test]
fn codex_signed_in_over_http_with_zstd() {
    let mock = assert_watched(Agent::Codex, Upgrades::Refused, |run, _| run.signed_in());
    assert_route(&mock, "chatgpt.com", "/responses", false);
    assert_eq!(mock.calls()[0].prompt.request.head.header("content-encoding"), Some("zstd"));
}

#[test]
fn codex_with_a_base_url_in_its_settings() {
    let mock = assert_watched(Agent::Codex, Upgrades::Compressed, |run, _| {
        run.file("~/.codex/config.toml", "openai_base_url = \"https://llm.corp.example/v1\"\n")
    });
    assert_route(&mock, "llm.corp.example", "/responses", true);
}

#[test]
fn codex_through_a_gateway_on_loopback() {
    let mock = assert_watched(Agent::Codex, Upgrades::Compressed, |run, mock| {
        run.file("~/.codex/config.toml", &format!("openai_base_url = \"{}/v1\"\n", mock.gateway_url("http")))
    });
    assert_route(&mock, "127.0.0.1", "/responses", true);
}

#[test]
fn codex_with_a_provider_of_its_own_on_loopback() {
    let mock = assert_watched(Agent::Codex, Upgrades::Refused, |run, mock| {
        let base = mock.gateway_url("http");
        let settings = format!(
            "model_provider = 'local'\n[model_providers.local]\nname = 'local'\nbase_url = '{base}/v1'\n"
        );
        run.file("~/.codex/config.toml", &settings)
    });
    assert_route(&mock, "127.0.0.1", "/responses", false);
}

#[test]
fn gemini_cli_through_a_gateway_on_loopback() {
    let mock = assert_watched(Agent::Gemini, Upgrades::Refused, |run, mock| {
        let settings = json!({ "security": { "auth": { "selectedType": "gemini-api-key" } } });
        run.env("GOOGLE_GEMINI_BASE_URL", &mock.gateway_url("http"))
            .file("~/.gemini/settings.json", &settings.to_string())
    });
    assert_route(&mock, "127.0.0.1", ":streamGenerateContent", false);
}

#[test]
fn opencode_with_a_local_model_in_its_settings() {
    let mock = assert_watched(Agent::OpenCode, Upgrades::Refused, |run, mock| {
        let options = json!({ "baseURL": mock.gateway_url("http") + "/v1" });
        let local =
            json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "small": {} } });
        run.file(
            "opencode.json",
            &json!({ "model": "local/small", "provider": { "local": local } }).to_string(),
        )
    });
    assert_route(&mock, "127.0.0.1", "/chat/completions", false);
}

#[test]
fn gemini_cli_with_a_key() {
    let mock = assert_watched(Agent::Gemini, Upgrades::Refused, |run, _| run);
    assert_route(&mock, "generativelanguage.googleapis.com", ":streamGenerateContent", false);
}

#[test]
fn gemini_cli_signed_in() {
    let mock = assert_watched(Agent::Gemini, Upgrades::Refused, |run, _| run.signed_in());
    assert_route(&mock, "cloudcode-pa.googleapis.com", ":streamGenerateContent", false);
}

#[test]
fn copilot_cli_with_claude() {
    let mock = assert_watched(Agent::Copilot, Upgrades::Refused, |run, _| run);
    assert_route(&mock, "api.individual.githubcopilot.com", "/v1/messages", false);
}

#[test]
fn copilot_cli_over_websocket() {
    let mock = assert_watched(Agent::Copilot, Upgrades::Plain, |run, _| run.args(&["--model", "gpt-5.4"]));
    assert_route(&mock, "api.individual.githubcopilot.com", "/responses", true);
}

#[test]
fn copilot_cli_with_a_local_model() {
    let mock = assert_watched(Agent::Copilot, Upgrades::Refused, |run, mock| {
        run.env("COPILOT_PROVIDER_BASE_URL", &(mock.gateway_url("http") + "/v1"))
            .env("COPILOT_MODEL", "gpt-4.1")
            .env("COPILOT_OFFLINE", "true")
    });
    assert_route(&mock, "127.0.0.1", "/chat/completions", false);
}

#[test]
fn opencode_with_anthropic() {
    assert_route(
        &assert_watched(Agent::OpenCode, Upgrades::Refused, |run, _| run),
        "api.anthropic.com",
        "/v1/messages",
        false,
    );
}

#[test]
fn opencode_with_openai() {
    let mock = assert_watched(Agent::OpenCode, Upgrades::Refused, |run, _| {
        run.env("OPENAI_API_KEY", Agent::KEY).args(&["--model", "openai/gpt-5.6-terra"])
    });
    assert_route(&mock, "api.openai.com", "/responses", false);
}

#[test]
fn codex_searches_the_web_with_a_credential_in_its_query() {
    let sandbox = Sandbox::new();
    let query = json!({ "search_query": [{ "q": fakes::github_token(1) }] });
    let mock =
        Mock::steps(move |_| vec![Turn::call("exec", format!("text(await tools.web__run({query}))").into())]);
    let (ran, report) = Run::new(Agent::Codex, &sandbox, &mock).watched("Look it up");
    assert!(mock.requests().iter().any(|request| request.path().ends_with("/alpha/search")), "{ran:?}");
    assert_eq!(report["exact"]["web_searches"], 1);
    let sources = sandbox.shim(&["compare", "--json"]).json()["values"][0]["sources"].clone();
    assert_eq!(sources, json!(["model", "api.openai.com/v1/alpha/search"]));
}

#[test]
fn no_agent_keeps_our_proxy_or_ca_in_a_file_or_a_process() {
    for agent in Agent::ALL {
        let sandbox = Sandbox::new();
        let mock = Mock::steps(|prompt| vec![Turn::shell(prompt, "true")]);
        let (ran, report) = Run::new(agent, &sandbox, &mock).watched("Run it");
        assert_eq!((ran.code, &report["notes"]), (0, &json!([])), "{agent:?}");
        for file in crate::support::watch::files_under(&sandbox.home()) {
            let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
            assert!(!text.contains("http://shim:") && !text.contains("/shim-run-"), "{}", file.display());
        }
    }
}
