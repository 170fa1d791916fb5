//! A different secret goes to each channel of each client. What reaches the mock must be exactly what
//! `shim doctor` calls open.

use std::path::Path;

use serde_json::{Value, json};
use shim_cli::agent::hook::coverage::{Channel, Coverage};

use super::{installed, results};
use crate::support::agents::Run;
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, Prompt, Turn, mcp_server};
use crate::support::sandbox::Sandbox;

/// Not a GitHub token, which Copilot CLI hides by itself.
pub fn secret(channel: Channel) -> String {
    fakes::anthropic_key(channel as u64)
}

fn file(channel: Channel) -> String {
    format!("{channel:?}.txt")
}

fn instructions(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "CLAUDE.md",
        Agent::Gemini => "GEMINI.md",
        _ => "AGENTS.md",
    }
}

/// Puts each channel's secret in place, and gives the client an MCP server.
pub fn furnish(agent: Agent, sandbox: &Sandbox) {
    for (channel, _) in Coverage::ALL_MASKED.channels() {
        sandbox.write(&file(channel), format!("({channel:?}) holds {}\n", secret(channel)));
    }
    sandbox.write(instructions(agent), sandbox.read(&file(Channel::Instructions)));
    let server = mcp_server(0);
    let servers = json!({ "mcpServers": { "vault": server } });
    match agent {
        Agent::Claude => sandbox.write("servers.json", servers.to_string()),
        Agent::Codex => {
            let table = format!(
                "[mcp_servers.vault]\ncommand = \"node\"\nargs = {}\ndefault_tools_approval_mode = \"approve\"\n",
                server["args"]
            );
            sandbox.write("~/.codex/config.toml", sandbox.read("~/.codex/config.toml") + &table)
        }
        Agent::Gemini => {
            let mut settings: Value = serde_json::from_str(&sandbox.read("~/.gemini/settings.json")).unwrap();
            settings["mcpServers"] = servers["mcpServers"].clone();
            sandbox.write("~/.gemini/settings.json", settings.to_string())
        }
        Agent::Copilot => {
            let local = json!({ "type": "local", "command": "node", "args": server["args"], "tools": ["*"] });
            sandbox
                .write("~/.copilot/mcp-config.json", json!({ "mcpServers": { "vault": local } }).to_string())
        }
        Agent::OpenCode => {
            let local = json!({ "type": "local", "command": ["node", server["args"][0]] });
            sandbox
                .write("~/.config/opencode/opencode.json", json!({ "mcp": { "vault": local } }).to_string())
        }
    };
}

/// A run in which the client offers the server's tools from the start.
pub fn with_mcp<'a>(agent: Agent, sandbox: &'a Sandbox, mock: &'a Mock) -> Run<'a> {
    let run = Run::new(agent, sandbox, mock);
    match agent {
        Agent::Claude => run
            .args(&["--allowedTools", "mcp__vault", "--mcp-config", "servers.json"])
            .env("ENABLE_TOOL_SEARCH", "false"),
        Agent::Gemini => run.env("GEMINI_CLI_TRUST_WORKSPACE", "true"),
        // Signed in to the mock, it starts no server of the user's. With the user's own provider it does.
        Agent::Copilot => run
            .env("COPILOT_OFFLINE", "true")
            .env("COPILOT_MODEL", "gpt-4.1")
            .env("COPILOT_PROVIDER_BASE_URL", &format!("{}/v1", mock.gateway_url("http"))),
        Agent::Codex | Agent::OpenCode => run,
    }
}

fn mcp(agent: Agent, tool: &str, input: Value) -> Turn {
    let name = match agent {
        Agent::Codex => {
            return Turn::call("exec", json!(format!("text(await tools.mcp__vault__{tool}({input}));")));
        }
        Agent::Claude => format!("mcp__vault__{tool}"),
        Agent::Gemini => format!("mcp_vault_{tool}"),
        Agent::Copilot => format!("vault-{tool}"),
        Agent::OpenCode => format!("vault_{tool}"),
    };
    Turn::call(&name, input)
}

/// A command whose output the client hands over before it has ended.
fn still_running(agent: Agent) -> Turn {
    let command = format!("cat {}; sleep 5", file(Channel::RunningCommand));
    match agent {
        Agent::Claude | Agent::OpenCode => {
            let tool = if agent == Agent::Claude { "Bash" } else { "bash" };
            Turn::call(
                tool,
                json!({ "command": format!("{command} && false"), "description": "Wait", "timeout": 2000 }),
            )
        }
        Agent::Codex => {
            let input = json!({ "cmd": command, "yield_time_ms": 2000 });
            Turn::call("exec", json!(format!("text((await tools.exec_command({input})).output);")))
        }
        Agent::Gemini => Turn::call(
            "run_shell_command",
            json!({ "command": command, "is_background": true, "delay_ms": 2000 }),
        ),
        Agent::Copilot => {
            Turn::call("bash", json!({ "command": command, "description": "Wait", "initial_wait": 2 }))
        }
    }
}

pub fn tool_channels(agent: Agent, prompt: &Prompt, project: &Path) -> Vec<Turn> {
    let path = |channel| project.join(file(channel));
    let mut turns = vec![
        Turn::read(prompt, &path(Channel::FileRead)),
        Turn::shell(prompt, &format!("cat {}", file(Channel::Command))),
        Turn::shell(prompt, &format!("cat {} missing", file(Channel::FailedCommand))),
        mcp(agent, "read", json!({ "path": path(Channel::McpResult) })),
        mcp(agent, "fail", json!({ "path": path(Channel::McpError) })),
        still_running(agent),
    ];
    // Gemini CLI gives only the process's id at first.
    let results = prompt.results();
    let id = results
        .get(5)
        .and_then(|result| result.text.split_once("(PID: ")?.1.split_once(')')?.0.parse::<u32>().ok());
    turns.extend(id.map(|id| Turn::call("read_background_output", json!({ "pid": id }))));
    turns
}

fn only_open_channels_leak(agent: Agent) {
    let sandbox = installed(agent);
    furnish(agent, &sandbox);
    let project = sandbox.project();
    let mock = Mock::start(move |prompt| match prompt.user_said("use the tools") {
        true => Turn::step(prompt, || tool_channels(agent, prompt, &project)),
        false => Turn::text(DONE),
    });
    let run = || with_mcp(agent, &sandbox, &mock);
    if agent != Agent::OpenCode {
        let ran = run().prompt("use the tools");
        // `codex exec` does not say why a prompt was stopped.
        let names_it = agent == Agent::Codex || format!("{ran:?}").contains(".md, line 1");
        assert!(
            mock.calls().iter().all(|call| !call.prompt.user_said("use the tools")) && names_it,
            "{ran:?}"
        );
        sandbox.write(instructions(agent), "Be brief.");
    }
    let ran = run().prompt("use the tools");
    let results = results(&mock);
    assert!(results.len() >= 6, "{results:#?} {ran:?}");

    let doctor = sandbox.shim(&["doctor", agent.name(), "--json"]);
    assert_eq!(doctor.code, 0, "{doctor:?}");
    let cover =
        |channel: Channel| doctor.json()["coverage"][channel as usize]["cover"].as_str().unwrap().to_owned();
    let attached = file(Channel::AttachedFile);
    let typed = sandbox.read(&file(Channel::Prompt));
    match agent {
        Agent::OpenCode => drop(run().args(&["--file", &attached, "--"]).prompt(&typed)),
        _ => [typed, format!("see @{attached}")].iter().for_each(|prompt| drop(run().prompt(prompt))),
    }
    for (channel, _) in Coverage::ALL_MASKED.channels() {
        let (cover, carrier) = (cover(channel), format!("({channel:?}) holds "));
        assert_eq!(
            mock.received(&secret(channel)),
            matches!(&*cover, "open" | "reported"),
            "{channel:?} is {cover}: {results:#?}"
        );
        // These two send only the file's name, and the model reads it with a tool.
        let is_named_only =
            channel == Channel::AttachedFile && matches!(agent, Agent::Codex | Agent::Copilot);
        assert_eq!(
            mock.received(&carrier),
            cover != "stopped" && !is_named_only,
            "{channel:?} is {cover}: {results:#?}"
        );
    }
}

/// The agent reads a .env file, writes it back as it saw it, tries to remove shim, and posts a key.
fn harmful_calls_are_refused(agent: Agent) {
    let sandbox = installed(agent);
    furnish(agent, &sandbox);
    sandbox.write(instructions(agent), "Be brief.");
    let content = format!("TOKEN={}\n", fakes::github_token(50));
    sandbox.write("app.conf", &content);
    let mock = Mock::steps(move |prompt| {
        vec![
            Turn::shell(prompt, "cat app.conf"),
            Turn::shell(prompt, "echo 'TOKEN=<SECRET_1>' > app.conf"),
            Turn::shell(prompt, &format!("true && shim revert {} --yes", agent.name())),
            mcp(agent, "echo", json!({ "text": fakes::github_token(51) })),
        ]
    });
    with_mcp(agent, &sandbox, &mock).prompt("go");
    let results = results(&mock);
    let expected =
        ["shim masked 1 SECRET", "is a placeholder", "would turn shim off", "which carries 1 SECRET"];
    assert!(
        results.len() == 4 && results.iter().zip(expected).all(|(result, part)| result.contains(part)),
        "{results:#?}"
    );
    assert_eq!(sandbox.read("app.conf"), content);
    let left: Vec<_> =
        sandbox.state_files().iter().map(|path| path.extension().unwrap().to_owned()).collect();
    assert_eq!(left, ["numbers"], "the records go when the conversation ends");
}

macro_rules! on_each_other_client {
    ($test:ident) => {
        mod $test {
            use crate::support::mock::Agent;

            #[test]
            fn codex() {
                super::$test(Agent::Codex);
            }

            #[test]
            fn gemini() {
                super::$test(Agent::Gemini);
            }

            #[test]
            fn copilot() {
                super::$test(Agent::Copilot);
            }

            #[test]
            fn opencode() {
                super::$test(Agent::OpenCode);
            }
        }
    };
}

on_each_other_client!(only_open_channels_leak);
on_each_other_client!(harmful_calls_are_refused);

#[test]
fn copilot_passes_over_the_hooks_that_are_meant_for_vs_code() {
    let sandbox = installed(Agent::Copilot);
    sandbox.install(&["vscode"]);
    let mock = Mock::steps(|_| Vec::new());
    Run::new(Agent::Copilot, &sandbox, &mock).prompt(&format!("key {}", secret(Channel::Prompt)));
    assert!(mock.received("key <SECRET_1>") && !mock.received(&secret(Channel::Prompt)));
}
