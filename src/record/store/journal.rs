//! The writing end of one run. Appending cannot fail: what the disk will not take is kept in
//! memory, so that the report at exit is still whole.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Store, line};
use crate::failure::{Failure, Result};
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
    /// The bytes of whole lines in the file.
    saved: u64,
    unsaved: Vec<u8>,
    error: Option<io::Error>,
}

impl Journal {
    pub fn in_memory(id: String) -> Self {
        Self { id, path: PathBuf::new(), state: Mutex::default() }
    }

    pub fn create(store: &Store, id: String) -> Self {
        let path = store.path(&id);
        let opened = files::create_private_dir(store.folder())
            .and_then(|()| files::private().read(true).append(true).create_new(true).open(&path));
        let state = match opened {
            Ok(file) => {
                // Tells readers that the run is live. A lock on Windows would keep them out instead.
                if cfg!(not(windows)) {
                    let _ = file.lock();
                }
                State { file: Some(file), ..State::default() }
            }
            Err(error) => State { error: Some(error), ..State::default() },
        };
        Self { id, path, state: Mutex::new(state) }
    }

    pub fn append(&self, entry: &Entry) {
        let line = line::write(entry);
        let state = &mut *self.state();
        if let (Some(file), None) = (&mut state.file, &state.error) {
            state.error = file.write_all(&line).err();
            if state.error.is_none() {
                state.saved += line.len() as u64;
                return;
            }
        }
        state.unsaved.extend(line);
    }

    /// Why the run, or the end of it, is not on disk.
    pub fn failure(&self) -> Option<Failure> {
        self.state()
            .error
            .as_ref()
            .map(|cause| Failure::file("RECORDS_UNWRITABLE", "save this run in", &self.path, cause))
    }

    pub fn is_saved(&self) -> bool {
        let state = self.state();
        state.file.is_some() && state.error.is_none()
    }

    /// Everything that was appended. It is read through our own handle, so it survives a purge.
    pub fn read(&self) -> Result<Run> {
        let state = &mut *self.state();
        let mut bytes = Vec::new();
        if let Some(file) = &mut state.file {
            let read = file.rewind().and_then(|()| file.take(state.saved).read_to_end(&mut bytes));
            read.map_err(|cause| Failure::file("RECORDS_UNREADABLE", "read", &self.path, &cause))?;
        }
        bytes.extend(&state.unsaved);
        line::read_run(&self.id, &bytes)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
