//! One WebSocket, and the model calls that take turns on it or share it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jiff::Timestamp;

use super::budget::{Lease, Slot};
use super::decoder::ReplyDecoder;
use super::guarded;
use super::replies::{Head, Peer, ReplyContext};
use super::requests::{CallBody, Job, Subject, gap_of, parse};
use crate::dialect::Dialect;
use crate::dialect::socket::{Signal, route};
use crate::meter::tap::Ending;
use crate::meter::wire::Event;
use crate::meter::wire::encoding::Encoding;
use crate::meter::wire::websocket::Decoder;
use crate::record::{Call, Gap, Quota};

/// Far more responses than a server runs at once on one socket.
const MAX_OPEN_CALLS: usize = 256;

pub(super) struct Socket {
    /// By [`Peer`]. An error is why decoding has stopped for good.
    decoders: Result<[Decoder; 2], Gap>,
    calls: Calls,
    /// The gap has been recorded against at least one call.
    gap_is_named: bool,
    /// How the first side to end did so.
    first_ending: Option<Option<Ending>>,
    lease: Lease,
}

struct Calls {
    template: Call<String>,
    quota: Vec<Quota>,
    /// Oldest first. An event belongs to the oldest call of its lane.
    open: Vec<Open>,
    steering: Vec<Slot>,
}

struct Open {
    /// `None` if the request could not be read.
    lane: Option<String>,
    decoder: ReplyDecoder,
}

impl Socket {
    pub fn new(
        template: Call<String>,
        dialect: Dialect,
        extensions: &str,
        quota: Vec<Quota>,
        context: &ReplyContext,
    ) -> Self {
        let decoders =
            Decoder::new(extensions).and_then(|first| Ok([first, Decoder::new(extensions)?])).map_err(gap_of);
        let decoders = if dialect == Dialect::Responses { decoders } else { Err(Gap::UnknownShape) };
        let calls = Calls { template, quota, open: Vec::new(), steering: Vec::new() };
        Self { decoders, calls, gap_is_named: false, first_ending: None, lease: context.budget.lease() }
    }

    pub fn feed(&mut self, peer: Peer, bytes: &[u8], at: Instant, context: &ReplyContext) {
        let outcome = self.decoders.as_mut().map_err(|gap| *gap).and_then(|decoders| {
            let mut take = |event: Event<'_>| match peer {
                Peer::Client => self.calls.sent(event, at, context),
                Peer::Server => self.calls.received(event, at, context),
            };
            guarded(|| decoders[peer as usize].feed(bytes, &mut take).map_err(gap_of))?;
            self.lease.resize(decoders.iter().map(Decoder::held).sum())
        });
        if let Err(gap) = outcome {
            self.stop(gap, at, context);
        }
    }

    /// Calls can no longer be told apart, so all that follows on this socket counts as one gap.
    pub fn stop(&mut self, gap: Gap, at: Instant, context: &ReplyContext) {
        self.decoders = Err(gap);
        if std::mem::replace(&mut self.gap_is_named, true) {
            return;
        }
        if self.calls.open.is_empty() {
            self.calls.begin(None, Err(gap), at, context);
        }
        for Open { mut decoder, .. } in self.calls.open.drain(..) {
            decoder.stop(gap);
            decoder.finish(Some(Ending::Complete), at, context);
        }
    }

    /// True once both sides have ended.
    pub fn close(&mut self, peer: Peer, ending: Option<Ending>, at: Instant, context: &ReplyContext) -> bool {
        let Some(ending) = self.first_ending else {
            // A call that is still open was cut if the server left first, and cancelled if not.
            self.first_ending = Some(ending.filter(|_| peer == Peer::Server).map(|_| Ending::Cut));
            return false;
        };
        self.calls.open.drain(..).for_each(|open| open.decoder.finish(ending, at, context));
        true
    }
}

impl Calls {
    fn sent(&mut self, event: Event<'_>, at: Instant, context: &ReplyContext) {
        let Event::Message(bytes) = event else {
            return self.begin(None, Err(Gap::RequestTooLarge), at, context);
        };
        let copy = || Slot::holding(&context.requests.budget, bytes);
        match parse(bytes).map(|document| route(document.root())) {
            Ok((Signal::Create, lane)) => self.begin(Some(lane), copy(), at, context),
            Ok((Signal::Steer, _)) => match copy() {
                Ok(slot) => self.steering.push(slot),
                Err(gap) => self.begin(None, Err(gap), at, context),
            },
            Ok(_) => {}
            Err(gap) => self.begin(None, Err(gap), at, context),
        }
    }

    fn received(&mut self, event: Event<'_>, at: Instant, context: &ReplyContext) {
        let parsed = if let Event::Message(bytes) = event { parse(bytes) } else { Err(Gap::ReplyTooLarge) };
        let document = match parsed {
            Ok(document) => document,
            Err(gap) => return self.open.iter_mut().take(1).for_each(|open| open.decoder.stop(gap)),
        };
        let (signal, lane) = route(document.root());
        if signal == Signal::Created && self.position(&lane).is_none() {
            // Steering makes the server begin a response that no `response.create` asked for.
            let body = self.steering.pop().ok_or(Gap::UnknownShape);
            self.begin(Some(lane.clone()), body, at, context);
        }
        let Some(index) = self.position(&lane) else { return };
        let decoder = &mut self.open[index].decoder;
        if let Signal::Refused(status) = signal {
            decoder.answered(head(status, Vec::new()));
        }
        decoder.message(document.root(), at);
        if decoder.is_over() {
            self.open.remove(index).decoder.finish(Some(Ending::Complete), at, context);
        }
    }

    fn position(&self, lane: &str) -> Option<usize> {
        self.open.iter().position(|open| open.lane.as_deref().is_none_or(|own| own == lane))
    }

    fn begin(&mut self, lane: Option<String>, body: Result<Slot, Gap>, at: Instant, context: &ReplyContext) {
        if self.open.len() == MAX_OPEN_CALLS {
            self.open.remove(0).decoder.finish(None, at, context);
        }
        let number = context.calls.fetch_add(1, Relaxed) + 1;
        let began = Timestamp::now().saturating_sub(at.elapsed()).unwrap_or_default();
        let mut decoder =
            context.begin(Call { number, at: began, ..self.template.clone() }, Dialect::Responses, at);
        decoder.answered(head(200, std::mem::take(&mut self.quota)));
        self.open.push(Open { lane, decoder });
        let queued = std::mem::take(&mut self.steering);
        let _ = context.requests.jobs.send(Job {
            subject: Subject::Call(CallBody { number, dialect: Dialect::Responses, model: None, queued }),
            encoding: Encoding::Identity,
            bytes: body.as_ref().map_or(0, |slot| slot.bytes().len() as u64),
            body: body.into(),
        });
    }
}

fn head(status: u16, quota: Vec<Quota>) -> Head {
    Head { status, encoding: Encoding::Identity, is_event_stream: false, organisation: None, quota }
}
