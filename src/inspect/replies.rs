//! The reply worker: it follows every open call and socket, and records each call's start and end.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use foldhash::HashMap;

use super::budget::{Budget, Slot};
use super::catalog::Catalog;
use super::guarded;
use super::intake::Intake;
use super::reading::Reading;
use super::requests::Queue;
use super::socket::Socket;
use crate::dialect::Dialect;
use crate::record::{Call, Entry, Gap, Label, Quota};
use crate::tap::{Ending, Fault};
use crate::wire::encoding::Encoding;

pub(super) struct Event {
    pub line: u32,
    pub at: Instant,
    pub what: Happening,
}

pub(super) enum Happening {
    /// An HTTP call. Its labels are as the wire gave them.
    Began(Box<Call>, Dialect),
    /// A WebSocket, each of whose calls will be like this one.
    Opened {
        call: Box<Call>,
        dialect: Dialect,
        extensions: String,
        quota: Vec<Quota>,
    },
    Answered(Head),
    Failed(Fault),
    Bytes(Side, Slot),
    Lost(Gap),
    /// `None` if it was dropped: the other end went away.
    Ended(Side, Option<Ending>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Client,
    Server,
}

pub(super) struct Head {
    pub status: u16,
    pub encoding: Encoding,
    pub is_event_stream: bool,
    pub quota: Vec<Quota>,
}

/// What every open call and socket works with.
pub(super) struct Desk {
    pub catalog: Arc<Catalog>,
    pub budget: Arc<Budget>,
    pub requests: Queue,
    pub calls: Arc<AtomicU32>,
}

impl Desk {
    pub fn new(catalog: Arc<Catalog>, intake: &Intake) -> Self {
        Self {
            catalog,
            budget: intake.reply_budget.clone(),
            requests: intake.requests.clone(),
            calls: intake.calls.clone(),
        }
    }

    /// Records that `call` has begun, and starts to read its reply.
    pub fn begin(&self, call: Call, dialect: Dialect, at: Instant) -> Reading {
        let reading = Reading::new(call.number, dialect, at, self.budget.lease());
        let scrubbed = |label: Option<Label>| label.map(|label| self.catalog.label(&label));
        // If this panics the call is still counted, from its other entries.
        let _ = guarded(|| {
            self.catalog.record(Entry::Call(Call {
                host: self.catalog.label(&call.host),
                model: scrubbed(call.model),
                conversation: scrubbed(call.conversation),
                agent_id: scrubbed(call.agent_id),
                agent_type: scrubbed(call.agent_type),
                ..call
            }));
            Ok(())
        });
        reading
    }
}

/// Handles each event in turn, until there are no more senders.
pub(super) fn work(desk: &Desk, events: Receiver<Event>) {
    let mut calls: HashMap<u32, Reading> = HashMap::default();
    let mut sockets: HashMap<u32, Socket> = HashMap::default();
    for Event { line, at, what } in events {
        match (what, calls.get_mut(&line), sockets.get_mut(&line)) {
            (Happening::Began(call, dialect), ..) => drop(calls.insert(line, desk.begin(*call, dialect, at))),
            (Happening::Answered(head), Some(reading), _) => reading.answered(head),
            (Happening::Failed(fault), Some(reading), _) => reading.failed(fault),
            (Happening::Bytes(_, slot), Some(reading), _) => reading.feed(slot.bytes(), at),
            (Happening::Lost(gap), Some(reading), _) => reading.stop(gap),
            (Happening::Ended(Side::Server, ending), Some(_), _) => {
                calls.remove(&line).into_iter().for_each(|reading| reading.finish(ending, at, &desk.catalog));
            }
            (Happening::Opened { call, dialect, extensions, quota }, ..) => {
                drop(sockets.insert(line, Socket::new(*call, dialect, &extensions, quota, desk)))
            }
            (Happening::Bytes(side, slot), _, Some(socket)) => socket.feed(side, slot.bytes(), at, desk),
            (Happening::Lost(gap), _, Some(socket)) => socket.stop(gap, at, desk),
            (Happening::Ended(side, ending), _, Some(socket)) => {
                let is_closed = socket.close(side, ending, at, desk);
                if is_closed {
                    sockets.remove(&line);
                }
            }
            _ => {}
        }
    }
}
