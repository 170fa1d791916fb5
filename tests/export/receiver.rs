//! A stand-in for an OTLP receiver. It decodes protobuf itself, and shares no code with shim.

use std::io::{Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::support::servers::{read_head_and_body, serve};

pub const TAKEN: &str = "200 OK\r\nContent-Type: application/x-protobuf";

#[derive(Clone)]
pub struct Post {
    /// In lower case.
    pub head: String,
    /// With any gzip taken off.
    pub body: Vec<u8>,
    pub was_taken: bool,
}

pub struct Receiver {
    pub url: String,
    posts: Arc<Mutex<Vec<Post>>>,
}

/// A response with this status and these headers. The connection ends after it.
pub fn response(head: &str, body: &str) -> String {
    format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
}

impl Receiver {
    pub fn start() -> Self {
        Self::answering(|_| response(TAKEN, ""))
    }

    /// `answer` is given the number of posts that were answered before.
    pub fn answering(answer: impl Fn(usize) -> String + Send + Sync + 'static) -> Self {
        let posts = Arc::<Mutex<Vec<Post>>>::default();
        let kept = posts.clone();
        let port = serve(move |mut stream| {
            let (head, mut body) = read_head_and_body(&mut stream);
            let head = head.to_lowercase();
            if head.contains("content-encoding: gzip") {
                let packed = std::mem::take(&mut body);
                flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
            }
            let earlier = kept.lock().len();
            let answer = answer(earlier);
            kept.lock().push(Post { head, body, was_taken: answer.starts_with("HTTP/1.1 200") });
            let _ = stream.write_all(answer.as_bytes());
        });
        Self { url: format!("http://127.0.0.1:{port}"), posts }
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().clone()
    }

    /// Each span that was taken: its attributes and its resource's, beside its own fields.
    pub fn spans(&self) -> Vec<Value> {
        let mut spans = Vec::new();
        for post in self.posts().iter().filter(|post| post.was_taken) {
            let of_resource = field(&post.body, 1);
            for span in fields(&field(&of_resource, 2), 2) {
                let hex =
                    |number| String::from_iter(field(&span, number).iter().map(|byte| format!("{byte:02x}")));
                let mut all = json!({
                    "trace": hex(1), "id": hex(2), "parent": hex(4), "name": text(field(&span, 5)),
                    "kind": number(&field(&span, 6)), "start": number(&field(&span, 7)), "end": number(&field(&span, 8)),
                    "status": number(&field(&field(&span, 15), 3)),
                });
                for pair in fields(&span, 9).iter().chain(&fields(&field(&of_resource, 1), 1)) {
                    all[text(field(pair, 1))] = any_value(&field(pair, 2));
                }
                spans.push(all);
            }
        }
        spans
    }
}

fn any_value(value: &[u8]) -> Value {
    let (kind, bytes) = parse(value).remove(0);
    match kind {
        1 => text(bytes).into(),
        2 => (number(&bytes) == 1).into(),
        3 => number(&bytes).into(),
        4 => f64::from_bits(number(&bytes)).into(),
        5 => fields(&bytes, 1).iter().map(|item| any_value(item)).collect(),
        _ => panic!("a value of kind {kind}"),
    }
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

fn number(little_endian: &[u8]) -> u64 {
    little_endian.try_into().map_or(0, u64::from_le_bytes)
}

fn field(message: &[u8], wanted: u64) -> Vec<u8> {
    fields(message, wanted).pop().unwrap_or_default()
}

fn fields(message: &[u8], wanted: u64) -> Vec<Vec<u8>> {
    parse(message).into_iter().filter(|(number, _)| *number == wanted).map(|(_, bytes)| bytes).collect()
}

/// Each field's number and bytes. A varint is given as eight bytes too.
fn parse(mut message: &[u8]) -> Vec<(u64, Vec<u8>)> {
    let mut all = Vec::new();
    while !message.is_empty() {
        let key = varint(&mut message);
        let bytes = match key % 8 {
            0 => varint(&mut message).to_le_bytes().to_vec(),
            1 => message.split_off(..8).unwrap().to_vec(),
            2 => {
                let length = varint(&mut message) as usize;
                message.split_off(..length).unwrap().to_vec()
            }
            kind => panic!("wire type {kind}"),
        };
        all.push((key / 8, bytes));
    }
    all
}

fn varint(bytes: &mut &[u8]) -> u64 {
    let byte = u64::from(*bytes.split_off_first().unwrap());
    if byte < 128 { byte } else { byte - 128 + 128 * varint(bytes) }
}
