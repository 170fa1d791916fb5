//! The values that a conversation has met, as keyed hashes: their numbers, and what was done about them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use aws_lc_rs::hmac;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::inherited;
use crate::detect::Entity;
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::hook::{Action, FORMAT};
use crate::record::store::hooks::{open_shared, read_or_empty, shared_line, unwritable};
use crate::settings::allowlist::random_secret;

/// About a million values. Every event with a finding reads the whole table.
const MAX_BYTES: usize = 32 << 20;
/// Set beside the bits of the actions: a person typed the value, and it was sent.
const TYPED: u16 = 1 << 15;
/// The model wrote the value in a call, before it was ever masked.
const WRITTEN: u16 = 1 << 14;
/// The hash is of a stretch of a longer credential.
const STRETCH: u16 = 1 << 13;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(u64);

/// Its placeholder's number (0 for none), and a bit for each action that has been counted.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Entry(u32, u16);

/// What one process adds.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Line {
    v: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    entries: Vec<(Hash, Entry)>,
    highest: BTreeMap<Entity, u32>,
    /// Placeholders that already stood in some text. shim never issues these.
    taken: BTreeSet<(Entity, u32)>,
    /// The transcript has been read for inherited placeholders.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    inherited: bool,
}

pub struct Values {
    file: File,
    path: PathBuf,
    key: hmac::Key,
    entries: HashMap<Hash, Entry>,
    highest: BTreeMap<Entity, u32>,
    taken: BTreeSet<(Entity, u32)>,
    added: Line,
}

impl Values {
    pub(super) fn open(path: &Path, transcript: Option<&Path>) -> Result<Self> {
        let mut bytes = read_or_empty(&path.with_extension("numbers"))?;
        let mut file = open_shared(path).map_err(|cause| unwritable(path, &cause))?;
        file.lock().and_then(|()| file.read_to_end(&mut bytes)).map_err(|cause| unwritable(path, &cause))?;
        let (mut key, mut entries, mut all) = (None, HashMap::default(), Line::default());
        let lines =
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
        for line in lines.filter(|line| line.v == FORMAT) {
            key = key.or(line.key);
            entries.extend(line.entries);
            all.highest.extend(line.highest);
            all.taken.extend(line.taken);
            all.inherited |= line.inherited;
        }
        let added = Line { v: FORMAT, key: key.is_none().then(random_secret), ..Line::default() };
        let key = hmac::Key::new(
            hmac::HMAC_SHA256,
            key.as_ref().or(added.key.as_ref()).map_or(&[], |key| key.as_bytes()),
        );
        let mut values =
            Self { file, path: path.to_owned(), key, entries, highest: all.highest, taken: all.taken, added };
        if !all.inherited
            && let Some(transcript) = transcript
        {
            values.inherit(transcript);
        }
        Ok(values)
    }

    /// A fork has a new id, but its model still holds the placeholders of the conversation before.
    fn inherit(&mut self, transcript: &Path) {
        let is_text = |entity, number| self.taken.contains(&(entity, number));
        let Some(found) = inherited::highest(transcript, is_text) else { return };
        self.added.inherited = true;
        for (entity, number) in found {
            if number > self.highest.get(&entity).copied().unwrap_or(0) {
                self.highest.insert(entity, number);
                self.added.highest.insert(entity, number);
            }
        }
    }

    pub fn hash(&self, entity: Entity, value: &[u8]) -> Hash {
        let mut context = hmac::Context::with_key(&self.key);
        context.update(&[entity as u8]);
        context.update(value);
        Hash(context.sign().as_ref().first_chunk().map_or(0, |first| u64::from_le_bytes(*first)))
    }

    /// The value's number, which is issued now if it has none.
    pub fn number(&mut self, entity: Entity, hash: Hash) -> u32 {
        let Entry(number, bits) = self.entry(hash);
        if number > 0 {
            return number;
        }
        let after = self.highest.get(&entity).copied().unwrap_or(0);
        let next = (after + 1..).find(|next| !self.taken.contains(&(entity, *next))).unwrap_or(after);
        self.highest.insert(entity, next);
        self.added.highest.insert(entity, next);
        self.set(hash, Entry(next, bits));
        next
    }

    pub fn was_issued(&self, entity: Entity, number: u32) -> bool {
        self.highest.get(&entity).is_some_and(|highest| (1..=*highest).contains(&number))
            && !self.taken.contains(&(entity, number))
    }

    /// Notes a placeholder that stands in a text, so that it never comes to mean something else.
    pub fn reserve(&mut self, entity: Entity, number: u32) {
        if !self.was_issued(entity, number) && self.taken.insert((entity, number)) {
            self.added.taken.insert((entity, number));
        }
    }

    /// Whether this is the first time that `action` is taken on the value.
    pub fn is_first(&mut self, action: Action, hash: Hash) -> bool {
        self.raise(hash, 1 << action as u16)
    }

    pub fn is_known(&self, hash: Hash) -> bool {
        self.entries.contains_key(&hash)
    }

    pub fn number_of(&self, hash: Hash) -> Option<u32> {
        Some(self.entry(hash).0).filter(|&number| number > 0)
    }

    pub fn has_number(&self, hash: Hash) -> bool {
        self.number_of(hash).is_some()
    }

    /// Whether the model has read the value, or written it.
    pub fn has_reached_model(&self, hash: Hash) -> bool {
        let passed = [Action::Report, Action::Unmasked, Action::ModelOutput];
        self.was_typed(hash) || passed.iter().any(|&action| self.entry(hash).1 & 1 << action as u16 != 0)
    }

    pub fn was_typed(&self, hash: Hash) -> bool {
        self.entry(hash).1 & TYPED != 0
    }

    pub fn note_typed(&mut self, hash: Hash) {
        self.raise(hash, TYPED);
    }

    pub fn was_written(&self, hash: Hash) -> bool {
        self.entry(hash).1 & WRITTEN != 0
    }

    pub fn note_written(&mut self, hash: Hash) {
        self.raise(hash, WRITTEN);
    }

    pub fn is_stretch(&self, hash: Hash) -> bool {
        self.entry(hash).1 & STRETCH != 0
    }

    /// For a stretch of a credential, or the whole of one in another form. Neither has a number.
    pub fn note_stretch(&mut self, hash: Hash) {
        self.raise(hash, STRETCH);
    }

    fn raise(&mut self, hash: Hash, bit: u16) -> bool {
        let Entry(number, bits) = self.entry(hash);
        if bits & bit == 0 {
            self.set(hash, Entry(number, bits | bit));
        }
        bits & bit == 0
    }

    fn entry(&self, hash: Hash) -> Entry {
        self.entries.get(&hash).copied().unwrap_or_default()
    }

    fn set(&mut self, hash: Hash, entry: Entry) {
        self.entries.insert(hash, entry);
        self.added.entries.pop_if(|(last, _)| *last == hash);
        self.added.entries.push((hash, entry));
    }

    /// Stores what was added, and lets the next process in. No placeholder may be used before this succeeds.
    pub fn save(mut self) -> Result<()> {
        if self.added.entries.is_empty() && self.added.taken.is_empty() && !self.added.inherited {
            return Ok(());
        }
        let bytes = shared_line(&self.added);
        if self.file.metadata().map_or(0, |file| file.len() as usize) + bytes.len() > MAX_BYTES {
            return Err(Failure::new(
                Code::TooManyValues,
                "This conversation has met more values than shim can keep apart.",
                "Ask for less at a time, or start a new conversation.",
            ));
        }
        self.file.write_all(&bytes).map_err(|cause| unwritable(&self.path, &cause))
    }

    /// Keeps what a resumed conversation needs, which says nothing of any value.
    pub(super) fn keep_numbers(self) -> Result<()> {
        if self.highest.is_empty() {
            return Ok(());
        }
        let path = self.path.with_extension("numbers");
        let numbers = Line { v: FORMAT, highest: self.highest, taken: self.taken, ..Line::default() };
        files::replace(&path, &shared_line(&numbers)).map_err(|cause| unwritable(&path, &cause))
    }
}
