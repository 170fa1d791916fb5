//! The decoders give back what was framed, and the same events however damaged bytes are split.

use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use flate2::{Compress, Compression, FlushCompress};
use shim_cli::meter::wire::{Error, Event, encoding, eventstream, sse, websocket};

use crate::fuzz::engine::{choices, fuzz};
use crate::fuzz::mutate::{Mutator, pieces};
use crate::support::mock::Encoding;

type Events = Vec<(&'static str, Vec<u8>)>;
type Sink<'a> = &'a mut dyn FnMut(Event<'_>);

fn decoded(
    pieces: &[&[u8]],
    mut feed: impl FnMut(&[u8], Sink<'_>) -> Result<(), Error>,
) -> (Events, Result<(), Error>) {
    let mut events = Vec::new();
    let mut keep = |event: Event<'_>| {
        events.push(match event {
            Event::Message(bytes) => ("message", bytes.to_vec()),
            Event::Exception(name) => ("exception", name.to_vec()),
            Event::Skipped => ("skipped", Vec::new()),
        })
    };
    let outcome = pieces.iter().try_for_each(|piece| feed(piece, &mut keep));
    (events, outcome)
}

/// Messages, one a line.
fn messages(random: &mut Rng) -> Vec<u8> {
    let length = random.choice([1, 8, 8, 8, 40, 3_000]).unwrap();
    Mutator::new(&["\n"]).bytes(random, r#"{"type":"delta","text":"hi"}"#.repeat(length), 12)
}

fn each_message(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|&byte| byte == b'\n')
}

fn as_sent(input: &[u8]) -> (Events, Result<(), Error>) {
    (each_message(input).map(|message| ("message", message.to_vec())).collect(), Ok(()))
}

/// The format read in the plainest way, from the whole text.
fn plain_sse(input: &[u8]) -> Events {
    let ends = regex::bytes::Regex::new("\r\n|\r|\n");
    let lines: Vec<_> = ends.as_ref().unwrap().split(input).collect();
    let data = |line: &&[u8]| {
        let rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).strip_prefix(b"data:")?;
        Some(rest.strip_prefix(b" ").unwrap_or(rest).to_vec())
    };
    let events =
        lines.split(|line| line.is_empty()).map(|event| event.iter().filter_map(data).collect::<Vec<_>>());
    events.filter(|data| !data.is_empty()).map(|data| ("message", data.join(&b'\n'))).collect()
}

#[test]
fn server_sent_events() {
    let mutator = Mutator::new(&["data:", "data: ", "data", "event: x", ": ping", "\n", "\r"]);
    let stream = "event: a\ndata: {\"a\":1}\n\n: ping\r\n\r\ndata: one\rdata:two\r\rdata: [DONE]\n\n";
    fuzz(
        500,
        |random| mutator.bytes(random, stream, 16),
        |input| {
            let mut decoder = sse::Decoder::default();
            let split = [pieces(&mut choices(input), input), vec![b""]].concat();
            let (events, _) = decoded(&split, |piece, sink| {
                if piece.is_empty() {
                    decoder.finish(sink)
                } else {
                    decoder.feed(piece, sink)
                }
                Ok(())
            });
            assert_eq!((events, decoder.held()), (plain_sse(input), 0));
        },
    );
}

fn frame(random: &mut Rng, flags: u8, payload: &[u8]) -> Vec<u8> {
    let mask = random.bool().then(|| random.u32(..).to_be_bytes());
    let mut frame = match payload.len() {
        length @ ..126 => vec![flags, length as u8],
        length @ ..65_536 => [&[flags, 126][..], &(length as u16).to_be_bytes()].concat(),
        length => [&[flags, 127][..], &(length as u64).to_be_bytes()].concat(),
    };
    frame[1] |= u8::from(mask.is_some()) << 7;
    frame.extend(mask.iter().flatten());
    frame.extend(payload.iter().zip(mask.unwrap_or_default().iter().cycle()).map(|(byte, mask)| byte ^ mask));
    frame
}

/// Each message plain or deflated, in up to three fragments with pings between them.
fn socket_stream(random: &mut Rng, input: &[u8]) -> Vec<u8> {
    let (mut stream, mut deflater) = (Vec::new(), Compress::new(Compression::fast(), false));
    for message in each_message(input) {
        let mut packed = Vec::with_capacity(2 * message.len() + 64);
        let is_deflated = random.bool() && !message.is_empty();
        if is_deflated {
            deflater.compress_vec(message, &mut packed, FlushCompress::Sync).unwrap();
        }
        let mut rest = if is_deflated { &packed[..packed.len() - 4] } else { message };
        let mut flags = if is_deflated { 0x41 } else { 0x01 };
        for _ in 0..random.u8(..3) {
            let fragment = rest.split_off(..random.usize(..=rest.len())).unwrap();
            stream.extend(frame(random, std::mem::take(&mut flags), fragment));
            stream.extend(frame(random, 0x89, b"ping"));
        }
        stream.extend(frame(random, flags | 0x80, rest));
    }
    stream
}

#[test]
fn websocket_frames() {
    let read = |pieces: &[&[u8]]| {
        let mut decoder = websocket::Decoder::new("permessage-deflate").unwrap();
        decoded(pieces, |piece, sink| decoder.feed(piece, sink))
    };
    fuzz(100, messages, |input| {
        let random = &mut choices(input);
        let stream = socket_stream(random, input);
        assert_eq!(read(&pieces(random, &stream)), as_sent(input));
        let damaged = Mutator::new(&[]).bytes(random, stream, 3);
        assert_eq!(read(&pieces(random, &damaged)), read(&[&damaged]));
    });
}

/// Its checksums are right whatever it holds, or damage would never get past them.
fn checked_frame(headers: &[u8], payload: &[u8]) -> Vec<u8> {
    let sealed = |bytes: Vec<u8>| [&bytes[..], &crc32fast::hash(&bytes).to_be_bytes()].concat();
    let lengths =
        [16 + headers.len() + payload.len(), headers.len()].map(|length| (length as u32).to_be_bytes());
    sealed([&sealed(lengths.concat()), headers, payload].concat())
}

#[test]
fn event_stream_frames() {
    const HEADERS: &[u8] =
        b"\x0b:event-type\x07\x00\x05chunk\x01a\x00\x01b\x04\0\0\0\x01\x01c\x080000000\x01";
    let mutator = Mutator::new(&["\x0f:exception-type\x07\0\x01x", "\x07", "\x09"]);
    let read = |pieces: &[&[u8]]| {
        let mut decoder = eventstream::Decoder::default();
        decoded(pieces, |piece, sink| decoder.feed(piece, sink))
    };
    fuzz(100, messages, |input| {
        let random = &mut choices(input);
        let payloads =
            || each_message(input).map(|bytes| format!(r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(bytes)));
        let stream: Vec<_> =
            payloads().flat_map(|payload| checked_frame(HEADERS, payload.as_bytes())).collect();
        assert_eq!(read(&pieces(random, &stream)), as_sent(input));
        let odd =
            |payload| checked_frame(&mutator.bytes(random, HEADERS, 2), &mutator.bytes(random, payload, 1));
        let stream: Vec<_> = payloads().flat_map(odd).collect();
        let damaged = mutator.bytes(random, stream, 1);
        assert_eq!(read(&pieces(random, &damaged)), read(&[&damaged]));
    });
}

#[test]
fn content_encodings() {
    fuzz(60, messages, |input| {
        let random = &mut choices(input);
        let name = random.choice(["gzip", "deflate", "br", "zstd"]).unwrap();
        let read = |bytes: &[u8], limit| {
            let mut plain = Vec::new();
            let outcome =
                encoding::Encoding::named(name).decode(bytes, limit, &mut |piece| plain.extend(piece));
            assert!(plain.len() <= limit);
            outcome.map(|()| plain)
        };
        let packed = Encoding::named(name).unwrap().encode(input);
        assert_eq!(read(&packed, input.len()).as_deref(), Ok(input));
        for _ in 0..20 {
            drop(read(&Mutator::new(&[]).bytes(random, &packed[..], 3), random.usize(..1 << 17)));
        }
    });
}
