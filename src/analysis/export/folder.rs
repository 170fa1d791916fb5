//! Writes one person's part of a team's folder. Each run has one file and one place in the table, so exporting
//! it again replaces it.
//!
//! ```text
//! NAME/runs/ID.jsonl         a heading, and then the run's entries
//! NAME/requests/DAY.jsonl    the rows of the runs that began on that day, in UTC
//! ```

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Exported;
use crate::failure::{Code, Failure, Result};
use crate::record::store::line;

pub(super) const RUNS: &str = "runs";
const REQUESTS: &str = "requests";

/// The first line of an exported run.
#[derive(Serialize, Deserialize)]
pub(super) struct Heading {
    pub run: String,
    /// How many follow, by which a file that was cut short is known.
    pub entries: usize,
    /// Those that the run had lost before it was exported.
    pub unreadable_lines: u32,
    pub last_moment: Timestamp,
}

/// Is given each file's path and what would be put in it, in place of writing it.
type Preview<'a> = &'a mut dyn FnMut(&Path, &[u8]) -> Result<()>;

pub struct Folder<'a> {
    own: PathBuf,
    others: Vec<PathBuf>,
    preview: Option<Preview<'a>>,
    /// The table of the day that is being exported, and its new rows by run.
    day: PathBuf,
    rows: BTreeMap<String, Vec<u8>>,
}

impl<'a> Folder<'a> {
    pub fn new(team: &Path, name: &str, preview: Option<Preview<'a>>) -> Self {
        let own = team.join(name);
        // On some systems another spelling is the same folder.
        let is_other = |path: &PathBuf| path.is_dir() && path.canonicalize().ok() != own.canonicalize().ok();
        let others =
            fs::read_dir(team).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_other);
        Self { others: others.collect(), own, preview, day: PathBuf::new(), rows: BTreeMap::new() }
    }

    /// The folder of another name that has this run already. A query would count a second copy.
    pub fn other_holder(&self, id: &str) -> Option<&Path> {
        self.others.iter().find(|folder| run_file(folder, id).exists()).map(PathBuf::as_path)
    }

    /// Runs that come in the order of their ids have each day's table written once.
    pub fn add(&mut self, Exported { entries, run, rows }: &Exported) -> Result<()> {
        let day = self.own.join(REQUESTS).join(format!("{}.jsonl", run.start.at.strftime("%Y-%m-%d")));
        if day != self.day {
            self.finish()?;
            self.day = day;
        }
        let heading = Heading {
            run: run.id.clone(),
            entries: entries.len(),
            unreadable_lines: run.unreadable_lines.try_into().unwrap_or(u32::MAX),
            last_moment: run.last_moment(),
        };
        let lines =
            Vec::from_iter([line::write(&heading)].into_iter().chain(entries.iter().map(line::write)));
        self.put(&run_file(&self.own, &run.id), &lines.concat())?;
        let row = |row| serde_json::to_string(row).expect("a row is plain data") + "\n";
        self.rows.insert(run.id.clone(), String::from_iter(rows.iter().map(row)).into_bytes());
        Ok(())
    }

    /// Writes the last day's table. It keeps the rows of the runs that were not exported this time.
    pub fn finish(&mut self) -> Result<()> {
        #[derive(Deserialize)]
        struct Row {
            run: String,
        }
        let new = std::mem::take(&mut self.rows);
        if new.values().all(Vec::is_empty) {
            return Ok(());
        }
        let mut all = BTreeMap::<_, Vec<u8>>::new();
        let old = match self.day.is_file() && self.preview.is_none() {
            true => crate::files::read_text(&self.day)
                .map_err(|cause| Failure::file(Code::OutputFailed, "read", &self.day, &cause))?,
            false => String::new(),
        };
        for line in old.lines() {
            if let Ok(Row { run }) = serde_json::from_str(line) {
                all.entry(run).or_default().extend(line.bytes().chain(*b"\n"));
            }
        }
        all.extend(new);
        self.put(&self.day.clone(), &Vec::from_iter(all.into_values()).concat())
    }

    fn put(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        match &mut self.preview {
            Some(preview) => preview(path, bytes),
            None => {
                share(path, bytes).map_err(|cause| Failure::file(Code::OutputFailed, "write", path, &cause))
            }
        }
    }
}

fn run_file(folder: &Path, id: &str) -> PathBuf {
    folder.join(RUNS).join(format!("{id}.jsonl"))
}

/// Writes a file in one step. Others are meant to read it, so its mode is the umask's, unlike shim's own files.
/// One that would not change is left alone, so that nothing uploads it again.
fn share(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let has_same_size = path.metadata().is_ok_and(|file| file.is_file() && file.len() == bytes.len() as u64);
    if has_same_size && fs::read(path)? == bytes {
        return Ok(());
    }
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut draft =
        tempfile::Builder::new().prefix(".shim-").make_in(folder, |draft| File::create_new(draft))?;
    draft.write_all(bytes)?;
    draft.persist(path).map(drop).map_err(|failed| failed.error)
}
