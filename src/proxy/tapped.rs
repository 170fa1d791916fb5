//! Bodies and connections that show their bytes to a [`Flow`] as they pass.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::dial::{Io, READ_BUFFER};
use crate::tap::{Duplex, Ending, Flow};

pub(super) struct TappedBody {
    body: Incoming,
    flow: Option<Box<dyn Flow>>,
    /// hyper drops what it has not flushed when a body fails, so an error waits one turn.
    error: Option<hyper::Error>,
}

impl TappedBody {
    pub fn new(body: Incoming, flow: Box<dyn Flow>) -> Self {
        let mut tapped = Self { body, flow: Some(flow), error: None };
        tapped.end_if_done();
        tapped
    }

    /// Reads a body that goes nowhere, unseen by the tap. Closing on a client that is still
    /// writing would reset the connection, and it would never read our answer.
    pub async fn discard(mut self) {
        self.flow = None;
        while let Some(Ok(_)) = self.body.frame().await {}
    }

    /// hyper never polls past the last byte of a body whose length it knows.
    fn end_if_done(&mut self) {
        if self.body.is_end_stream() {
            self.end(Ending::Complete);
        }
    }

    fn end(&mut self, ending: Ending) {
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
        match ready!(Pin::new(&mut self.body).poll_frame(context)) {
            Some(Ok(frame)) => {
                if let (Some(flow), Some(bytes)) = (&mut self.flow, frame.data_ref()) {
                    flow.data(bytes);
                }
                self.end_if_done();
                Poll::Ready(Some(Ok(frame)))
            }
            Some(Err(error)) => {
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
        self.error.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Relays raw bytes both ways until both sides have closed, or one has failed.
pub(super) async fn tunnel(client: OnUpgrade, server: impl Io, duplex: Duplex) {
    let Ok(client) = client.await else { return };
    let mut client = TappedReads { io: TokioIo::new(client), flow: Some(duplex.sent) };
    let mut server = TappedReads { io: server, flow: Some(duplex.received) };
    // Dropping both ends tells each peer of a failure.
    let _ =
        tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, READ_BUFFER, READ_BUFFER).await;
}

struct TappedReads<T> {
    io: T,
    flow: Option<Box<dyn Flow>>,
}

impl<T: Io> AsyncRead for TappedReads<T> {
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

impl<T: Io> AsyncWrite for TappedReads<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
