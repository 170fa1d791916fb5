//! Bodies and connections that show their bytes to a [`Flow`] as they pass.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use tokio::io::{AsyncRead, ReadBuf};

use super::dial::{Io, READ_BUFFER};
use super::screen::Held;
use super::upstream::{HalfClose, UpstreamIo};
use crate::meter::tap::{Duplex, Ending, Flow};

pub(super) enum Content {
    Arriving(Incoming),
    Held(Held),
}

impl Content {
    /// As [`discard`].
    pub fn discard(self) {
        if let Self::Arriving(body) = self {
            discard(body);
        }
    }
}

pub(super) struct TappedBody {
    /// `None` only while it is being dropped.
    body: Option<Content>,
    flow: Option<Box<dyn Flow>>,
    /// hyper drops what it has not flushed when a body fails, so an error waits one turn.
    error: Option<hyper::Error>,
    direction: Direction,
    half_close: Arc<HalfClose>,
    /// The bytes of a download that wait for [`Self::show`], or for its end.
    unshown: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Upload,
    /// Dropping the body closes the upstream connection, which stops the billing.
    Download,
}

/// Reads a request that goes nowhere. Closing on a client that is still writing would reset the
/// connection, and it would never read the answer.
pub(super) fn discard(mut body: Incoming) {
    if let (false, Ok(runtime)) = (body.is_end_stream(), tokio::runtime::Handle::try_current()) {
        runtime.spawn(async move { while let Some(Ok(_)) = body.frame().await {} });
    }
}

impl Drop for TappedBody {
    fn drop(&mut self) {
        self.show();
        if let (Some(body), Direction::Upload) = (self.body.take(), self.direction) {
            self.half_close.request_was_sent();
            body.discard();
        }
    }
}

impl TappedBody {
    pub fn new(body: Content, flow: Box<dyn Flow>, direction: Direction, half_close: Arc<HalfClose>) -> Self {
        let mut tapped = Self {
            body: Some(body),
            flow: Some(flow),
            error: None,
            direction,
            half_close,
            unshown: Vec::new(),
        };
        tapped.end_if_done();
        tapped
    }

    /// hyper never polls past the last byte of a body whose length it knows.
    fn end_if_done(&mut self) {
        if self.is_end_stream() {
            self.end(Ending::Complete);
        }
    }

    pub fn unshown_bytes(&self) -> usize {
        self.unshown.len()
    }

    /// Shows the flow what has been downloaded since the last call, in one piece.
    pub fn show(&mut self) {
        if let (Some(flow), false) = (&mut self.flow, self.unshown.is_empty()) {
            flow.data(&self.unshown);
        }
        self.unshown.clear();
    }

    fn end(&mut self, ending: Ending) {
        self.show();
        if let Some(flow) = self.flow.take() {
            flow.end(ending);
        }
    }
}

impl Body for TappedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        if let Some(error) = self.error.take() {
            return Poll::Ready(Some(Err(error)));
        }
        let frame = match &mut self.body {
            Some(Content::Arriving(body)) => ready!(Pin::new(body).poll_frame(context)),
            Some(Content::Held(held)) => held.next_frame().map(Ok),
            None => None,
        };
        match frame {
            Some(Ok(frame)) => {
                match (self.direction, &mut self.flow, frame.data_ref()) {
                    (Direction::Upload, Some(flow), Some(bytes)) => flow.data(bytes),
                    (Direction::Download, _, Some(bytes)) => self.unshown.extend_from_slice(bytes),
                    _ => {}
                }
                self.end_if_done();
                Poll::Ready(Some(Ok(frame)))
            }
            Some(Err(error)) => {
                // A server that breaks off once the client has hung up was cancelled, not cut.
                if self.direction == Direction::Download && self.half_close.client_has_closed() {
                    self.show();
                    self.flow = None;
                }
                self.end(Ending::Cut);
                self.error = Some(error);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            None => {
                self.end(Ending::Complete);
                Poll::Ready(None)
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.error.is_none()
            && match &self.body {
                Some(Content::Arriving(body)) => body.is_end_stream(),
                Some(Content::Held(held)) => held.remaining() == Some(0),
                None => true,
            }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.body {
            Some(Content::Arriving(body)) => body.size_hint(),
            Some(Content::Held(held)) => held.remaining().map(SizeHint::with_exact).unwrap_or_default(),
            None => SizeHint::default(),
        }
    }
}

/// Relays raw bytes both ways until both sides have closed, or one has failed.
pub(super) async fn tunnel(client: impl Io, server: impl Io, duplex: Duplex) {
    let server = UpstreamIo::new(Box::new(server), Arc::default());
    let (mut client, mut server) =
        (with_tapped_reads(client, duplex.sent), with_tapped_reads(server, duplex.received));
    // Dropping both ends tells each peer of a failure, by a reset if that is what it was.
    let _ =
        tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, READ_BUFFER, READ_BUFFER).await;
}

pub(super) fn with_tapped_reads(io: impl Io, flow: Box<dyn Flow>) -> impl Io {
    let (reader, writer) = tokio::io::split(io);
    tokio::io::join(TappedReads { io: reader, flow: Some(flow) }, writer)
}

struct TappedReads<T> {
    io: T,
    flow: Option<Box<dyn Flow>>,
}

impl<T: AsyncRead + Unpin> AsyncRead for TappedReads<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = ready!(Pin::new(&mut self.io).poll_read(context, buffer));
        match (&buffer.filled()[before..], self.flow.take()) {
            (_, None) => {}
            ([], Some(flow)) => flow.end(if outcome.is_ok() { Ending::Complete } else { Ending::Cut }),
            (bytes, Some(mut flow)) => {
                flow.data(bytes);
                self.flow = Some(flow);
            }
        }
        Poll::Ready(outcome)
    }
}
