//! Keeps the run's digest up to date for the status line, on a thread of its own. Until someone shows a
//! status line there is no thread, and each request costs one look at a file's time.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::analysis::glance::{Follower, Sources};
use crate::record::Entry;

/// After each update the thread rests this many times as long, so it takes about a tenth of a core at most.
const REST: u32 = 9;
/// A laptop that slept during an update must not hold the next one up.
const LONGEST_REST: Duration = Duration::from_secs(10);

pub(super) struct Keeper {
    id: String,
    sources: Sources,
    thread: Mutex<Option<(SyncSender<()>, JoinHandle<()>)>>,
}

impl Keeper {
    pub fn new(id: &str, sources: Sources) -> Self {
        Self { id: id.to_owned(), sources, thread: Mutex::default() }
    }

    /// `entry` is in the run's file already.
    pub fn observe(&self, entry: &Entry) {
        let thread = &mut *self.thread.lock();
        if thread.is_none() && matches!(entry, Entry::Request(_)) && self.sources.store.has_status_line() {
            let (wake, woken) = mpsc::sync_channel(1);
            let follower = Follower::new(&self.id, self.sources.clone());
            *thread = thread::Builder::new()
                .spawn(move || keep(follower, &woken))
                .ok()
                .map(|handle| (wake, handle));
        }
        // If the channel is full, an update is due anyway.
        if let Some((wake, _)) = thread {
            let _ = wake.try_send(());
        }
    }

    /// Waits for the last update, which covers the run's end.
    pub fn finish(&self) {
        if let Some((wake, handle)) = self.thread.lock().take() {
            drop(wake);
            handle.thread().unpark();
            let _ = handle.join();
        }
    }
}

fn keep(mut follower: Follower, woken: &Receiver<()>) {
    let mut rest = Duration::ZERO;
    let mut rested_from = Instant::now();
    while woken.recv().is_ok() {
        // `finish` cuts this short.
        thread::park_timeout(rest.saturating_sub(rested_from.elapsed()));
        let began = Instant::now();
        follower.catch_up();
        rest = (began.elapsed() * REST).min(LONGEST_REST);
        rested_from = Instant::now();
    }
    follower.catch_up();
}
