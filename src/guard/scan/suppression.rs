//! `# shim-ignore` comments. Only a path scan reads them: text on its way to a model has no say.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::detect::{Entity, Rule};
use crate::settings::allowlist::names_rule;

const MARKER: &str = "shim-ignore";
const NEXT_LINE: &[u8] = b"-next-line";
const COMMENT_OPENERS: [&str; 8] = ["#", "//", "--", ";", "/*", "*", "%", "'"];
/// Room for a few rule ids.
const MAX_ARGUMENTS: usize = 200;

/// The comments of one text, each with the line that it speaks for.
pub struct Suppressions(Vec<(Range<usize>, Vec<String>)>);

impl Suppressions {
    pub fn in_text(text: &[u8]) -> Self {
        static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARKER));
        let line_end =
            |from: usize| memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |at| from + at + 1);
        let mut comments = Vec::new();
        let mut done = 0;
        for at in FINDER.find_iter(text) {
            let in_comment =
                COMMENT_OPENERS.iter().any(|opener| text[..at].trim_ascii_end().ends_with(opener.as_bytes()));
            if at < done || !in_comment {
                continue;
            }
            done = line_end(at);
            let rest = &text[at + MARKER.len()..done];
            comments.push(match rest.strip_prefix(NEXT_LINE) {
                Some(rest) => (done..line_end(done), rule_names(rest)),
                None => (memchr::memrchr(b'\n', &text[..at]).map_or(0, |at| at + 1)..done, rule_names(rest)),
            });
        }
        Self(comments)
    }

    /// Whether a comment excuses the finding that starts at `start`.
    pub fn cover(&self, start: usize, entity: Entity, rule: Rule) -> bool {
        let nearby = &self.0[self.0.partition_point(|(line, _)| line.end <= start)..];
        let mut on_line = nearby.iter().take_while(|(line, _)| line.start <= start);
        on_line.any(|(_, names)| names.is_empty() || names.iter().any(|name| names_rule(name, entity, rule)))
    }
}

/// The rules that a comment lists. A reason may follow ` -- `.
fn rule_names(rest: &[u8]) -> Vec<String> {
    let rest = String::from_utf8_lossy(&rest[..rest.len().min(MAX_ARGUMENTS)]);
    let listed = rest.split(" --").next().unwrap_or_default();
    let words = listed.split(|c: char| !(c.is_alphanumeric() || c == '-' || c == '_'));
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}
