//! The upstream connection that serves one client's connection. None is shared or pooled: a client that
//! opens a new connection has often given up on the old one, and must not be handed it again.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::MAX_HEADERS;
use super::dial::{Form, Io, Link, Target};
use super::tapped::TappedBody;

pub(super) struct Connection {
    pub target: Target,
    pub sender: SendRequest<TappedBody>,
    pub form: Form,
}

impl Connection {
    pub async fn over(link: Link, target: Target, half_close: Arc<HalfClose>) -> hyper::Result<Self> {
        let handshake = Builder::new()
            .preserve_header_case(true)
            .max_headers(MAX_HEADERS)
            .handshake(TokioIo::new(UpstreamIo::new(link.io, half_close)));
        let (sender, connection) = handshake.await?;
        tokio::spawn(connection.with_upgrades());
        Ok(Self { target, sender, form: link.form })
    }
}

/// A client that closes its sending side may have hung up, or may be waiting for its reply. TCP does not
/// say which, so the close is passed on after the request, and the server decides as it would have.
#[derive(Default)]
pub(super) struct HalfClose(Mutex<HalfCloseState>);

#[derive(Default)]
struct HalfCloseState {
    client_has_closed: bool,
    request_was_sent: bool,
    /// The task that writes to the upstream.
    writer: Option<Waker>,
}

impl HalfClose {
    pub fn request_begins(&self) {
        self.0.lock().request_was_sent = false;
    }

    /// hyper has taken the last of the request's body, and flushes it next.
    pub fn request_was_sent(&self) {
        self.0.lock().request_was_sent = true;
    }

    pub fn client_closes(&self) {
        let mut state = self.0.lock();
        state.client_has_closed = true;
        if let Some(writer) = state.writer.take() {
            writer.wake();
        }
    }

    pub fn client_has_closed(&self) -> bool {
        self.0.lock().client_has_closed
    }

    fn is_due(&self, context: &Context<'_>) -> bool {
        let mut state = self.0.lock();
        state.writer = Some(context.waker().clone());
        state.client_has_closed && state.request_was_sent
    }
}

/// Passes a [`HalfClose`] on, and does not let a failed write hide the answer.
///
/// A server may refuse a request, with 413 or 429, and close before it has read all of it. The writer
/// would report its error and never read the refusal. The reading side ends the exchange either way.
pub(super) struct UpstreamIo {
    io: Box<dyn Io>,
    half_close: Arc<HalfClose>,
    is_shut_down: bool,
    is_read_to_end: bool,
}

impl UpstreamIo {
    pub fn new(io: Box<dyn Io>, half_close: Arc<HalfClose>) -> Self {
        Self { io, half_close, is_shut_down: false, is_read_to_end: false }
    }

    fn ignoring_a_close<T>(&self, result: io::Result<T>, instead: T) -> io::Result<T> {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, NotConnected};
        match result.as_ref().map_err(io::Error::kind) {
            Err(BrokenPipe | ConnectionReset | ConnectionAborted | NotConnected) if !self.is_read_to_end => {
                Ok(instead)
            }
            _ => result,
        }
    }
}

impl AsyncRead for UpstreamIo {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.io).poll_read(context, buffer));
        self.is_read_to_end = buffer.remaining() == room;
        Poll::Ready(result)
    }
}

impl AsyncWrite for UpstreamIo {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.io).poll_write_vectored(context, slices));
        Poll::Ready(self.ignoring_a_close(result, slices.iter().map(|slice| slice.len()).sum()))
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    /// hyper flushes each time that its task is woken, once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.half_close.is_due(context) {
            return self.poll_shutdown(context);
        }
        let result = ready!(Pin::new(&mut self.io).poll_flush(context));
        Poll::Ready(self.ignoring_a_close(result, ()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.is_shut_down {
            // It fails only on a connection that has ended, which the reading side reports.
            let _ = ready!(Pin::new(&mut self.io).poll_shutdown(context));
            self.is_shut_down = true;
        }
        Poll::Ready(Ok(()))
    }
}
