//! The seam between traffic and inspection.
//!
//! The proxy calls these methods while it forwards, so each is synchronous, cannot fail and must
//! return at once. Dropping an [`Answer`] or a [`Flow`] means that the client went away.

use hyper::http::{request, response};

pub trait Tap: Send + Sync {
    /// A request to a measured host has begun.
    fn request(&self, host: &str, head: &request::Parts) -> Exchange;
    /// A plain HTTP request goes to a host that is not measured.
    fn unmeasured(&self, host: &str) -> Exchange;
    /// A connection is tunnelled blind.
    fn tunnel(&self, host: &str) -> Duplex;
    /// A client was shown our certificate for `host`, and sent no request.
    fn certificate_refused(&self, host: &str, refusal: Refusal);
    /// Something at `place`, a host and perhaps a port, could not be measured or passed on as it was.
    fn obstacle(&self, place: &str, obstacle: Obstacle);
}

/// An extension of a request that came through a run inside this one, which saves it to the same store.
#[derive(Clone, Copy)]
pub struct SavedByInnerRun;

/// All but the last are reasons to tunnel a connection to a model's host blind, so that it works.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// The client or the server does not speak HTTP/1.1. gRPC is the usual case.
    OtherProtocol,
    /// The server asks for a certificate, whose key only the client has.
    ClientCertificate,
    /// This kind of client refused our certificate before.
    DistrustsUs,
    /// We did not trust the server's certificate before, and the client may.
    UntrustedServer,
    /// Nothing listened on a port, and a proxy can tell its client so only by an error of its own.
    ClosedPort,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// It hung up, as Node does on a certificate that it doubts, and as any client does with a spare connection.
    Silent,
    /// It said so, with a TLS alert.
    Stated,
}

pub struct Exchange {
    pub body: Box<dyn Flow>,
    pub answer: Box<dyn Answer>,
}

/// Both directions of a connection.
pub struct Duplex {
    pub sent: Box<dyn Flow>,
    pub received: Box<dyn Flow>,
}

/// Waits for what the upstream does with a request.
pub trait Answer: Send {
    fn reply(self: Box<Self>, head: &response::Parts) -> Box<dyn Flow>;
    /// The reply was 101, and the connection now carries another protocol.
    fn upgrade(self: Box<Self>, head: &response::Parts) -> Duplex;
    fn fail(self: Box<Self>, fault: Fault);
}

/// The bytes of one direction.
pub trait Flow: Send {
    fn data(&mut self, bytes: &[u8]);
    fn end(self: Box<Self>, ending: Ending);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// The sender broke off.
    Cut,
}

/// Why a request got no reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Unreachable,
    Untrusted,
    /// The user's own proxy would not connect us.
    ProxyRefused,
    /// The upstream closed the connection after the request had begun.
    Dropped,
}

/// A tap that looks at nothing.
pub struct Blind;

impl Tap for Blind {
    fn request(&self, host: &str, _: &request::Parts) -> Exchange {
        self.unmeasured(host)
    }

    fn unmeasured(&self, _: &str) -> Exchange {
        Exchange { body: Box::new(Self), answer: Box::new(Self) }
    }

    fn tunnel(&self, _: &str) -> Duplex {
        Duplex { sent: Box::new(Self), received: Box::new(Self) }
    }

    fn certificate_refused(&self, _: &str, _: Refusal) {}

    fn obstacle(&self, _: &str, _: Obstacle) {}
}

impl Answer for Blind {
    fn reply(self: Box<Self>, _: &response::Parts) -> Box<dyn Flow> {
        self
    }

    fn upgrade(self: Box<Self>, _: &response::Parts) -> Duplex {
        self.tunnel("")
    }

    fn fail(self: Box<Self>, _: Fault) {}
}

impl Flow for Blind {
    fn data(&mut self, _: &[u8]) {}

    fn end(self: Box<Self>, _: Ending) {}
}
