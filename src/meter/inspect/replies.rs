//! The reply worker: it follows every open call and socket, and records each call's start and end.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use foldhash::HashMap;

use super::budget::{Budget, Slot};
use super::decoder::ReplyDecoder;
use super::gaps::Gaps;
use super::guarded;
use super::requests::Queue;
use super::socket::Socket;
use super::unfinished::Unfinished;
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::meter::tap::{Ending, Fault};
use crate::meter::wire::encoding::Encoding;
use crate::record::{Call, Entry, Fingerprint, Gap, Quota};

pub(super) struct Event {
    /// Which HTTP call or socket it belongs to.
    pub stream: u32,
    pub at: Instant,
    pub what: ReplyEvent,
}

pub(super) enum ReplyEvent {
    /// An HTTP call.
    Began(Box<Call<String>>, Dialect),
    /// A request for the reply to an earlier call.
    Fetched(Dialect),
    /// A WebSocket, each of whose calls will be like this one.
    Opened {
        call: Box<Call<String>>,
        dialect: Dialect,
        extensions: String,
        quota: Vec<Quota>,
    },
    Answered(Head),
    Failed(Fault),
    Bytes(Peer, Slot),
    Lost(Gap),
    /// Traffic at this place, which is as the wire gave it, that is no call of ours.
    Unseen(Gap, String),
    /// `None` if it was dropped: the other end went away.
    Ended(Peer, Option<Ending>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Peer {
    Client,
    Server,
}

pub(super) struct Head {
    pub status: u16,
    pub encoding: Encoding,
    pub is_event_stream: bool,
    pub organisation: Option<Fingerprint>,
    pub quota: Vec<Quota>,
}

/// What every open call and socket works with.
pub(super) struct ReplyContext {
    pub catalog: Arc<Catalog>,
    pub budget: Arc<Budget>,
    pub requests: Queue,
    pub calls: Arc<AtomicU32>,
    pub unfinished: Unfinished,
}

impl ReplyContext {
    /// Records that `call` has begun, and starts to read its reply.
    pub fn begin(&self, call: Call<String>, dialect: Dialect, at: Instant) -> ReplyDecoder {
        let decoder = ReplyDecoder::new(Some(call.number), dialect, at, self.budget.lease());
        let scrubbed = |name: Option<String>| name.map(|name| self.catalog.label(&name));
        // If this panics the call is still counted, from its other entries.
        let _ = guarded(|| {
            self.catalog.record(Entry::Call(Call {
                host: self.catalog.label(&call.host),
                model: scrubbed(call.model),
                conversation: scrubbed(call.conversation),
                agent_id: scrubbed(call.agent_id),
                agent_type: scrubbed(call.agent_type),
                number: call.number,
                at: call.at,
                basis: call.basis,
                account: call.account,
                purpose: call.purpose,
                saved_by_inner_run: call.saved_by_inner_run,
            }));
            Ok(())
        });
        decoder
    }
}

/// Handles each event in turn, until there are no more senders.
pub(super) fn work(context: &ReplyContext, gaps: &Gaps, events: Receiver<Event>) {
    let mut calls: HashMap<u32, ReplyDecoder> = HashMap::default();
    let mut sockets: HashMap<u32, Socket> = HashMap::default();
    for Event { stream, at, what } in events {
        match (what, calls.get_mut(&stream), sockets.get_mut(&stream)) {
            (ReplyEvent::Began(call, dialect), ..) => {
                drop(calls.insert(stream, context.begin(*call, dialect, at)))
            }
            (ReplyEvent::Fetched(dialect), ..) => {
                drop(calls.insert(stream, ReplyDecoder::new(None, dialect, at, context.budget.lease())))
            }
            (ReplyEvent::Answered(head), Some(decoder), _) => decoder.answered(head),
            (ReplyEvent::Failed(fault), Some(decoder), _) => decoder.failed(fault),
            (ReplyEvent::Bytes(_, slot), Some(decoder), _) => decoder.feed(slot.bytes(), at),
            (ReplyEvent::Lost(gap), Some(decoder), _) => decoder.stop(gap),
            (ReplyEvent::Ended(Peer::Server, ending), Some(_), _) => {
                calls.remove(&stream).into_iter().for_each(|decoder| decoder.finish(ending, at, context));
            }
            (ReplyEvent::Opened { call, dialect, extensions, quota }, ..) => {
                drop(sockets.insert(stream, Socket::new(*call, dialect, &extensions, quota, context)))
            }
            (ReplyEvent::Bytes(peer, slot), _, Some(socket)) => socket.feed(peer, slot.bytes(), at, context),
            (ReplyEvent::Lost(gap), _, Some(socket)) => socket.stop(gap, at, context),
            (ReplyEvent::Ended(peer, ending), _, Some(socket)) => {
                let is_closed = socket.close(peer, ending, at, context);
                if is_closed {
                    sockets.remove(&stream);
                }
            }
            (ReplyEvent::Unseen(gap, place), ..) => gaps.record(gap, &place),
            _ => {}
        }
    }
}
