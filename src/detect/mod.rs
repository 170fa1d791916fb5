//! Text to findings. No I/O and no policy. `docs/detector.md` says what is found and why.
//!
//! Each recogniser makes one cheap pass for its anchors and reads a bounded stretch around each, so
//! time is linear. They all run again on the text with its escapes undone, and `overlap` then
//! settles which findings stand.

mod bytes;
mod canonical;
mod custom;
mod encoded;
mod entity;
mod escapes;
mod file_name;
mod keywords;
mod known;
mod neighbours;
mod overlap;
mod personal;
mod placeholder;
mod rule;
mod secret;
mod table;
mod variable;
mod word_diff;
mod words;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use strum::VariantArray;

pub use canonical::canonical;
pub use custom::{Custom, CustomEntry, MAX_CUSTOM_PATTERNS};
pub use encoded::base64_forms;
pub use entity::{Entities, Entity, Severity, UnknownEntity};
pub use escapes::unescaped;
pub use file_name::is_key_store;
pub use known::{Known, Recall};
pub use personal::is_reserved;
pub use placeholder::{Numbering, Placeholder, Reveal, placeholder, placeholders, redact};
pub use rule::{Finding, Rule, RuleId};
pub use variable::{is_variable, variable_at};

use known::KnownValues;
use rule::{General, Source};
use words::{WordList, words_backwards};

/// A Kubernetes secret that holds a Docker login is base64 inside base64.
const MAX_BASE64_DEPTH: u8 = 2;
/// Each look uncovers one more value in a chain of them that run into each other.
const MAX_SECOND_LOOKS: usize = 4;
/// A JSON key says something of a short value, and nothing of a document.
const MAX_KEYED_VALUE: usize = 4096;

/// Cheap to build and to clone: a rule is compiled when a text first wakes it.
#[derive(Clone, Default)]
pub struct Detector {
    entities: Entities,
    custom: Arc<[Custom]>,
    known: KnownValues,
    exempt: Vec<String>,
    exempt_variables: Vec<&'static str>,
    root: PathBuf,
}

impl Detector {
    pub fn new(entities: Entities) -> Self {
        Self { entities, ..Self::default() }
    }

    pub fn with_custom(self, custom: Arc<[Custom]>) -> Self {
        Self { custom, ..self }
    }

    /// Also finds these values with no name beside them, as `SECRET`.
    pub fn with_known(self, known: impl IntoIterator<Item = Known>) -> Self {
        Self { known: self.known.with(known), ..self }
    }

    /// The top of the project. The names of the folders above it say nothing of a file.
    pub fn with_root(self, root: &Path) -> Self {
        Self { root: root.to_owned(), ..self }
    }

    /// Never reports `value`, the token of shim's own proxy: bare, or as the proxy's login.
    pub fn with_exempt(mut self, value: &str) -> Self {
        let login = format!("{}:{value}", secret::PROXY_USER);
        self.exempt.extend([value.to_owned(), encoded::encode(login.as_bytes()), login]);
        self
    }

    /// Never reports what is assigned to one of these variables.
    pub fn with_exempt_variables(self, names: &[&'static str]) -> Self {
        Self { exempt_variables: names.to_vec(), ..self }
    }

    /// The findings in `text`: sorted, never overlapping, and never splitting a character.
    pub fn scan(&self, text: &[u8]) -> Vec<Finding> {
        self.conclude(text, self.candidates(text, 0))
    }

    /// The findings in `text`, which stood under the JSON key `key`.
    pub fn scan_under(&self, key: &str, text: &[u8]) -> Vec<Finding> {
        self.conclude(text, self.candidates_under(key, text))
    }

    /// The findings in `text`, which is the content of the file `path`, with or without line numbers.
    /// A value alone in a file named for it is found, and a made-up password in a test is not.
    pub fn scan_file(&self, path: &Path, text: &[u8]) -> Vec<Finding> {
        self.scan_file_under(path, "", text)
    }

    /// The same for a string under the JSON key `key`, in a tool's call or result about that file.
    pub fn scan_file_under(&self, path: &Path, key: &str, text: &[u8]) -> Vec<Finding> {
        /// Under other keys a client keeps its own remarks, such as `"type": "create"`.
        static CONTENT: WordList =
            WordList::new("content contents text stdout output result file string str display llm");
        let mut found = self.candidates_under(key, text);
        if words_backwards(key.as_bytes()).next().is_none_or(|word| CONTENT.has(word)) {
            secret::find_in_file(path.as_os_str().as_encoded_bytes(), text, &mut found);
        }
        let mut found = self.conclude(text, found);
        if !found.is_empty() && file_name::is_test(path, &self.root) {
            found.retain(|finding| match finding.entity {
                Entity::Email => !personal::is_made_up_address(&text[finding.span.clone()]),
                _ => !secret::is_made_up(finding, text),
            });
        }
        found
    }

    /// A finding for all of a file that holds keys in a form that is not text. `head` is how it starts.
    pub fn key_file(&self, path: &Path, head: &[u8]) -> Option<Finding> {
        let holds_keys = is_key_store(path) || secret::is_binary_key(head);
        (holds_keys && !head.is_empty() && self.entities.contains(Entity::Secret))
            .then(|| Finding::new(General::KeyFile, 0..head.len()))
    }

    fn candidates_under(&self, key: &str, text: &[u8]) -> Vec<Finding> {
        let mut found = self.candidates(text, 0);
        let is_one_value = text.len() <= MAX_KEYED_VALUE && !text.trim_ascii_end().contains(&b'\n');
        if is_one_value && self.exempt_variables.contains(&key) {
            return Vec::new();
        }
        if !is_one_value || key.is_empty() {
            return found;
        }
        secret::under_name(key.as_bytes(), text, &mut found);
        if !found.is_empty() || bytes::DIGIT.any(text) {
            // The key can speak for a number (`phone`) or against it (`version`), or name a vendor.
            let label = format!("{key}: ");
            found.retain(|finding| finding.entity.is_credential() || finding.entity == Entity::Custom);
            for mut finding in self.candidates(&[label.as_bytes(), text].concat(), 0) {
                if finding.span.start >= label.len() && finding.rule.0 != General::Assignment.into() {
                    finding.span = finding.span.start - label.len()..finding.span.end - label.len();
                    found.push(finding);
                }
            }
        }
        found
    }

    /// The rule behind a finding of this detector.
    pub fn rule(&self, finding: &Finding) -> Rule<'_> {
        match finding.rule.0 {
            Source::General(general) => general.rule(),
            Source::Format(index) => secret::formats()[index].rule(),
            Source::Cued(index) => secret::cued_formats()[index].rule(),
            Source::Known(index) => self.known.rule(index),
            Source::Custom(index) => self.custom[index].rule(),
        }
    }

    /// What every recogniser makes of `text`, as it stands and with its escapes undone.
    fn candidates(&self, text: &[u8], depth: u8) -> Vec<Finding> {
        let mut found = self.recognise(text, depth);
        escapes::see_through(text, &mut found, |plain| self.recognise(plain, depth));
        word_diff::see_through(text, &mut found, |side| self.recognise(side, depth));
        found
    }

    fn recognise(&self, text: &[u8], depth: u8) -> Vec<Finding> {
        let mut found = Vec::new();
        let names = keywords::names(text);
        table::find(text, &names, &mut found);
        if self.entities.iter().any(Entity::is_credential) {
            let opaque = secret::opaque_runs(text);
            secret::find(text, &names, &opaque, &mut found);
            self.known.find(text, &mut found);
            if depth < MAX_BASE64_DEPTH {
                encoded::find(text, &opaque, &mut found, |plain| {
                    self.settle(plain, self.candidates(plain, depth + 1))
                });
            }
        }
        // One author's address must not hide a whole source map, so base64 is read for credentials alone.
        if depth > 0 {
            found.retain(|finding| finding.entity.is_credential());
            return found;
        }
        personal::find(text, self.entities, &mut found);
        if self.entities.contains(Entity::Custom) {
            for (index, custom) in self.custom.iter().enumerate() {
                found.extend(custom.matches(text).map(|span| Finding::new(Source::Custom(index), span)));
            }
        }
        found
    }

    /// The findings among `candidates`, and those that come to light once they are masked.
    fn conclude(&self, text: &[u8], candidates: Vec<Finding>) -> Vec<Finding> {
        let mut found = self.settle(text, candidates);
        for _ in 0..MAX_SECOND_LOOKS {
            let more =
                neighbours::uncovered(text, &found, |masked| self.settle(masked, self.candidates(masked, 0)));
            if more.is_empty() {
                break;
            }
            found.extend(more);
            found = self.settle(text, found);
        }
        found
    }

    fn settle(&self, text: &[u8], mut found: Vec<Finding>) -> Vec<Finding> {
        found.retain(|finding| self.entities.contains(finding.entity) && !self.is_exempt(finding, text));
        overlap::settle(text, found, &self.custom)
    }

    fn is_exempt(&self, finding: &Finding, text: &[u8]) -> bool {
        self.exempt.iter().any(|exempt| exempt.as_bytes() == canonical(finding, text))
            || variable_at(text, finding.span.start).is_some_and(|name| self.exempt_variables.contains(&name))
    }
}

/// Every built-in rule.
pub fn rules() -> impl Iterator<Item = Rule<'static>> {
    let vendors = secret::formats().iter().chain(secret::cued_formats()).map(secret::Format::rule);
    General::VARIANTS.iter().copied().map(General::rule).chain(vendors)
}
