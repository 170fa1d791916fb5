//! Codex's trust record, and its plugin.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::guard::events::path_with_shim;
use crate::support::agents::{Run, run_to_end};
use crate::support::fakes;
use crate::support::mock::{Agent, Mock, Turn};
use crate::support::sandbox::Sandbox;

/// Records what a person's review would, with the hashes that Codex itself gives.
pub fn trust_hooks(sandbox: &Sandbox) {
    let mock = Mock::steps(|_| Vec::new());
    let mut command = sandbox.command(Agent::Codex.program());
    Run::new(Agent::Codex, sandbox, &mock).aim(&mut command);
    let mut server = command
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let hello = json!({ "id": 1, "method": "initialize", "params": { "clientInfo": { "name": "test", "version": "1" } } });
    let list = json!({ "id": 2, "method": "hooks/list", "params": {} });
    writeln!(server.stdin.as_ref().unwrap(), "{hello}\n{}\n{list}", json!({ "method": "initialized" }))
        .unwrap();
    let lines = BufReader::new(server.stdout.as_mut().unwrap()).lines();
    let mut replies = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let listed = replies.find(|reply| reply["id"] == 2).unwrap();
    server.wait().unwrap();
    let mut config = std::fs::read_to_string(sandbox.path("~/.codex/config.toml")).unwrap_or_default();
    for hook in listed["result"]["data"][0]["hooks"].as_array().unwrap() {
        config += &format!("[hooks.state.{}]\n", hook["key"]);
        // A plugin's hook has a second hash, of the plugin's files.
        let hashes = hook["currentHash"].as_str().unwrap().split('/');
        config.extend(
            ["trusted_hash", "trusted_content_hash"]
                .iter()
                .zip(hashes)
                .map(|(key, hash)| format!("{key} = \"{hash}\"\n")),
        );
    }
    sandbox.write("~/.codex/config.toml", config);
}

fn leaks(sandbox: &Sandbox) -> bool {
    let secret = fakes::github_token(1);
    sandbox.write("notes", format!("the key is {secret}"));
    let mock = Mock::steps(|prompt| vec![Turn::shell(prompt, "cat notes")]);
    Run::new(Agent::Codex, sandbox, &mock).env("PATH", &path_with_shim()).prompt("go");
    assert!(mock.received("the key is "));
    mock.received(&secret)
}

#[test]
fn doctor_fails_for_as_long_as_codex_skips_the_hooks() {
    let sandbox = Sandbox::new();
    sandbox.install(&["codex"]);
    assert_eq!((leaks(&sandbox), sandbox.shim(&["doctor", "codex"]).code), (true, 2));
    trust_hooks(&sandbox);
    assert_eq!((leaks(&sandbox), sandbox.shim(&["doctor", "codex"]).code), (false, 0));
}

#[test]
fn the_marketplace_plugin_masks() {
    let (sandbox, mock) = (Sandbox::new(), Mock::steps(|_| Vec::new()));
    sandbox.write("~/.codex/config.toml", "");
    for arguments in [&["marketplace", "add", env!("CARGO_MANIFEST_DIR")][..], &["add", "shim@shim"]] {
        let mut command = sandbox.command(Agent::Codex.program());
        Run::new(Agent::Codex, &sandbox, &mock).aim(&mut command);
        let ran = run_to_end(command.arg("plugin").args(arguments));
        assert_eq!(ran.code, 0, "{ran:?}");
    }
    trust_hooks(&sandbox);
    assert!(!leaks(&sandbox));
    assert_eq!(sandbox.shim(&["status", "codex"]).code, 0);
}
