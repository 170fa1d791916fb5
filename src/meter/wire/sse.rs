//! Server-sent events. Only `data` is kept: every API repeats the event's name inside it.

use super::{Event, MAX_MESSAGE};

#[derive(Default)]
pub struct Decoder {
    /// The event's finished `data` lines, and then the line being read.
    buffer: Vec<u8>,
    line_start: usize,
    line_has_bytes: bool,
    after_cr: bool,
    oversize: bool,
}

impl Decoder {
    pub fn feed(&mut self, mut bytes: &[u8], sink: &mut dyn FnMut(Event<'_>)) {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) else { return self.push(bytes) };
            self.push(&bytes[..end]);
            self.after_cr = bytes[end] == b'\r';
            self.end_line(sink);
            bytes = &bytes[end + 1..];
        }
    }

    /// Delivers a last event that no blank line followed.
    pub fn finish(&mut self, sink: &mut dyn FnMut(Event<'_>)) {
        self.end_line(sink);
        self.end_line(sink);
    }

    /// The bytes held for an unfinished event.
    pub fn held(&self) -> usize {
        self.buffer.len()
    }

    fn push(&mut self, bytes: &[u8]) {
        self.line_has_bytes |= !bytes.is_empty();
        self.oversize |= self.buffer.len() + bytes.len() > MAX_MESSAGE;
        if self.oversize {
            (self.buffer, self.line_start) = (Vec::new(), 0);
        } else {
            self.buffer.extend_from_slice(bytes);
        }
    }

    fn end_line(&mut self, sink: &mut dyn FnMut(Event<'_>)) {
        if !std::mem::take(&mut self.line_has_bytes) {
            if std::mem::take(&mut self.oversize) {
                sink(Event::Skipped);
            } else if let Some(data) = self.buffer.strip_suffix(b"\n") {
                sink(Event::Message(data));
            }
            self.buffer.clear();
        } else {
            let line = &self.buffer[self.line_start..];
            match line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).strip_prefix(b"data:") {
                Some(data) => {
                    let data_start = self.buffer.len() - data.strip_prefix(b" ").unwrap_or(data).len();
                    self.buffer.drain(self.line_start..data_start);
                    self.buffer.push(b'\n');
                }
                None => self.buffer.truncate(self.line_start),
            }
        }
        self.line_start = self.buffer.len();
    }
}
