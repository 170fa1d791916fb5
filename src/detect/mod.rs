//! Text to findings. No I/O and no policy.

mod custom;
mod entity;
mod placeholder;

use std::ops::Range;
use std::sync::{Arc, LazyLock};

pub use custom::{Custom, CustomEntry, MAX_CUSTOM_PATTERNS};
pub use entity::{Entities, Entity, Severity, UnknownEntity};
pub use placeholder::{Numbering, Placeholder, Reveal, placeholder, placeholders, redact};

/// Where a value stands and which rule found it. It never holds the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub entity: Entity,
    pub rule: RuleId,
    pub span: Range<usize>,
}

/// Names a rule to the detector that gave it out: see [`Detector::rule`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RuleId(Source);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    BuiltIn(usize),
    Custom(usize),
    Known(usize),
}

/// What a report says of a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule<'a> {
    /// Stable, such as `github-token`, `email`, `custom` or `known-value`.
    pub id: &'static str,
    pub vendor: Option<&'static str>,
    pub severity: Severity,
    /// The name of a custom pattern, or the variable that holds a known value.
    pub name: Option<&'a str>,
}

/// A credential that is recognised wherever it turns up. Has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Known {
    pub name: String,
    pub value: String,
}

/// Cheap to build and to clone: a rule is compiled when a text first wakes it.
#[derive(Clone, Default)]
pub struct Detector {
    entities: Entities,
    custom: Arc<[Custom]>,
    known: Vec<Known>,
    exempt: Vec<String>,
}

const RULES: [(&str, Option<&str>, Entity, &str); 7] = [
    ("github-token", Some("GitHub"), Entity::Secret, r"(gh[pousr]_\w{36})"),
    ("anthropic-api-key", Some("Anthropic"), Entity::Secret, r"(sk-ant-[\w-]{32,})"),
    ("aws-access-key-id", Some("AWS"), Entity::Secret, r"(AKIA[A-Z2-7]{16})"),
    ("database-url", None, Entity::DbUri, r"(?:postgres|mysql)\w*://(\w+:\w+)@"),
    (
        "assignment",
        None,
        Entity::Secret,
        r#"(?i:password|secret|token|api_key)"? ?[=:] ?"?([a-zA-Z]*\d\w{7,})"#,
    ),
    ("email", None, Entity::Email, r"([\w.+-]+@[\w-]+\.[a-z]{2,})"),
    ("iban", None, Entity::Iban, r"\b([A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?\d{1,3})?)\b"),
];

impl Detector {
    pub fn new(entities: Entities) -> Self {
        Self { entities, ..Self::default() }
    }

    pub fn with_custom(self, custom: Arc<[Custom]>) -> Self {
        Self { custom, ..self }
    }

    /// Also finds these values with no name beside them, as `SECRET`.
    pub fn with_known(mut self, known: impl IntoIterator<Item = Known>) -> Self {
        self.known.extend(known);
        self
    }

    /// Never reports `value`, such as the token of shim's own proxy.
    pub fn with_exempt(mut self, value: &str) -> Self {
        self.exempt.push(value.to_owned());
        self
    }

    /// The findings in `text`: sorted, never overlapping, and never splitting a character.
    pub fn scan(&self, text: &[u8]) -> Vec<Finding> {
        static COMPILED: LazyLock<[regex::bytes::Regex; 7]> = LazyLock::new(|| {
            RULES.map(|rule| {
                regex::bytes::RegexBuilder::new(rule.3).unicode(false).build().expect("a valid rule")
            })
        });
        let mut found = Vec::new();
        let mut add = |entity, source, span| found.push(Finding { entity, rule: RuleId(source), span });
        for (index, known) in self.known.iter().enumerate() {
            for at in memchr::memmem::find_iter(text, &known.value) {
                add(Entity::Secret, Source::Known(index), at..at + known.value.len());
            }
        }
        for (index, regex) in COMPILED.iter().enumerate() {
            for value in regex.captures_iter(text).filter_map(|groups| groups.get(1)) {
                add(RULES[index].2, Source::BuiltIn(index), value.range());
            }
        }
        for (index, custom) in self.custom.iter().enumerate().filter(|(_, custom)| custom.score() >= 0.0) {
            custom.matches(text).for_each(|span| add(Entity::Custom, Source::Custom(index), span));
        }
        found.retain(|finding| {
            let value = &text[finding.span.clone()];
            self.entities.contains(finding.entity)
                && !value.starts_with(b"noreply@")
                && !self.exempt.iter().any(|exempt| exempt.as_bytes() == value)
        });
        found.sort_by_key(|finding| finding.span.start);
        found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
        found
    }

    /// The findings in `text`, which stood under the JSON key `key`.
    pub fn scan_under(&self, key: &str, text: &[u8]) -> Vec<Finding> {
        let joined = [key.as_bytes(), b": ", text].concat();
        let shift = key.len() + 2;
        let inside = self.scan(&joined).into_iter().filter(|finding| finding.span.start >= shift);
        inside
            .map(|found| Finding { span: found.span.start - shift..found.span.end - shift, ..found })
            .collect()
    }

    /// The rule behind a finding of this detector.
    pub fn rule(&self, finding: &Finding) -> Rule<'_> {
        let severity = if finding.entity.is_credential() { Severity::High } else { Severity::Medium };
        let (id, vendor, name) = match finding.rule.0 {
            Source::BuiltIn(index) => (RULES[index].0, RULES[index].1, None),
            Source::Custom(index) => ("custom", None, Some(self.custom[index].name())),
            Source::Known(index) => ("known-value", None, Some(self.known[index].name.as_str())),
        };
        Rule { id, vendor, severity, name }
    }
}

/// The bytes that identify a finding's value, however it was spaced, cased or encoded.
pub fn canonical(finding: &Finding, text: &[u8]) -> Vec<u8> {
    let value = &text[finding.span.clone()];
    match finding.entity {
        Entity::Email => value.to_ascii_lowercase(),
        Entity::Iban => value.iter().filter(|byte| byte.is_ascii_alphanumeric()).copied().collect(),
        _ => value.to_vec(),
    }
}
