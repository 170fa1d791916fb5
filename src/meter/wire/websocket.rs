//! One direction of a WebSocket (RFC 6455), read from the side, with permessage-deflate (RFC 7692).

use flate2::{Decompress, FlushDecompress, Status};

use super::body::Body;
use super::{Error, Event};

/// A message may refer to the 32 KB before it, so an oversize one is inflated and thrown away.
/// This bounds that work.
const MAX_SKIPPED: usize = 256 << 20;
/// What the sender left off the end of each compressed message.
const DEFLATE_TAIL: [u8; 4] = [0, 0, 0xff, 0xff];
const FINAL: u8 = 0x80;
const COMPRESSED: u8 = 0x40;
const RESERVED: u8 = 0x30;
const MASKED: u8 = 0x80;

pub struct Decoder {
    /// Present if compression was agreed. It always keeps the largest window, which also reads a
    /// sender that uses a smaller one or starts afresh with each message.
    inflater: Option<Decompress>,
    header: Vec<u8>,
    frame: Option<Frame>,
    message: Option<Message>,
}

struct Frame {
    left: u64,
    mask: [u8; 4],
    is_control: bool,
    is_final: bool,
}

struct Message {
    /// `None` once it is too large.
    body: Option<Body>,
    length: usize,
    packing: Packing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Plain,
    Deflated,
    /// A final deflate block has passed, and only padding can follow.
    Ended,
}

impl Decoder {
    /// `extensions` is the `Sec-WebSocket-Extensions` header of the 101.
    pub fn new(extensions: &str) -> Result<Self, Error> {
        let name = extensions.split(';').next().unwrap_or_default().trim();
        let inflater = match name {
            "" => None,
            _ if name.eq_ignore_ascii_case("permessage-deflate") && !extensions.contains(',') => {
                Some(Decompress::new(false))
            }
            _ => return Err(Error::Unsupported),
        };
        Ok(Self { inflater, header: Vec::new(), frame: None, message: None })
    }

    pub fn feed(&mut self, mut bytes: &[u8], sink: &mut dyn FnMut(Event<'_>)) -> Result<(), Error> {
        while !bytes.is_empty() {
            bytes = self.feed_one(bytes, sink)?;
        }
        Ok(())
    }

    /// Whether no frame or message has begun and not ended.
    pub fn is_between_messages(&self) -> bool {
        self.header.is_empty() && self.frame.is_none() && self.message.is_none()
    }

    /// Reads until it is next between messages, and gives the bytes that are left.
    pub fn feed_one<'a>(
        &mut self,
        mut bytes: &'a [u8],
        sink: &mut dyn FnMut(Event<'_>),
    ) -> Result<&'a [u8], Error> {
        while let Some((&first, after)) = bytes.split_first() {
            if let Some(frame) = &mut self.frame {
                let (payload, rest) = bytes.split_at(frame.left.min(bytes.len() as u64) as usize);
                bytes = rest;
                frame.left -= payload.len() as u64;
                if !frame.is_control {
                    let plain: Vec<u8> =
                        payload.iter().enumerate().map(|(at, byte)| byte ^ frame.mask[at % 4]).collect();
                    frame.mask.rotate_left(payload.len() % 4);
                    self.payload(&plain)?;
                }
            } else {
                self.header.push(first);
                bytes = after;
                self.frame = self.begin_frame()?;
            }
            if let Some(frame) = self.frame.take_if(|frame| frame.left == 0)
                && frame.is_final
                && !frame.is_control
            {
                self.end_message(sink)?;
            }
            if self.is_between_messages() {
                break;
            }
        }
        Ok(bytes)
    }

    /// The bytes held for an unfinished message.
    pub fn held(&self) -> usize {
        self.message.as_ref().and_then(|message| message.body.as_ref()).map_or(0, |body| body.bytes().len())
    }

    /// The frame that `header` describes, once all of it is there.
    fn begin_frame(&mut self) -> Result<Option<Frame>, Error> {
        let &[flags, size, ref rest @ ..] = self.header.as_slice() else { return Ok(None) };
        let length_bytes = match size & !MASKED {
            126 => 2,
            127 => 8,
            _ => 0,
        };
        if rest.len() < length_bytes + if size & MASKED == 0 { 0 } else { 4 } {
            return Ok(None);
        }
        let (length, mask) = rest.split_at(length_bytes);
        let left = if length.is_empty() {
            u64::from(size & !MASKED)
        } else {
            length.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
        };
        let frame = Frame {
            left,
            mask: mask.try_into().unwrap_or_default(),
            is_control: flags & 8 != 0,
            is_final: flags & FINAL != 0,
        };
        let compressed = flags & COMPRESSED != 0;
        let is_valid = match flags & 0x0f {
            0 => self.message.is_some() && !compressed,
            1 | 2 => {
                self.message.replace(Message::new(compressed)).is_none()
                    && (!compressed || self.inflater.is_some())
            }
            8..=10 => frame.is_final && left <= 125 && !compressed,
            _ => false,
        };
        self.header.clear();
        if is_valid && flags & RESERVED == 0 && left >> 63 == 0 {
            Ok(Some(frame))
        } else {
            Err(Error::Damaged)
        }
    }

    fn payload(&mut self, mut bytes: &[u8]) -> Result<(), Error> {
        let message = self.message.as_mut().ok_or(Error::Damaged)?;
        let inflater = match (message.packing, &mut self.inflater) {
            (Packing::Deflated, Some(inflater)) => inflater,
            (Packing::Ended, _) => return Ok(()),
            _ => return message.push(bytes),
        };
        let mut chunk = [0; 8 << 10];
        loop {
            let before = (inflater.total_in(), inflater.total_out());
            let status =
                inflater.decompress(bytes, &mut chunk, FlushDecompress::None).map_err(|_| Error::Damaged)?;
            let (used, made) =
                ((inflater.total_in() - before.0) as usize, (inflater.total_out() - before.1) as usize);
            message.push(&chunk[..made])?;
            bytes = &bytes[used..];
            if status == Status::StreamEnd {
                // A final block ends the sender's stream. Its next one starts with no history.
                inflater.reset(false);
                message.packing = Packing::Ended;
                return Ok(());
            }
            if used == 0 && made == 0 {
                return Ok(());
            }
        }
    }

    fn end_message(&mut self, sink: &mut dyn FnMut(Event<'_>)) -> Result<(), Error> {
        if self.message.as_ref().is_some_and(|message| message.packing == Packing::Deflated) {
            self.payload(&DEFLATE_TAIL)?;
        }
        let mut body = self.message.take().ok_or(Error::Damaged)?.body;
        body.take_if(|body| body.finish().is_err());
        sink(body.as_ref().map_or(Event::Skipped, |body| Event::Message(body.bytes())));
        Ok(())
    }
}

/// A server's last words: one uncompressed message, and a close frame that says "policy violation".
pub fn farewell(message: &str) -> Vec<u8> {
    const TEXT: u8 = 1;
    const CLOSE: u8 = 8;
    const POLICY_VIOLATION: u16 = 1008;
    let length = match u16::try_from(message.len()) {
        Ok(length @ ..126) => vec![length as u8],
        Ok(length) => [&[126][..], &length.to_be_bytes()].concat(),
        Err(_) => [&[127][..], &(message.len() as u64).to_be_bytes()].concat(),
    };
    [&[FINAL | TEXT][..], &length, message.as_bytes(), &[FINAL | CLOSE, 2], &POLICY_VIOLATION.to_be_bytes()]
        .concat()
}

impl Message {
    fn new(compressed: bool) -> Self {
        Self {
            body: Some(Body::default()),
            length: 0,
            packing: if compressed { Packing::Deflated } else { Packing::Plain },
        }
    }

    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.length += bytes.len();
        self.body.take_if(|body| body.push(bytes).is_err());
        if self.length > MAX_SKIPPED { Err(Error::TooLarge) } else { Ok(()) }
    }
}
