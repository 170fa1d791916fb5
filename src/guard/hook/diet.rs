//! Ways to make a tool's result shorter without cutting or summarising it.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::json::Document;
use crate::settings::Transform;

/// `text` after the `transforms`, if they made it shorter.
pub fn shrunk(text: &str, transforms: &[Transform]) -> Option<String> {
    transforms.iter().fold(None, |shorter: Option<String>, transform| {
        let current = shorter.as_deref().unwrap_or(text);
        let next = match transform {
            Transform::Json => compact_json(current),
            Transform::Html => bare_html(current),
            Transform::Whitespace => trimmed_lines(current),
        };
        next.filter(|next| next.len() < current.len()).or(shorter)
    })
}

/// Drops the white space between tokens. Number literals, key order and equal keys all stay.
fn compact_json(text: &str) -> Option<String> {
    let json = text.trim_ascii();
    if !json.starts_with(['{', '[']) || Document::parse(json.as_bytes()).is_err() {
        return None;
    }
    let (mut quoted, mut escaped) = (false, false);
    let mut compact = json.as_bytes().to_vec();
    compact.retain(|&byte| {
        quoted ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        quoted || !byte.is_ascii_whitespace()
    });
    String::from_utf8(compact).ok().filter(|compact| compact.len() < json.len())
}

/// Drops what a reader of a page never sees: scripts, styles, drawings and comments.
fn bare_html(text: &str) -> Option<String> {
    static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?is-u)<!--.*?-->|<script\b.*?</script\s*>|<style\b.*?</style\s*>|<svg\b.*?</svg\s*>";
        Regex::new(pattern).expect("a valid pattern")
    });
    let starts =
        |tag: &str| text.trim_start().get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    let is_page = starts("<!doctype html") || starts("<html");
    is_page.then(|| String::from_utf8(UNSEEN.replace_all(text.as_bytes(), b"").into_owned()).ok())?
}

fn trimmed_lines(text: &str) -> Option<String> {
    let lines = text.split_inclusive('\n').flat_map(|line| {
        let (content, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
        [content.trim_end_matches([' ', '\t']), ending]
    });
    Some(lines.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_every_token() {
        let json = "{\n  \"a b\": 1.50e3,\n  \"a b\": [ \"x \\\" y\\\\\", \"ç z\" ]\n}\n";
        assert_eq!(shrunk(json, &[Transform::Json]).unwrap(), r#"{"a b":1.50e3,"a b":["x \" y\\","ç z"]}"#);
    }

    #[test]
    fn what_is_not_json_or_is_compact_stays() {
        for text in ["[warn] a b", "{ a: 1 }", "{\"a\":1}\n", "{\"a\": 1}\n{\"a\": 2}"] {
            assert_eq!(shrunk(text, &[Transform::Json]), None, "{text}");
        }
    }

    #[test]
    fn html_and_whitespace_go_only_on_request() {
        let page = "<!DOCTYPE html><style>p{}</style><p>Hi  \r\n<!-- x --><SCRIPT>a()</script>you</p>\t\n";
        assert_eq!(shrunk(page, &[Transform::Json]), None);
        let both = [Transform::Html, Transform::Whitespace];
        assert_eq!(shrunk(page, &both).unwrap(), "<!DOCTYPE html><p>Hi\r\nyou</p>\n");
    }
}
