//! Byte budgets, and buffers that draw on them. Nothing waits for room: it is there or it is not.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::meter::wire::MAX_MESSAGE;
use crate::record::Gap;

/// Eight full slots, or 128 requests of 500 KB, waiting to be inspected.
pub(super) const REQUEST_BUDGET: usize = 64 << 20;
/// Streams are read as they come, so this holds only their text and unfinished events.
pub(super) const REPLY_BUDGET: usize = 48 << 20;

pub(super) struct Budget {
    used: AtomicUsize,
    limit: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { used: AtomicUsize::new(0), limit })
    }

    pub fn lease(self: &Arc<Self>) -> Lease {
        Lease { budget: self.clone(), bytes: 0 }
    }

    /// Whether a backlog is building.
    pub fn is_pressed(&self) -> bool {
        self.used.load(Relaxed) > self.limit / 4
    }
}

/// A share of a budget, given back on drop.
pub(super) struct Lease {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Lease {
    pub fn resize(&mut self, bytes: usize) -> Result<(), Gap> {
        let resized = |used: usize| Some(used - self.bytes + bytes).filter(|&used| used <= self.budget.limit);
        self.budget.used.fetch_update(Relaxed, Relaxed, resized).map_err(|_| Gap::Busy)?;
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}

/// A copy of at most [`MAX_MESSAGE`] bytes. It is a copy since a cloned `Bytes` pins hyper's whole buffer.
pub(super) struct Slot {
    bytes: Vec<u8>,
    lease: Lease,
    expected: usize,
}

impl Slot {
    /// `expected` spares the buffer from growing by steps. Only bytes that arrive are charged.
    pub fn new(budget: &Arc<Budget>, expected: usize) -> Self {
        Self { bytes: Vec::new(), lease: budget.lease(), expected }
    }

    pub fn holding(budget: &Arc<Budget>, bytes: &[u8]) -> Result<Self, Gap> {
        let mut slot = Self::new(budget, bytes.len());
        slot.push(bytes).map(|()| slot)
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Gap> {
        let length = self.bytes.len() + bytes.len();
        if length.max(self.expected) > MAX_MESSAGE {
            return Err(Gap::RequestTooLarge);
        }
        self.lease.resize(length)?;
        self.bytes.reserve(self.expected.saturating_sub(self.bytes.len()));
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
