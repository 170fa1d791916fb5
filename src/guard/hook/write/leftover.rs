//! Keeps a placeholder from taking the place of the real value, on disk or at a server.

use std::collections::HashSet;

use super::patch;
use crate::agent::hook::event::Tool;
use crate::detect::{Detector, Entity, placeholders};
use crate::failure::Result;
use crate::guard::hook::shell::{Access, Effect, Script, Step};
use crate::guard::hook::state::Values;
use crate::guard::hook::tool::text_on_disk;

/// How sed, HTML and JSON spell a placeholder's brackets.
const ESCAPES: [(&str, &str); 5] =
    [("\\>", ">"), ("&lt;", "<"), ("&gt;", ">"), ("\\u003c", "<"), ("\\u003e", ">")];

/// The first placeholder that the call would use in place of a value.
pub fn placeholder_used(
    tool: &Tool,
    script: &Script,
    files: &[Effect],
    detector: &Detector,
    values: impl FnOnce() -> Result<Values>,
) -> Result<Option<String>> {
    if !tool.may_store() && script.steps.iter().all(Step::only_reads) {
        return Ok(None);
    }
    let command = tool.command();
    let text = unescaped(&command.as_deref().map_or_else(|| tool.text(), Into::into));
    let mut found = placeholders(text.as_bytes()).peekable();
    if found.peek().is_none() {
        return Ok(None);
    }
    let values = values()?;
    let by_command: Vec<_> = script.effects().filter(|effect| effect.access == Access::Write).collect();
    let mut paths = HashSet::new();
    let targets = files.iter().chain(&by_command).filter(|file| paths.insert(&file.path));
    let before: String = targets.filter_map(|file| Some(text_on_disk(&file.path)? + "\n")).collect();
    let after = if files.len() == 1 { tool.text_after(&before) } else { None };
    let at_stake = entities_at_stake(&before, after.as_deref(), detector);
    let before = unescaped(&before);
    let after = after.as_deref().map(unescaped);
    // A file may hold such text of its own, as documentation does.
    let is_new = |written: &str| {
        let held = before.matches(written).count();
        match &after {
            Some(after) => after.matches(written).count() > held,
            None if patch::is_patch(&text) => held == 0 || patch::adds(&text, written),
            None => text.matches(written).count() > held,
        }
    };
    let mut judged = HashSet::new();
    let used = found.find(|placeholder| {
        let written = &text[placeholder.span.clone()];
        let is_issued = values.was_issued(placeholder.entity, placeholder.number);
        // A forked conversation inherits placeholders that its own records may know nothing of.
        (is_issued || at_stake.contains(&placeholder.entity))
            && judged.insert(written)
            && (is_issued && command.is_some() || is_new(written))
    });
    Ok(used.map(|placeholder| text[placeholder.span].to_owned()))
}

/// The entities of the values that a file would lose: all of them, where the outcome is not known.
fn entities_at_stake(before: &str, after: Option<&str>, detector: &Detector) -> HashSet<Entity> {
    let kept = |after: &str| -> HashSet<_> {
        detector.scan(after.as_bytes()).into_iter().map(|finding| after[finding.span].to_owned()).collect()
    };
    let kept = after.map(kept).unwrap_or_default();
    let findings = detector.scan(before.as_bytes()).into_iter();
    findings
        .filter(|finding| !kept.contains(&before[finding.span.clone()]))
        .map(|finding| finding.entity)
        .collect()
}

fn unescaped(text: &str) -> String {
    ESCAPES.iter().fold(text.to_owned(), |text, (escape, bracket)| {
        if text.contains(escape) { text.replace(escape, bracket) } else { text }
    })
}
