//! The child process: its variables, its files, its signals and its exit.
//! It inherits our terminal and stays in our process group, so the terminal signals it directly.

mod folder;
#[cfg_attr(unix, path = "signals/unix.rs")]
#[cfg_attr(windows, path = "signals/windows.rs")]
mod signals;
pub mod variables;

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::process::Command;

pub use folder::RunFolder;
use signals::Signals;

use crate::failure::{Failure, Result};

/// How long a child that a gate has told to stop may take over it.
const GRACE: Duration = Duration::from_secs(5);

/// How the child ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<i32>,
}

impl Exit {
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
    /// An empty value removes its variable.
    pub fn spawn(words: &[OsString], variables: &[(&str, String)]) -> Result<Self> {
        let (program, arguments) = words.split_first().expect("the command was checked to have a program");
        let failed = |cause: io::Error| {
            let program = program.display();
            match cause.kind() {
                io::ErrorKind::NotFound => Failure::new(
                    "EXECUTABLE_NOT_FOUND",
                    format!("{program} was not found."),
                    "Install it, or give its full path.",
                ),
                _ => Failure::new(
                    "CLIENT_START_FAILED",
                    format!("{program} could not be started: {cause}."),
                    "Check that it is a program that you may run.",
                ),
            }
        };
        // Windows finds only `.exe` by itself, and npm installs `claude.cmd`.
        let resolved = if cfg!(windows) { which::which(program).ok() } else { None };
        let mut command = Command::new(resolved.map_or_else(|| program.clone(), Into::into));
        command.args(arguments);
        for (name, value) in variables {
            if value.is_empty() {
                command.env_remove(name)
            } else {
                command.env(name, value)
            };
        }
        // First, so that no signal finds us unready.
        let signals = Signals::listen().map_err(failed)?;
        Ok(Self { process: command.spawn().map_err(failed)?, signals })
    }

    /// Waits for the child, however long it takes. Only `stop` makes us end it.
    pub async fn wait(mut self, stop: impl Future<Output = ()>) -> Exit {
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
        status
            .map(|status: ExitStatus| Exit { code: status.code(), signal: signals::that_ended(status) })
            .unwrap_or_default()
    }
}
