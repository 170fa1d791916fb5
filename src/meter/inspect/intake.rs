//! The tap itself: the part of inspection that runs on the proxy's thread. It reads heads and
//! copies bytes; it never parses a body or waits.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::mpsc::Sender;
use std::time::Instant;

use hyper::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, SEC_WEBSOCKET_EXTENSIONS, UPGRADE};
use hyper::http::{request, response};
use hyper::{HeaderMap, Method};
use jiff::Timestamp;

use super::budget::{Budget, REPLY_BUDGET, REQUEST_BUDGET, Slot};
use super::replies::{Event, Head, ReplyEvent, Side};
use super::requests::{Job, Queue};
use super::traffic::{Tally, Trust};
use crate::agent::identity::{self, header};
use crate::dialect::{Dialect, Endpoint, quota};
use crate::meter::tap::{Answer, Duplex, Ending, Exchange, Fault, Flow, Refusal, Tap};
use crate::meter::wire::encoding::Encoding;
use crate::record::{Call, Gap};

pub(super) struct Intake {
    pub requests: Queue,
    pub reply_budget: Arc<Budget>,
    /// The last call's number.
    pub calls: Arc<AtomicU32>,
    lines: AtomicU32,
    events: Sender<Event>,
    tally: Arc<Tally>,
    halt: Arc<AtomicBool>,
}

impl Intake {
    pub fn new(jobs: Sender<Job>, events: Sender<Event>, tally: Arc<Tally>, halt: Arc<AtomicBool>) -> Self {
        let requests = Queue { jobs, budget: Budget::new(REQUEST_BUDGET) };
        Self {
            requests,
            reply_budget: Budget::new(REPLY_BUDGET),
            calls: Arc::default(),
            lines: AtomicU32::new(0),
            events,
            tally,
            halt,
        }
    }

    fn line(&self) -> Line {
        Line {
            id: self.lines.fetch_add(1, Relaxed),
            events: self.events.clone(),
            budget: self.reply_budget.clone(),
        }
    }

    fn upload(&self, number: Option<u32>, endpoint: Endpoint, headers: &HeaderMap) -> Box<Upload> {
        let expected = header(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0);
        let body = Ok(Slot::new(&self.requests.budget, expected));
        let job = Job {
            model: endpoint.model,
            encoding: encoding(headers),
            ..Job::new(number, endpoint.dialect, body)
        };
        Box::new(Upload { job: Some(job), jobs: self.requests.jobs.clone(), complete: false })
    }
}

impl Tap for Intake {
    fn request(&self, host: &str, head: &request::Parts) -> Option<Exchange> {
        self.tally.note_trust(host, Trust::Given);
        let is_socket = header(&head.headers, UPGRADE).is_some_and(|to| to.eq_ignore_ascii_case("websocket"));
        let endpoint = Endpoint::of(head.uri.path(), head.headers.contains_key("anthropic-version"));
        let Some(endpoint) = endpoint.filter(|_| is_socket || head.method == Method::POST) else {
            return Some(self.unmeasured(host));
        };
        if endpoint.only_counts {
            // No model call, but its text reaches the provider all the same.
            let Exchange { body, answer } = self.unmeasured(host);
            return Some(Exchange {
                body: Box::new(Both(body, self.upload(None, endpoint, &head.headers))),
                answer,
            });
        }
        if self.halt.load(Relaxed) {
            return None;
        }
        let mut call = Call {
            at: Timestamp::now(),
            model: endpoint.model.as_deref().map(Into::into),
            ..identity::of(host, head)
        };
        call.purpose = endpoint.purpose.or(call.purpose);
        let (line, dialect) = (self.line(), endpoint.dialect);
        if is_socket {
            let Exchange { body, answer } = self.unmeasured(host);
            return Some(Exchange {
                body,
                answer: Box::new(Handshake { line, call, dialect, otherwise: answer }),
            });
        }
        call.number = self.calls.fetch_add(1, Relaxed) + 1;
        let body = self.upload(Some(call.number), endpoint, &head.headers);
        line.send(ReplyEvent::Began(Box::new(call), dialect));
        Some(Exchange { body, answer: Box::new(Download::new(line, Side::Server)) })
    }

    fn unmeasured(&self, host: &str) -> Exchange {
        self.tally.request(host)
    }

    fn tunnel(&self, host: &str) -> Duplex {
        self.tally.tunnel(host)
    }

    fn certificate_refused(&self, host: &str, refusal: Refusal) {
        self.tally.note_trust(host, Trust::Refused(refusal));
    }
}

fn encoding(headers: &HeaderMap) -> Encoding {
    Encoding::named(header(headers, CONTENT_ENCODING).unwrap_or_default())
}

/// Shows the same bytes to two flows.
struct Both(Box<dyn Flow>, Box<dyn Flow>);

impl Flow for Both {
    fn data(&mut self, bytes: &[u8]) {
        self.0.data(bytes);
        self.1.data(bytes);
    }

    fn end(self: Box<Self>, ending: Ending) {
        self.0.end(ending);
        self.1.end(ending);
    }
}

/// A request's body. However it ends, the request worker hears of it.
struct Upload {
    job: Option<Job>,
    jobs: Sender<Job>,
    complete: bool,
}

impl Flow for Upload {
    fn data(&mut self, bytes: &[u8]) {
        let Some(job) = &mut self.job else { return };
        job.bytes += bytes.len() as u64;
        if let Ok(Err(gap)) = job.body.as_mut().map(|slot| slot.push(bytes)) {
            job.body = Err(Some(gap));
        }
    }

    fn end(mut self: Box<Self>, ending: Ending) {
        self.complete = ending == Ending::Complete;
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Some(mut job) = self.job.take() else { return };
        if !self.complete && job.body.is_ok() {
            job.body = Err((job.bytes > 0).then_some(Gap::RequestCut));
        }
        let _ = self.jobs.send(job);
    }
}

/// The reply worker's name for one HTTP call or one socket.
#[derive(Clone)]
struct Line {
    id: u32,
    events: Sender<Event>,
    budget: Arc<Budget>,
}

impl Line {
    fn send(&self, what: ReplyEvent) {
        let _ = self.events.send(Event { line: self.id, at: Instant::now(), what });
    }
}

/// A reply, or one side of a socket. However it ends, the reply worker hears of it.
struct Download {
    line: Line,
    side: Side,
    /// After a lost byte the rest is of no use.
    lost: bool,
    ending: Option<Ending>,
}

impl Download {
    fn new(line: Line, side: Side) -> Self {
        Self { line, side, lost: false, ending: None }
    }
}

impl Answer for Download {
    fn reply(self: Box<Self>, head: &response::Parts) -> Box<dyn Flow> {
        let is_event_stream =
            header(&head.headers, CONTENT_TYPE).is_some_and(|kind| kind.contains("amazon.eventstream"));
        let (status, encoding, quota) =
            (head.status.as_u16(), encoding(&head.headers), quota::from_headers(&head.headers));
        self.line.send(ReplyEvent::Answered(Head { status, encoding, is_event_stream, quota }));
        self
    }

    fn upgrade(mut self: Box<Self>, _: &response::Parts) -> Duplex {
        self.line.send(ReplyEvent::Lost(Gap::UnknownShape));
        self.lost = true;
        let sent = Download { line: self.line.clone(), side: Side::Client, lost: true, ending: None };
        Duplex { sent: Box::new(sent), received: self }
    }

    fn fail(self: Box<Self>, fault: Fault) {
        self.line.send(ReplyEvent::Failed(fault));
    }
}

impl Flow for Download {
    fn data(&mut self, bytes: &[u8]) {
        if !self.lost {
            let copy = Slot::holding(&self.line.budget, bytes);
            self.lost = copy.is_err();
            self.line.send(copy.map_or_else(ReplyEvent::Lost, |slot| ReplyEvent::Bytes(self.side, slot)));
        }
    }

    fn end(mut self: Box<Self>, ending: Ending) {
        self.ending = Some(ending);
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.line.send(ReplyEvent::Ended(self.side, self.ending));
    }
}

/// A request for a WebSocket. If it is refused it was no model call: the client falls back to HTTP.
struct Handshake {
    line: Line,
    call: Call<String>,
    dialect: Dialect,
    otherwise: Box<dyn Answer>,
}

impl Answer for Handshake {
    fn reply(self: Box<Self>, head: &response::Parts) -> Box<dyn Flow> {
        self.otherwise.reply(head)
    }

    fn upgrade(self: Box<Self>, head: &response::Parts) -> Duplex {
        let extensions = head
            .headers
            .get_all(SEC_WEBSOCKET_EXTENSIONS)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()));
        let extensions = extensions.collect::<Vec<_>>().join(",");
        self.line.send(ReplyEvent::Opened {
            call: Box::new(self.call),
            dialect: self.dialect,
            extensions,
            quota: quota::from_headers(&head.headers),
        });
        let side = |side| Box::new(Download::new(self.line.clone(), side));
        Duplex { sent: side(Side::Client), received: side(Side::Server) }
    }

    fn fail(self: Box<Self>, fault: Fault) {
        self.otherwise.fail(fault);
    }
}
