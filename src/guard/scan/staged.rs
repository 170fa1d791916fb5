//! Scans what the next commit would hold: the index's copy of each added or changed file.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::{Scanner, Skip};
use crate::failure::{Code, Failure, Result};

/// The top of the working tree. Git is asked, since its variables can name another index or tree.
pub fn repository_root(folder: &Path) -> Result<PathBuf> {
    let answer = git(folder).args(["rev-parse", "--show-cdup"]).output().map_err(unstarted)?;
    let up = stdout_of(answer).map_err(|failure| {
        let error = format!("--staged needs a git repository. {}", failure.error);
        Failure::new(Code::NotARepository, error, "Run it inside one, or name the paths to scan.")
    })?;
    let levels = String::from_utf8_lossy(&up).matches("../").count();
    Ok(folder.ancestors().nth(levels).unwrap_or(folder).to_owned())
}

/// Scans the staged files of the repository at `root`: those under `paths`, or all.
pub fn scan(scanner: &Scanner, root: &Path, paths: &[PathBuf]) -> Result<()> {
    let mut diff = git(scanner.cwd());
    diff.args(["-c", "diff.relative=false", "diff", "--cached"]);
    diff.args(["--raw", "-z", "--no-abbrev", "--no-renames"]);
    let listing = stdout_of(diff.args(["--diff-filter=AMT", "--"]).args(paths).output().map_err(unstarted)?)?;
    let mut reader = git(root)
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(unstarted)?;
    let mut requests = reader.stdin.take().expect("stdin is piped");
    let mut blobs = BufReader::new(reader.stdout.take().expect("stdout is piped"));

    let mut fields = listing.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    while let (Some(change), Some(name)) = (fields.next(), fields.next()) {
        let path = root.join(&*name);
        // `:old-mode new-mode old-object new-object status`
        match change.split(' ').collect::<Vec<_>>()[..] {
            [_, "120000", ..] => scanner.skip(Skip::Symlink, &path),
            [_, mode, _, object, _] if mode.starts_with("100") => {
                let scanned =
                    writeln!(requests, "{object}").and_then(|()| scan_blob(scanner, &path, &mut blobs));
                scanned.unwrap_or_else(|cause| scanner.unreadable(&path, &cause));
            }
            _ => scanner.skip(Skip::Special, &path),
        }
    }
    drop(requests);
    reader.wait().map(drop).map_err(unstarted)
}

/// Reads one answer of `git cat-file --batch`: `object blob size`, the content and a newline.
fn scan_blob(scanner: &Scanner, path: &Path, blobs: &mut impl BufRead) -> io::Result<()> {
    let mut header = String::new();
    blobs.read_line(&mut header)?;
    let size = header.split_ascii_whitespace().nth(2).and_then(|size| size.parse().ok());
    let mut content = blobs.by_ref().take(size.ok_or_else(|| io::Error::other("git has no object for it"))?);
    scanner.scan(path, &mut content)?;
    io::copy(&mut content, &mut io::sink())?;
    blobs.read_exact(&mut [0])
}

pub(super) fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder);
    command
}

fn stdout_of(output: Output) -> Result<Vec<u8>> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().next().unwrap_or_default().trim_start_matches("fatal: ").trim_end_matches('.');
    Err(Failure::new(Code::GitFailed, format!("git said: {said}."), "Check that `git status` works here."))
}

fn unstarted(cause: io::Error) -> Failure {
    Failure::new(
        Code::GitUnavailable,
        format!("Could not run git: {cause}."),
        "Install git, or name the paths to scan.",
    )
}
