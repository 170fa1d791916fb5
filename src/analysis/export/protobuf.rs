//! The two OTLP messages that shim needs, in protobuf's wire format. The field numbers are those of
//! opentelemetry-proto's `trace_service.proto`, `trace.proto` and `common.proto`.

use jiff::Timestamp;
use serde_json::Value;

use super::{Attributes, Span};

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

const KIND_INTERNAL: u64 = 1;
const KIND_CLIENT: u64 = 3;
const STATUS_ERROR: u64 = 2;

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn number(self, field: u64, number: u64) -> Self {
        self.varint(field << 3 | VARINT).varint(number)
    }

    fn fixed(self, field: u64, bits: u64) -> Self {
        self.varint(field << 3 | FIXED_64).raw(&bits.to_le_bytes())
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        self.varint(field << 3 | DELIMITED).varint(bytes.len() as u64).raw(bytes)
    }

    fn messages(self, field: u64, messages: impl IntoIterator<Item = Self>) -> Self {
        messages.into_iter().fold(self, |outer, inner| outer.bytes(field, inner.0))
    }
}

fn new() -> Message {
    Message::default()
}

/// An `ExportTraceServiceRequest`.
pub fn request(resource: &Attributes, spans: &[Span]) -> Vec<u8> {
    let scope = new().bytes(1, "shim").bytes(2, env!("CARGO_PKG_VERSION"));
    let scope_spans = new().messages(1, [scope]).messages(2, spans.iter().map(span));
    let resource_spans =
        new().messages(1, [new().messages(1, key_values(resource))]).messages(2, [scope_spans]);
    new().messages(1, [resource_spans]).0
}

fn span(span: &Span) -> Message {
    let nanoseconds = |at: Timestamp| u64::try_from(at.as_nanosecond()).unwrap_or(0);
    new()
        .bytes(1, span.trace_id)
        .bytes(2, span.span_id)
        .bytes(4, &span.parent_span_id)
        .bytes(5, &span.name)
        .number(6, if span.parent_span_id.is_empty() { KIND_INTERNAL } else { KIND_CLIENT })
        .fixed(7, nanoseconds(span.start))
        .fixed(8, nanoseconds(span.end))
        .messages(9, key_values(&span.attributes))
        .messages(15, span.is_error.then(|| new().number(3, STATUS_ERROR)))
}

fn key_values(attributes: &Attributes) -> impl Iterator<Item = Message> {
    attributes.iter().map(|(key, value)| new().bytes(1, key).messages(2, [any_value(value)]))
}

fn any_value(value: &Value) -> Message {
    match value {
        Value::Null => new(),
        Value::String(text) => new().bytes(1, text),
        Value::Bool(is_true) => new().number(2, u64::from(*is_true)),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => new().number(3, whole.cast_unsigned()),
            None => new().fixed(4, number.as_f64().unwrap_or_default().to_bits()),
        },
        Value::Array(items) => new().messages(5, [new().messages(1, items.iter().map(any_value))]),
        Value::Object(fields) => new().messages(6, [new().messages(1, key_values(fields))]),
    }
}

/// What a receiver that took a request says of it. With no span rejected, the message is a warning.
#[derive(Default)]
pub struct PartialSuccess {
    pub rejected_spans: u64,
    pub message: String,
}

/// Reads an `ExportTraceServiceResponse`.
pub fn partial_success(response: &[u8]) -> PartialSuccess {
    let partial = field(response, 1).map_or(&[][..], |(_, bytes)| bytes);
    PartialSuccess {
        rejected_spans: field(partial, 1).map_or(0, |(number, _)| number),
        message: field(partial, 2)
            .map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned())
            .unwrap_or_default(),
    }
}

/// The message of the `google.rpc.Status` that comes with a refusal.
pub fn status_message(response: &[u8]) -> String {
    field(response, 2).map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

/// The first field of this number: its value if it is a varint, and otherwise its bytes.
fn field(mut message: &[u8], wanted: u64) -> Option<(u64, &[u8])> {
    loop {
        let key = take_varint(&mut message)?;
        let (number, length) = match key & 7 {
            VARINT => (take_varint(&mut message)?, 0),
            FIXED_64 => (0, 8),
            DELIMITED => (0, usize::try_from(take_varint(&mut message)?).ok()?),
            FIXED_32 => (0, 4),
            _ => return None,
        };
        let bytes = message.split_off(..length)?;
        if key >> 3 == wanted {
            return Some((number, bytes));
        }
    }
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}
