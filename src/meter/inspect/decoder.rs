//! One reply, from its head to its entry.

use std::time::Instant;

use super::budget::Lease;
use super::guarded;
use super::replies::{Head, ReplyContext};
use super::requests::{gap_of, parse};
use crate::catalog::Catalog;
use crate::catalog::splitter::Splitter;
use crate::catalog::tokenizer::Effort;
use crate::dialect::{self, Dialect};
use crate::json::Value;
use crate::meter::tap::{Ending, Fault};
use crate::meter::wire::encoding::Encoding;
use crate::meter::wire::{Event, MAX_MESSAGE, eventstream, lines, sse};
use crate::record::{Entry, Fingerprint, Gap, Outcome, Reply};

/// A stream wraps each few characters in an event, so the longest reply is some 20 MB.
const MAX_DECOMPRESSED: usize = 64 << 20;

pub(super) struct ReplyDecoder {
    /// `None` if this is the reply to an earlier call, fetched by its id.
    number: Option<u32>,
    began: Instant,
    status: Option<u16>,
    organisation: Option<Fingerprint>,
    fault: Option<Fault>,
    encoding: Encoding,
    /// A compressed reply is small, and is read when it ends.
    compressed: Vec<u8>,
    framing: Framing,
    events: Events,
    first_token: Option<Instant>,
    lease: Lease,
}

enum Framing {
    /// Told by the first byte, since ChatGPT's backend and some gateways send no content type.
    Undecided,
    Json(Vec<u8>),
    Sse(sse::Decoder),
    Lines(lines::Decoder),
    EventStream(eventstream::Decoder),
    /// Nothing after a lost or damaged byte is decoded.
    Stopped,
}

struct Events {
    dialect: Dialect,
    reply: dialect::Reply,
    gap: Option<Gap>,
}

impl Events {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Message(bytes) if matches!(bytes.trim_ascii(), b"" | b"[DONE]") => {}
            Event::Message(bytes) => match parse(bytes) {
                Ok(document) => self.dialect.read(document.root(), &mut self.reply),
                Err(gap) => self.note(gap),
            },
            Event::Skipped => self.note(Gap::ReplyTooLarge),
            Event::Exception(name) => self.reply.error = Some(String::from_utf8_lossy(name).into_owned()),
        }
    }

    fn note(&mut self, gap: Gap) {
        self.gap.get_or_insert(gap);
    }
}

impl ReplyDecoder {
    pub fn new(number: Option<u32>, dialect: Dialect, began: Instant, lease: Lease) -> Self {
        let events = Events { dialect, reply: dialect::Reply::default(), gap: None };
        let (encoding, framing) = (Encoding::Identity, Framing::Undecided);
        Self {
            number,
            began,
            status: None,
            organisation: None,
            fault: None,
            encoding,
            compressed: Vec::new(),
            framing,
            events,
            first_token: None,
            lease,
        }
    }

    pub fn answered(&mut self, head: Head) {
        (self.status, self.encoding, self.events.reply.quota) =
            (Some(head.status), head.encoding, head.quota);
        self.organisation = head.organisation;
        if self.events.dialect == Dialect::Unreadable {
            self.stop(Gap::UnknownShape);
        } else if self.events.dialect == Dialect::Ollama {
            self.framing = Framing::Lines(lines::Decoder::default());
        } else if head.is_event_stream {
            self.framing = Framing::EventStream(eventstream::Decoder::default());
        }
    }

    pub fn failed(&mut self, fault: Fault) {
        self.fault = Some(fault);
    }

    pub fn stop(&mut self, gap: Gap) {
        self.events.note(gap);
        (self.framing, self.compressed) = (Framing::Stopped, Vec::new());
    }

    /// Whether the API's last event, or an error, has come.
    pub fn is_over(&self) -> bool {
        self.events.reply.finished || self.events.reply.error.is_some()
    }

    /// Bytes of an HTTP body.
    pub fn feed(&mut self, bytes: &[u8], at: Instant) {
        if matches!(self.framing, Framing::Stopped) {
            return;
        }
        self.advance(at, |decoder| match decoder.encoding {
            Encoding::Identity => decoder.unframe(bytes),
            _ => {
                decoder.first_token.get_or_insert(at);
                append(&mut decoder.compressed, bytes)
            }
        });
    }

    /// A message of a WebSocket.
    pub fn message(&mut self, message: Value<'_>, at: Instant) {
        self.advance(at, |decoder| {
            decoder.events.dialect.read(message, &mut decoder.events.reply);
            Ok(())
        });
    }

    fn advance(&mut self, at: Instant, step: impl FnOnce(&mut Self) -> Result<(), Gap>) {
        if let Err(gap) = guarded(|| step(self)).and_then(|()| self.lease.resize(self.held())) {
            self.stop(gap);
        }
        if self.events.reply.outputs().next().is_some() {
            self.first_token.get_or_insert(at);
        }
    }

    fn held(&self) -> usize {
        let unfinished = match &self.framing {
            Framing::Json(bytes) => bytes.len(),
            Framing::Sse(decoder) => decoder.held(),
            Framing::Lines(decoder) => decoder.held(),
            Framing::EventStream(decoder) => decoder.held(),
            Framing::Undecided | Framing::Stopped => 0,
        };
        unfinished + self.compressed.len() + self.events.reply.held()
    }

    fn unframe(&mut self, bytes: &[u8]) -> Result<(), Gap> {
        if let (Framing::Undecided, Some(first)) = (&self.framing, bytes.trim_ascii_start().first()) {
            self.framing = if matches!(first, b'{' | b'[') {
                Framing::Json(Vec::new())
            } else {
                Framing::Sse(sse::Decoder::default())
            };
        }
        match &mut self.framing {
            Framing::Json(body) => append(body, bytes)?,
            Framing::Sse(decoder) => decoder.feed(bytes, &mut |event| self.events.take(event)),
            Framing::Lines(decoder) => {
                decoder.feed(bytes, &mut |event| self.events.take(event)).map_err(|_| Gap::ReplyTooLarge)?
            }
            Framing::EventStream(decoder) => {
                decoder.feed(bytes, &mut |event| self.events.take(event)).map_err(gap_of)?
            }
            Framing::Undecided | Framing::Stopped => {}
        }
        Ok(())
    }

    /// Reads what was waiting for the end. In a reply that was cut, a broken last piece is no gap.
    fn read_the_rest(&mut self, is_whole: bool) -> Result<(), Gap> {
        let compressed = std::mem::take(&mut self.compressed);
        if !compressed.is_empty() {
            let mut framed = Ok(());
            let decoded = self.encoding.decode(&compressed, MAX_DECOMPRESSED, &mut |bytes| {
                framed = framed.and_then(|()| self.unframe(bytes))
            });
            framed?;
            decoded
                .map_err(gap_of)
                .or_else(|gap| if gap == Gap::Damaged && !is_whole { Ok(()) } else { Err(gap) })?;
        }
        let gap_so_far = self.events.gap;
        match &mut self.framing {
            Framing::Json(body) => self.events.take(Event::Message(body)),
            Framing::Sse(decoder) => decoder.finish(&mut |event| self.events.take(event)),
            Framing::Lines(decoder) => decoder.finish(&mut |event| self.events.take(event)),
            _ => {}
        }
        self.events.gap = if is_whole { self.events.gap } else { gap_so_far };
        Ok(())
    }

    fn outcome(&self, ending: Option<Ending>, catalog: &Catalog) -> Outcome {
        let reply = &self.events.reply;
        // A body that ends cleanly before the API's last event was cut short all the same.
        let stops_early = !reply.finished && reply.usage.as_ref().is_some_and(|usage| usage.partial);
        match (self.fault, ending) {
            (Some(Fault::Unreachable), _) => Outcome::Unreachable,
            (Some(Fault::Untrusted), _) => Outcome::Untrusted,
            (Some(Fault::ProxyRefused), _) => Outcome::ProxyRefused,
            (Some(Fault::Dropped), _) => Outcome::Broken,
            _ if reply.error.is_some() || self.status.is_some_and(|status| status >= 300) => Outcome::Error(
                reply.error.as_deref().filter(|name| is_identifier(name)).map(|name| catalog.label(name)),
            ),
            _ if reply.cut_off => Outcome::CutOff,
            _ if reply.finished => Outcome::Complete,
            (_, None) => Outcome::Cancelled,
            (_, Some(Ending::Cut)) => Outcome::Broken,
            _ if stops_early && self.events.gap.is_none() => Outcome::Broken,
            _ => Outcome::Complete,
        }
    }

    /// Records the reply. `ending` is `None` if the client hung up.
    pub fn finish(mut self, ending: Option<Ending>, at: Instant, context: &ReplyContext) {
        self.advance(at, |decoder| decoder.read_the_rest(ending == Some(Ending::Complete)));
        let (catalog, reply) = (&*context.catalog, &self.events.reply);
        let id = reply.id.as_deref().map(|id| catalog.fingerprint(id));
        let own_call = self.number.map(|number| (number, self.began));
        let Some((number, began)) = context.unfinished.call_for(own_call, id, reply.usage.is_some()) else {
            return;
        };
        let since_start = |moment: Instant| moment.saturating_duration_since(began).as_millis() as u32;
        let mut entry = Reply {
            number,
            id,
            organisation: self.organisation,
            status: self.status.or(self.fault.filter(|&fault| fault != Fault::Dropped).map(|_| 502)),
            first_token_ms: self.first_token.map(since_start),
            milliseconds: since_start(at),
            ..Reply::default()
        };
        let described = guarded(|| self.describe(ending, catalog, &mut entry));
        // The body of a refusal is often a gateway's HTML, and holds nothing to measure.
        entry.gap =
            self.events.gap.or(described.err()).filter(|_| self.status.is_none_or(|status| status < 300));
        catalog.record(Entry::Reply(entry));
    }

    /// Usage goes in first, so that it survives a panic over the text.
    fn describe(&mut self, ending: Option<Ending>, catalog: &Catalog, entry: &mut Reply) -> Result<(), Gap> {
        entry.outcome = self.outcome(ending, catalog);
        let reply = &mut self.events.reply;
        entry.model = reply.model.as_deref().map(|model| catalog.label(model));
        entry.usage = reply.take_usage().map(|usage| catalog.usage(usage, entry.model.as_ref()));
        entry.stop_reason = reply
            .stop_reason
            .as_deref()
            .filter(|reason| is_identifier(reason))
            .map(|reason| catalog.label(reason));
        (entry.miss, entry.quota) = (reply.miss.take(), std::mem::take(&mut reply.quota));
        entry.history_edited = reply.history_edited;
        let splitter = Splitter { catalog, effort: Effort::Full };
        let blocks: Vec<_> = reply.outputs().map(|output| splitter.output(output)).collect();
        entry.blocks = blocks.iter().map(|block| block.id).collect();
        if blocks.iter().any(|block| block.overflowed) {
            return Err(Gap::TooManyValues);
        }
        if reply.overflowed() { Err(Gap::ReplyTooLarge) } else { Ok(()) }
    }
}

fn append(buffer: &mut Vec<u8>, bytes: &[u8]) -> Result<(), Gap> {
    if buffer.len() + bytes.len() > MAX_MESSAGE {
        return Err(Gap::ReplyTooLarge);
    }
    buffer.extend_from_slice(bytes);
    Ok(())
}

/// A gateway may put a sentence where a code belongs, and a sentence can quote the request.
fn is_identifier(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
}
