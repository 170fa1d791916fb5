//! What a write makes of a file, and whether it drops a value that the model never saw, or lays one bare.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use memchr::memmem;

use super::{FileScanner, patch};
use crate::agent::hook::event::Tool;
use crate::detect::{Entity, Finding, canonical};
use crate::failure::Result;
use crate::guard::hook::shell::{Access, Effect};
use crate::guard::hook::tool::{OLD_KEYS, named_path, text_on_disk};
use crate::project::Project;

/// One file that is on disk, before and after a call.
pub struct FileChange {
    path: PathBuf,
    pub before: String,
    /// `None` if the arguments do not tell, as when the text to replace is not in the file.
    pub after: Option<String>,
    /// The text that the call names in order to take it out.
    removed: String,
    /// The text to replace stands in the file more than once, and the call is for one.
    pub is_ambiguous: bool,
}

/// The text of a file, with the line breaks that `arguments` have. Clients show and match CRLF as LF.
pub fn text_as_shown(path: &Path, arguments: &str) -> Option<String> {
    text_on_disk(path).map(|text| if arguments.contains('\r') { text } else { text.replace("\r\n", "\n") })
}

impl FileChange {
    pub fn all(tool: &Tool, files: &[Effect], folder: &Path, home: &Path) -> Vec<Self> {
        if let Some(patch) = tool.patch() {
            let of_section = |section: patch::Section| {
                let path = named_path(section.path?, folder, home);
                let before = text_as_shown(&path, &patch)?;
                Some(Self {
                    path,
                    after: section.text_after(&before),
                    removed: section.removed(),
                    before,
                    is_ambiguous: false,
                })
            };
            return patch::sections(&patch).into_iter().filter_map(of_section).collect();
        }
        let [Effect { access: Access::Write, path }] = files else { return Vec::new() };
        let Some(before) = text_as_shown(path, &tool.text()) else { return Vec::new() };
        let mut olds = Vec::new();
        tool.input
            .walk_strings(&mut |key, text| olds.extend(OLD_KEYS.contains(&&*key.str()).then(|| text.str())));
        let replaces_all =
            ["replace_all", "replaceAll"].iter().any(|key| tool.input.get(key).bool() == Some(true));
        let is_ambiguous =
            !replaces_all && matches!(&olds[..], [old] if before.matches(&**old).nth(1).is_some());
        let (after, removed) = (tool.text_after(&before), olds.join("\n"));
        vec![Self { path: path.clone(), before, after, removed, is_ambiguous }]
    }

    /// The entity and the line of the first value that would be lost: a credential that the model has not
    /// been shown and that no .env file keeps, or masked data that the call does not name.
    pub fn unseen_value_lost(
        &self,
        scanner: &FileScanner,
        project: &Project,
    ) -> Result<Option<(Entity, usize)>> {
        let Some(after) = &self.after else { return Ok(None) };
        let (before, mut findings) = (self.before.as_bytes(), scanner.findings(&self.path, &self.before)?);
        // A value may still be there in another spelling, or under a name that no longer marks it.
        if !findings.is_empty() {
            let kept = scanner.findings(&self.path, after)?;
            let kept: HashSet<_> = kept.iter().map(|finding| canonical(finding, after.as_bytes())).collect();
            findings.retain(|finding| !kept.contains(&canonical(finding, before)));
        }
        if findings.is_empty() {
            return Ok(None);
        }
        let values = scanner.conversation.values()?;
        let lost = findings.into_iter().find(|finding| {
            let (hash, text) = (
                values.hash(finding.entity, &canonical(finding, before)),
                &self.before[finding.span.clone()],
            );
            let is_precious = match finding.entity.is_credential() {
                true => !self.is_kept_in_env_file(text, project),
                false => values.has_number(hash) && !self.removed.contains(text),
            };
            is_precious
                && !values.has_reached_model(hash)
                && !project.settings.allows(scanner.detector, finding, before, Some(&self.path))
                && !after.contains(text)
        });
        Ok(lost.map(|lost| (lost.entity, 1 + memchr::memchr_iter(b'\n', &before[..lost.span.start]).count())))
    }

    fn is_kept_in_env_file(&self, text: &str, project: &Project) -> bool {
        let others = project.env_files().into_iter().filter(|file| !is_same_file(file, &self.path));
        others.filter_map(|file| text_on_disk(&file)).any(|held| held.contains(text))
    }

    /// Whether a credential of the file would stand somewhere new that a later read does not mask. A word that
    /// the model `typed` itself, such as the name of a host, gives nothing away by also being the password.
    pub fn lays_a_credential_bare(&self, scanner: &FileScanner, typed: &str) -> Result<bool> {
        let Some(after) = &self.after else { return Ok(false) };
        let (found_before, found_after) =
            (scanner.findings(&self.path, &self.before)?, scanner.findings(&self.path, after)?);
        let credentials = found_before.iter().filter(|finding| finding.entity.is_credential());
        let texts: HashSet<_> = credentials.map(|finding| &self.before[finding.span.clone()]).collect();
        Ok(texts.into_iter().filter(|text| !typed.contains(text)).any(|text| {
            times_bare(text, after, &found_after) > times_bare(text, &self.before, &found_before)
        }))
    }
}

fn times_bare(value: &str, text: &str, findings: &[Finding]) -> usize {
    let is_covered = |start: usize| {
        let next = findings.get(findings.partition_point(|finding| finding.span.end <= start));
        next.is_some_and(|finding| finding.span.start <= start && start + value.len() <= finding.span.end)
    };
    memmem::find_iter(text.as_bytes(), value).filter(|&start| !is_covered(start)).count()
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok() == other.canonicalize().ok()
}
