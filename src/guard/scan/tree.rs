//! Walks folders in parallel, and accounts for every entry: scanned, skipped or unreadable.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::{Scanner, Skip};
use crate::failure::{Code, Failure};

/// Read like `.gitignore`, for what git tracks and a scan should pass over.
const IGNORE_FILE: &str = ".shimignore";
const GIT_FOLDER: &str = ".git";
/// Each thread holds a window and its copies, so this bounds memory on a large machine.
const MAX_THREADS: usize = 8;

/// Scans the absolute `paths`. A file that is named is scanned whatever the ignore files say.
pub fn scan(scanner: &Scanner, paths: &[PathBuf], obey_ignore_files: bool) {
    // Each is scanned for being named, so a walk that comes upon one passes over it.
    let named: Arc<HashSet<_>> = Arc::new(paths.iter().cloned().collect());
    for path in paths {
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => walk(scanner, path, obey_ignore_files, &named),
            Ok(_) => scan_file(scanner, path),
            Err(cause) => scanner.unreadable(path, &cause),
        }
    }
}

fn walk(scanner: &Scanner, folder: &Path, obey_ignore_files: bool, named: &Arc<HashSet<PathBuf>>) {
    let mut builder = WalkBuilder::new(folder);
    // Hidden files are where credentials live.
    builder.standard_filters(obey_ignore_files).hidden(false);
    // Inside a repository, ignore files above its root do not count. Outside one, `.gitignore` still does.
    builder.require_git(crate::project::repository_root(folder).is_some());
    let apart = Arc::clone(named);
    builder.filter_entry(move |entry| entry.file_name() != GIT_FOLDER && !apart.contains(entry.path()));
    builder.threads(std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS));
    if obey_ignore_files {
        builder.add_custom_ignore_filename(IGNORE_FILE);
    }
    // The walker passes over ignored entries in silence. They are the ones that a folder holds and it never visits.
    let unvisited = Mutex::new(HashSet::new());
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            match entry {
                Ok(entry) => {
                    let children = children(&entry);
                    let mut waiting = unvisited.lock();
                    waiting.remove(entry.path());
                    waiting.extend(children);
                    drop(waiting);
                    visit(scanner, &entry);
                }
                // A line of an ignore file that cannot be parsed ignores nothing, so it leaves no gap.
                Err(error) => {
                    if let Some(cause) = error.io_error() {
                        scanner.unreadable(crate::files::path_of(&error).unwrap_or(folder), cause);
                    }
                }
            }
            WalkState::Continue
        })
    });
    let unvisited = unvisited.into_inner();
    let tracked = if unvisited.is_empty() { HashSet::new() } else { tracked_files(folder) };
    let was_passed_over = |path: &&PathBuf| path.ancestors().any(|place| unvisited.contains(place));
    for path in tracked.difference(named).filter(was_passed_over) {
        if path.symlink_metadata().is_ok_and(|file| file.is_file()) {
            scan_file(scanner, path);
        }
    }
    for path in unvisited.difference(named).filter(|path| !tracked.contains(*path)) {
        scanner.skip(Skip::Ignored, path);
    }
}

/// The files that git tracks, less those that our own ignore file lists. They are in every clone, whatever
/// other ignore files say.
fn tracked_files(folder: &Path) -> HashSet<PathBuf> {
    let listed = |options: &[&str]| {
        let mut git = super::git::git(folder);
        // A repository's settings must not get a program of their choice run by a scan.
        git.args(["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached"]).args(options);
        let listing = git.output().map(|output| output.stdout).unwrap_or_default();
        HashSet::from_iter(
            String::from_utf8_lossy(&listing).split_terminator('\0').map(|name| folder.join(name)),
        )
    };
    &listed(&[]) - &listed(&["--ignored", &format!("--exclude-per-directory={IGNORE_FILE}")])
}

fn children(entry: &DirEntry) -> Vec<PathBuf> {
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    let listing =
        is_folder.then(|| fs::read_dir(entry.path()).ok()).flatten().into_iter().flatten().flatten();
    listing.filter(|child| child.file_name() != GIT_FOLDER).map(|child| child.path()).collect()
}

fn visit(scanner: &Scanner, entry: &DirEntry) {
    let path = entry.path();
    match entry.file_type() {
        Some(kind) if kind.is_dir() => {}
        Some(kind) if kind.is_file() => scan_file(scanner, path),
        Some(kind) if kind.is_symlink() && is_loop(path) => scanner.fail(Failure::new(
            Code::SymlinkLoop,
            format!("{} is a symlink loop.", scanner.label(path)),
            format!("Remove the link, or list it in {IGNORE_FILE}."),
        )),
        Some(kind) if kind.is_symlink() => scanner.skip(Skip::Symlink, path),
        _ => scanner.skip(Skip::Special, path),
    }
}

/// Whether `link` leads back to itself, or to a folder that holds it.
fn is_loop(link: &Path) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match (link.canonicalize(), link.parent().map(Path::canonicalize)) {
        (Ok(target), Some(Ok(folder))) => folder.starts_with(target),
        (Err(cause), _) => !matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied),
        _ => false,
    }
}

fn scan_file(scanner: &Scanner, path: &Path) {
    if let Err(cause) = File::open(path).and_then(|file| scanner.scan(path, file, &|_, _| true)) {
        scanner.unreadable(path, &cause);
    }
}
