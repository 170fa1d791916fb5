//! An upstream connection on which a failed write does not hide the answer.
//!
//! A server may refuse a request, with 413 or 429, and close before it has read all of it. hyper
//! would report the broken write and never read the refusal. The reading side ends the exchange either way.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::dial::Io;

pub(super) struct IgnoreWriteErrors(pub Box<dyn Io>);

fn forgiven<T>(outcome: Poll<io::Result<T>>, instead: T) -> Poll<io::Result<T>> {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    match outcome {
        Poll::Ready(Err(error))
            if matches!(error.kind(), BrokenPipe | ConnectionReset | ConnectionAborted) =>
        {
            Poll::Ready(Ok(instead))
        }
        outcome => outcome,
    }
}

impl AsyncRead for IgnoreWriteErrors {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for IgnoreWriteErrors {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        forgiven(
            Pin::new(&mut self.0).poll_write_vectored(context, slices),
            slices.iter().map(|slice| slice.len()).sum(),
        )
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        forgiven(Pin::new(&mut self.0).poll_flush(context), ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
