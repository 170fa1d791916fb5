//! A machine on which `claude` is a script that asks the mock one question.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::mock::Mock;
use crate::support::sandbox::{Ran, SHIM, Sandbox, run};

pub const LAUNCHER: &str = "~/.local/share/shim/bin/claude";
pub const ANSWERED: &str = "answered";
const CLIENT: &str = r#"curl -fsS -o /dev/null --cacert "$NODE_EXTRA_CA_CERTS" https://api.anthropic.com/v1/messages \
  -H 'x-api-key: made-up' \
  -d '{"model": "claude-opus-5-6", "max_tokens": 100, "messages": [{"role": "user", "content": "say: '"$*"'"}]}' &&
echo "answered by $0 with [$*]""#;

pub struct Machine {
    pub sandbox: Sandbox,
    pub mock: Mock,
    pub home: PathBuf,
}

impl Machine {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        let machine = Self { home: sandbox.home(), sandbox, mock: Mock::builder().start() };
        machine.client_at("real/claude");
        machine
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        std::fs::create_dir_all(self.sandbox.path(name).parent().unwrap()).unwrap();
        self.sandbox.script(name, body)
    }

    pub fn client_at(&self, name: &str) -> PathBuf {
        self.script(name, CLIENT)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.sandbox.command(program);
        command.env("PATH", format!("{}:/usr/bin:/bin", self.sandbox.path("real").display()));
        command.env("HOME", &self.home).env("TERM", "xterm").envs(self.mock.environment());
        command
    }

    pub fn shim(&self, arguments: &[&str]) -> Ran {
        run(self.command(SHIM).args(arguments), b"")
    }

    /// Gives the JSON document.
    #[track_caller]
    pub fn change(&self, arguments: &[&str]) -> Value {
        let ran = self.shim(&[arguments, &["--yes", "--json"]].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    #[track_caller]
    pub fn enable(&self) -> Value {
        self.change(&["enable", "claude"])
    }

    /// Enables with a copy of shim, and then removes that.
    pub fn enable_and_remove_shim(&self, options: &[&str]) {
        let script = r#"cp "$0" ./shim && ./shim enable claude --yes "$@" && rm ./shim"#;
        let ran = run(self.command("sh").args(["-c", script, SHIM]).args(options), b"");
        assert_eq!(ran.code, 0, "{ran:?}");
    }

    pub fn start(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Ran {
        run(self.command(program).args(arguments), b"")
    }

    /// An interactive shell. In our session it would take over the terminal on which the tests run.
    pub fn shell(&self, shell: &str) -> Command {
        let mut command = self.command("perl");
        command.args(["-MPOSIX", "-e", "setsid; exec @ARGV", shell, "-i"]);
        command
    }

    /// Runs a line in a shell that has read its start-up files.
    pub fn typed(&self, shell: &str, line: &str) -> Ran {
        run(self.shell(shell).args(["-c", line]), b"")
    }

    pub fn runs(&self) -> usize {
        let entries =
            std::fs::read_dir(self.home.join(".local/state/shim/runs")).into_iter().flatten().flatten();
        entries.filter(|entry| entry.path().extension().is_some_and(|end| end == "jsonl")).count()
    }

    /// Holds that the client answered, and that this made exactly one run.
    #[track_caller]
    pub fn assert_measured(&self, start: impl FnOnce() -> Ran) -> Ran {
        let (runs, calls) = (self.runs(), self.mock.calls().len());
        let ran = start();
        assert!(ran.stdout.contains(ANSWERED), "{ran:?}");
        assert_eq!((self.runs() - runs, self.mock.calls().len() - calls), (1, 1), "{ran:?}");
        ran
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.sandbox.read(name)).unwrap()
    }
}

/// Every file, folder and link under `folder`, with what it holds.
pub fn contents(folder: &Path) -> BTreeMap<PathBuf, (Option<String>, Option<PathBuf>)> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    let text = |path: &Path| std::fs::read(path).ok().map(|bytes| bytes.escape_ascii().to_string());
    entries
        .map(|entry| (entry.path().to_owned(), (text(entry.path()), entry.path().read_link().ok())))
        .collect()
}
