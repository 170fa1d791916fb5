//! Decoders for what bodies travel in. Each takes bytes, in pieces of any size, and gives events;
//! none does I/O or knows an API. After an error a decoder must not be fed again.

pub mod body;
pub mod encoding;
pub mod eventstream;
pub mod lines;
pub mod sse;
pub mod websocket;

/// The largest request, event or message that is inspected, not counting its media.
/// A million tokens of text is about 4 MB.
pub const MAX_MESSAGE: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Error {
    /// An encoding or an extension that we do not have.
    Unsupported,
    Damaged,
    TooLarge,
}

/// One unit of a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event<'a> {
    Message(&'a [u8]),
    /// A message was over [`MAX_MESSAGE`]. It was skipped, and the stream goes on.
    Skipped,
    /// The stream's own framing named an error, by this type.
    Exception(&'a [u8]),
}

#[cfg(test)]
mod tests;
