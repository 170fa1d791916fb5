//! Reads the runs that many people exported to one folder. Others wrote these files, so each is bounded before
//! it is measured, and one that is not whole is refused whole.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::chosen_name;
use super::folder::{Heading, RUNS};
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::store::{Earlier, find_among, last_holders, line};
use crate::record::{Entry, Exchange, Label, Run, Span};
use crate::terminal::printable;

/// `NAME/runs/ID.jsonl`, below up to three folders such as a team's or an unpacked archive's.
const MAX_DEPTH: usize = 6;
/// Ten times the size at which docs/export.md sends a team to a warehouse.
const MAX_FILES: usize = 1_000_000;
/// A request takes about 1 KB.
const MAX_FILE_BYTES: u64 = 32 << 20;
/// The longest lines list a few thousand blocks.
const MAX_LINE_BYTES: usize = 64 << 10;
const MAX_HEADING_BYTES: u64 = 512;
/// Days of work. Some measurements compare each request with those before it.
const MAX_REQUESTS: usize = 20_000;
/// Over all of a run's requests, at 4 bytes each. A few short lines can ask for any number.
const MAX_BLOCKS_SENT: u64 = 32_000_000;
/// No one request costs this many dollars.
const MAX_STATED_COST: f64 = 1e5;

pub struct Team {
    /// The copies of each run, the longest first. One may be from while the run was live, or cut short by a sync.
    runs: BTreeMap<String, Vec<Found>>,
    /// The files that do not say which run they are, by path.
    refused: BTreeMap<String, Failure>,
}

struct Found {
    path: PathBuf,
    user: Label,
    entries: usize,
    last_moment: Timestamp,
}

impl Team {
    pub fn open(folder: &Path) -> Result<Self> {
        let folder = folder.read_dir().and_then(|_| folder.canonicalize()).map_err(|cause| Failure {
            fix: "Name the folder that was given to shim export --out.".to_owned(),
            ..unreadable(folder, &cause)
        })?;
        let mut walk = ignore::WalkBuilder::new(&folder);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(MAX_DEPTH));
        let (mut runs, mut refused) = (BTreeMap::<_, Vec<Found>>::new(), BTreeMap::new());
        for (count, entry) in walk.sort_by_file_name(Ord::cmp).build().enumerate() {
            if count == MAX_FILES {
                let error = format!("{} holds over a million files.", shown(&folder));
                return Err(Failure::new(
                    Code::RecordsUnreadable,
                    error,
                    "Name a folder with fewer, or query the table.",
                ));
            }
            let (path, outcome) = match &entry {
                Ok(entry) => match owner(entry.path()) {
                    Some(user) => (entry.path(), find(entry.path(), &user)),
                    None => continue,
                },
                Err(error) => match error.io_error() {
                    Some(cause) => {
                        let path = files::path_of(error).unwrap_or(&folder);
                        (path, Err(unreadable(path, &cause.kind().into())))
                    }
                    // A link back up leads only to what has been seen.
                    None => continue,
                },
            };
            match outcome {
                Ok((id, found)) => {
                    let copies = runs.entry(id).or_default();
                    copies.insert(copies.partition_point(|other| other.entries >= found.entries), found);
                }
                Err(failure) => drop(refused.insert(shown(path), failure)),
            }
        }
        Ok(Self { runs, refused })
    }

    /// The runs that may hold something from `since` on, in the order in which they began, and then the files
    /// that cannot be loaded.
    pub fn ids_since(&self, since: Option<Timestamp>) -> Vec<String> {
        let is_recent = |found: &Found| since.is_none_or(|since| found.last_moment >= since);
        let recent = self.runs.iter().filter(|(_, copies)| copies.iter().any(is_recent));
        recent.map(|(id, _)| id).chain(self.refused.keys()).cloned().collect()
    }

    /// The id of the run that `name` means.
    pub fn find(&self, name: &str) -> Result<String> {
        let fix = "Take a run's id from shim report --from DIR --by session.".to_owned();
        find_among(&Vec::from_iter(self.runs.keys().cloned()), name)
            .map_err(|failure| Failure { fix, ..failure })
    }

    /// The longest copy that is whole. `id` is one that [`Self::ids_since`] gave.
    pub fn load(&self, id: &str) -> Result<Run> {
        let Some(copies) = self.runs.get(id) else { return Err(self.refused[id].clone()) };
        let next =
            |loaded: Result<Run>, copy: &Found| loaded.or_else(|failure| copy.load(id).or(Err(failure)));
        copies[1..].iter().fold(copies[0].load(id), next)
    }
}

impl Earlier for Team {
    fn before<'a>(&'a self, run: &'a Run) -> Box<dyn Iterator<Item = Run> + 'a> {
        let earlier = self.runs.range(..run.id.clone()).rev();
        let own = earlier.filter(|(_, copies)| run.start.user.as_ref() == Some(&copies[0].user));
        let files = own.map(|(id, copies)| (id.as_str(), copies[0].path.clone()));
        Box::new(last_holders(run, files).filter_map(|id| self.load(id).ok()))
    }
}

impl Found {
    fn load(&self, id: &str) -> Result<Run> {
        let Self { path, user, .. } = self;
        let bytes = File::open(path).and_then(|file| {
            let mut bytes = Vec::with_capacity(file.metadata()?.len().min(MAX_FILE_BYTES) as usize + 1);
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
        });
        let bytes = bytes.map_err(|cause| unreadable(path, &cause))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let mut lines = lines(&text);
        let heading: Heading = parse(lines.next().unwrap_or_default(), path)?;
        let entries = lines.map(|line| parse(line, path)).collect::<Result<Vec<Entry>>>()?;
        if entries.len() != heading.entries || !entries.iter().all(is_plausible) {
            return Err(damaged(path));
        }
        if !can_be_spelled_out(&entries) {
            return Err(too_large(path));
        }
        // The count of lost lines also bounds the ids of blocks.
        let lost = (heading.unreadable_lines as usize).min(entries.len());
        let mut run = Run::new(id.to_owned(), entries, lost as u64);
        run.start.user = Some(user.clone());
        if can_be_measured(&run) { Ok(run) } else { Err(too_large(path)) }
    }
}

/// Whose run the file is, if it stands where runs do.
fn owner(path: &Path) -> Option<String> {
    let runs = path
        .parent()
        .filter(|runs| runs.ends_with(RUNS) && path.extension().is_some_and(|end| end == "jsonl"))?;
    Some(printable(&runs.parent()?.file_name()?.to_string_lossy()))
}

fn find(path: &Path, user: &str) -> Result<(String, Found)> {
    let file = path.metadata().map_err(|cause| unreadable(path, &cause))?;
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return Err(damaged(path));
    }
    if file.len() > MAX_FILE_BYTES {
        return Err(too_large(path));
    }
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_HEADING_BYTES).read_to_end(&mut start))
        .map_err(|cause| unreadable(path, &cause))?;
    let start = encoding_rs::UTF_8.decode(&start).0;
    let Heading { run, entries, last_moment, .. } = parse(lines(&start).next().unwrap_or_default(), path)?;
    if !run.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(damaged(path));
    }
    Ok((run, Found { path: path.to_owned(), user: chosen_name(user), entries, last_moment }))
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty())
}

fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    if text.len() > MAX_LINE_BYTES {
        return Err(too_large(path));
    }
    line::read(text).ok_or_else(|| match line::is_newer(text) {
        true => {
            let error = format!("{} was written by a newer shim.", shown(path));
            Failure::new(Code::RecordsTooNew, error, "Upgrade shim to read it.")
        }
        false => damaged(path),
    })
}

/// A cost that is negative or huge would spoil everyone's total.
fn is_plausible(entry: &Entry) -> bool {
    let Entry::Reply(reply) = entry else { return true };
    let cost = reply.usage.as_ref().and_then(|usage| usage.stated_cost);
    cost.is_none_or(|dollars| (0.0..=MAX_STATED_COST).contains(&dollars))
}

fn can_be_spelled_out(entries: &[Entry]) -> bool {
    let (mut numbers, mut blocks) = (HashSet::default(), 0);
    for entry in entries {
        let number = match entry {
            Entry::Call(call) => call.number,
            Entry::Reply(reply) => reply.number,
            Entry::Request(request) => {
                let count = |&(Span::Kept(_, count) | Span::New(_, count)): &Span| u64::from(count);
                blocks += request.blocks.iter().map(count).sum::<u64>();
                request.number
            }
            _ => continue,
        };
        numbers.insert(number);
    }
    numbers.len() <= MAX_REQUESTS && blocks <= MAX_BLOCKS_SENT
}

/// A chained request's context holds all that came before it, and each model has a size for every block.
fn can_be_measured(run: &Run) -> bool {
    let (mut after_reply, mut blocks) = (HashMap::default(), 0);
    for exchange in &run.exchanges {
        let chain = exchange.request.as_ref().and_then(|request| request.chain);
        let held = chain.and_then(|chain| after_reply.get(&chain.after).copied()).unwrap_or(0);
        let context = held + exchange.blocks.len() as u64;
        blocks += context;
        let reply = exchange.reply.as_ref();
        after_reply.extend(reply.and_then(|reply| Some((reply.id?, context + reply.blocks.len() as u64))));
    }
    let models: HashSet<_> = run.exchanges.iter().map(Exchange::model).collect();
    blocks.max(models.len() as u64 * run.blocks.len() as u64) <= MAX_BLOCKS_SENT
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    Failure::file(Code::RecordsUnreadable, "read", Path::new(&shown(path)), cause)
}

fn damaged(path: &Path) -> Failure {
    let error = format!("{} is damaged, or is not an exported run.", shown(path));
    Failure::new(Code::RecordsUnreadable, error, "Have its owner export again, or remove it.")
}

fn too_large(path: &Path) -> Failure {
    let error = format!("{} is larger than a run that shim reads from others.", shown(path));
    Failure::new(Code::RecordsUnreadable, error, "Query the table for it. docs/export.md has the limits.")
}
