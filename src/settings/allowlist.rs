//! Findings that a person has excused: by rule, by path, or by a keyed hash of the value.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use aws_lc_rs::hmac;
use globset::{GlobBuilder, GlobSet};
use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::detect::{Entity, Rule};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::files;

const HASH_PREFIX: &str = "hmac-sha256:";
const HASH_DIGITS: usize = 64;

/// An `[[allowlist]]` table as written. A finding is excused when every condition given holds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conditions {
    /// A rule's id, an entity, or the name of a custom pattern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// A pattern as in `.gitignore`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_hash: Option<String>,
    /// The last day, in UTC, on which the entry holds.
    #[serde(default, deserialize_with = "date", skip_serializing_if = "Option::is_none")]
    pub expires: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Conditions {
    pub fn has_expired(&self) -> bool {
        self.expires
            .is_some_and(|last| last < jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date())
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.rule.as_ref().map(|rule| format!("rule {rule}")),
            self.path.as_ref().map(|path| format!("path {path}")),
            self.value_hash.as_ref().map(|_| "one value".to_owned()),
            self.expires.map(|last| format!("until {last}")),
        ];
        formatter.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// TOML has dates of its own, and people also quote them.
fn date<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    let written = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    written.parse().map(Some).map_err(|_| de::Error::custom("expected a date such as 2027-06-30"))
}

/// Conditions that are known to make sense.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Conditions")]
pub struct Entry {
    pub conditions: Conditions,
    compiled: OnceLock<GlobSet>,
}

impl TryFrom<Conditions> for Entry {
    type Error = String;

    fn try_from(conditions: Conditions) -> Result<Self, String> {
        if conditions.rule.is_none() && conditions.path.is_none() && conditions.value_hash.is_none() {
            return Err("an allowlist entry needs `rule`, `path` or `value_hash`".into());
        }
        if let Some(hash) = &conditions.value_hash {
            let digits = hash.strip_prefix(HASH_PREFIX).unwrap_or_default();
            if digits.len() != HASH_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Err("`value_hash` is not a hash; make one with `shim config --allow-value`".into());
            }
        }
        if let Some(pattern) = &conditions.path {
            globs(pattern).map_err(|error| format!("`path` is not a pattern: {}", error.kind()))?;
        }
        Ok(Self { conditions, compiled: OnceLock::new() })
    }
}

/// A pattern matches a file or any folder above it.
fn globs(pattern: &str) -> Result<[globset::Glob; 2], globset::Error> {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    let anywhere = if pattern.contains('/') { "" } else { "**/" };
    let glob =
        |below| GlobBuilder::new(&format!("{anywhere}{pattern}{below}")).literal_separator(true).build();
    Ok([glob("")?, glob("/**")?])
}

/// The entries of one file, with what they need to be checked.
#[derive(Clone)]
struct List {
    entries: Vec<Entry>,
    /// The folder that relative patterns start from.
    root: PathBuf,
    key: Option<HashKey>,
}

#[derive(Clone, Default)]
pub struct Allowlist {
    lists: Vec<List>,
    expired: Vec<Conditions>,
}

impl Allowlist {
    pub(super) fn of_user(entries: Vec<Entry>, environment: &Environment) -> Result<Self> {
        let hashed = entries.iter().any(|entry| entry.conditions.value_hash.is_some());
        let key = if hashed { HashKey::of_user(environment)? } else { None };
        let mut allowlist = Self::default();
        allowlist.add(entries, environment.cwd(), key);
        Ok(allowlist)
    }

    pub(super) fn add(&mut self, entries: Vec<Entry>, root: &Path, key: Option<HashKey>) {
        let (expired, entries): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.conditions.has_expired());
        self.expired.extend(expired.into_iter().map(|entry| entry.conditions));
        if !entries.is_empty() {
            self.lists.push(List { entries, root: root.to_owned(), key });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lists.is_empty()
    }

    /// Entries whose last day has passed. They excuse nothing.
    pub fn expired(&self) -> &[Conditions] {
        &self.expired
    }

    /// Whether an entry excuses the canonical `value`, which `rule` found in the file `path`.
    pub fn allows(&self, entity: Entity, rule: Rule, path: Option<&Path>, value: &[u8]) -> bool {
        self.lists.iter().any(|list| {
            let hash = list.key.as_ref().map(|key| key.hash(value));
            list.entries.iter().any(|Entry { conditions, compiled }| {
                conditions.rule.as_ref().is_none_or(|name| names_rule(name, entity, rule))
                    && (conditions.value_hash.is_none() || conditions.value_hash == hash)
                    && conditions.path.as_ref().is_none_or(|pattern| {
                        let globs = compiled.get_or_init(|| {
                            globs(pattern).and_then(GlobSet::new).unwrap_or_else(|_| GlobSet::empty())
                        });
                        path.is_some_and(|path| matches_path(globs, &list.root, path))
                    })
            })
        })
    }
}

/// Whether `name`, as a person typed it, means this rule.
pub fn names_rule(name: &str, entity: Entity, rule: Rule) -> bool {
    [rule.id, entity.name()].into_iter().chain(rule.name).any(|known| known.eq_ignore_ascii_case(name))
}

fn matches_path(globs: &GlobSet, root: &Path, path: &Path) -> bool {
    // `fixtures/../.env` must not pass for a fixture.
    let full = files::resolve(root, path);
    globs.is_match(full.strip_prefix(root).unwrap_or(&full))
}

/// The key of value hashes. A plain hash of a phone number or a password could be reversed by guessing.
#[derive(Clone)]
pub struct HashKey(hmac::Key);

impl HashKey {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    fn path(environment: &Environment) -> PathBuf {
        environment.state_dir().join("allowlist.key")
    }

    /// The user's key, if one was ever made.
    pub fn of_user(environment: &Environment) -> Result<Option<Self>> {
        let path = Self::path(environment);
        match std::fs::read(&path) {
            Ok(secret) => Ok(Some(Self::new(&secret))),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Failure::file(Code::SettingsUnreadable, "read", &path, &cause)),
        }
    }

    /// The user's key, made on first use.
    pub fn of_user_or_new(environment: &Environment) -> Result<Self> {
        if let Some(key) = Self::of_user(environment)? {
            return Ok(key);
        }
        let (path, secret) = (Self::path(environment), random_secret());
        files::create_private(&path, secret.as_bytes())
            .map_err(|cause| Failure::file(Code::SettingsUnwritable, "write", &path, &cause))?;
        Ok(Self::new(secret.as_bytes()))
    }

    /// What `value_hash` holds for the canonical `value`.
    pub fn hash(&self, value: &[u8]) -> String {
        format!("{HASH_PREFIX}{}", hex(hmac::sign(&self.0, value).as_ref()))
    }
}

pub fn random_secret() -> String {
    let random = aws_lc_rs::rand::generate::<[u8; 16]>(&aws_lc_rs::rand::SystemRandom::new());
    hex(&random.expect("the system has a source of randomness").expose())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
