//! Either end of a WebSocket (RFC 6455), with permessage-deflate and context takeover (RFC 7692).

use std::io::{self, Write};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::{DeflateDecoder, DeflateEncoder};

use super::http::Stream;

const FINAL: u8 = 0x80;
const COMPRESSED: u8 = 0x40;
const MASKED: u8 = 0x80;
/// The end of a sync flush, which the sender strips and the receiver puts back.
const FLUSH_TAIL: [u8; 4] = [0, 0, 0xff, 0xff];

#[derive(Clone, Copy)]
pub enum Opcode {
    Continuation = 0,
    Text = 1,
    Close = 8,
    Ping = 9,
    Pong = 10,
}

#[derive(PartialEq)]
pub(super) enum End {
    Client,
    Server,
}

pub(super) fn accept_key(key: &str) -> String {
    let salted = format!("{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
    BASE64_STANDARD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, salted.as_bytes()))
}

pub struct WebSocket {
    stream: Stream,
    end: End,
    deflater: Option<DeflateEncoder<Vec<u8>>>,
    inflater: DeflateDecoder<Vec<u8>>,
}

impl WebSocket {
    pub(super) fn new(stream: Stream, end: End, is_compressed: bool) -> Self {
        let deflater = is_compressed.then(|| DeflateEncoder::new(Vec::new(), Compression::default()));
        Self { stream, end, deflater, inflater: DeflateDecoder::new(Vec::new()) }
    }

    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.send_in_fragments(text, usize::MAX)
    }

    /// Sends one message in frames of at most `size` bytes, with a ping between each two.
    pub fn send_in_fragments(&mut self, text: &str, size: usize) -> io::Result<()> {
        let (mut first_byte, payload) = match &mut self.deflater {
            None => (Opcode::Text as u8, text.as_bytes().to_vec()),
            Some(deflater) => {
                deflater.write_all(text.as_bytes())?;
                deflater.flush()?;
                let mut payload = std::mem::take(deflater.get_mut());
                payload.truncate(payload.len() - FLUSH_TAIL.len());
                (Opcode::Text as u8 | COMPRESSED, payload)
            }
        };
        let mut rest = payload.as_slice();
        while rest.len() > size {
            self.send_frame(first_byte, &rest[..size])?;
            self.send_frame(FINAL | Opcode::Ping as u8, b"")?;
            (first_byte, rest) = (Opcode::Continuation as u8, &rest[size..]);
        }
        self.send_frame(FINAL | first_byte, rest)
    }

    /// Sends any frame at all: `first_byte` holds its flags and opcode.
    pub fn send_frame(&mut self, first_byte: u8, payload: &[u8]) -> io::Result<()> {
        let mut frame = vec![first_byte];
        match payload.len() {
            length @ ..126 => frame.push(length as u8),
            length @ ..65536 => frame.extend([126].into_iter().chain((length as u16).to_be_bytes())),
            length => frame.extend([127].into_iter().chain((length as u64).to_be_bytes())),
        }
        let mut payload = payload.to_vec();
        if self.end == End::Client {
            let mask = fastrand::u32(..).to_be_bytes();
            frame[1] |= MASKED;
            frame.extend(mask);
            apply_mask(&mut payload, &mask);
        }
        self.stream.send(&[frame, payload].concat())
    }

    /// The next whole message, or `None` after a close frame. Pings are answered on the way.
    pub fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        let (mut message, mut is_compressed) = (Vec::new(), false);
        loop {
            let (first_byte, payload) = self.receive_frame()?;
            match first_byte & 0x0f {
                opcode if opcode == Opcode::Close as u8 => {
                    self.send_frame(first_byte, &payload)?;
                    return Ok(None);
                }
                opcode if opcode == Opcode::Ping as u8 => {
                    self.send_frame(FINAL | Opcode::Pong as u8, &payload)?
                }
                opcode if opcode == Opcode::Pong as u8 => {}
                _ => {
                    is_compressed |= first_byte & COMPRESSED != 0;
                    message.extend(payload);
                    if first_byte & FINAL != 0 {
                        return if is_compressed { self.inflate(&message) } else { Ok(message) }.map(Some);
                    }
                }
            }
        }
    }

    fn inflate(&mut self, message: &[u8]) -> io::Result<Vec<u8>> {
        self.inflater.write_all(&[message, &FLUSH_TAIL].concat())?;
        self.inflater.flush()?;
        Ok(std::mem::take(self.inflater.get_mut()))
    }

    fn receive_frame(&mut self) -> io::Result<(u8, Vec<u8>)> {
        let start = self.stream.take_exactly(2)?;
        let big_endian = |bytes: Vec<u8>| bytes.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        let length = match start[1] & !MASKED {
            126 => big_endian(self.stream.take_exactly(2)?),
            127 => big_endian(self.stream.take_exactly(8)?),
            length => usize::from(length),
        };
        let mask = self.stream.take_exactly(if start[1] & MASKED == 0 { 0 } else { 4 })?;
        let mut payload = self.stream.take_exactly(length)?;
        apply_mask(&mut payload, &mask);
        Ok((start[0], payload))
    }
}

fn apply_mask(payload: &mut [u8], mask: &[u8]) {
    payload.iter_mut().zip(mask.iter().cycle()).for_each(|(byte, mask)| *byte ^= mask);
}
