//! A client's connection, served by hyper. hyper's server can neither send an interim reply nor say that
//! a client has closed its sending side without giving up on it, so the stream is shared with it for those.

use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, StatusCode};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite, ReadBuf};

use super::MAX_HEADERS;
use super::dial::Io;
use super::forward::Forwarded;
use super::upstream::HalfClose;

/// Interim replies past this are dropped while a client does not read.
const MAX_INTERIM_BYTES: usize = 64 << 10;

pub(super) trait BufferedIo: Io + AsyncBufRead {}
impl<T: Io + AsyncBufRead> BufferedIo for T {}

#[derive(Clone)]
pub(super) struct Downstream(Arc<Mutex<Stream>>);

struct Stream {
    io: Box<dyn BufferedIo>,
    /// Goes out before whatever hyper writes next.
    interim: Vec<u8>,
    /// The task that serves the connection.
    server: Option<Waker>,
}

impl Downstream {
    pub fn new(io: impl BufferedIo) -> Self {
        Self(Arc::new(Mutex::new(Stream { io: Box::new(io), interim: Vec::new(), server: None })))
    }

    /// Speaks HTTP/1.1 to the client, adding nothing to what `handle` answers.
    pub async fn serve<F: Future<Output = Forwarded> + Send>(
        self,
        half_close: &HalfClose,
        handle: impl Fn(Request<Incoming>) -> F,
    ) {
        let mut builder = hyper::server::conn::http1::Builder::new();
        builder
            .preserve_header_case(true)
            .auto_date_header(false)
            .half_close(true)
            .max_headers(MAX_HEADERS)
            .header_read_timeout(None);
        let connection = builder.serve_connection(TokioIo::new(self.clone()), service_fn(handle));
        let mut connection = pin!(connection.with_upgrades());
        poll_fn(|context| {
            // A connection that fails has already ended its taps, and the client has seen it fail.
            if connection.as_mut().poll(context).is_ready() {
                return Poll::Ready(());
            }
            let stream = &mut *self.0.lock();
            stream.server = Some(context.waker().clone());
            match Pin::new(&mut stream.io).poll_fill_buf(context).map_err(|error| error.kind()) {
                Poll::Ready(Ok([]) | Err(ErrorKind::UnexpectedEof)) => half_close.client_closes(),
                Poll::Ready(Err(_)) => return Poll::Ready(()),
                Poll::Ready(Ok(_)) | Poll::Pending => {}
            }
            Poll::Pending
        })
        .await;
    }

    /// A function that passes on a reply such as 102 or 103. It does not keep the connection open.
    pub fn interim_sender(&self) -> impl Fn(StatusCode, &HeaderMap) + Send + Sync + use<> {
        let stream = Arc::downgrade(&self.0);
        move |status, headers| {
            let Some(stream) = stream.upgrade() else { return };
            let Stream { interim, server, .. } = &mut *stream.lock();
            if interim.len() > MAX_INTERIM_BYTES {
                return;
            }
            interim.extend(format!("HTTP/1.1 {status}\r\n").bytes());
            for (name, value) in headers {
                interim.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
            }
            interim.extend(b"\r\n");
            server.iter().for_each(Waker::wake_by_ref);
        }
    }
}

impl Stream {
    fn poll_interim(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.interim.is_empty() {
            let written = ready!(Pin::new(&mut self.io).poll_write(context, &self.interim))?;
            self.interim.drain(..written);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Downstream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.lock().io).poll_read(context, buffer)
    }
}

impl AsyncWrite for Downstream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut stream = self.0.lock();
        ready!(stream.poll_interim(context))?;
        Pin::new(&mut stream.io).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.0.lock().io.is_write_vectored()
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut stream = self.0.lock();
        ready!(stream.poll_interim(context))?;
        Pin::new(&mut stream.io).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0.lock().io).poll_shutdown(context)
    }
}
