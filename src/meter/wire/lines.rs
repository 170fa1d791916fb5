//! A stream with one message on each line.

use super::{Error, Event, MAX_MESSAGE};

#[derive(Default)]
pub struct Decoder {
    line: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Event<'_>)) -> Result<(), Error> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.line.len() + piece.len() > MAX_MESSAGE {
                return Err(Error::TooLarge);
            }
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.finish(sink);
            }
        }
        Ok(())
    }

    /// Delivers the line so far, as for a last one that no line break ends.
    pub fn finish(&mut self, sink: &mut dyn FnMut(Event<'_>)) {
        sink(Event::Message(&self.line));
        self.line.clear();
    }

    /// The bytes held for an unfinished line.
    pub fn held(&self) -> usize {
        self.line.len()
    }
}
