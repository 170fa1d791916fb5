//! The processes that the child has started, and theirs.

use std::ffi::OsString;
use std::fs;

/// Bounds the walk, however many processes a build starts.
const MAX_PROCESSES: usize = 512;

/// The command line of each process below this one. `None` where the system does not list them.
pub fn command_lines() -> Option<Vec<Vec<OsString>>> {
    let own = std::process::id();
    fs::metadata(format!("/proc/{own}/task/{own}/children")).ok()?;
    let (mut pending, mut found) = (children(&own.to_string()), Vec::new());
    while let Some(id) = pending.pop().filter(|_| found.len() < MAX_PROCESSES) {
        let words = fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        found.push(words.split_terminator('\0').map(Into::into).collect());
        pending.extend(children(&id));
    }
    Some(found)
}

fn children(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().map(str::to_owned).collect()
}
