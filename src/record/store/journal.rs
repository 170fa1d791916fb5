//! The writing end of one run. Appending cannot fail: what the disk will not take is kept in
//! memory, so that the report at exit is still whole.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;

use parking_lot::Mutex;

use super::{Store, line};
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::record::{Entry, Run};

pub struct Journal {
    id: String,
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    file: Option<File>,
    /// The locked file that tells readers that the run is live, and its path.
    live: Option<(File, PathBuf)>,
    /// The bytes of whole lines in the file.
    saved: u64,
    /// Where the file is to be made once there is a model call.
    deferred: Option<Store>,
    unsaved: Vec<u8>,
    error: Option<io::Error>,
}

impl State {
    fn open(&mut self, store: &Store, id: &str) {
        let opened = files::create_private_dir(store.folder()).and_then(|()| {
            // Taken first, so that no reader sees the run without it.
            let lock_path = store.lock_path(id);
            let lock = files::private().write(true).create_new(true).open(&lock_path);
            self.live = lock.ok().inspect(|lock| drop(lock.lock())).map(|lock| (lock, lock_path));
            files::private().read(true).append(true).create_new(true).open(store.path(id))
        });
        match opened {
            Ok(file) => self.file = Some(file),
            Err(error) => self.error = Some(error),
        }
    }
}

impl Journal {
    pub fn in_memory(id: String) -> Self {
        Self { id, path: PathBuf::new(), state: Mutex::default() }
    }

    pub fn create(store: &Store, id: String) -> Self {
        let mut state = State::default();
        state.open(store, &id);
        Self { path: store.path(&id), id, state: Mutex::new(state) }
    }

    /// For a run that may never call a model, and should then leave no file.
    pub fn from_first_call(store: &Store, id: String) -> Self {
        let state = State { deferred: Some(store.clone()), ..State::default() };
        Self { path: store.path(&id), id, state: Mutex::new(state) }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn append(&self, entry: &Entry) {
        let mut line = line::write(entry);
        let state = &mut *self.state.lock();
        if let Some(store) = state.deferred.take_if(|_| matches!(entry, Entry::Call(_) | Entry::Blocked(_))) {
            state.open(&store, &self.id);
            line.splice(..0, state.unsaved.drain(..));
        }
        if let (Some(file), None) = (&mut state.file, &state.error) {
            state.error = file.write_all(&line).err();
        }
        match (&state.file, &state.error) {
            (Some(_), None) => state.saved += line.len() as u64,
            _ => state.unsaved.extend(line),
        }
        if let Entry::End(_) = entry
            && let Some((_lock, path)) = state.live.take()
        {
            let _ = fs::remove_file(path);
        }
    }

    /// Why the run, or the end of it, is not on disk.
    pub fn failure(&self) -> Option<Failure> {
        self.state
            .lock()
            .error
            .as_ref()
            .map(|cause| Failure::file(Code::RecordsUnwritable, "save this run in", &self.path, cause))
    }

    pub fn is_saved(&self) -> bool {
        let state = self.state.lock();
        state.file.is_some() && state.error.is_none()
    }

    /// Everything that was appended. It is read through our own handle, so it survives a purge.
    pub fn read(&self) -> Result<Run> {
        let state = &mut *self.state.lock();
        let mut bytes = Vec::new();
        if let Some(file) = &mut state.file {
            let read = file.rewind().and_then(|()| file.take(state.saved).read_to_end(&mut bytes));
            read.map_err(|cause| Failure::file(Code::RecordsUnreadable, "read", &self.path, &cause))?;
        }
        bytes.extend(&state.unsaved);
        line::read_run(&self.id, &bytes)
    }
}
