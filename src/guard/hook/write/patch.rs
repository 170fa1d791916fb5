//! The patch format of Codex and its followers.

use crate::guard::hook::shell::Access;

const ADD: &str = "*** Add File: ";
const MOVE: &str = "*** Move to: ";
const HEADERS: [(&str, Access); 4] = [
    (ADD, Access::Write),
    ("*** Update File: ", Access::Write),
    (MOVE, Access::Write),
    ("*** Delete File: ", Access::Remove),
];

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with("*** Begin Patch")
}

pub fn files(patch: &str) -> impl Iterator<Item = (Access, &str)> {
    patch.lines().filter_map(named_file)
}

fn named_file(line: &str) -> Option<(Access, &str)> {
    HEADERS.iter().find_map(|(header, access)| Some((*access, line.trim().strip_prefix(header)?)))
}

/// Whether the patch adds `text` more often than it removes it.
pub fn adds(patch: &str, text: &str) -> bool {
    let count = |sign: char| {
        patch.lines().filter(|line| line.starts_with(sign)).flat_map(|line| line.matches(text)).count()
    };
    count('+') > count('-')
}

/// What a patch says of one file.
pub struct Section<'a> {
    /// `None` for the lines before the first file, and for a file that is deleted.
    pub path: Option<&'a str>,
    /// All its lines, the header first.
    pub lines: Vec<&'a str>,
}

pub fn sections(patch: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::<Section>::new();
    for line in patch.split('\n') {
        let named = named_file(line).filter(|_| !line.trim().starts_with(MOVE));
        match (named, sections.last_mut()) {
            (None, Some(section)) => section.lines.push(line),
            _ => {
                let path = named.filter(|(access, _)| *access == Access::Write).map(|(_, path)| path);
                sections.push(Section { path, lines: vec![line] });
            }
        }
    }
    sections
}

/// The sign that a line begins with, and the rest. Headers have none, and an empty line is context.
pub fn split_sign(line: &str) -> (&str, &str) {
    let sign = ["+", "-", " ", "@@ "].into_iter().find(|sign| line.starts_with(sign));
    sign.map_or((if line.is_empty() { " " } else { "" }, line), |sign| (sign, &line[sign.len()..]))
}

impl Section<'_> {
    pub fn moves(&self) -> bool {
        self.lines.iter().any(|line| line.trim().starts_with(MOVE))
    }

    /// What a file that holds `before` would hold afterwards, if each hunk matches it exactly.
    pub fn text_after(&self, before: &str) -> Option<String> {
        if self.lines[0].trim().starts_with(ADD) {
            return Some(with_signs(&self.lines, &["+"]));
        }
        let (mut after, mut rest) =
            (String::new(), format!("{}\n", before.strip_suffix('\n').unwrap_or(before)));
        for hunk in self.lines.split(|line| !["+", "-", " "].contains(&split_sign(line).0)) {
            let old = with_signs(hunk, &["-", " "]);
            // An empty line may only part two hunks.
            let old = if rest.contains(&old) { &old } else { old.strip_suffix('\n')? };
            let start = rest.find(old)?;
            after.extend([&rest[..start], &with_signs(hunk, &["+", " "])]);
            rest.drain(..start + old.len());
        }
        Some(after + &rest)
    }

    pub fn removed(&self) -> String {
        with_signs(&self.lines, &["-"])
    }
}

fn with_signs(lines: &[&str], signs: &[&str]) -> String {
    let kept = lines.iter().map(|line| split_sign(line)).filter(|(sign, _)| signs.contains(sign));
    kept.flat_map(|(_, text)| [text, "\n"]).collect()
}
