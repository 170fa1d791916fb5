//! `Content-Encoding`: gzip, deflate, br and zstd.

use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::Error;

const CHUNK: usize = 32 << 10;
/// RFC 9659 holds HTTP to 8 MB; the highest levels of common encoders ask for more.
const MAX_ZSTD_WINDOW: u64 = 32 << 20;
/// An empty last block and room for a checksum. ruzstd holds a window of output back until its
/// frame ends, so a stream that was cut after a flush is given this ending.
const ZSTD_ENDING: [u8; 7] = [1, 0, 0, 0, 0, 0, 0];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Identity,
    Gzip,
    Deflate,
    Brotli,
    Zstd,
    Unknown,
}

impl Encoding {
    pub fn named(header: &str) -> Self {
        match header.trim().to_ascii_lowercase().as_str() {
            "" | "identity" => Self::Identity,
            "gzip" | "x-gzip" => Self::Gzip,
            "deflate" => Self::Deflate,
            "br" => Self::Brotli,
            "zstd" => Self::Zstd,
            _ => Self::Unknown,
        }
    }

    /// Gives `sink` the decoded bytes, and stops once they pass `limit`.
    /// What came before a cut or a damaged byte is delivered before the error.
    pub fn decode(self, bytes: &[u8], limit: usize, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        let mut room = limit;
        let mut drain = |reader: &mut dyn Read| drain(reader, &mut room, sink);
        match self {
            Self::Identity => drain(&mut { bytes }),
            Self::Gzip => drain(&mut MultiGzDecoder::new(bytes)),
            // RFC 9110 means zlib by "deflate", and notes that some senders leave its header out.
            Self::Deflate if has_zlib_header(bytes) => drain(&mut ZlibDecoder::new(bytes)),
            Self::Deflate => drain(&mut DeflateDecoder::new(bytes)),
            Self::Brotli => drain(&mut brotli_decompressor::Decompressor::new(bytes, CHUNK)),
            Self::Zstd => {
                let mut source = bytes.chain(&ZSTD_ENDING[..]);
                while !source.get_ref().0.is_empty() {
                    let frame = StreamingDecoder::new_with_max_window_size(&mut source, MAX_ZSTD_WINDOW);
                    drain(&mut frame.map_err(|_| Error::Damaged)?)?;
                }
                if source.get_ref().1.len() == ZSTD_ENDING.len() { Ok(()) } else { Err(Error::Damaged) }
            }
            Self::Unknown => Err(Error::Unsupported),
        }
    }
}

fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, flags, ..] if method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31))
}

fn drain(reader: &mut dyn Read, room: &mut usize, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
    let mut chunk = vec![0; CHUNK];
    loop {
        let length = reader.read(&mut chunk).map_err(|_: io::Error| Error::Damaged)?;
        if length == 0 {
            return Ok(());
        }
        *room = room.checked_sub(length).ok_or(Error::TooLarge)?;
        sink(&chunk[..length]);
    }
}
