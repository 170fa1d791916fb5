//! Keeps a placeholder from taking the place of the real value on disk.

use super::shell::{Effect, Script, Step};
use super::state::Values;
use super::tool::{Tool, text_on_disk};
use crate::detect::{Detector, placeholders};
use crate::failure::Result;

/// The first placeholder that the call would store in place of a value.
pub fn placeholder_stored(
    tool: &Tool,
    script: &Script,
    files: &[Effect],
    detector: &Detector,
    values: impl FnOnce() -> Result<Values>,
) -> Result<Option<String>> {
    if !tool.stores() && script.steps.iter().all(Step::only_reads) {
        return Ok(None);
    }
    let text = tool.command().map_or_else(|| tool.text(), Into::into);
    let mut found = placeholders(text.as_bytes()).peekable();
    if found.peek().is_none() {
        return Ok(None);
    }
    let values = values()?;
    let before: String = files.iter().filter_map(|file| text_on_disk(&file.path)).collect();
    let after = tool.outcome(&before).filter(|_| files.len() == 1);
    // A forked conversation inherits placeholders that its own records know nothing of.
    let lost = after.as_ref().map_or_else(Vec::new, |after| {
        let mut findings = detector.scan(before.as_bytes());
        findings.retain(|finding| {
            finding.entity.is_credential() && !after.contains(&before[finding.span.clone()])
        });
        findings
    });
    let mut judged = std::collections::HashSet::new();
    let stored = found.find(|placeholder| {
        let written = &text[placeholder.span.clone()];
        let stands_for_a_value = values.was_issued(placeholder.entity, placeholder.number)
            || lost.iter().any(|finding| finding.entity == placeholder.entity);
        // A file may hold such text of its own, as documentation does.
        let is_new = || match &after {
            Some(after) => after.matches(written).count() > before.matches(written).count(),
            None => !before.contains(written),
        };
        stands_for_a_value && judged.insert(written) && is_new()
    });
    Ok(stored.map(|placeholder| text[placeholder.span].to_owned()))
}
