//! A running `shim watch` whose child only waits, so that a test can be the client.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::mock::{Client, Mock, PATIENCE, Usage};
use crate::support::sandbox::{SHIM, Sandbox};

const READY: &str = "the child is ready";

pub struct Watch {
    shim: Child,
    stderr: JoinHandle<String>,
    report_file: PathBuf,
    /// The child's environment.
    pub variables: HashMap<String, String>,
    /// Talks through shim, and trusts what the child was told to trust.
    pub client: Client,
}

#[derive(Debug)]
pub struct Watched {
    /// `None` if shim ended by a signal.
    pub code: Option<i32>,
    pub status: ExitStatus,
    pub stderr: String,
    /// The `--json` report, or null if none was written.
    pub report: Value,
}

/// `shim watch --json --out FILE`, to which the caller adds options, `--` and a command.
pub fn watch_command(sandbox: &Sandbox) -> (Command, PathBuf) {
    let report_file = sandbox.root().join(format!("report-{}.json", fastrand::u64(..)));
    let mut command = sandbox.command(SHIM);
    command.args(["watch", "--json", "--out"]).arg(&report_file);
    (command, report_file)
}

pub fn read_report(file: &Path) -> Value {
    std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

pub fn gap_names(report: &Value) -> Vec<&str> {
    let gaps = report["gaps"].as_array().unwrap_or_else(|| panic!("{report} is no report"));
    gaps.iter().map(|row| row["gap"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !has_happened() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// Holds a report's exact counts against what the mock billed.
#[track_caller]
pub fn assert_exact(report: &Value, billed: Usage) {
    let expected = [
        ("input_tokens", billed.input()),
        ("uncached_input_tokens", billed.uncached),
        ("cache_read_input_tokens", billed.cache_read),
        ("cache_creation_input_tokens", billed.cache_write),
        ("output_tokens", billed.output),
    ];
    for (name, tokens) in expected {
        assert_eq!(report["exact"][name], tokens, "{name} in {report:#}");
    }
}

impl Watch {
    pub fn start(sandbox: &Sandbox, mock: &Mock) -> Self {
        Self::start_with(sandbox, |shim| shim.envs(mock.environment()))
    }

    /// `prepare` adds shim's options and variables. It must say where the mock is.
    pub fn start_with(sandbox: &Sandbox, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let (mut command, report_file) = watch_command(sandbox);
        prepare(&mut command);
        Self::spawn(command.args(["--", "sh", "-c", &Self::script("")]), report_file)
    }

    /// A shell script that runs `first`, prints its environment and waits for the end of its input.
    pub fn script(first: &str) -> String {
        format!("{first}\nenv; echo {READY}; while read -r _; do :; done")
    }

    /// Starts a whole `shim watch` command line whose child runs [`Self::script`].
    pub fn spawn(command: &mut Command, report_file: PathBuf) -> Self {
        let mut shim =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(shim.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let variables: HashMap<_, _> = lines
            .take_while(|line| line != READY)
            .filter_map(|line| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())))
            .collect();
        let (Some(proxy), Some(ca_file)) =
            (variables.get("HTTPS_PROXY"), variables.get("NODE_EXTRA_CA_CERTS"))
        else {
            panic!("the child got no proxy: {:?}", shim.wait_with_output());
        };
        let stderr = shim.stderr.take().unwrap();
        let stderr = std::thread::spawn(|| std::io::read_to_string(stderr).unwrap());
        Self { stderr, client: Client::through(proxy, Path::new(ca_file)), shim, report_file, variables }
    }

    pub fn id(&self) -> u32 {
        self.shim.id()
    }

    /// Lets the child end, and waits for the report.
    pub fn finish(mut self) -> Watched {
        drop(self.shim.stdin.take());
        self.wait()
    }

    /// Waits for a run that something else ends.
    pub fn wait(mut self) -> Watched {
        eventually("shim ends", || self.shim.try_wait().unwrap().is_some());
        drop(self.shim.stdin.take());
        let stderr = self.stderr.join().unwrap();
        let status = self.shim.wait().unwrap();
        Watched { code: status.code(), status, stderr, report: read_report(&self.report_file) }
    }

    /// The report of a run that must have ended well.
    #[track_caller]
    pub fn report(self) -> Value {
        let watched = self.finish();
        assert!(watched.code == Some(0) && watched.report.is_object(), "{watched:?}");
        watched.report
    }

    /// Ends shim as `kill -9` does.
    pub fn kill(mut self) -> Watched {
        self.shim.kill().unwrap();
        self.finish()
    }
}
