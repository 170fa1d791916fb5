//! Calls whose reply had an id and no usage. The model may go on in the background, and a later
//! request fetch the result.

use std::time::Instant;

use parking_lot::Mutex;

use crate::catalog::memo::Memo;
use crate::record::Fingerprint;

/// A call's number, and when it began.
type Call = (u32, Instant);

/// By the id of the reply. A call that has been completed is `None`.
#[derive(Default)]
pub(super) struct Unfinished(Mutex<Memo<Fingerprint, Option<Call>>>);

impl Unfinished {
    /// The call that a reply is recorded for: its own, or the unfinished one that it is the first to complete.
    pub fn call_for(&self, own: Option<Call>, id: Option<Fingerprint>, has_usage: bool) -> Option<Call> {
        let (Some(id), mut calls) = (id, self.0.lock()) else { return own };
        match (own, has_usage) {
            (Some(_), false) => calls.insert(id, own),
            (None, true) => {
                let call = calls.get(id)?;
                calls.insert(id, None);
                return call;
            }
            _ => {}
        }
        own
    }
}
