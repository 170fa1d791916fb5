//! Where to look for the runs whose conversations a run resumes.

use std::path::PathBuf;

use memchr::memmem::Finder;

use super::Store;
use crate::record::Run;

/// Some weeks of heavy use, which take about a tenth of a second to read.
const MAX_SEARCHED: usize = 200;

pub trait Earlier: Sync {
    /// The runs that `run` may continue, the newest first.
    fn before<'a>(&'a self, run: &'a Run) -> Box<dyn Iterator<Item = Run> + 'a>;
}

/// Every recent run, so that forks are found too, and conversations that have no id.
impl Earlier for Store {
    fn before<'a>(&'a self, run: &'a Run) -> Box<dyn Iterator<Item = Run> + 'a> {
        let ids = self.ids().unwrap_or_default().into_iter().rev().filter(|id| *id < run.id);
        Box::new(ids.take(MAX_SEARCHED).filter_map(|id| self.load(&id).ok()))
    }
}

/// Only the last run of each conversation, which is quick enough to find for every run of a period.
pub struct ByConversation<'a> {
    store: &'a Store,
    ids: Vec<String>,
}

impl<'a> ByConversation<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, ids: store.ids().unwrap_or_default() }
    }
}

impl Earlier for ByConversation<'_> {
    fn before<'a>(&'a self, run: &'a Run) -> Box<dyn Iterator<Item = Run> + 'a> {
        let ids = self.ids[..self.ids.partition_point(|id| *id < run.id)].iter().rev();
        let files = ids.map(|id| (id.as_str(), self.store.path(id)));
        Box::new(last_holders(run, files).filter_map(|id| self.store.load(id).ok()))
    }
}

/// For each conversation of `run`, the first of `files` that names it. No file is parsed for this.
pub fn last_holders<'a>(
    run: &Run,
    files: impl Iterator<Item = (&'a str, PathBuf)>,
) -> impl Iterator<Item = &'a str> {
    let ids = run.conversations().into_iter().filter_map(|(id, _)| serde_json::to_string(id?).ok());
    let mut open = Vec::from_iter(ids.map(|quoted| Finder::new(&quoted).into_owned()));
    let holds = move |(id, path)| {
        let before = Some(open.len()).filter(|&count| count > 0)?;
        let bytes = std::fs::read(path).unwrap_or_default();
        open.retain(|finder| finder.find(&bytes).is_none());
        Some((open.len() < before).then_some(id))
    };
    files.take(MAX_SEARCHED).map_while(holds).flatten()
}
