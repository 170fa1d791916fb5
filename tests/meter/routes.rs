//! Routes and paths at the edges of what watch takes on.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::meter::commands::{MESSAGES, asking};
use crate::support::fakes;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::support::servers::closed_port;
use crate::support::watch::{Watch, watch_command};

const MODEL: &str = "claude-opus-5-5";

/// Whether a stand-in for Claude Code, started in `folder`, reached the proxy that the project's settings name.
fn uses_projects_proxy(sandbox: &Sandbox, folder: &str, arguments: &[&str]) -> bool {
    let mock = Mock::start(|_| Turn::text("hello"));
    let settings = json!({"env": {"https_proxy": mock.proxy_url(), "NODE_EXTRA_CA_CERTS": mock.ca_file()}});
    sandbox.write(".git/HEAD", "");
    sandbox.write(".claude/settings.local.json", settings.to_string());
    sandbox.write("sub/file", "");
    let claude = sandbox.write("claude", "#!/bin/sh\ncurl -s https://api.anthropic.com/v1/models");
    shim_cli::files::make_executable(&claude).unwrap();
    // The user's own proxy is another mock, so that nothing dials out.
    let own = Mock::start(|_| Turn::text("hello"));
    run(
        sandbox
            .command(SHIM)
            .current_dir(sandbox.path(folder))
            .envs(own.environment())
            .args(["watch", "--"])
            .arg(claude)
            .args(arguments),
        b"",
    );
    assert_eq!(mock.requests().len() + own.requests().len(), 1);
    own.requests().is_empty()
}

#[test]
fn a_projects_proxy_is_used_only_where_claude_would_use_it() {
    let sandbox = Sandbox::new();
    assert!(!uses_projects_proxy(&sandbox, "", &[]));
    assert!(uses_projects_proxy(&sandbox, "sub", &["-p"]));
    let project = sandbox.project().canonicalize().unwrap();
    sandbox.write(
        "~/.claude.json",
        json!({"projects": {project.to_str().unwrap(): {"hasTrustDialogAccepted": true}}}).to_string(),
    );
    assert!(uses_projects_proxy(&sandbox, "sub", &[]));
}

#[test]
fn a_key_that_only_a_token_count_carried_is_listed_and_is_no_request() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let watch = Watch::start(&sandbox, &mock);
    watch.client.post(&format!("{MESSAGES}/count_tokens"), &asking(MODEL, &fakes::github_token(1)));
    let report = watch.report();
    assert_eq!(
        [&report["requests"], &report["inspection_incomplete"], &report["rotate"]],
        [&json!(0), &json!(0), &json!(["SECRET#1"])]
    );
    assert_eq!(sandbox.shim(&["compare", "--json"]).json()["values"][0]["source"], "token count");
}

#[test]
fn a_clouds_base_url_variable_names_a_gateway() {
    for variable in ["ANTHROPIC_GOOGLE_CLOUD_BASE_URL", "AWS_BEDROCK_BASE_URL"] {
        let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
        let (mut command, report_file) = watch_command(&sandbox);
        command.envs(mock.environment()).env(variable, "https://gateway.example");
        let watch = Watch::spawn(command.args(["--", "sh", "-c", &Watch::script("true")]), report_file);
        watch.client.post("https://gateway.example/v1/messages", &asking(MODEL, "hi"));
        assert_eq!(watch.report()["requests"], 1, "{variable}");
    }
}

#[test]
fn a_child_that_outlives_the_limit_gets_no_more_model_calls() {
    let (sandbox, mock) = (Sandbox::new(), Mock::start(|_| Turn::text("hello")));
    let (mut command, report_file) = watch_command(&sandbox);
    let script = Watch::script("trap '' TERM");
    let watch = Watch::spawn(
        command.envs(mock.environment()).args(["--max-spend", "0", "--", "sh", "-c", &script]),
        report_file,
    );
    let answered =
        (0..1_000).take_while(|_| watch.client.post(MESSAGES, &asking(MODEL, "hi")).status() == 200).count();
    assert_eq!(watch.client.post(MESSAGES, &asking(MODEL, "hi")).status(), 402);
    assert_eq!((watch.finish().code, mock.calls().len()), (Some(3), answered));
}

#[test]
fn a_refusal_that_comes_before_the_upload_ends_reaches_the_client() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            socket.read_exact(&mut [0; 200]).unwrap();
            socket
                .write_all(b"HTTP/1.1 413 Too Large\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                .unwrap();
        }
    });
    let sandbox = Sandbox::new();
    sandbox.write("body", vec![b' '; 6 << 20]);
    let script = format!(
        "for _ in 1 2 3 4 5 6 7 8; do curl -s -H Expect: -w '%{{http_code}} ' --data-binary @body {url}/v1/messages; done"
    );
    assert_eq!(sandbox.shim(&["watch", "--host", &url, "--", "sh", "-c", &script]).stdout, "413 ".repeat(8));
}

#[test]
fn a_dead_local_port_does_not_look_alive() {
    let (_held, dead) = closed_port();
    let ran = Sandbox::new().shim(&[
        "watch",
        "--host",
        "http://localhost:1",
        "--",
        "curl",
        "-s",
        &format!("http://127.0.0.1:{dead}/"),
    ]);
    assert!(ran.code != 0 && ran.stdout.is_empty(), "{ran:?}");
}

#[test]
fn a_proxy_in_a_settings_folder_that_env_names_is_overridden() {
    let sandbox = Sandbox::new();
    sandbox
        .write("elsewhere/settings.json", json!({"env": {"https_proxy": "http://127.0.0.1:9"}}).to_string());
    let claude = sandbox.script("claude", r#"cat "$2""#);
    let ran =
        sandbox.shim(&["watch", "--", "env", "CLAUDE_CONFIG_DIR=elsewhere", claude.to_str().unwrap(), "-p"]);
    assert!(ran.json()["env"]["https_proxy"].as_str().unwrap().starts_with("http://shim:"), "{ran:?}");
}
