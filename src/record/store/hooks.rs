//! Hook events on disk: one append-only JSON Lines file for each conversation, which parallel hook
//! processes share. This also finds the conversations that belong to a run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;

use super::{EXTENSION, Store, line};
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::Run;
use crate::record::hook::{FORMAT, HookEvent, HookLog, HookSummary};

/// Some 40,000 events. The end of each turn reads the whole file.
const MAX_LOG_BYTES: u64 = 8 << 20;

impl Store {
    /// It also holds the hooks' working files.
    pub fn hook_folder(&self) -> PathBuf {
        self.folder.with_file_name("hooks")
    }

    /// A conversation's events. Its id comes from outside, so it is hashed and cannot choose a path.
    pub fn hook_log_path(&self, conversation: &str) -> PathBuf {
        let hash = xxhash_rust::xxh3::xxh3_128(conversation.as_bytes());
        self.hook_folder().join(format!("{hash:032x}.{EXTENSION}"))
    }

    /// Each file in [`Self::hook_folder`] with the time of its last change, the oldest first.
    pub fn hook_files(&self) -> Result<Vec<(SystemTime, PathBuf)>> {
        let dated = |path: PathBuf| Some((path.metadata().ok()?.modified().ok()?, path));
        let mut files: Vec<_> = super::list(&self.hook_folder())?.into_iter().filter_map(dated).collect();
        files.sort_unstable();
        Ok(files)
    }

    /// A full log takes no more events.
    pub fn append_hook_event(&self, conversation: &str, event: &HookEvent) -> io::Result<()> {
        let mut file = open_shared(&self.hook_log_path(conversation))?;
        if file.metadata()?.len() < MAX_LOG_BYTES {
            file.write_all(&shared_line(event))?;
        }
        Ok(())
    }

    pub fn hook_log(&self, conversation: &str) -> Result<HookLog> {
        read_log(&self.hook_log_path(conversation))
    }

    /// Every conversation's log, ordered by its last event. Each is read only when it is reached.
    fn hook_logs(&self) -> Result<impl DoubleEndedIterator<Item = Result<HookLog>>> {
        let paths = self.hook_files()?.into_iter().map(|(_, path)| path);
        Ok(paths
            .filter(|path| path.extension().is_some_and(|end| end == EXTENSION))
            .map(|path| read_log(&path)))
    }

    /// One for each conversation, ordered by its last event.
    pub fn hook_summaries(&self) -> Result<impl DoubleEndedIterator<Item = Result<HookSummary>>> {
        Ok(self.hook_logs()?.filter_map(|log| log.map(|log| HookSummary::of(&[log])).transpose()))
    }

    /// The conversation in which a hook ran last, unless it began before `run` was over.
    pub fn newest_hooks(&self, run: Option<&Run>) -> Result<Option<HookSummary>> {
        let newest = self.hook_summaries()?.next_back().transpose()?;
        Ok(newest.filter(|hooks| run.is_none_or(|run| seconds_in(run, hooks.first) > self.length(run))))
    }

    /// What the hooks did in all of a run's conversations.
    pub fn hooks_of(&self, run: &Run) -> Option<HookSummary> {
        if run.whole.is_none()
            && let Some(summary) = self.saved_hooks(&run.id)
        {
            return Some(summary);
        }
        // A subagent may be a conversation of its own to the hooks.
        let calls = run.exchanges.iter().map(|exchange| &exchange.call);
        let mut ids: BTreeSet<_> =
            calls.flat_map(|call| [&call.conversation, &call.agent_id]).flatten().collect();
        ids.extend(run.whole.as_ref().map(|whole| &whole.conversation));
        let mut logs: Vec<_> = ids.iter().filter_map(|id| self.hook_log(id).ok()).collect();
        // Some agents send no conversation id. Then those that the same agent began during the run count.
        if ids.is_empty()
            && let Some(client) = &run.start.client
        {
            let during = 0.0..=self.length(run);
            let belongs =
                |first: &HookEvent| first.client == *client && during.contains(&seconds_in(run, first.at));
            logs.extend(
                self.hook_logs().ok()?.flatten().filter(|log| log.events.first().is_some_and(belongs)),
            );
        }
        HookSummary::of(&logs).or_else(|| {
            // The events have expired. A run's summary covers its conversation's earlier runs too.
            let whole = run.whole.as_ref()?;
            let saved = self.saved_hooks(&whole.runs.last()?.1)?;
            (saved.conversation == whole.conversation && saved.earlier_conversations.is_empty())
                .then_some(saved)
        })
    }

    fn saved_hooks(&self, id: &str) -> Option<HookSummary> {
        line::read(&files::read_text(&self.hooks_path(id)).ok()?)
    }

    /// Keeps what the hooks did beside the run, since their own events go when the conversation ends.
    pub fn save_hooks(&self, id: &str, summary: &HookSummary) -> Result<()> {
        let path = self.hooks_path(id);
        files::replace(&path, &line::write(summary)).map_err(|cause| unwritable(&path, &cause))
    }

    /// In seconds. A live run has no end yet, and a killed one ended with the last thing that it recorded.
    fn length(&self, run: &Run) -> f64 {
        match &run.end {
            Some(end) => end.seconds,
            None if self.is_live(&run.id) => f64::INFINITY,
            None => seconds_in(run, run.last_moment()),
        }
    }
}

fn seconds_in(run: &Run, moment: Timestamp) -> f64 {
    moment.duration_since(run.start.at).as_secs_f64()
}

fn read_log(path: &Path) -> Result<HookLog> {
    let bytes = read_or_empty(path)?;
    let mut log = HookLog { capped: bytes.len() as u64 >= MAX_LOG_BYTES, ..HookLog::default() };
    for line in bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        match serde_json::from_slice::<HookEvent>(line) {
            Ok(event) if event.v == FORMAT => log.events.push(event),
            _ => log.damaged_lines += 1,
        }
    }
    Ok(log)
}

/// Opens a private file that parallel processes append to.
pub fn open_shared(path: &Path) -> io::Result<File> {
    let open = || files::private().read(true).append(true).create(true).open(path);
    open().or_else(|_| files::create_private_dir(path.parent().unwrap_or(path)).and_then(|()| open()))
}

/// A line for such a file. It also begins with a line break, which closes a line that a crash left torn.
pub fn shared_line(value: &impl serde::Serialize) -> Vec<u8> {
    format!("\n{}\n", serde_json::to_string(value).expect("a stored line has string keys")).into_bytes()
}

pub fn read_or_empty(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
            Err(Failure::file(Code::RecordsUnreadable, "read", path, &cause))
        }
        read => Ok(read.unwrap_or_default()),
    }
}

pub fn unwritable(path: &Path, cause: &io::Error) -> Failure {
    Failure::file(Code::RecordsUnwritable, "write", path, cause)
}
