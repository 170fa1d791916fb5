//! The patch format of Codex and its followers.

use super::shell::Access;

const HEADERS: [(&str, Access); 4] = [
    ("*** Add File: ", Access::Write),
    ("*** Update File: ", Access::Write),
    ("*** Move to: ", Access::Write),
    ("*** Delete File: ", Access::Remove),
];

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with("*** Begin Patch")
}

pub fn files(patch: &str) -> impl Iterator<Item = (Access, &str)> {
    patch.lines().filter_map(|line| {
        HEADERS.iter().find_map(|(header, access)| Some((*access, line.trim().strip_prefix(header)?)))
    })
}

/// Whether the patch adds `text` more often than it removes it.
pub fn adds(patch: &str, text: &str) -> bool {
    let count = |sign: char| {
        patch.lines().filter(|line| line.starts_with(sign)).flat_map(|line| line.matches(text)).count()
    };
    count('+') > count('-')
}

/// The text of the file that a patch adds, which takes the place of any that is there.
pub fn added_file(patch: &str) -> Option<String> {
    let (_, body) = patch.split_once(HEADERS[0].0).filter(|_| is_patch(patch))?;
    Some(body.lines().filter_map(|line| line.strip_prefix('+')).flat_map(|line| [line, "\n"]).collect())
}
