//! Text made fit for a terminal: untrusted names, grouped numbers and wrapped sentences.

use std::path::Path;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::environment::Environment;

/// Reports are laid out for this many columns.
pub const WIDTH: usize = 80;

/// `text` with every character that could steer a terminal or reorder a line shown as an escape.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A variant of an enum, as settings and JSON spell it.
pub fn word(variant: impl serde::Serialize) -> String {
    serde_json::to_string(&variant).unwrap_or_default().replace('"', "")
}

/// `text` made printable and at most `columns` wide. The middle goes, since both ends of a path matter.
pub fn clipped(text: &str, columns: usize) -> String {
    let text = printable(text);
    if text.width() <= columns {
        return text;
    }
    fn take(chars: impl Iterator<Item = char>, columns: usize) -> Vec<char> {
        let mut used = 0;
        chars
            .take_while(|c| {
                used += c.width().unwrap_or(0);
                used <= columns
            })
            .collect()
    }
    let room = columns.saturating_sub(1);
    let head = take(text.chars(), room / 3);
    let tail = take(text.chars().rev(), room - room / 3);
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `a, b and 3 more`: the first `shown` of `items`, and a count of the rest.
pub fn some_of(
    items: impl IntoIterator<Item: ToString, IntoIter: ExactSizeIterator>,
    shown: usize,
) -> String {
    let items = items.into_iter();
    let rest = items.len().saturating_sub(shown);
    let list = items.take(shown).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if rest == 0 { list } else { format!("{list} and {rest} more") }
}

/// `$1,234.50`, with more places where cents would hide the amount: `$0.0042`.
pub fn dollars(amount: f64) -> String {
    let sign = if amount < 0.0 { "-" } else { "" };
    match amount.abs() {
        0.0 => "$0.00".to_owned(),
        size @ ..0.000_05 => format!("{sign}${size:.6}"),
        size @ ..0.009_95 => format!("{sign}${size:.4}"),
        size @ ..0.099_5 => format!("{sign}${size:.3}"),
        size => {
            let cents = (size * 100.0).round() as u64;
            format!("{sign}${}.{:02}", grouped(cents / 100), cents % 100)
        }
    }
}

/// `850 ms`, `4.2 s`, `6 min 10 s`, `2 h 5 min`.
pub fn duration(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    match seconds {
        ..0.9995 => format!("{:.0} ms", seconds * 1e3),
        ..59.95 => format!("{seconds:.1} s"),
        _ if whole < 3600 => format!("{} min {} s", whole / 60, whole % 60),
        _ => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// `512 B`, `1.5 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_950 => format!("{:.1} KB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `1 request`, `2 requests`, `3 misses`.
pub fn counted(number: u64, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e']) => format!("{} {stem}ies", grouped(number)),
        _ if noun.ends_with('s') => format!("{} {noun}es", grouped(number)),
        _ => format!("{} {noun}s", grouped(number)),
    }
}

/// `text` made printable and broken at spaces, for a line that already holds `indent` columns.
pub fn wrapped(text: &str, indent: usize) -> String {
    let options = textwrap::Options::new(WIDTH.saturating_sub(indent))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).join(&format!("\n{:indent$}", ""))
}

/// `path` as a person would type it.
pub fn shown(path: &Path, environment: &Environment) -> String {
    let (cwd, home) = (environment.cwd(), environment.home());
    let short = match (path.strip_prefix(cwd), path.strip_prefix(home)) {
        (Ok(inside), _) if !home.starts_with(cwd) => inside.to_owned(),
        (_, Ok(inside)) => Path::new("~").join(inside),
        _ => path.to_owned(),
    };
    printable(&short.to_string_lossy())
}

/// How a check or a command went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Pass,
    Warn,
    Fail,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_direction_marks_are_shown_not_obeyed() {
        assert_eq!(printable("a\x1b[2Jb\n\u{202e}ç"), "a\\u{1b}[2Jb\\n\\u{202e}ç");
    }

    #[test]
    fn clipping_counts_columns_and_keeps_both_ends() {
        assert_eq!(clipped("src/some/long/path/main.rs", 13), "src/…/main.rs");
        assert!(clipped(&"界".repeat(30), 11).width() <= 11);
    }

    #[test]
    fn counts_are_grouped_and_plural() {
        assert_eq!(counted(1_234_567, "miss"), "1,234,567 misses");
        assert_eq!(counted(2, "reply"), "2 replies");
        assert_eq!(counted(0, "key"), "0 keys");
    }
}
