//! A terminal for interactive tests: a tmux server of the test's own, with a shell in it.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::support::mock::PATIENCE;
use crate::support::sandbox::Sandbox;

pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
    /// Holds the server's socket. A server goes on listening for a moment after `kill-server` has
    /// returned, so the next terminal must not use the same one.
    folder: tempfile::TempDir,
}

/// The options with which `unshare` gives a command processes and mounts of its own.
pub fn own_processes() -> [&'static str; 5] {
    let as_root = if rustix::process::geteuid().is_root() { "--mount" } else { "--map-root-user" };
    [as_root, "--pid", "--fork", "--mount-proc", "--kill-child"]
}

impl<'a> Terminal<'a> {
    /// `prepare` sets the variables that the shell gets.
    pub fn open(sandbox: &'a Sandbox, prepare: impl FnOnce(&mut Command)) -> Self {
        Self::running(sandbox, &["sh", "-i"], prepare)
    }

    /// The shell has an empty /tmp and processes of its own, which all end with it.
    pub fn open_isolated(sandbox: &'a Sandbox, prepare: impl FnOnce(&mut Command)) -> Self {
        // The build may itself be under /tmp, and must stay in sight.
        let script = r#"cd "$0" && mount -t tmpfs none /tmp && mkdir -p "$0" && mount --no-canonicalize --rbind . "$0" && cd - && sh -i"#;
        Self::running(
            sandbox,
            &[&["unshare"][..], &own_processes(), &["sh", "-c", script, env!("CARGO_MANIFEST_DIR")]].concat(),
            prepare,
        )
    }

    fn running(sandbox: &'a Sandbox, shell: &[&str], prepare: impl FnOnce(&mut Command)) -> Self {
        let terminal = Self { sandbox, folder: tempfile::tempdir_in(sandbox.root()).unwrap() };
        let mut server = terminal.tmux();
        prepare(&mut server);
        server.args(["new-session", "-d", "-x", "100", "-y", "50"]).args(shell);
        assert!(server.status().expect("tmux must be installed").success());
        terminal
    }

    fn tmux(&self) -> Command {
        let mut command = self.sandbox.command("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.folder.path().join("tmux"));
        command
    }

    fn ask(&self, arguments: &[&str]) -> String {
        String::from_utf8(self.tmux().args(arguments).output().unwrap().stdout).unwrap()
    }

    /// A key by its tmux name, such as `C-c`.
    pub fn press(&self, key: &str) {
        self.ask(&["send-keys", key]);
    }

    pub fn run(&self, command_line: &str) {
        self.ask(&["send-keys", "-l", command_line]);
        self.press("Enter");
    }

    /// Types into an agent's prompt, and submits.
    pub fn submit(&self, text: &str) {
        self.ask(&["send-keys", "-l", text]);
        self.wait_for(text);
        // Both agents take an Enter that follows fast typing for part of a paste.
        std::thread::sleep(Duration::from_millis(700));
        self.press("Enter");
    }

    pub fn resize(&self, columns: usize) {
        self.ask(&["resize-window", "-x", &columns.to_string()]);
    }

    pub fn screen(&self) -> String {
        self.ask(&["capture-pane", "-p"])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        while !self.screen().contains(text) {
            assert!(Instant::now() < deadline, "no {text:?} in:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.ask(&["kill-server"]);
    }
}
