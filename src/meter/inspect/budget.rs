//! Byte budgets, and buffers that draw on them. Nothing waits for room: it is there or it is not.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::meter::wire::body::Body;
use crate::meter::wire::encoding::Encoding;
use crate::record::Gap;

/// The largest request that the providers take, media and all.
pub(super) const MAX_REQUEST: usize = 32 << 20;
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

/// A copy of some bytes, charged to a budget. A cloned `Bytes` would pin hyper's whole buffer.
pub(super) struct Slot {
    content: Content,
    lease: Lease,
}

enum Content {
    /// At most 8 MB, once its media is taken out.
    Plain(Body),
    /// Its media cannot be seen until the request worker decompresses it.
    Compressed(Vec<u8>),
}

impl Slot {
    pub fn new(budget: &Arc<Budget>, encoding: Encoding, expected: usize) -> Self {
        let content = match encoding {
            Encoding::Identity => Content::Plain(Body::expecting(expected)),
            _ => Content::Compressed(Vec::new()),
        };
        Self { content, lease: budget.lease() }
    }

    pub fn holding(budget: &Arc<Budget>, bytes: &[u8]) -> Result<Self, Gap> {
        let mut slot = Self::new(budget, Encoding::Identity, bytes.len());
        slot.push(bytes).and_then(|()| slot.finish()).map(|()| slot)
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Gap> {
        match &mut self.content {
            Content::Plain(body) => body.push(bytes).map_err(|_| Gap::RequestTooLarge)?,
            Content::Compressed(kept) if kept.len() + bytes.len() > MAX_REQUEST => {
                return Err(Gap::RequestTooLarge);
            }
            Content::Compressed(kept) => kept.extend_from_slice(bytes),
        }
        // Room that is set aside counts at once, so in a burst a body is refused before it has filled any.
        let reserved = if let Content::Plain(body) = &self.content { body.reserved() } else { 0 };
        self.lease.resize(self.bytes().len().max(reserved))
    }

    /// Must follow the last [`Self::push`].
    pub fn finish(&mut self) -> Result<(), Gap> {
        if let Content::Plain(body) = &mut self.content {
            body.finish().map_err(|_| Gap::RequestTooLarge)?;
        }
        self.lease.resize(self.bytes().len())
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Plain(body) => body.bytes(),
            Content::Compressed(kept) => kept,
        }
    }
}
