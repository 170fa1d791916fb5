//! Keeps a write from dropping a value that the model never saw, and so cannot mean to drop.

use std::collections::HashSet;
use std::path::Path;

use super::patch;
use super::shell::{Access, Effect};
use super::state::Values;
use super::tool::text_on_disk;
use crate::agent::hook::event::Tool;
use crate::detect::{Detector, Entity, canonical};
use crate::failure::Result;
use crate::settings::Settings;

/// One file, before and after a call whose arguments tell the outcome.
pub struct Rewrite<'a> {
    path: &'a Path,
    before: String,
    after: String,
}

impl<'a> Rewrite<'a> {
    pub fn of(tool: &Tool, files: &'a [Effect]) -> Option<Self> {
        let [Effect { access: Access::Write, path }] = files else { return None };
        let before = text_on_disk(path)?;
        let after = tool.text_after(&before).or_else(|| patch::added_file(&tool.text()))?;
        Some(Self { path, before, after })
    }

    /// The entity and the line of the first such value: a credential that the model has not been shown,
    /// or anything that it has been shown masked.
    pub fn unseen_value_lost(
        &self,
        detector: &Detector,
        settings: &Settings,
        values: impl FnOnce() -> Result<Values>,
    ) -> Result<Option<(Entity, usize)>> {
        let (before, after) = (self.before.as_bytes(), self.after.as_bytes());
        let mut findings = detector.scan(before);
        if !findings.is_empty() {
            let kept: HashSet<_> =
                detector.scan(after).iter().map(|finding| canonical(finding, after)).collect();
            findings.retain(|finding| !kept.contains(&canonical(finding, before)));
        }
        if findings.is_empty() {
            return Ok(None);
        }
        let values = values()?;
        let lost = findings.into_iter().find(|finding| {
            let hash = values.hash(finding.entity, &canonical(finding, before));
            (finding.entity.is_credential() || values.has_number(hash))
                && !values.has_reached_model(hash)
                && !settings.allows(detector, finding, before, Some(self.path))
                // It may still be there, under a name that no longer marks it.
                && memchr::memmem::find(after, &before[finding.span.clone()]).is_none()
        });
        Ok(lost.map(|lost| (lost.entity, 1 + memchr::memchr_iter(b'\n', &before[..lost.span.start]).count())))
    }
}
