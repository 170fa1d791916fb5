//! TCP sockets that pass a reset on. A download with no length ends well at a close and badly at a
//! reset, so a proxy that turned one into the other would hand its client a cut file as a whole one.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Shared by a client's socket and the upstream one that serves it. Set once either has been reset.
#[derive(Clone, Default)]
pub(super) struct Reset(Arc<AtomicBool>);

impl Reset {
    pub fn set(&self) {
        self.0.store(true, Relaxed);
    }

    /// For a new upstream socket, to which the fate of the last one means nothing.
    pub fn renewed(&self) -> Self {
        self.0.store(false, Relaxed);
        self.clone()
    }
}

pub(super) struct Socket {
    stream: TcpStream,
    reset: Reset,
    /// The system reports a reset once. If a write got it, the reading side would see a clean end.
    write_was_reset: bool,
    is_shut_down: bool,
}

impl Socket {
    pub fn new(stream: TcpStream, reset: Reset) -> Self {
        Self { stream, reset, write_was_reset: false, is_shut_down: false }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.reset.0.load(Relaxed) && !self.is_shut_down {
            let _ = self.stream.set_zero_linger();
        }
    }
}

fn is_reset<T>(result: &io::Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::ConnectionReset)
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let mut result = ready!(Pin::new(&mut self.stream).poll_read(context, buffer));
        if self.write_was_reset && room > 0 && buffer.remaining() == room {
            result = Err(ErrorKind::ConnectionReset.into());
        }
        if is_reset(&result) {
            self.reset.set();
        }
        Poll::Ready(result)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.stream).poll_write_vectored(context, slices));
        if is_reset(&result) {
            self.write_was_reset = true;
            self.reset.set();
        }
        Poll::Ready(result)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.is_shut_down = true;
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
