//! One WebSocket, and the model calls that take turns on it or share it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use jiff::Timestamp;

use super::budget::{Lease, Slot};
use super::guarded;
use super::reading::Reading;
use super::replies::{Desk, Head, Side};
use super::requests::{Job, gap_of, parse};
use crate::dialect::Dialect;
use crate::dialect::socket::{Signal, route};
use crate::record::{Call, Gap, Quota};
use crate::tap::Ending;
use crate::wire::Event;
use crate::wire::encoding::Encoding;
use crate::wire::websocket::Decoder;

/// Far more responses than a server runs at once on one socket.
const MAX_OPEN_CALLS: usize = 256;

pub(super) struct Socket {
    /// By [`Side`]. An error is why decoding has stopped for good.
    decoders: Result<[Decoder; 2], Gap>,
    calls: Calls,
    /// The gap has been recorded against at least one call.
    gap_is_named: bool,
    /// How the first side to end did so.
    first_ending: Option<Option<Ending>>,
    lease: Lease,
}

struct Calls {
    template: Call,
    quota: Vec<Quota>,
    /// Oldest first. An event belongs to the oldest call of its lane.
    open: Vec<Open>,
    steering: Vec<Slot>,
}

struct Open {
    /// `None` if the request could not be read.
    lane: Option<String>,
    reading: Reading,
}

impl Socket {
    pub fn new(template: Call, dialect: Dialect, extensions: &str, quota: Vec<Quota>, desk: &Desk) -> Self {
        let decoders =
            Decoder::new(extensions).and_then(|first| Ok([first, Decoder::new(extensions)?])).map_err(gap_of);
        let decoders = if dialect == Dialect::Responses { decoders } else { Err(Gap::UnknownShape) };
        let calls = Calls { template, quota, open: Vec::new(), steering: Vec::new() };
        Self { decoders, calls, gap_is_named: false, first_ending: None, lease: desk.budget.lease() }
    }

    pub fn feed(&mut self, side: Side, bytes: &[u8], at: Instant, desk: &Desk) {
        let outcome = self.decoders.as_mut().map_err(|gap| *gap).and_then(|decoders| {
            let mut take = |event: Event<'_>| match side {
                Side::Client => self.calls.sent(event, at, desk),
                Side::Server => self.calls.received(event, at, desk),
            };
            guarded(|| decoders[side as usize].feed(bytes, &mut take).map_err(gap_of))?;
            self.lease.resize(decoders.iter().map(Decoder::held).sum())
        });
        if let Err(gap) = outcome {
            self.stop(gap, at, desk);
        }
    }

    /// Calls can no longer be told apart, so all that follows on this socket counts as one gap.
    pub fn stop(&mut self, gap: Gap, at: Instant, desk: &Desk) {
        self.decoders = Err(gap);
        if std::mem::replace(&mut self.gap_is_named, true) {
            return;
        }
        if self.calls.open.is_empty() {
            self.calls.begin(None, Err(Some(gap)), at, desk);
        }
        for Open { mut reading, .. } in self.calls.open.drain(..) {
            reading.stop(gap);
            reading.finish(Some(Ending::Complete), at, &desk.catalog);
        }
    }

    /// True once both sides have ended.
    pub fn close(&mut self, side: Side, ending: Option<Ending>, at: Instant, desk: &Desk) -> bool {
        let Some(ending) = self.first_ending else {
            // A call that is still open was cut if the server left first, and cancelled if not.
            self.first_ending = Some(ending.filter(|_| side == Side::Server).map(|_| Ending::Cut));
            return false;
        };
        self.calls.open.drain(..).for_each(|open| open.reading.finish(ending, at, &desk.catalog));
        true
    }
}

impl Calls {
    fn sent(&mut self, event: Event<'_>, at: Instant, desk: &Desk) {
        let Event::Message(bytes) = event else {
            return self.begin(None, Err(Some(Gap::RequestTooLarge)), at, desk);
        };
        let copy = || Slot::holding(&desk.requests.budget, bytes);
        match parse(bytes).map(|document| route(document.root())) {
            Ok((Signal::Create, lane)) => self.begin(Some(lane), copy().map_err(Some), at, desk),
            Ok((Signal::Steer, _)) => self.steering.extend(copy()),
            Ok(_) => {}
            Err(gap) => self.begin(None, Err(Some(gap)), at, desk),
        }
    }

    fn received(&mut self, event: Event<'_>, at: Instant, desk: &Desk) {
        let parsed = if let Event::Message(bytes) = event { parse(bytes) } else { Err(Gap::ReplyTooLarge) };
        let document = match parsed {
            Ok(document) => document,
            Err(gap) => return self.open.iter_mut().take(1).for_each(|open| open.reading.stop(gap)),
        };
        let (signal, lane) = route(document.root());
        if signal == Signal::Created && self.position(&lane).is_none() {
            // Steering makes the server begin a response that no `response.create` asked for.
            let body = self.steering.pop().ok_or(Some(Gap::UnknownShape));
            self.begin(Some(lane.clone()), body, at, desk);
        }
        let Some(index) = self.position(&lane) else { return };
        let reading = &mut self.open[index].reading;
        if let Signal::Refused(status) = signal {
            reading.answered(head(status, Vec::new()));
        }
        reading.message(document.root(), at);
        if reading.is_over() {
            self.open.remove(index).reading.finish(Some(Ending::Complete), at, &desk.catalog);
        }
    }

    fn position(&self, lane: &str) -> Option<usize> {
        self.open.iter().position(|open| open.lane.as_deref().is_none_or(|own| own == lane))
    }

    fn begin(&mut self, lane: Option<String>, body: Result<Slot, Option<Gap>>, at: Instant, desk: &Desk) {
        if self.open.len() == MAX_OPEN_CALLS {
            self.open.remove(0).reading.finish(None, at, &desk.catalog);
        }
        let number = desk.calls.fetch_add(1, Relaxed) + 1;
        let began = Timestamp::now().saturating_sub(at.elapsed()).unwrap_or_default();
        let mut reading =
            desk.begin(Call { number, at: began, ..self.template.clone() }, Dialect::Responses, at);
        reading.answered(head(200, std::mem::take(&mut self.quota)));
        self.open.push(Open { lane, reading });
        let _ = desk.requests.jobs.send(Job {
            queued: std::mem::take(&mut self.steering),
            ..Job::new(Some(number), Dialect::Responses, body)
        });
    }
}

fn head(status: u16, quota: Vec<Quota>) -> Head {
    Head { status, encoding: Encoding::Identity, is_event_stream: false, quota }
}
