//! The seam between traffic and inspection.
//!
//! The proxy calls these methods while it forwards, so each is synchronous, cannot fail and must
//! return at once. Dropping an [`Answer`] or a [`Flow`] means that the client went away.

use hyper::http::{request, response};

pub trait Tap: Send + Sync {
    /// A request to a measured host has begun. `None` if it is a model call and the user's limit on
    /// spend has been passed, which is the one case in which a request is not forwarded.
    fn request(&self, host: &str, head: &request::Parts) -> Option<Exchange>;
    /// A plain HTTP request goes to a host that is not measured.
    fn unmeasured(&self, host: &str) -> Exchange;
    /// A connection is tunnelled blind.
    fn tunnel(&self, host: &str) -> Duplex;
    /// A client was shown our certificate for `host`, and sent no request.
    fn certificate_refused(&self, host: &str, refusal: Refusal);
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
