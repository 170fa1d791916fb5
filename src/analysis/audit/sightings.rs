//! Each distinct value in each session: when it came in, and by which doors. Text stops here.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::lens::{Door, Lens, Passage};
use crate::agent::Client;
use crate::detect::{Entity, Finding, canonical, placeholders};
use crate::record::{Label, Value, ValueId};

/// Holds the tables and the report made from them to about 100 MB. Credentials have as much again,
/// so that a flood of personal data cannot hide one.
const MAX_SIGHTINGS: usize = 50_000;
/// Enough to find where a value lives.
pub(super) const MAX_DOORS: usize = 8;

pub(super) struct Session {
    pub client: Client,
    pub id: Label,
    pub folder: PathBuf,
    pub project: Label,
    /// Its first and last line within the scope, if it has any.
    pub times: Option<(Timestamp, Timestamp)>,
}

#[derive(Default)]
pub(super) struct Sighting {
    /// When it first and last came in.
    sent: Option<(Timestamp, Timestamp)>,
    /// When the model first wrote it.
    pub written: Option<Timestamp>,
    pub doors: Vec<Door>,
}

impl Sighting {
    /// When it first and last came in, unless the model had made it up before that.
    pub fn reached(&self) -> Option<(Timestamp, Timestamp)> {
        self.sent.filter(|(first, _)| self.written.is_none_or(|written| *first <= written))
    }
}

#[derive(Default)]
pub(super) struct Sightings {
    pub sessions: Vec<Session>,
    pub values: Vec<Value>,
    pub by_value_and_session: HashMap<(ValueId, usize), Sighting>,
    /// Each session's distinct placeholders.
    pub masked: HashSet<(usize, Entity, u32)>,
    session_indices: HashMap<(Client, Label), usize>,
    value_ids: HashMap<[u64; 2], ValueId>,
    keys: [RandomState; 2],
}

/// `times` widened to hold `time`.
pub(super) fn widened(times: Option<(Timestamp, Timestamp)>, time: Timestamp) -> (Timestamp, Timestamp) {
    times.map_or((time, time), |(first, last)| (first.min(time), last.max(time)))
}

impl Sightings {
    pub fn session(
        &mut self,
        client: Client,
        id: Label,
        folder: &Path,
        project: impl Fn() -> Label,
    ) -> usize {
        *self.session_indices.entry((client, id.clone())).or_insert_with(|| {
            self.sessions.push(Session {
                client,
                id,
                folder: folder.into(),
                project: project(),
                times: None,
            });
            self.sessions.len() - 1
        })
    }

    pub fn touch(&mut self, session: usize, time: Timestamp) {
        let times = &mut self.sessions[session].times;
        *times = Some(widened(*times, time));
    }

    /// Notes the values in `passage`. False if there was no room for some.
    pub fn search(&mut self, lens: &Lens, passage: &Passage<'_>, session: usize, time: Timestamp) -> bool {
        let mut had_room = true;
        passage.for_each_text(&mut |key, text| {
            let text = text.as_bytes();
            for finding in lens.findings(passage, key, text) {
                match (self.sighting(lens, &finding, text, session), &passage.door) {
                    (None, _) => had_room = false,
                    (Some(sighting), None) => {
                        sighting.written = Some(sighting.written.map_or(time, |first| first.min(time)))
                    }
                    (Some(sighting), Some(door)) => {
                        sighting.sent = Some(widened(sighting.sent, time));
                        if sighting.doors.len() < MAX_DOORS && !sighting.doors.contains(door) {
                            sighting.doors.push(door.clone());
                        }
                    }
                }
            }
            if passage.door.is_some() {
                let room = MAX_SIGHTINGS.saturating_sub(self.masked.len());
                self.masked
                    .extend(placeholders(text).take(room).map(|mask| (session, mask.entity, mask.number)));
            }
        });
        had_room
    }

    fn sighting(
        &mut self,
        lens: &Lens,
        finding: &Finding,
        text: &[u8],
        session: usize,
    ) -> Option<&mut Sighting> {
        // A credential is one value whichever rule finds it.
        let is_credential = finding.entity.is_credential();
        let identity = (Some(finding.entity).filter(|_| !is_credential), canonical(finding, text));
        let key = self.keys.each_ref().map(|key| key.hash_one(&identity));
        let known = self.value_ids.get(&key).copied();
        let room = if is_credential { 2 * MAX_SIGHTINGS } else { MAX_SIGHTINGS };
        if self.by_value_and_session.len() >= room {
            return self.by_value_and_session.get_mut(&(known?, session));
        }
        let rule = lens.detector.rule(finding);
        let id = known.unwrap_or_else(|| {
            let (id, vendor) = (self.values.len() as ValueId, rule.vendor.map(Into::into));
            self.values.push(Value { id, entity: finding.entity, rule: rule.id.into(), vendor, name: None });
            self.value_ids.insert(key, id);
            id
        });
        // Only one of the projects that it turns up in may have it in a .env file.
        if let Some(name) = rule.name {
            self.values[id as usize].name.get_or_insert_with(|| lens.label(name));
        }
        Some(self.by_value_and_session.entry((id, session)).or_default())
    }
}
