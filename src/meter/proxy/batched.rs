//! Passes on together the chunks of a reply that arrived together. hyper hands over one chunk on each turn
//! of the scheduler, so each would cost a write to the client and a wake-up of the tap's reader.
//! No chunk waits for one that has not arrived, and each stays a chunk of its own.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use tokio::task::JoinHandle;

use super::tapped::TappedBody;

const MAX_FRAMES: usize = 64;
/// What one TLS record holds.
const MAX_BYTES: usize = 16 << 10;

/// A frame, a failure or the end.
type Polled = Option<hyper::Result<Frame<Bytes>>>;

pub(super) struct BatchedBody {
    body: TappedBody,
    batch: VecDeque<Polled>,
    /// The batch is whole, and is being handed on.
    is_whole: bool,
    /// An empty task, which ends once the task that reads the upstream has had its turn. Waking ourselves
    /// would not tell that, since hyper polls a body more than once in a turn.
    turn: Option<JoinHandle<()>>,
    has_delayed_failure: bool,
}

impl BatchedBody {
    pub fn new(body: TappedBody) -> Self {
        Self { body, batch: VecDeque::new(), is_whole: false, turn: None, has_delayed_failure: false }
    }

    fn poll_batch(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Poll::Ready(polled) = Pin::new(&mut self.body).poll_frame(context) {
            let is_last = !matches!(polled, Some(Ok(_))) || self.body.is_end_stream();
            self.batch.push_back(polled);
            self.turn = None;
            if is_last || self.batch.len() == MAX_FRAMES || self.body.unshown_bytes() >= MAX_BYTES {
                return Poll::Ready(());
            }
        }
        if self.batch.is_empty() {
            return Poll::Pending;
        }
        let _ = ready!(Pin::new(self.turn.get_or_insert_with(|| tokio::spawn(async {}))).poll(context));
        self.turn = None;
        Poll::Ready(())
    }
}

impl Body for BatchedBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Polled> {
        if !self.is_whole {
            ready!(self.poll_batch(context));
            self.body.show();
            self.is_whole = true;
        }
        // hyper drops what it has not flushed when a body fails, and it flushes when a body waits.
        if matches!(self.batch.front(), Some(Some(Err(_)))) && !self.has_delayed_failure {
            self.has_delayed_failure = true;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let polled = self.batch.pop_front().flatten();
        self.is_whole = !self.batch.is_empty();
        Poll::Ready(polled)
    }

    fn is_end_stream(&self) -> bool {
        self.batch.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        if self.batch.is_empty() { self.body.size_hint() } else { SizeHint::default() }
    }
}
