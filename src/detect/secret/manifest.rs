//! The `data` of a Kubernetes Secret in YAML, whose values are credentials whatever their names.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, line_number_length};
use crate::detect::rule::General;

/// How far from `kind` the `data` may stand. `kubectl` prints it just before.
const REACH: usize = 16 << 10;
const MAX_LINES: usize = 100;
/// The base64 of five bytes.
const MIN_VALUE: usize = 8;

struct Line<'a> {
    /// A list's dash counts as indentation.
    indent: usize,
    opens_item: bool,
    content: &'a [u8],
    end: usize,
}

impl<'a> Line<'a> {
    fn of(text: &'a [u8], span: Range<usize>) -> Self {
        let line = text[span.clone()].trim_ascii_end();
        let unnumbered = &line[line_number_length(line)..];
        let item = unnumbered.trim_ascii_start().strip_prefix(b"- ");
        let content = item.unwrap_or(unnumbered).trim_ascii_start();
        Self {
            indent: unnumbered.len() - content.len(),
            opens_item: item.is_some(),
            content,
            end: span.start + line.len(),
        }
    }

    /// Whether this line is outside the object whose `kind` has this indentation.
    fn leaves(&self, indent: usize) -> bool {
        let is_another =
            self.content.starts_with(b"---") || self.indent == indent && self.content.starts_with(b"kind:");
        !self.content.is_empty() && (self.indent < indent || is_another)
    }

    fn base64_value(&self) -> Option<Range<usize>> {
        let value = self.content[memchr::memchr(b':', self.content)? + 1..].trim_ascii_start();
        let is_base64 = value.len() >= MIN_VALUE
            && value.len().is_multiple_of(4)
            && const { ALNUM.and("+/=") }.all(value);
        is_base64.then(|| self.end - value.len()..self.end)
    }
}

pub fn find(text: &[u8], found: &mut Vec<Finding>) {
    static KIND: LazyLock<Finder> = LazyLock::new(|| Finder::new("kind: Secret"));
    let ends_line = |&at: &usize| matches!(text.get(at + KIND.needle().len()), None | Some(b'\n' | b'\r'));
    for at in KIND.find_iter(text).filter(ends_line) {
        let mut in_data = None;
        for line in object_around(text, at) {
            if line.content == b"data:" {
                in_data = Some(line.indent);
            } else if in_data.is_some_and(|indent| line.indent > indent) {
                found.extend(line.base64_value().map(|span| Finding::new(General::Assignment, span)));
            } else {
                in_data = None;
            }
        }
    }
}

/// The other lines of the object whose `kind` stands at `at`, in order.
fn object_around(text: &[u8], at: usize) -> Vec<Line<'_>> {
    let (floor, ceiling) = (at.saturating_sub(REACH), text.len().min(at + REACH));
    let line_at = |at: usize| {
        let start = memchr::memrchr(b'\n', &text[floor..at]).map_or(floor, |newline| floor + newline + 1);
        start..memchr::memchr(b'\n', &text[at..ceiling]).map_or(ceiling, |newline| at + newline)
    };
    let own = line_at(at);
    let kind = Line::of(text, own.clone());
    let opens_sibling = |line: &Line<'_>| line.opens_item && line.indent == kind.indent;
    let before = std::iter::successors(Some(own.clone()), |span| {
        (span.start > floor).then(|| line_at(span.start - 1))
    });
    let after = std::iter::successors(Some(own), |span| (span.end < ceiling).then(|| line_at(span.end + 1)));
    let mut lines = Vec::new();
    for line in before.skip(1).take(MAX_LINES).map(|span| Line::of(text, span)) {
        if line.leaves(kind.indent) || opens_sibling(lines.last().unwrap_or(&kind)) {
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    let after = after.skip(1).take(MAX_LINES).map(|span| Line::of(text, span));
    lines.extend(after.take_while(|line| !line.leaves(kind.indent) && !opens_sibling(line)));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<&str> {
        let mut found = Vec::new();
        find(text.as_bytes(), &mut found);
        found.into_iter().map(|finding| &text[finding.span]).collect()
    }

    #[test]
    fn only_a_secrets_own_data_is_taken() {
        let list = "items:\n- data:\n    a: Y29uZmln\n  kind: ConfigMap\n- data:\n    b: aGlkZGVu\n  kind: Secret\n  metadata:\n    name: database\n- data:\n    c: Y29uZmln\n";
        assert_eq!(values(list), ["aGlkZGVu"]);
        assert_eq!(
            values(
                "kind: Secret\r\ndata:\r\n  b: aGlkZGVu\r\n  c: ${VALUE}\r\n---\r\ndata:\r\n  d: Y29uZmln"
            ),
            ["aGlkZGVu"]
        );
        assert_eq!(values("kind: SecretStore\ndata:\n  b: Y29uZmln\n"), [""; 0]);
    }
}
