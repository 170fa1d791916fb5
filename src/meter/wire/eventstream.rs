//! Amazon's binary event stream, as Bedrock sends it: each frame holds one event, bare or wrapped in base64.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Error, Event, MAX_MESSAGE};
use crate::json::Document;

/// The total length, the headers' length and a CRC of both.
const PRELUDE: usize = 12;
const CRC: usize = 4;

#[derive(Default)]
pub struct Decoder {
    buffer: Vec<u8>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Event<'_>)) -> Result<(), Error> {
        self.buffer.extend_from_slice(bytes);
        let mut rest = self.buffer.as_slice();
        while let Some(prelude) = rest.get(..PRELUDE) {
            let lengths = checked(prelude)?;
            let (total, headers) = (number(&lengths[..4]), number(&lengths[4..]));
            if total > MAX_MESSAGE {
                return Err(Error::TooLarge);
            }
            if total < PRELUDE + CRC {
                return Err(Error::Damaged);
            }
            let Some((frame, after)) = rest.split_at_checked(total) else { break };
            let (headers, payload) =
                checked(frame)?[PRELUDE..].split_at_checked(headers).ok_or(Error::Damaged)?;
            match exception(headers)? {
                Some(name) => sink(Event::Exception(name)),
                None => sink(Event::Message(&unwrapped(payload).ok_or(Error::Damaged)?)),
            }
            rest = after;
        }
        let used = self.buffer.len() - rest.len();
        self.buffer.drain(..used);
        Ok(())
    }

    /// The bytes held for an unfinished frame.
    pub fn held(&self) -> usize {
        self.buffer.len()
    }
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

/// `bytes` without the CRC that ends them, if it is right.
fn checked(bytes: &[u8]) -> Result<&[u8], Error> {
    let (covered, crc) = bytes.split_at(bytes.len() - CRC);
    if crc32fast::hash(covered).to_be_bytes() == crc { Ok(covered) } else { Err(Error::Damaged) }
}

/// The error that a frame's headers name, if any.
fn exception(mut headers: &[u8]) -> Result<Option<&[u8]>, Error> {
    fn take<'a>(bytes: &mut &'a [u8], length: usize) -> Result<&'a [u8], Error> {
        bytes.split_off(..length).ok_or(Error::Damaged)
    }
    while !headers.is_empty() {
        let name_length = number(take(&mut headers, 1)?);
        let name = take(&mut headers, name_length)?;
        let value_length = match take(&mut headers, 1)?[0] {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | 7 => number(take(&mut headers, 2)?),
            9 => 16,
            _ => return Err(Error::Damaged),
        };
        let value = take(&mut headers, value_length)?;
        if matches!(name, b":exception-type" | b":error-code") {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

fn unwrapped(payload: &[u8]) -> Option<Cow<'_, [u8]>> {
    match Document::parse(payload).ok()?.root().get("bytes").text() {
        Some(wrapped) => BASE64_STANDARD.decode(wrapped.as_bytes()).ok().map(Cow::Owned),
        None => Some(Cow::Borrowed(payload)),
    }
}
