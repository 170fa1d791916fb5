//! The real agents after `shim enable`: typed in each shell, in the background, and as editors start them.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::always_on::failures::FAULTS;
use crate::always_on::machine::{ANSWERED, LAUNCHER, Machine};
use crate::clients::tmux::Terminal;
use crate::support::agents::{Run, answer_first_run, run_to_end};
use crate::support::fakes;
use crate::support::mock::{Agent, DONE, Mock, installed};
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::support::watch::eventually;

/// Puts the real agents first on PATH, and aims `agent` at the mock.
fn prepare<'a>(command: &'a mut Command, agent: Agent, sandbox: &Sandbox, mock: &Mock) -> &'a mut Command {
    Run::new(agent, sandbox, mock).aim(command);
    let folders =
        ["node_modules/.bin", "acp/node_modules/.bin"].map(|folder| installed(folder).display().to_string());
    command.env("PATH", format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap()))
}

fn enable(agent: Agent, sandbox: &Sandbox, mock: &Mock, options: &[&str]) {
    let mut shim = sandbox.command(SHIM);
    let ran = run(
        prepare(&mut shim, agent, sandbox, mock).args(["enable", agent.name(), "--yes"]).args(options),
        b"",
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[track_caller]
fn assert_counted_once(sandbox: &Sandbox, mock: &Mock, runs: usize) {
    let history = || sandbox.shim(&["report", "--by", "project", "--json"]).json();
    assert!(mock.billed().input() > 0);
    eventually("every call is in the history", || {
        history()["total"]["input_tokens"] == mock.billed().input()
    });
    let files = crate::support::watch::files_under(&sandbox.path("~/.local/state/shim/runs"));
    assert_eq!(files.iter().filter(|file| file.extension().unwrap() == "jsonl").count(), runs);
}

/// One start of each agent is enough to show that it bears its launcher, so they share out the shells.
fn typed(agent: Agent, shells: &[&str]) {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    enable(agent, &sandbox, &mock, &[]);
    let line = format!("{} {}", agent.name(), agent.headless(&[], "hello").join(" "));
    for shell in shells {
        // Without a terminal of its own, an interactive shell would reach for the one that runs the tests.
        let mut command = sandbox.command("setsid");
        let ran =
            run_to_end(prepare(&mut command, agent, &sandbox, &mock).args(["-w", shell, "-i", "-c", &line]));
        assert!(ran.code == 0 && ran.stdout.contains(DONE), "{shell}: {ran:?}");
    }
    assert_counted_once(&sandbox, &mock, shells.len());
}

#[test]
fn claude_code_is_measured_when_typed() {
    typed(Agent::Claude, &["bash", "zsh", "fish"]);
}

#[test]
fn codex_is_measured_when_typed() {
    typed(Agent::Codex, &["bash"]);
}

#[test]
fn gemini_is_measured_when_typed() {
    typed(Agent::Gemini, &["bash"]);
}

#[test]
fn copilot_is_measured_when_typed() {
    typed(Agent::Copilot, &["zsh"]);
}

#[test]
fn opencode_is_measured_when_typed() {
    typed(Agent::OpenCode, &["fish"]);
}

#[test]
fn claude_code_is_measured_at_a_terminal_and_in_the_background_and_ends_with_a_few_lines() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    answer_first_run(&sandbox);
    enable(Agent::Claude, &sandbox, &mock, &["--max-spend=50"]);
    let terminal = Terminal::open_isolated(&sandbox, |shell| {
        prepare(shell, Agent::Claude, &sandbox, &mock).env("REAL", Agent::Claude.program());
    });
    terminal.run(". ~/.bashrc");
    terminal.run(r#"clear; claude; echo "ended with $?""#);
    terminal.wait_for(&"─".repeat(100));
    terminal.submit(&format!("use {}", fakes::github_token(1)));
    terminal.wait_for(DONE);
    terminal.submit("/exit");
    terminal.wait_for("ended with 0");
    let screen = terminal.screen();
    let lines: Vec<_> = screen.lines().filter(|line| line.starts_with("shim ")).collect();
    assert!((2..=3).contains(&lines.len()) && lines[0].contains("spend ~$"), "{screen}");
    assert!(lines[lines.len() - 1].contains("Rotate what was sent: GitHub"), "{screen}");
    assert_counted_once(&sandbox, &mock, 1);

    // The first start passes no launcher, so only the setting can have wrapped the service.
    for (program, prompt) in [("$REAL", "first-job"), ("claude", "second-job")] {
        terminal.run(&format!(r#"clear; {program} --bg {prompt}; echo "{prompt} ended with $?""#));
        terminal.wait_for(&format!("{prompt} ended with 0"));
        let is_asked = || {
            mock.calls().iter().any(|call| call.prompt.user_said(prompt) && !call.prompt.is_side_request())
        };
        eventually("the model is asked", is_asked);
    }
    assert_counted_once(&sandbox, &mock, 3);
}

#[test]
fn a_terminal_is_told_in_one_line_that_a_run_is_unwatched() {
    let machine = Machine::new();
    machine.enable();
    let terminal = Terminal::open(&machine.sandbox, |shell| {
        let path = format!("{}:{}", machine.sandbox.path("real").display(), std::env::var("PATH").unwrap());
        shell
            .envs(machine.mock.environment())
            .env("PATH", path)
            .env("LAUNCHER", machine.sandbox.path(LAUNCHER));
        FAULTS[0].1(&machine, shell);
    });
    terminal.resize(400);
    terminal.run(r#"clear; "$LAUNCHER""#);
    terminal.wait_for(ANSWERED);
    let screen = terminal.screen();
    let lines: Vec<_> = screen.lines().collect();
    assert!(
        lines[0].starts_with("shim: Claude Code runs unwatched.") && lines[1].starts_with(ANSWERED),
        "{screen}"
    );
}

#[test]
fn claude_code_is_measured_as_its_vs_code_extension_starts_it() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let file = "~/.config/Code/User/settings.json";
    sandbox.write("~/.vscode/extensions/anthropic.claude-code-2.1.358/package.json", "{}");
    sandbox.write(file, r#"{"claudeCode.initialPermissionMode": "default"}"#);
    enable(Agent::Claude, &sandbox, &mock, &[]);
    let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    let mut command = sandbox.command(settings["claudeCode.claudeProcessWrapper"].as_str().unwrap());
    prepare(&mut command, Agent::Claude, &sandbox, &mock).arg(Agent::Claude.program());
    command.args(["--output-format", "stream-json", "--verbose", "--input-format", "stream-json"]);
    let prompt = json!({ "type": "user", "message": { "role": "user", "content": "hello" } });
    let ran = run(&mut command, format!("{prompt}\n").as_bytes());
    assert!(ran.stdout.contains(DONE) && !ran.stderr.contains("shim"), "{ran:?}");
    assert!(ran.stdout.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    assert_counted_once(&sandbox, &mock, 1);
}

/// Asks one question over ACP, and gives all that the agent wrote. Each line must be JSON.
fn ask_over_acp(command: &mut Command, folder: &Path) -> String {
    let mut agent =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut all = String::new();
    let mut call = |method: &str, params: Value| {
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }))
            .unwrap();
        let lines = output.by_ref().map(Result::unwrap).inspect(|line| all.push_str(line));
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line).unwrap());
        messages.find(|message| message["id"] == method).unwrap()["result"].clone()
    };
    call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }));
    let session = call("session/new", json!({ "cwd": folder, "mcpServers": [] }))["sessionId"].clone();
    call("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "hello" }] }));
    // An editor ends its agent by a signal.
    let id = rustix::process::Pid::from_child(&agent);
    rustix::process::kill_process(id, rustix::process::Signal::TERM).unwrap();
    agent.wait().unwrap();
    all
}

#[test]
fn claude_code_is_measured_through_its_acp_adapter() {
    let (sandbox, mock) = (Sandbox::outside_tmp(), Mock::builder().start());
    let file = "~/.config/zed/settings.json";
    let server = json!({ "type": "custom", "command": "claude-code-acp", "args": [] });
    sandbox.write(file, json!({ "agent_servers": { "Claude": server } }).to_string());
    enable(Agent::Claude, &sandbox, &mock, &[]);
    let settings: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
    let mut command = sandbox.command(settings["agent_servers"]["Claude"]["command"].as_str().unwrap());
    prepare(&mut command, Agent::Claude, &sandbox, &mock)
        .env("CLAUDE_CODE_EXECUTABLE", Agent::Claude.program());
    assert!(ask_over_acp(&mut command, &sandbox.project()).contains("end_turn"));
    assert_counted_once(&sandbox, &mock, 1);
}
