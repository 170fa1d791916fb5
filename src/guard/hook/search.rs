//! What a search would show, for the clients in which no hook sees its result.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use regex::RegexBuilder;

use crate::agent::hook::event::Tool;
use crate::files;

/// The walk must end well before the hook's deadline, in a repository of any size.
const MAX_FILES: usize = 20_000;
/// A larger file is data or a build's output.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each file below `folder` that the search would look in, with its lines that match.
pub fn matches(tool: &Tool, folder: &Path) -> Vec<(PathBuf, String)> {
    let argument = |keys: [&str; 2]| tool.input.get(keys[0]).or(tool.input.get(keys[1])).text();
    let shows_lines =
        !["files_with_matches", "count"].iter().any(|mode| tool.input.get("output_mode").is(mode));
    let Some(query) = argument(["pattern", "query"]).filter(|_| shows_lines) else { return Vec::new() };
    // Whether the client takes it for a pattern or for plain text, its matches are among these.
    let patterns = [&*query, &regex::escape(&query)]
        .map(|pattern| RegexBuilder::new(pattern).case_insensitive(true).build().ok());
    let mut named = OverrideBuilder::new(folder);
    for glob in argument(["glob", "includePattern"]).iter().filter(|glob| !glob.is_empty()) {
        let glob = Path::new(&**glob).strip_prefix(folder).map_or(glob.clone(), Path::to_string_lossy);
        let _ = named.add(&glob).and_then(|named| named.add(&format!("{}/**", glob.trim_end_matches('/'))));
    }
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(tool.input.get("includeIgnoredFiles").bool() != Some(true)).hidden(false);
    walk.filter_entry(|entry| entry.file_name() != ".git");
    walk.overrides(named.build().unwrap_or_else(|_| ignore::overrides::Override::empty()));
    let with_lines = |entry: ignore::DirEntry| {
        let text = files::read_small(entry.path(), MAX_FILE_BYTES)?;
        let is_match = |line: &&str| patterns.iter().flatten().any(|pattern| pattern.is_match(line));
        let lines: String = text.split_inclusive('\n').filter(is_match).collect();
        (!lines.is_empty()).then(|| (entry.into_path(), lines))
    };
    walk.build().flatten().take(MAX_FILES).filter_map(with_lines).collect()
}
