//! Today's spend over all runs, and the runs that hold a conversation.
//!
//! The index has two lines. The first is all that a status line usually reads. The second names every run
//! that has been counted, and is read only when the folder of runs has changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant, SystemTime};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::{Alerts, Glance, Sources, Spend};
use crate::analysis::pricing::Prices;
use crate::failure::{Code, Result};
use crate::files;
use crate::record::Label;

/// A folder can change twice within one tick of the file system's clock, so a newer time proves nothing.
const CLOCK_TICK: Duration = Duration::from_millis(100);
/// How long a line waits for its conversation's run to take in the last reply, and how often it looks.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(2);
/// The conversations of ended runs that are remembered, in case one is resumed.
const MAX_ENDED: usize = 256;

#[derive(Default, Serialize, Deserialize)]
struct Index {
    since: Timestamp,
    /// As [`Prices::stamp`].
    prices: String,
    /// When the folder of runs had last changed, as it was listed.
    listed: Option<SystemTime>,
    /// Of the runs that have ended.
    spend: Spend,
    /// The runs that are live, or were killed today.
    open: Vec<String>,
    /// Conversations, each with a run that held it and ended today.
    ended: Vec<(Label, String)>,
}

/// Each run that is over, with what it spent today if it was still going on.
type Counted = BTreeMap<String, Option<Spend>>;

struct Looker<'a> {
    sources: &'a Sources,
    conversation: &'a str,
    since: Timestamp,
    stamp: String,
}

/// `since` is the start of the local day.
pub fn look(sources: &Sources, conversation: &str, since: Timestamp) -> Glance {
    let looker = Looker { sources, conversation, since, stamp: Prices::stamp(&sources.config_dir) };
    looker.glance().unwrap_or_default()
}

impl Looker<'_> {
    fn glance(&self) -> Result<Glance> {
        let Index { mut spend, open, ended, .. } = self.index()?;
        let mut found = Vec::new();
        for id in &open {
            let is_live = self.sources.store.is_live(id);
            let digest = self.settled_digest(id, is_live)?;
            spend += self.spend(digest.as_ref(), is_live);
            found.extend(digest);
        }
        if let Some((_, id)) = ended.iter().rfind(|(conversation, _)| &**conversation == self.conversation) {
            found.extend(self.digest(id, false)?);
        }
        let alerts =
            found.into_iter().filter_map(|mut digest| digest.conversations.remove(self.conversation)?);
        Ok(Glance { today: Some(spend), alerts: alerts.reduce(Alerts::or_later) })
    }

    /// The client asks just after a reply, and may not ask again before the next. A line that missed what that
    /// request sent would stay on the screen, so it is better late.
    fn settled_digest(&self, id: &str, is_live: bool) -> Result<Option<Digest>> {
        let began = Instant::now();
        loop {
            let digest = self.digest(id, is_live)?;
            let is_due =
                |digest: &Digest| digest.is_behind && digest.conversations.contains_key(self.conversation);
            if !is_live || !digest.as_ref().is_some_and(is_due) || began.elapsed() > LONGEST_WAIT {
                return Ok(digest);
            }
            std::thread::sleep(POLL);
        }
    }

    /// `None` for a run that cannot be read.
    fn digest(&self, id: &str, is_live: bool) -> Result<Option<Digest>> {
        match Digest::of(id, is_live, self.conversation, &self.stamp, self.sources) {
            Err(failure) if matches!(failure.code, Code::RecordsUnreadable | Code::RecordsTooNew) => Ok(None),
            digest => digest.map(Some),
        }
    }

    fn spend(&self, digest: Option<&Digest>, is_live: bool) -> Spend {
        digest
            .map_or(Spend { dollars: 0.0, is_floor: true }, |digest| digest.spend_since(self.since, is_live))
    }

    fn index(&self) -> Result<Index> {
        let store = &self.sources.store;
        let changed = store.folder().metadata().and_then(|folder| folder.modified()).ok();
        let mut file = File::open(store.index_path()).ok().map(BufReader::new);
        let stored = next_line(&mut file)
            .filter(|index: &Index| index.since == self.since && index.prices == self.stamp);
        let known = match stored {
            Some(index) if changed.is_some() && index.listed == changed => return Ok(index),
            stored => stored.zip(next_line::<Counted>(&mut file)),
        };
        let is_first = known.is_none();
        let (mut index, counted) = self.list(known.unwrap_or_default())?;
        index.listed = changed.filter(|time| time.elapsed().is_ok_and(|age| age > CLOCK_TICK));
        let lines = [serde_json::to_vec(&index), serde_json::to_vec(&counted)];
        store.save_glance(&store.index_path(), &lines.map(Result::unwrap_or_default).join(&b'\n'));
        if is_first {
            let todays = counted.iter().filter(|(_, spend)| spend.is_some()).map(|(id, _)| id);
            store.keep_digests(&Vec::from_iter(todays.chain(&index.open)));
        }
        Ok(index)
    }

    /// Lists the runs, and looks only at those that have not been counted.
    fn list(&self, (earlier, mut counted): (Index, Counted)) -> Result<(Index, Counted)> {
        let store = &self.sources.store;
        let ids = store.ids()?;
        let (mut open, mut ended) = (Vec::new(), earlier.ended);
        counted.retain(|id, _| ids.binary_search(id).is_ok());
        ended.retain(|(_, id)| counted.contains_key(id));
        for id in ids {
            if counted.contains_key(&id) {
                continue;
            }
            if store.is_live(&id) {
                open.push(id);
            } else if store.metadata(&id).is_some_and(|file| files::is_written_since(&file, Some(self.since)))
            {
                let digest = self.digest(&id, false)?;
                // Where locks do not work, a live run looks as if it had been killed.
                if digest.as_ref().is_some_and(|digest| !digest.has_end) {
                    open.push(id);
                    continue;
                }
                let conversations = digest.iter().flat_map(|digest| digest.conversations.keys());
                ended.extend(conversations.map(|conversation| (conversation.clone(), id.clone())));
                counted.insert(id, Some(self.spend(digest.as_ref(), false)));
            } else {
                counted.insert(id, None);
            }
        }
        ended.drain(..ended.len().saturating_sub(MAX_ENDED));
        let mut spend = Spend::default();
        counted.values().flatten().for_each(|run| spend += *run);
        Ok((
            Index { since: self.since, prices: self.stamp.clone(), listed: None, spend, open, ended },
            counted,
        ))
    }
}

fn next_line<T: DeserializeOwned>(file: &mut Option<BufReader<File>>) -> Option<T> {
    serde_json::from_str(&file.as_mut()?.lines().next()?.ok()?).ok()
}
