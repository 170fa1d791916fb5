//! Holds the frames of each message that a client sends on a WebSocket, until the message has been judged.
//! A refusal closes the socket: later messages may be compressed against the one that the server never got.

use std::sync::Arc;

use hyper::HeaderMap;
use hyper::header::{SEC_WEBSOCKET_EXTENSIONS, UPGRADE};

use super::SecretBlock;
use crate::agent::identity::all_of;
use crate::dialect::{Dialect, Endpoint};
use crate::meter::inspect::gap_of;
use crate::meter::proxy::{MAX_HELD, Refused, Release, SocketScreen};
use crate::meter::wire::Event;
use crate::meter::wire::websocket::{Decoder, farewell};
use crate::record::Gap;

struct Outbound {
    block: Arc<SecretBlock>,
    place: String,
    dialect: Option<Dialect>,
    decoder: Decoder,
    /// The frames of the message that has begun, as the client sent them.
    held: Vec<u8>,
}

/// `reply` is the headers with which the server agreed.
pub(super) fn screen(
    block: Arc<SecretBlock>,
    place: String,
    path: &str,
    reply: &HeaderMap,
) -> Result<SocketScreen, Gap> {
    if !all_of(reply, UPGRADE).eq_ignore_ascii_case("websocket") {
        return Err(Gap::OtherProtocol);
    }
    let decoder = || Decoder::new(&all_of(reply, SEC_WEBSOCKET_EXTENSIONS)).map_err(gap_of);
    let dialect = Endpoint::of(path, false).map(|endpoint| endpoint.dialect);
    let mut outbound = Outbound { block, place, dialect, decoder: decoder()?, held: Vec::new() };
    let mut inbound = Some(decoder()?);
    Ok(SocketScreen {
        sent: Box::new(move |bytes| {
            let mut release = Release::default();
            let refused = outbound.take(bytes, &mut release.bytes).err();
            Release { refusal: refused.map(|refused| farewell(&refused.as_message())), ..release }
        }),
        received: Box::new(move |bytes| {
            inbound.take_if(|decoder| decoder.feed(bytes, &mut |_| {}).is_err());
            inbound.as_ref().is_some_and(Decoder::is_between_messages)
        }),
    })
}

impl Outbound {
    /// Adds to `released` the frames of each message that ends in `bytes`, up to the first that is refused.
    fn take(&mut self, mut bytes: &[u8], released: &mut Vec<u8>) -> Result<(), Refused> {
        let Self { block, place, dialect, decoder, held } = self;
        while !bytes.is_empty() {
            let mut verdict = Ok(());
            let rest = decoder.feed_one(bytes, &mut |event| {
                verdict = block.judge(place, || match event {
                    Event::Message(message) => block.search_body(message, *dialect),
                    _ => Err(Gap::RequestTooLarge),
                });
            });
            verdict?;
            let rest = rest.map_err(|error| block.refuse_uninspected(place, gap_of(error)))?;
            held.extend_from_slice(&bytes[..bytes.len() - rest.len()]);
            bytes = rest;
            if decoder.is_between_messages() {
                released.extend(std::mem::take(held));
            } else if held.len() > MAX_HELD {
                return Err(block.refuse_uninspected(place, Gap::RequestTooLarge));
            }
        }
        Ok(())
    }
}
