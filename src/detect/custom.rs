//! Patterns and literals that a user names. They are checked when read and compiled when first used.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ast::ErrorKind;
use serde::{Deserialize, Serialize};

use super::{Rule, Severity};

/// Each pattern is one more pass over every text.
pub const MAX_CUSTOM_PATTERNS: usize = 32;
/// With `MAX_STATES`, this keeps compiling inside a hook's time.
const MAX_PATTERN_CHARS: usize = 256;
/// How many characters and classes a pattern may have once its counted repeats are written out.
const MAX_STATES: u64 = 5_000;
const MAX_NAME_CHARS: usize = 32;
const DEFAULT_SCORE: f64 = 0.5;

/// A `[[custom]]` table as it stands in a settings file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CustomEntry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub literal: Option<String>,
    /// Where two custom patterns overlap, the higher score wins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore_case: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_word: Option<bool>,
}

/// An entry that the engine is known to take.
#[derive(Clone, Deserialize)]
#[serde(try_from = "CustomEntry")]
pub struct Custom {
    entry: CustomEntry,
    source: String,
    /// Unicode classes cost milliseconds to compile, so only a pattern that needs them gets them.
    unicode: bool,
    regex: OnceLock<Regex>,
}

impl TryFrom<CustomEntry> for Custom {
    /// Why the entry cannot be used. It never quotes the pattern, which may be confidential.
    type Error = String;

    fn try_from(entry: CustomEntry) -> Result<Self, String> {
        let name = &entry.name;
        let well_named = name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.len() <= MAX_NAME_CHARS
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        if !well_named {
            return Err(format!(
                "a custom name is up to {MAX_NAME_CHARS} capital letters, digits and underscores, such as PROJECT_ID"
            ));
        }
        let (source, unicode) = checked(&entry).map_err(|why| format!("the custom pattern {name} {why}"))?;
        Ok(Self { entry, source, unicode, regex: OnceLock::new() })
    }
}

impl Custom {
    pub fn entry(&self) -> &CustomEntry {
        &self.entry
    }

    pub fn name(&self) -> &str {
        &self.entry.name
    }

    pub(super) fn rule(&self) -> Rule<'_> {
        Rule { id: "custom", vendor: None, severity: Severity::Medium, name: Some(self.name()) }
    }

    pub(super) fn score(&self) -> f64 {
        self.entry.score.unwrap_or(DEFAULT_SCORE)
    }

    pub(super) fn matches<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let regex = self.regex.get_or_init(|| {
            RegexBuilder::new(&self.source)
                .unicode(self.unicode)
                .case_insensitive(self.entry.ignore_case.unwrap_or(false))
                .size_limit(usize::MAX)
                .build()
                .expect("the pattern was parsed when it was read")
        });
        let whole_word = self.entry.whole_word.unwrap_or(self.entry.literal.is_some());
        regex.find_iter(text).map(|found| found.range()).filter(move |span| {
            !whole_word || !(splits_word(text, span.start) || splits_word(text, span.end))
        })
    }
}

fn splits_word(text: &[u8], at: usize) -> bool {
    const LONGEST_CHAR: usize = 4;
    let before = String::from_utf8_lossy(&text[at.saturating_sub(LONGEST_CHAR)..at]).chars().next_back();
    let after = String::from_utf8_lossy(&text[at..text.len().min(at + LONGEST_CHAR)]).chars().next();
    [before, after].iter().all(|side| side.is_some_and(|c| c.is_alphanumeric() || c == '_'))
}

/// The entry as a regular expression, and whether that needs Unicode mode.
fn checked(entry: &CustomEntry) -> Result<(String, bool), String> {
    let (typed, source) = match (&entry.pattern, &entry.literal) {
        (Some(pattern), None) => (pattern, pattern.clone()),
        (None, Some(literal)) => (literal, regex::escape(literal)),
        _ => return Err("needs either `pattern` or `literal`, and not both".into()),
    };
    if typed.chars().count() > MAX_PATTERN_CHARS {
        return Err(format!("is longer than {MAX_PATTERN_CHARS} characters"));
    }
    if entry.score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
        return Err("needs a `score` from 0 to 1".into());
    }
    // `\w` must take in `ş` as it does in Python, and `.` must not stop inside a character.
    let unicode = !source.is_ascii() || source.contains(r"\w") || parse(&source, false).is_err();
    let tree = parse(&source, unicode)?;
    if tree.properties().minimum_len().is_none_or(|length| length == 0) {
        return Err("matches empty text; make it match at least one character".into());
    }
    if states(&tree) > MAX_STATES {
        return Err("repeats too much; lower its counts, or use + in their place".into());
    }
    Ok((source, unicode))
}

fn parse(source: &str, unicode: bool) -> Result<regex_syntax::hir::Hir, String> {
    let (why, column) = match regex_syntax::ParserBuilder::new().unicode(unicode).build().parse(source) {
        Ok(tree) => return Ok(tree),
        Err(regex_syntax::Error::Parse(error)) => match error.kind() {
            ErrorKind::UnsupportedLookAround | ErrorKind::UnsupportedBackreference => {
                return Err("uses look-around or a backreference, which cannot run in linear time; \
                            use \\b or whole_word for its edges"
                    .into());
            }
            kind => (kind.to_string(), error.span().start.column),
        },
        Err(regex_syntax::Error::Translate(error)) => (error.kind().to_string(), error.span().start.column),
        Err(_) => return Err("is not a regular expression".into()),
    };
    Err(format!("is not a regular expression: {why}, at character {column}"))
}

fn states(tree: &regex_syntax::hir::Hir) -> u64 {
    use regex_syntax::hir::HirKind;
    let inner = tree.kind().subs().iter().map(states).fold(0, u64::saturating_add).max(1);
    match tree.kind() {
        HirKind::Repetition(repeat) => inner.saturating_mul(repeat.max.unwrap_or(repeat.min).max(1).into()),
        HirKind::Literal(literal) => literal.0.len() as u64,
        _ => inner,
    }
}
