//! Scans what the next commit would add.
//!
//! Each staged file is read whole, since a value's name or a key's armour may stand on an old line. A finding
//! then counts if one of its lines is new: in no parent's copy of that file, and in no file that the commit
//! deletes. So a rename needs no guess at how alike two files are.

use std::cell::{LazyCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::git::{self, Change, Objects, git};
use super::{Scanner, Skip};
use crate::detect::Finding;
use crate::failure::{Code, Failure, Result};

/// The top of the working tree. Git is asked, since its variables can name another index or tree.
pub fn repository_root(folder: &Path) -> Result<PathBuf> {
    let up = git::answer(git(folder).args(["rev-parse", "--show-cdup"])).map_err(|failure| {
        if failure.code != Code::GitFailed {
            return failure;
        }
        let error = format!("--staged needs a git repository. {}", failure.error);
        Failure::new(Code::NotARepository, error, "Run it inside one, or name the paths to scan.")
    })?;
    Ok(folder.ancestors().nth(up.matches("../").count()).unwrap_or(folder).to_owned())
}

/// Scans the staged files of the repository at `root`: those under `paths`, or all.
pub fn scan(scanner: &Scanner, root: &Path, paths: &[PathBuf]) -> Result<()> {
    let changes = git::changes(scanner.cwd(), None, paths)?;
    let parents = Parents::read(scanner.cwd())?;
    let (mut staged, committed) = (Objects::open(root)?, RefCell::new(Objects::open(root)?));
    let deleted_lines = LazyCell::new(|| lines_of(&parents.deleted, &mut committed.borrow_mut()));
    for change in changes.iter().filter(|change| !change.is_deletion()) {
        let path = root.join(&change.name);
        if !change.mode.starts_with("100") {
            scanner.skip(if change.mode == "120000" { Skip::Symlink } else { Skip::Special }, &path);
            continue;
        }
        let copies = parents.copies_of(change);
        let is_committed = copies.contains(&change.object) || parents.deleted.contains(&change.object);
        let own_lines = LazyCell::new(|| lines_of(&copies, &mut committed.borrow_mut()));
        let is_added = |finding: &Finding, text: &[u8]| {
            !is_committed
                && lines_under(finding, text)
                    .any(|line| !own_lines.contains(&line) && !deleted_lines.contains(&line))
        };
        let scanned = staged.read(&change.object, |content| scanner.scan(&path, content, &is_added));
        scanned.unwrap_or_else(|cause| scanner.unreadable(&path, &cause));
    }
    Ok(())
}

/// What the parents of the next commit hold, where it differs from the index.
struct Parents {
    /// For each parent, the files that differ, with their objects there.
    differing: Vec<HashMap<String, Option<String>>>,
    deleted: HashSet<String>,
}

impl Parents {
    fn read(folder: &Path) -> Result<Self> {
        let mut parents = Self { differing: Vec::new(), deleted: HashSet::new() };
        let merged = git::merge_heads(folder)?;
        for commit in [None].into_iter().chain(merged.iter().map(|head| Some(head.as_str()))) {
            let (deleted, kept): (Vec<_>, Vec<_>) =
                git::changes(folder, commit, &[])?.into_iter().partition(Change::is_deletion);
            parents.deleted.extend(deleted.into_iter().filter_map(|change| change.earlier));
            parents.differing.push(kept.into_iter().map(|change| (change.name, change.earlier)).collect());
        }
        Ok(parents)
    }

    /// The objects that the parents have under the name of `change`.
    fn copies_of(&self, change: &Change) -> HashSet<String> {
        let copy = |differing: &HashMap<String, Option<String>>| match differing.get(&change.name) {
            Some(earlier) => earlier.clone(),
            None => Some(change.object.clone()),
        };
        self.differing.iter().filter_map(copy).collect()
    }
}

/// An object that cannot be read vouches for no line, so its findings count.
fn lines_of(objects: &HashSet<String>, reader: &mut Objects) -> HashSet<u128> {
    let mut lines = HashSet::new();
    for object in objects {
        let _ = reader.read(object, |content| {
            lines.extend(
                BufRead::split(content, b'\n').map_while(std::io::Result::ok).map(|line| fingerprint(&line)),
            );
            Ok(())
        });
    }
    lines
}

/// The whole lines that `finding` touches.
fn lines_under<'a>(finding: &Finding, text: &'a [u8]) -> impl Iterator<Item = u128> + 'a {
    let (before, after) = (&text[..finding.span.start], &text[finding.span.end..]);
    let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    let end = finding.span.end + memchr::memchr(b'\n', after).unwrap_or(after.len());
    text[start..end].split(|&byte| byte == b'\n').map(fingerprint)
}

/// A line is the same line after a change of indentation or of line ends.
fn fingerprint(line: &[u8]) -> u128 {
    xxh3_128(line.trim_ascii())
}
