//! The marketplace plugins' files.

use serde_json::Value;
use shim_cli::agent::{Client, HookedAgent};

use crate::guard::events::{path_with_shim, prompt};
use crate::support::fakes;
use crate::support::sandbox::{Sandbox, run};

const PLUGINS: [(Client, &str, &str); 3] = [
    (Client::Claude, "claude/.claude-plugin/plugin.json", "claude/hooks/hooks.json"),
    (Client::Codex, "codex/.codex-plugin/plugin.json", "codex/hooks/hooks.json"),
    (Client::VsCode, "vscode/plugin.json", "vscode/com.github.copilot/hooks/hooks.json"),
];

fn read(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("{}/plugins/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap())
        .unwrap()
}

#[test]
fn each_has_this_version_and_the_installers_events() {
    for (client, manifest, hooks) in PLUGINS {
        assert_eq!(read(manifest)["version"], env!("CARGO_PKG_VERSION"));
        assert_eq!(
            Vec::from_iter(read(hooks)["hooks"].as_object().unwrap().keys()),
            HookedAgent::of(client).unwrap().event_names()
        );
    }
}

#[test]
fn each_calls_the_binary_or_says_that_it_is_missing() {
    let sandbox = Sandbox::new();
    for (_, _, hooks) in PLUGINS {
        let ran = |event: &str, path: &str| {
            let entry = read(hooks)["hooks"][event][0].clone();
            let command = entry["command"].as_str().or(entry["hooks"][0]["command"].as_str()).unwrap();
            let input = prompt(&fakes::github_token(1)).to_string();
            run(sandbox.command("/bin/sh").args(["-c", command]).env("PATH", path), input.as_bytes())
        };
        assert!(ran("UserPromptSubmit", &path_with_shim()).stdout.contains("shim stopped this prompt"));
        let (blocked, stop) = (ran("UserPromptSubmit", "/nowhere"), ran("Stop", "/nowhere"));
        assert!(
            blocked.stderr.contains("needs the shim program on PATH") && (blocked.code, stop.code) == (2, 1)
        );
    }
}
