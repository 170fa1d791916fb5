//! Turns the placeholders in an edit or a write back into their values, which are read from disk each time.
//! A credential is taken only from the file that is written, so it can reach no other.

use std::collections::BTreeSet;
use std::path::Path;

use super::change::text_as_shown;
use super::spellings::{Role, Spellings, keys};
use super::{FileScanner, patch};
use crate::agent::hook::event::Tool;
use crate::agent::hook::payload::{self, PayloadText, Shape};
use crate::detect::{Finding, canonical, placeholder};
use crate::failure::Result;
use crate::guard::hook::shell::Effect;
use crate::guard::hook::tool::{CONTENT_KEYS, NEW_KEYS, OLD_KEYS, named_path};
use crate::project::Project;

/// Why the values cannot be put back.
pub enum Obstacle {
    /// This placeholder stands for more than one text in the file.
    Unclear(String),
    /// The empty lines after this placeholder were changed.
    Lines(String),
    /// The text to replace is not in the file, or is there twice.
    NoMatch,
    /// A credential would stand where a later read does not find it.
    Exposed,
}

/// The call's arguments as JSON, if any value was put back into them.
pub fn restored_arguments(
    tool: &Tool,
    files: &[Effect],
    scanner: &FileScanner,
    project: &Project,
    home: &Path,
) -> Result<std::result::Result<Option<String>, Obstacle>> {
    let pieces = payload::pieces(tool.input, Shape::Fixed);
    let marked: Vec<_> = pieces.iter().filter(|piece| keys(&piece.text).next().is_some()).collect();
    let sources = Sources { scanner, project };
    let restored = match (&marked[..], files) {
        ([], _) => return Ok(Ok(None)),
        ([piece], _) if patch::is_patch(&piece.text) => {
            sources.restore_patch(&piece.text, home)?.map(|text| vec![text])
        }
        (_, [file]) => restore_pieces(&marked, sources.for_writing(&file.path, &tool.text())?),
        _ => return Ok(Ok(None)),
    };
    Ok(restored.map(|texts| {
        let is_changed = marked.iter().zip(&texts).any(|(piece, text)| piece.text != **text);
        is_changed.then(|| payload::spliced(tool.input, marked.into_iter().zip(texts)))
    }))
}

fn restore_pieces(
    pieces: &[&PayloadText],
    mut spellings: Spellings,
) -> std::result::Result<Vec<String>, Obstacle> {
    let mut texts: Vec<_> = pieces.iter().map(|piece| piece.text.to_string()).collect();
    for (names, role) in
        [(&OLD_KEYS[..], Role::Old), (&NEW_KEYS, Role::New), (&CONTENT_KEYS, Role::WholeFile)]
    {
        for (piece, text) in pieces.iter().zip(&mut texts).filter(|(piece, _)| names.contains(&&*piece.key)) {
            *text = spellings.restore(&piece.text, role)?;
        }
    }
    Ok(texts)
}

struct Sources<'a> {
    scanner: &'a FileScanner<'a>,
    project: &'a Project,
}

impl Sources<'_> {
    /// The values that `arguments` may be given when they are written to `path`.
    fn for_writing(&self, path: &Path, arguments: &str) -> Result<Spellings> {
        let mut spellings = self.in_file(path, arguments)?;
        let mut personal: BTreeSet<_> =
            keys(arguments).filter(|(entity, _)| !entity.is_credential()).collect();
        for source in self.scanner.conversation.sources() {
            personal.retain(|key| !spellings.knows(*key));
            if personal.is_empty() {
                break;
            }
            let other = self.in_file(&source, arguments)?;
            personal.iter().for_each(|key| spellings.borrow(*key, &other));
        }
        Ok(spellings)
    }

    fn in_file(&self, path: &Path, arguments: &str) -> Result<Spellings> {
        let text = text_as_shown(path, arguments).unwrap_or_default();
        let findings = self.scanner.findings(path, &text)?;
        let values = self.scanner.conversation.values()?;
        let masked = |finding: Finding| {
            let (entity, value) = (finding.entity, canonical(&finding, text.as_bytes()));
            let number = values.number_of(values.hash(entity, &value))?;
            Some((
                finding.span,
                (entity, number),
                placeholder(entity, number, &value, &self.project.settings.reveal),
            ))
        };
        Ok(Spellings::of(&text, findings.into_iter().filter_map(masked)))
    }

    fn restore_patch(&self, text: &str, home: &Path) -> Result<std::result::Result<String, Obstacle>> {
        let mut lines = Vec::new();
        for section in patch::sections(text) {
            let body = section.lines.join("\n");
            let path = section.path.filter(|_| !section.moves() && keys(&body).next().is_some());
            let Some(path) = path else {
                lines.push(body);
                continue;
            };
            let mut spellings = self.for_writing(&named_path(path, &self.project.folder, home), &body)?;
            let is_whole =
                section.lines[1..].iter().all(|line| matches!(patch::split_sign(line).0, "+" | ""));
            // A value's own line breaks each begin with the sign of its first line.
            for run in
                section.lines.chunk_by(|one, other| patch::split_sign(one).0 == patch::split_sign(other).0)
            {
                let sign = patch::split_sign(run[0]).0;
                let bare = Vec::from_iter(run.iter().map(|line| patch::split_sign(line).1)).join("\n");
                let role = match sign {
                    "" => {
                        lines.push(bare);
                        continue;
                    }
                    "+" if is_whole => Role::WholeFile,
                    "+" => Role::New,
                    _ => Role::Old,
                };
                match spellings.restore(&bare, role) {
                    Ok(restored) if restored == bare => lines.push(run.join("\n")),
                    Ok(restored) => lines.extend(restored.split('\n').map(|line| format!("{sign}{line}"))),
                    Err(obstacle) => return Ok(Err(obstacle)),
                }
            }
        }
        Ok(Ok(lines.join("\n")))
    }
}
