//! Finds the values in a text and says what each is. It remembers the credentials that it is told to, so
//! that one which was seen with its name is found again without. They are in memory only, for one run.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;

use super::Catalog;
use super::origin::{Origin, file_of_line};
use crate::detect::{self, Detector, Entity, Finding, Known, Recall};
use crate::files;
use crate::project::dotenv::is_dotenv;
use crate::record::Value;

/// Far more credentials than a conversation meets. The search is built again for each text that adds one.
const MAX_REMEMBERED: usize = 1_000;
/// A longer value is a private key or a document, which is found by its shape.
const MAX_REMEMBERED_BYTES: usize = 4 << 10;
/// Of the files that are read for one masked text, and of each one's bytes.
const MAX_MASKED_FILES: usize = 32;
const MAX_MASKED_FILE_BYTES: u64 = 1 << 20;

/// The id of that rule.
const PRIVATE_KEY: &str = "private-key";

/// A keyed hash of a value.
pub type ValueKey = [u64; 2];
/// Gives the origin of the text at an offset.
pub type OriginAt<'a> = &'a dyn Fn(usize) -> Arc<Origin>;

/// A value on its way to an id. Has no `Debug`.
#[derive(Clone)]
pub struct Found {
    pub key: ValueKey,
    /// Its id is not set yet.
    pub value: Arc<Value>,
    /// Where it begins in the text.
    pub at: usize,
    /// It is a vendor's format, a private key or a known value. Any other credential is a guess from its name.
    pub is_certain: bool,
    known: Option<Arc<Known>>,
}

/// The credentials that a [`Finder`] remembers.
#[derive(Default)]
pub struct Memory(RwLock<Remembered>);

#[derive(Default)]
struct Remembered {
    recall: Recall,
    /// In the order of `recall`.
    values: Vec<Found>,
    keys: HashSet<ValueKey>,
}

impl Memory {
    /// It grows whenever a text that was scanned before may hold a value that was not found then.
    pub fn count(&self) -> usize {
        self.0.read().values.len()
    }

    pub fn remember<'a>(&self, found: impl IntoIterator<Item = &'a Found>) {
        for (found, known) in found.into_iter().filter_map(|found| Some((found, found.known.as_ref()?))) {
            let remembered = &mut *self.0.write();
            if remembered.values.len() < MAX_REMEMBERED && remembered.keys.insert(found.key) {
                remembered.recall.add(Known::clone(known));
                remembered.values.push(Found { is_certain: true, known: None, ..found.clone() });
            }
        }
    }

    /// Whether `text` holds a value that was added after the first `count`.
    pub fn has_news_in(&self, text: &str, count: usize) -> bool {
        self.0.read().recall.find(text.as_bytes()).iter().any(|(index, _)| *index >= count)
    }

    /// `name` without the remembered values in it.
    pub fn scrub(&self, name: &str) -> String {
        let hits = self.0.read().recall.find(name.as_bytes());
        let values = hits.into_iter().filter_map(|(_, span)| name.get(span));
        values.fold(name.to_owned(), |name, value| name.replace(value, "<SECRET>"))
    }
}

pub struct Finder<'a> {
    pub catalog: &'a Catalog,
    pub detector: &'a Detector,
    pub memory: &'a Memory,
}

impl Finder<'_> {
    /// The values in `text`, which stood under the JSON key `key`, that the allowlist does not excuse.
    /// `file` is the one that all of it is from, whose name may give a credential away.
    pub fn find(&self, key: &str, text: &str, file: Option<&Path>, origin: OriginAt<'_>) -> Vec<Found> {
        let (detector, bytes) = (self.detector, text.as_bytes());
        let findings = match file {
            Some(file) => detector.scan_file_under(file, key, bytes),
            None => detector.scan_under(key, bytes),
        };
        let (mut found, mut is_recalled) = (Vec::new(), vec![false; findings.len()]);
        {
            let remembered = self.memory.0.read();
            for (index, span) in remembered.recall.find(bytes) {
                let next = findings.partition_point(|finding| finding.span.end <= span.start);
                match findings.get(next) {
                    Some(finding) if finding.span.start < span.end && finding.entity.is_credential() => {
                        is_recalled[next] = true
                    }
                    _ => found.push(Found { at: span.start, ..remembered.values[index].clone() }),
                }
            }
        }
        // A file of customers has thousands of values under one rule.
        let mut by_rule = HashMap::default();
        for (finding, is_recalled) in findings.iter().zip(is_recalled) {
            let (at, origin) = (finding.span.start, origin(finding.span.start));
            if (self.catalog.setup.allows)(detector, finding, bytes, origin.file.as_deref()) {
                continue;
            }
            if finding.entity.is_credential() {
                let credential = self.credential(finding, key, text, &origin);
                found.push(Found { is_certain: credential.is_certain || is_recalled, ..credential });
                continue;
            }
            let value =
                by_rule.entry(finding.rule).or_insert_with(|| Arc::new(self.describe(finding))).clone();
            let key = self.key(Some(finding.entity), &detect::canonical(finding, bytes));
            found.push(Found { key, value, at, is_certain: false, known: None });
        }
        found
    }

    /// Where hooks masked a credential in `text`, remembers those in the file that it came from. The value
    /// itself never passed here, and a later command may print it bare.
    pub fn remember_masked(&self, text: &str, origin: OriginAt<'_>) {
        let project = &self.catalog.setup.project;
        let masks = detect::placeholders(text.as_bytes()).filter(|mask| mask.entity.is_credential());
        let mut paths = BTreeSet::new();
        for at in masks.map(|mask| mask.span.start) {
            match file_of_line(text, at, project) {
                Some(file) => drop(paths.insert(file)),
                None => paths.extend(origin(at).likely_files(project)),
            }
            if paths.len() >= MAX_MASKED_FILES {
                break;
            }
        }
        for path in paths {
            let Some(content) = files::read_small(&path, MAX_MASKED_FILE_BYTES) else { continue };
            let origin = Arc::new(Origin::of_file(path));
            self.memory.remember(&self.find("", &content, origin.file.as_deref(), &|_| origin.clone()));
        }
    }

    fn credential(&self, finding: &Finding, key: &str, text: &str, origin: &Origin) -> Found {
        let Self { catalog, detector, .. } = self;
        let (at, mut plain) = (finding.span.start, detect::canonical(finding, text.as_bytes()));
        let whole = detector.known(finding);
        // A piece of a known value is that value.
        if let Some(whole) =
            whole.filter(|whole| memchr::memmem::find(whole.value.as_bytes(), &plain).is_some())
            && detector.rule(finding).id != PRIVATE_KEY
        {
            plain = whole.value.clone().into_bytes();
        }
        let mut value = self.describe(finding);
        let is_telling = |finding: &Finding| {
            let rule = detector.rule(finding);
            rule.vendor.is_some() || rule.id == PRIVATE_KEY || detector.known(finding).is_some()
        };
        // A database login hides whatever else its password is.
        let is_certain = is_telling(finding)
            || finding.entity == Entity::DbUri && detector.scan(&plain).iter().any(is_telling)
            || origin.file.as_deref().is_some_and(is_dotenv);
        let under_key = (at == 0 && detect::is_variable(key)).then_some(key);
        value.variable =
            detect::variable_at(text.as_bytes(), at).or(under_key).map(|name| catalog.label(name));
        let home = whole.and_then(|whole| self.home_of(whole)).or(origin.file.as_deref()).map(Path::to_owned);
        let file = home.or_else(|| file_of_line(text, at, &catalog.setup.project));
        value.file = file.map(|file| catalog.path_label(&file));
        let is_to_remember = whole.is_none() && plain.len() <= MAX_REMEMBERED_BYTES;
        let known = str::from_utf8(&plain).ok().filter(|_| is_to_remember);
        let known = known.and_then(|found| Known::of("", finding.entity, found)).map(Arc::new);
        // A credential is one value whichever rule finds it.
        Found { key: self.key(None, &plain), value: Arc::new(value), at, is_certain, known }
    }

    fn home_of(&self, known: &Known) -> Option<&Path> {
        self.catalog.setup.credentials.iter().find(|credential| credential.known == *known)?.file.as_deref()
    }

    fn describe(&self, finding: &Finding) -> Value {
        let rule = self.detector.rule(finding);
        Value {
            id: 0,
            entity: finding.entity,
            rule: rule.id.into(),
            vendor: rule.vendor.map(Into::into),
            name: rule.name.map(|name| self.catalog.label(name)),
            variable: None,
            file: None,
        }
    }

    fn key(&self, kind: Option<Entity>, plain: &[u8]) -> ValueKey {
        self.catalog.keys.each_ref().map(|key| key.hash_one((kind, plain)))
    }
}
