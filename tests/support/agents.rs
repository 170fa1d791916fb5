//! One headless run of a real coding agent in a sandbox, with the mock as its only way out.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::mock::{Agent, Mock, PATIENCE};
use crate::support::sandbox::{Ran, Sandbox};
use crate::support::watch::{read_report, watch_command};

pub struct Run<'a> {
    agent: Agent,
    sandbox: &'a Sandbox,
    mock: &'a Mock,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    is_signed_in: bool,
}

impl<'a> Run<'a> {
    pub fn new(agent: Agent, sandbox: &'a Sandbox, mock: &'a Mock) -> Self {
        Self { agent, sandbox, mock, arguments: Vec::new(), variables: Vec::new(), is_signed_in: false }
    }

    /// More arguments for the agent. They go before the prompt.
    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.arguments.extend(arguments.iter().map(|argument| (*argument).to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Writes a file, such as the agent's settings, into the sandbox.
    pub fn file(self, name: &str, content: &str) -> Self {
        self.sandbox.write(name, content);
        self
    }

    /// Uses a made-up subscription in place of a made-up key.
    pub fn signed_in(self) -> Self {
        Self { is_signed_in: true, ..self }
    }

    /// Runs the agent with no shim between it and the mock.
    pub fn prompt(&self, prompt: &str) -> Ran {
        self.complete(self.sandbox.command(self.agent.program()), prompt)
    }

    /// Runs the agent under `shim watch`, and gives the JSON report too.
    pub fn watched(&self, prompt: &str) -> (Ran, Value) {
        self.watched_with(&[], prompt)
    }

    /// The same, with more options for `shim watch`.
    pub fn watched_with(&self, options: &[&str], prompt: &str) -> (Ran, Value) {
        let (mut command, report_file) = watch_command(self.sandbox);
        command.args(options).arg("--").arg(self.agent.program());
        (self.complete(command, prompt), read_report(&report_file))
    }

    /// Gives `command` this run's variables.
    pub fn aim(&self, command: &mut Command) {
        self.agent.aim(command, self.mock, &self.sandbox.home());
        if self.is_signed_in {
            self.agent.sign_in(command, &self.sandbox.home());
        }
        command.envs(self.variables.iter().cloned());
    }

    fn complete(&self, mut command: Command, prompt: &str) -> Ran {
        self.aim(&mut command);
        run_to_end(command.args(self.agent.headless(&self.arguments, prompt)))
    }
}

/// Output goes to files, since an agent's background process may hold a pipe open long after the agent ends.
pub fn run_to_end(command: &mut Command) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| folder.path().join(name));
    command
        .stdin(Stdio::null())
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap());
    let mut child = command.spawn().unwrap();
    let deadline = Instant::now() + 2 * PATIENCE;
    while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    let text = |file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
    Ran { code: child.wait().unwrap().code().unwrap_or(-1), stdout: text(&stdout), stderr: text(&stderr) }
}

/// Answers the questions that interactive Claude Code asks on its first start.
pub fn answer_first_run(sandbox: &Sandbox) {
    let answers = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": { "approved": [Agent::KEY[Agent::KEY.len() - 20..]] },
        "projects": { sandbox.project().to_str().unwrap(): { "hasTrustDialogAccepted": true } },
    });
    sandbox.write("~/.claude.json", answers.to_string());
}
