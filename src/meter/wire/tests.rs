use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use super::encoding::Encoding;
use super::*;

type Seen = (Vec<String>, Result<(), Error>);

#[derive(Clone, Copy)]
enum Kind {
    EventStream,
    WebSocket,
}

fn decode<'a>(kind: Kind, pieces: impl IntoIterator<Item = &'a [u8]>) -> Seen {
    let mut events = Vec::new();
    let mut sink = |event: Event<'_>| {
        events.push(match event {
            Event::Message(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Event::Skipped => "skipped".to_owned(),
            Event::Exception(name) => format!("!{}", String::from_utf8_lossy(name)),
        });
    };
    let mut amazon = eventstream::Decoder::default();
    let mut socket = websocket::Decoder::new("permessage-deflate; client_max_window_bits=15").unwrap();
    let outcome = pieces.into_iter().try_for_each(|piece| match kind {
        Kind::EventStream => amazon.feed(piece, &mut sink),
        Kind::WebSocket => socket.feed(piece, &mut sink),
    });
    (events, outcome)
}

fn amazon_frame(header: &str, value: &str, event: &str) -> Vec<u8> {
    let headers =
        [&[header.len() as u8], header.as_bytes(), &[7, 0, value.len() as u8], value.as_bytes()].concat();
    let payload = format!(r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(event));
    let mut frame =
        [16 + headers.len() + payload.len(), headers.len()].map(|n| (n as u32).to_be_bytes()).concat();
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame.extend(headers.into_iter().chain(payload.bytes()));
    frame.extend(crc32fast::hash(&frame).to_be_bytes());
    frame
}

#[test]
fn bedrock_frames_give_their_events_and_exceptions() {
    let mut stream = [
        amazon_frame(":event-type", "chunk", "{}"),
        amazon_frame(":exception-type", "throttlingException", ""),
    ]
    .concat();
    assert_eq!(decode(Kind::EventStream, stream.chunks(1)).0, ["{}", "!throttlingException"]);
    stream[40] ^= 1;
    assert_eq!(decode(Kind::EventStream, [&stream[..]]), (Vec::new(), Err(Error::Damaged)));
}

fn socket_frame(flags: u8, payload: &[u8]) -> Vec<u8> {
    let mask = [3, 1, 4, 1];
    let mut frame = match payload.len() {
        length @ ..126 => vec![flags, 0x80 | length as u8],
        length @ ..65_536 => [&[flags, 0xfe][..], &(length as u16).to_be_bytes()].concat(),
        length => [&[flags, 0xff][..], &(length as u64).to_be_bytes()].concat(),
    };
    frame.extend(mask);
    frame.extend(payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    frame
}

/// Compresses each message against the ones before it, as Codex does.
fn deflated(messages: &[&str]) -> Vec<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), Compression::default());
    let compress = |message: &&str| {
        encoder.write_all(message.as_bytes()).and_then(|()| encoder.flush()).unwrap();
        let bytes = std::mem::take(encoder.get_mut());
        bytes[..bytes.len() - 4].to_vec()
    };
    messages.iter().map(compress).collect()
}

#[test]
fn an_oversize_message_is_inflated_so_that_the_next_reads_right() {
    let big = "a".repeat(MAX_MESSAGE) + "the words that come again";
    let stream: Vec<_> = deflated(&[&big, "the words that come again"])
        .iter()
        .map(|bytes| socket_frame(0xc1, bytes))
        .collect();
    assert_eq!(decode(Kind::WebSocket, [&stream.concat()[..]]).0, ["skipped", "the words that come again"]);
}

#[test]
fn a_bad_frame_or_an_unknown_extension_stops_decoding() {
    for flags in [0x80, 0x83, 0xa1, 0x09] {
        assert_eq!(
            decode(Kind::WebSocket, [&socket_frame(flags, b"x")[..]]),
            (Vec::new(), Err(Error::Damaged))
        );
    }
    for extensions in ["x-zip", "permessage-deflate, x-zip"] {
        assert_eq!(websocket::Decoder::new(extensions).err(), Some(Error::Unsupported));
    }
}

fn decoded(encoding: Encoding, bytes: &[u8], limit: usize) -> (Vec<u8>, Result<(), Error>) {
    let mut plain = Vec::new();
    let outcome = encoding.decode(bytes, limit, &mut |chunk| plain.extend_from_slice(chunk));
    (plain, outcome)
}

#[test]
fn each_encoding_is_read_and_held_to_its_limit() {
    fn written<W: Write>(mut writer: W, text: &[u8]) -> W {
        writer.write_all(text).unwrap();
        writer
    }
    let text = b"0123456789".repeat(10_000);
    let level = Compression::fast();
    let zstd = |bytes| ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest);
    for (name, bytes) in [
        ("GZIP", written(GzEncoder::new(Vec::new(), level), &text).finish().unwrap()),
        ("deflate", written(ZlibEncoder::new(Vec::new(), level), &text).finish().unwrap()),
        ("deflate", written(DeflateEncoder::new(Vec::new(), level), &text).finish().unwrap()),
        ("br", written(brotli::CompressorWriter::new(Vec::new(), 4096, 1, 20), &text).into_inner()),
        ("zstd", [zstd(&text[..500]), zstd(&text[500..])].concat()),
    ] {
        assert_eq!(decoded(Encoding::named(name), &bytes, text.len()), (text.clone(), Ok(())), "{name}");
        assert_eq!(decoded(Encoding::named(name), &bytes, 99_999).1, Err(Error::TooLarge), "{name}");
    }
    assert_eq!(decoded(Encoding::named("lzma"), b"x", 9).1, Err(Error::Unsupported));
}

#[test]
fn a_stream_cut_after_a_flush_gives_what_it_had() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(b"hello").and_then(|()| gzip.flush()).unwrap();
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 20);
    brotli.write_all(b"hello").and_then(|()| brotli.flush()).unwrap();
    let zstd = b"\x28\xb5\x2f\xfd\x00\x58\x28\x00\x00hello".to_vec();
    for (encoding, bytes) in
        [(Encoding::Gzip, gzip.get_ref()), (Encoding::Brotli, brotli.get_ref()), (Encoding::Zstd, &zstd)]
    {
        assert_eq!(decoded(encoding, bytes, 99), (b"hello".to_vec(), Err(Error::Damaged)), "{encoding:?}");
    }
}
