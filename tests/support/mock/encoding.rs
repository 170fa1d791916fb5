//! HTTP content encodings, both ways.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder, ZlibDecoder, ZlibEncoder};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// The providers' own limit on a request. It also keeps a test's decompression bomb out of the mock.
const MAX_DECODED_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Encoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Encoding {
    pub const ALL: [Self; 4] = [Self::Gzip, Self::Deflate, Self::Brotli, Self::Zstd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
            Self::Brotli => "br",
            Self::Zstd => "zstd",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|encoding| encoding.name() == name)
    }

    pub fn encode(self, plain: &[u8]) -> Vec<u8> {
        match self {
            Self::Gzip => drain(GzEncoder::new(plain, Compression::default()), u64::MAX).unwrap(),
            Self::Deflate => drain(ZlibEncoder::new(plain, Compression::default()), u64::MAX).unwrap(),
            Self::Brotli => {
                let mut writer = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 22);
                writer.write_all(plain).unwrap();
                writer.into_inner()
            }
            Self::Zstd => compress_to_vec(plain, CompressionLevel::Fastest),
        }
    }

    pub fn decode(self, encoded: &[u8]) -> io::Result<Vec<u8>> {
        let reader: Box<dyn Read> = match self {
            Self::Gzip => Box::new(GzDecoder::new(encoded)),
            Self::Deflate => Box::new(ZlibDecoder::new(encoded)),
            Self::Brotli => Box::new(brotli::Decompressor::new(encoded, 4096)),
            Self::Zstd => Box::new(StreamingDecoder::new(encoded).map_err(io::Error::other)?),
        };
        drain(reader, MAX_DECODED_BYTES)
    }
}

fn drain(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
