//! Asking git: what differs between a commit and the index, and what its objects hold.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::failure::{Code, Failure, Result};

/// A file that differs between a commit and the index.
pub struct Change {
    /// From the top of the working tree.
    pub name: String,
    /// In the index. All zeros if the file was deleted.
    pub mode: String,
    pub object: String,
    /// Its object in the commit, if it was a regular file there.
    pub earlier: Option<String>,
}

impl Change {
    pub fn is_deletion(&self) -> bool {
        self.mode == "000000"
    }
}

pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}

/// What `command` prints.
pub fn answer(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(unstarted)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().next().unwrap_or_default().trim_start_matches("fatal: ").trim_end_matches('.');
    Err(Failure::new(Code::GitFailed, format!("git said: {said}."), "Check that `git status` works here."))
}

/// The changes under `paths`, or all, against `commit`. With none, that is `HEAD` or an empty repository.
pub fn changes(folder: &Path, commit: Option<&str>, paths: &[PathBuf]) -> Result<Vec<Change>> {
    let mut diff = git(folder);
    diff.args([
        "-c",
        "diff.relative=false",
        "diff",
        "--cached",
        "--raw",
        "-z",
        "--no-abbrev",
        "--no-renames",
    ]);
    let listing = answer(diff.arg("--diff-filter=ADMT").args(commit).arg("--").args(paths))?;
    let (mut fields, mut changes) = (listing.split('\0'), Vec::new());
    while let (Some(change), Some(name)) = (fields.next(), fields.next()) {
        if let [earlier_mode, mode, earlier, object, _status] = change.split(' ').collect::<Vec<_>>()[..] {
            let earlier = earlier_mode.starts_with(":100").then(|| earlier.to_owned());
            changes.push(Change { name: name.into(), mode: mode.into(), object: object.into(), earlier });
        }
    }
    Ok(changes)
}

/// The commits that a merge under way brings in.
pub fn merge_heads(folder: &Path) -> Result<Vec<String>> {
    let file = answer(git(folder).args(["rev-parse", "--git-path", "MERGE_HEAD"]))?;
    let heads = std::fs::read_to_string(folder.join(file.trim_end_matches('\n'))).unwrap_or_default();
    let is_object = |line: &&str| !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(heads.lines().filter(is_object).map(str::to_owned).collect())
}

/// One `git cat-file --batch`, which gives the content of any number of objects.
pub struct Objects {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut command = git(folder);
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().map_err(unstarted)?;
        let answers = BufReader::new(process.stdout.take().expect("stdout is piped"));
        Ok(Self { process, answers })
    }

    /// An answer is `object blob size`, the content and a newline.
    pub fn read(
        &mut self,
        object: &str,
        reader: impl FnOnce(&mut dyn BufRead) -> io::Result<()>,
    ) -> io::Result<()> {
        writeln!(self.process.stdin.as_mut().expect("stdin is piped"), "{object}")?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = header.split_ascii_whitespace().nth(2).and_then(|size| size.parse().ok());
        let mut content =
            self.answers.by_ref().take(size.ok_or_else(|| io::Error::other("git has no object for it"))?);
        reader(&mut content)?;
        io::copy(&mut content, &mut io::sink())?;
        self.answers.read_exact(&mut [0])
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // It may be in the middle of an answer that nobody will read.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn unstarted(cause: io::Error) -> Failure {
    Failure::new(
        Code::GitUnavailable,
        format!("Could not run git: {cause}."),
        "Install git, or name the paths to scan.",
    )
}
