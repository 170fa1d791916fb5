//! Runs the real binary in a scratch folder, with a throwaway home and no inherited variable.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const SHIM: &str = env!("CARGO_BIN_EXE_shim");

pub struct Sandbox {
    root: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self::inside(&std::env::temp_dir())
    }

    /// For a test that hides the system's /tmp.
    pub fn outside_tmp() -> Self {
        Self::inside(Path::new("/var/tmp"))
    }

    fn inside(parent: &Path) -> Self {
        let sandbox = Self { root: tempfile::tempdir_in(parent).unwrap() };
        for folder in [sandbox.home(), sandbox.project(), sandbox.temp()] {
            std::fs::create_dir(folder).unwrap();
        }
        sandbox
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn home(&self) -> PathBuf {
        self.root().join("home")
    }

    /// The folder in which commands start.
    pub fn project(&self) -> PathBuf {
        self.root().join("project")
    }

    pub fn temp(&self) -> PathBuf {
        self.root().join("tmp")
    }

    /// `~/x` is in the home folder; any other name is in the project.
    pub fn path(&self, name: &str) -> PathBuf {
        name.strip_prefix("~/").map_or_else(|| self.project().join(name), |rest| self.home().join(rest))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Writes a shell script that can be run. A shell writes it, since a file that this process has had
    /// open for writing can be busy for as long as another test's fork holds the descriptor.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path(name);
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        assert!(self.command("sh").args(["-c", write]).arg(&path).arg(body).status().unwrap().success());
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(self.project()).env("TZ", "UTC").env("LANG", "C.UTF-8");
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.home())));
        command.envs(["TMPDIR", "TEMP"].map(|name| (name, self.temp())));
        command.envs(
            ["PATH", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
    }

    pub fn shim(&self, arguments: &[&str]) -> Ran {
        self.shim_with_input(arguments, "")
    }

    pub fn shim_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        run(self.command(SHIM).args(arguments), input.as_ref())
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran {
        code: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}
