//! The tap itself: the part of inspection that runs on the proxy's thread. It reads heads and
//! copies bytes; it never parses a body or waits.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Sender;
use std::time::Instant;

use hyper::header::{
    CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, SEC_WEBSOCKET_EXTENSIONS, TRANSFER_ENCODING, UPGRADE,
};
use hyper::http::{request, response};
use hyper::{HeaderMap, Method};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use super::account;
use super::budget::{Budget, Slot};
use super::replies::{Event, Head, Peer, ReplyEvent};
use super::requests::{BodyCopy, CallBody, Job, Queue, Subject};
use super::side::SideBody;
use super::traffic::{Tally, Trust};
use crate::agent::identity::{self, header};
use crate::dialect::{Dialect, Endpoint, SideEndpoint, quota};
use crate::meter::tap::{
    Answer, Duplex, Ending, Exchange, Fault, Flow, Obstacle, Refusal, SavedByInnerRun, Tap,
};
use crate::meter::wire::encoding::Encoding;
use crate::record::{Call, Gap};

pub(super) struct Intake {
    pub requests: Queue,
    pub reply_budget: Arc<Budget>,
    /// The last call's number.
    pub calls: Arc<AtomicU32>,
    pub streams: AtomicU32,
    pub events: Sender<Event>,
    pub tally: Arc<Tally>,
}

/// The model call that a request is, or for a WebSocket the calls that it will carry.
pub fn model_call(head: &request::Parts) -> Option<Endpoint> {
    let endpoint = Endpoint::of(head.uri.path(), head.headers.contains_key("anthropic-version"))?;
    (head.method == Method::POST || is_websocket(head)).then_some(endpoint)
}

fn is_websocket(head: &request::Parts) -> bool {
    header(&head.headers, UPGRADE).is_some_and(|to| to.eq_ignore_ascii_case("websocket"))
}

impl Intake {
    fn reply_sender(&self) -> ReplySender {
        ReplySender {
            id: self.streams.fetch_add(1, Relaxed),
            events: self.events.clone(),
            budget: self.reply_budget.clone(),
        }
    }

    fn upload(&self, subject: Subject, headers: &HeaderMap) -> Box<Upload> {
        let expected = header(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0);
        let encoding = encoding(headers);
        let body = BodyCopy::Kept(Slot::new(&self.requests.budget, encoding, expected));
        let job = Job { subject, encoding, bytes: 0, body };
        Box::new(Upload { job: Some(job), jobs: self.requests.jobs.clone(), complete: false })
    }

    /// A request that calls no model. Its text reaches the provider all the same.
    fn side_request(&self, host: &str, head: &request::Parts) -> Exchange {
        let Exchange { body, answer } = self.unmeasured(host);
        let counter = self.tally.paths.request(host, head.uri.path());
        let body: Box<dyn Flow> = Box::new(Both(body, Box::new(counter.clone())));
        let (endpoint, place) = (SideEndpoint::of(head.uri.path()), format!("{host}{}", head.uri.path()));
        if is_websocket(head) {
            // It is of no API that we read, and a gap only if it is accepted.
            let sender = self.reply_sender();
            let accepted = move |head: &response::Parts, answer: Box<dyn Answer>| {
                counter.note_unscanned();
                sender.send(ReplyEvent::Unseen(Gap::UnknownShape, place));
                answer.upgrade(head)
            };
            return Exchange { body, answer: Box::new(Handshake { otherwise: answer, accepted }) };
        }
        if endpoint == SideEndpoint::SignIn {
            counter.note_unscanned();
            return Exchange { body, answer };
        }
        let saved_by_inner_run = head.extensions.get::<SavedByInnerRun>().is_some();
        let side = |endpoint| {
            counter.note_unscanned();
            Subject::Side(SideBody {
                endpoint,
                at: Timestamp::now(),
                place: place.clone(),
                counter: counter.clone(),
                saved_by_inner_run,
            })
        };
        if let Some(query) = query_text(head) {
            let mut upload = self.upload(side(SideEndpoint::Other), &HeaderMap::new());
            upload.data(query.as_bytes());
            upload.end(Ending::Complete);
        }
        let has_body = head.headers.contains_key(TRANSFER_ENCODING)
            || header(&head.headers, CONTENT_LENGTH).is_some_and(|length| length != "0");
        if !has_body {
            return Exchange { body, answer };
        }
        if endpoint == SideEndpoint::Billed {
            self.reply_sender().send(ReplyEvent::Unseen(Gap::NotCounted, place.clone()));
        }
        Exchange { body: Box::new(Both(body, self.upload(side(endpoint), &head.headers))), answer }
    }
}

impl Tap for Intake {
    fn request(&self, host: &str, head: &request::Parts) -> Exchange {
        self.tally.note_trust(host, Trust::Given);
        let Some(Endpoint { dialect, model, purpose }) = model_call(head) else {
            let mut exchange = self.side_request(host, head);
            if let Some(dialect) = Dialect::of_stored_reply(head.uri.path()).filter(|_| !is_websocket(head)) {
                let sender = self.reply_sender();
                sender.send(ReplyEvent::Fetched(dialect));
                exchange.answer = Box::new(Download::new(sender, Peer::Server));
            }
            return exchange;
        };
        let mut call = Call {
            at: Timestamp::now(),
            model: model.as_deref().map(Into::into),
            saved_by_inner_run: head.extensions.get::<SavedByInnerRun>().is_some(),
            account: account::of_request(&head.headers),
            ..identity::of(host, head)
        };
        call.purpose = purpose.or(call.purpose);
        let sender = self.reply_sender();
        if is_websocket(head) {
            let Exchange { body, answer } = self.unmeasured(host);
            // If it is refused it was no model call: the client falls back to HTTP.
            let accepted = move |head: &response::Parts, _| sender.open_socket(call, dialect, &head.headers);
            return Exchange { body, answer: Box::new(Handshake { otherwise: answer, accepted }) };
        }
        call.number = self.calls.fetch_add(1, Relaxed) + 1;
        let subject = Subject::Call(CallBody { number: call.number, dialect, model, queued: Vec::new() });
        sender.send(ReplyEvent::Began(Box::new(call), dialect));
        Exchange {
            body: self.upload(subject, &head.headers),
            answer: Box::new(Download::new(sender, Peer::Server)),
        }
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

    fn obstacle(&self, place: &str, obstacle: Obstacle) {
        self.reply_sender().send(ReplyEvent::Unseen(obstacle_gap(obstacle), place.to_owned()));
    }
}

pub fn obstacle_gap(obstacle: Obstacle) -> Gap {
    match obstacle {
        Obstacle::OtherProtocol => Gap::OtherProtocol,
        Obstacle::ClientCertificate => Gap::ClientCertificate,
        Obstacle::DistrustsUs => Gap::CertificateRefused,
        Obstacle::UntrustedServer => Gap::UntrustedServer,
        Obstacle::ClosedPort => Gap::ClosedPort,
    }
}

/// A request's query, decoded, a parameter to a line, without those in which a client gives its own key.
pub fn query_text(head: &request::Parts) -> Option<String> {
    const OWN_KEYS: [&str; 5] = ["key=", "api-key=", "access_token=", "X-Amz-Credential=", "X-Amz-S"];
    let pairs = head.uri.query()?.split('&').filter(|pair| !OWN_KEYS.iter().any(|own| pair.starts_with(own)));
    let line = |pair: &str| format!("{}\n", percent_decode_str(&pair.replace('+', " ")).decode_utf8_lossy());
    Some(pairs.map(line).collect())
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
        if let BodyCopy::Kept(slot) = &mut job.body
            && let Err(gap) = slot.push(bytes)
        {
            job.body = BodyCopy::Lost(gap);
        }
    }

    fn end(mut self: Box<Self>, ending: Ending) {
        self.complete = ending == Ending::Complete;
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let Some(mut job) = self.job.take() else { return };
        job.body = match job.body {
            BodyCopy::Kept(mut slot) if self.complete => slot.finish().map(|()| slot).into(),
            BodyCopy::Kept(_) if job.bytes == 0 => BodyCopy::NeverSent,
            BodyCopy::Kept(_) => BodyCopy::Lost(Gap::RequestCut),
            lost => lost,
        };
        let _ = self.jobs.send(job);
    }
}

/// Sends the events of one HTTP call or one socket to the reply worker.
#[derive(Clone)]
struct ReplySender {
    id: u32,
    events: Sender<Event>,
    budget: Arc<Budget>,
}

impl ReplySender {
    fn send(&self, what: ReplyEvent) {
        let _ = self.events.send(Event { stream: self.id, at: Instant::now(), what });
    }

    fn open_socket(self, call: Call<String>, dialect: Dialect, headers: &HeaderMap) -> Duplex {
        let extensions = identity::all_of(headers, SEC_WEBSOCKET_EXTENSIONS);
        let (call, quota) = (Box::new(call), quota::from_headers(headers));
        self.send(ReplyEvent::Opened { call, dialect, extensions, quota });
        let flow = |peer| Box::new(Download::new(self.clone(), peer));
        Duplex { sent: flow(Peer::Client), received: flow(Peer::Server) }
    }
}

/// A reply, or one side of a socket. However it ends, the reply worker hears of it.
struct Download {
    sender: ReplySender,
    peer: Peer,
    /// After a lost byte the rest is of no use.
    lost: bool,
    ending: Option<Ending>,
}

impl Download {
    fn new(sender: ReplySender, peer: Peer) -> Self {
        Self { sender, peer, lost: false, ending: None }
    }
}

impl Answer for Download {
    fn reply(self: Box<Self>, head: &response::Parts) -> Box<dyn Flow> {
        let is_event_stream =
            header(&head.headers, CONTENT_TYPE).is_some_and(|kind| kind.contains("amazon.eventstream"));
        let (status, encoding, quota) =
            (head.status.as_u16(), encoding(&head.headers), quota::from_headers(&head.headers));
        self.sender.send(ReplyEvent::Answered(Head {
            status,
            encoding,
            is_event_stream,
            organisation: account::of_reply(&head.headers),
            quota,
        }));
        self
    }

    fn upgrade(mut self: Box<Self>, _: &response::Parts) -> Duplex {
        self.sender.send(ReplyEvent::Lost(Gap::UnknownShape));
        self.lost = true;
        let sent = Download { sender: self.sender.clone(), peer: Peer::Client, lost: true, ending: None };
        Duplex { sent: Box::new(sent), received: self }
    }

    fn fail(self: Box<Self>, fault: Fault) {
        self.sender.send(ReplyEvent::Failed(fault));
    }
}

impl Flow for Download {
    fn data(&mut self, bytes: &[u8]) {
        if !self.lost {
            let copy = Slot::holding(&self.sender.budget, bytes);
            self.lost = copy.is_err();
            self.sender.send(copy.map_or_else(ReplyEvent::Lost, |slot| ReplyEvent::Bytes(self.peer, slot)));
        }
    }

    fn end(mut self: Box<Self>, ending: Ending) {
        self.ending = Some(ending);
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.sender.send(ReplyEvent::Ended(self.peer, self.ending));
    }
}

/// A request for a WebSocket, which counts as other traffic unless it is accepted.
struct Handshake<F> {
    otherwise: Box<dyn Answer>,
    accepted: F,
}

impl<F: FnOnce(&response::Parts, Box<dyn Answer>) -> Duplex + Send> Answer for Handshake<F> {
    fn reply(self: Box<Self>, head: &response::Parts) -> Box<dyn Flow> {
        self.otherwise.reply(head)
    }

    fn upgrade(self: Box<Self>, head: &response::Parts) -> Duplex {
        (self.accepted)(head, self.otherwise)
    }

    fn fail(self: Box<Self>, fault: Fault) {
        self.otherwise.fail(fault);
    }
}
