//! Puts the transcript of each fork after its parent's, however old that is. A fork may give the lines
//! that it copies new times, and only the parent shows that they were paid for long ago.

use foldhash::HashMap;

use super::files::Transcript;
use crate::agent::transcript::Thread;
use crate::json::Document;

/// The thread's own line, and that of a parent which it copied.
const HEAD_LINES: u64 = 2;

/// `recent` in its order, with each one's ancestors before it, including those among `old`.
pub(super) fn with_parents_first(recent: Vec<Transcript>, old: Vec<Transcript>) -> Vec<Transcript> {
    let mut threads: Vec<_> = recent.iter().map(thread).collect();
    if threads.iter().flatten().all(|thread| thread.forked_from.is_none()) {
        return recent;
    }
    threads.extend(old.iter().map(thread));
    let places: HashMap<_, _> = threads
        .iter()
        .enumerate()
        .filter_map(|(place, thread)| Some((&thread.as_ref()?.id, place)))
        .collect();
    let wanted = recent.len();
    let mut unplaced: Vec<_> = recent.into_iter().chain(old).map(Some).collect();
    let mut ordered = Vec::new();
    for first in 0..wanted {
        let (start, mut next) = (ordered.len(), Some(first));
        while let Some(place) = next
            && let Some(mut transcript) = unplaced[place].take()
        {
            let parent = threads[place].as_ref().and_then(|thread| thread.forked_from.as_ref());
            next = parent.and_then(|parent| places.get(parent).copied());
            transcript.lacks_parent = parent.is_some() && next.is_none();
            ordered.push(transcript);
        }
        ordered[start..].reverse();
    }
    ordered
}

/// A file that cannot be read is reported when its turn comes.
fn thread(transcript: &Transcript) -> Option<Thread> {
    let read = transcript.format.thread?;
    let mut threads = Vec::new();
    let _ = transcript.first_lines(HEAD_LINES, &mut |line| {
        threads.extend(line.bytes.and_then(|bytes| read(Document::parse(bytes).ok()?.root())));
    });
    let mut threads = threads.into_iter();
    let Thread { id, forked_from } = threads.next()?;
    let copied = threads.next().map(|thread| thread.id).filter(|copied| *copied != id);
    Some(Thread { id, forked_from: forked_from.or(copied) })
}
