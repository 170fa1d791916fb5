//! The child process: its variables, its files, its signals and its exit.
//! It inherits our terminal and stays in our process group, so the terminal signals it directly.

pub mod descendants;
mod folder;
mod lent;
#[cfg_attr(unix, path = "signals/unix.rs")]
#[cfg_attr(windows, path = "signals/windows.rs")]
mod signals;
#[cfg(unix)]
pub mod successor;
pub mod survivors;

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

pub use folder::RunFolder;
pub use lent::LentFile;
use signals::Signals;
pub use signals::end_by;

use crate::failure::{Code, Failure, Result};

/// How long a child that a gate has told to stop may take over it.
const GRACE: Duration = Duration::from_secs(5);

/// Changes to a child's environment. An empty value removes its variable.
pub type Variables = Vec<(&'static str, String)>;

/// How the child ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl Exit {
    fn of(status: ExitStatus) -> Self {
        Self { code: status.code(), signal: signals::that_ended(status) }
    }

    /// As a shell would give it.
    pub fn shell_code(self) -> i32 {
        self.code.or(self.signal.map(|signal| 128 + signal)).unwrap_or(1)
    }
}

pub struct Child {
    process: tokio::process::Child,
    signals: Signals,
}

impl Child {
    pub fn spawn(words: &[OsString], variables: &Variables) -> Result<Self> {
        let failed = |cause| not_started(words, &cause);
        // First, so that no signal finds us unready.
        let signals = Signals::listen().map_err(failed)?;
        let process = tokio::process::Command::from(command(words, variables)).spawn().map_err(failed)?;
        // Each of the child's connections takes two of our descriptors. Its own limit stays as it was.
        #[cfg(unix)]
        raise_limit_on_files();
        Ok(Self { process, signals })
    }

    /// Where it works now, if it is still running.
    pub fn working_folder(&self) -> Option<PathBuf> {
        let id = self.process.id()?;
        if cfg!(target_os = "linux") {
            return std::fs::read_link(format!("/proc/{id}/cwd")).ok();
        }
        let listing =
            Command::new("/usr/sbin/lsof").args(["-a", "-d", "cwd", "-Fn", "-p", &id.to_string()]).output();
        String::from_utf8(listing.ok()?.stdout)
            .ok()?
            .lines()
            .find_map(|line| line.strip_prefix('n'))
            .map(Into::into)
    }

    /// Ends a child that can do no work, and waits for that.
    pub fn abandon(&mut self) {
        if self.process.start_kill().is_ok() {
            while matches!(self.process.try_wait(), Ok(None)) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }

    /// Waits for the child, however long it takes. Only `stop` makes us end it.
    pub async fn wait(&mut self, stop: impl Future<Output = ()>) -> Exit {
        let id = self.process.id();
        let give_up = async {
            stop.await;
            if signals::ask_to_stop(id) {
                tokio::time::sleep(GRACE).await;
            }
        };
        let status = tokio::select! {
            status = self.process.wait() => status,
            never = self.signals.relay(id) => match never {},
            () = give_up => {
                let _ = self.process.start_kill();
                self.process.wait().await
            }
        };
        status.map(Exit::of).unwrap_or_default()
    }
}

/// Runs a command with no proxy. On Unix it takes our place, and this returns only if it could not start.
pub fn become_command(words: &[OsString], variables: &[(String, String)]) -> Result<Exit> {
    #[cfg(unix)]
    let status = Err(std::os::unix::process::CommandExt::exec(&mut command(words, variables)));
    #[cfg(not(unix))]
    let status = command(words, variables).status();
    status.map(Exit::of).map_err(|cause| not_started(words, &cause))
}

fn command(words: &[OsString], variables: &[(impl AsRef<str>, String)]) -> Command {
    // Windows finds only `.exe` by itself, and npm installs `claude.cmd`.
    let resolved = if cfg!(windows) { which::which(&words[0]).ok() } else { None };
    let mut command = Command::new(resolved.map_or_else(|| words[0].clone(), Into::into));
    command.args(&words[1..]);
    for (name, value) in variables {
        if value.is_empty() {
            command.env_remove(name.as_ref());
        } else {
            command.env(name.as_ref(), value);
        }
    }
    command
}

fn not_started(words: &[OsString], cause: &io::Error) -> Failure {
    let program = words[0].display();
    match cause.kind() {
        io::ErrorKind::NotFound => Failure::new(
            Code::ExecutableNotFound,
            format!("{program} was not found."),
            "Install it, or give its full path.",
        ),
        _ => Failure::new(
            Code::ClientStartFailed,
            format!("{program} could not be started: {cause}."),
            "Check that it is a program that you may run.",
        ),
    }
}

#[cfg(unix)]
fn raise_limit_on_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// macOS has no hard limit, and refuses a soft one above this.
    const OPEN_MAX: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: current.max(maximum.or(Some(OPEN_MAX))), maximum });
}

/// Starts a process that we do not wait for. It gets nothing from the terminal, and holds none of our caller's pipes.
pub fn detach(words: &[OsString], variables: &[(String, String)]) -> io::Result<()> {
    let command = &mut command(words, variables);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        std::os::windows::process::CommandExt::creation_flags(command, DETACHED_PROCESS);
    }
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}
