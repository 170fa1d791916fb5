//! The exact bytes of an HTTP reply, with their timing and the way in which they end.

use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::Value;

use super::Encoding;
use super::http::{PATIENCE, Stream, chunked};

/// A latch that orders a test's threads without sleeping.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    #[track_caller]
    pub fn wait(&self) {
        let waited = self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE, |open| !*open);
        assert!(!waited.unwrap().1.timed_out(), "the gate never opened");
    }
}

#[derive(Clone)]
enum Piece {
    Bytes(Vec<u8>),
    Wait(Gate),
}

#[derive(Clone)]
pub enum Ending {
    /// The body is complete and the connection stays open.
    Whole,
    /// The connection closes in mid-body.
    Cut,
    /// The connection is reset in mid-body.
    Reset,
    /// Nothing more is sent. The gate opens when the peer hangs up.
    Stall(Gate),
}

#[derive(Clone)]
pub struct Reply {
    /// `None` if not even a head is sent.
    status: Option<u16>,
    headers: Vec<(String, String)>,
    pieces: Vec<Piece>,
    /// The Content-Length to announce; without one the body is chunked.
    length: Option<usize>,
    ending: Ending,
}

impl Reply {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: Some(status), ..Self::stream(content_type, [body.into()]) }.with_length()
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    /// A chunked 200, with one chunk for each piece.
    pub fn stream(content_type: &str, pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        Self {
            status: Some(200),
            headers: vec![("Content-Type".to_owned(), content_type.to_owned())],
            pieces: pieces.into_iter().map(|piece| Piece::Bytes(piece.into())).collect(),
            length: None,
            ending: Ending::Whole,
        }
    }

    /// Server-sent events, one a piece, each named after its `type` if it has one.
    pub fn events<'a>(events: impl IntoIterator<Item = &'a Value>) -> Self {
        let piece = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        Self::stream("text/event-stream", events.into_iter().map(piece))
    }

    /// No answer at all, and then the ending.
    pub fn nothing(ending: Ending) -> Self {
        Self { status: None, headers: Vec::new(), pieces: Vec::new(), length: None, ending }
    }

    pub fn body(&self) -> Vec<u8> {
        let bytes = self.pieces.iter().map(|piece| match piece {
            Piece::Bytes(bytes) => bytes.as_slice(),
            Piece::Wait(_) => &[],
        });
        bytes.collect::<Vec<_>>().concat()
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Announces the body's present length in place of chunking it.
    pub fn with_length(self) -> Self {
        Self { length: Some(self.body().len()), ..self }
    }

    pub fn then(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.pieces.push(Piece::Bytes(bytes.into()));
        self
    }

    /// Replaces the body with one piece made from it.
    pub fn rewritten(self, rewrite: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Self {
        let body = rewrite(self.body());
        Self { length: self.length.map(|_| body.len()), pieces: vec![Piece::Bytes(body)], ..self }
    }

    pub fn encoded(self, encoding: Encoding) -> Self {
        self.rewritten(|body| encoding.encode(&body)).header("Content-Encoding", encoding.name())
    }

    pub fn in_pieces_of(self, size: usize) -> Self {
        Self { pieces: self.body().chunks(size).map(|piece| Piece::Bytes(piece.to_vec())).collect(), ..self }
    }

    /// Holds back all but the first `pieces` until the gate opens.
    pub fn held_after(mut self, pieces: usize, gate: &Gate) -> Self {
        self.pieces.insert(pieces, Piece::Wait(gate.clone()));
        self
    }

    /// Sends only the first `pieces`, and then ends as told.
    pub fn ended_after(mut self, pieces: usize, ending: Ending) -> Self {
        self.pieces.truncate(pieces);
        Self { ending, ..self }
    }

    pub fn head(&self) -> String {
        let Some(status) = self.status else { return String::new() };
        let mut head = format!("HTTP/1.1 {status} Mock\r\n");
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        match self.length {
            Some(length) => head + &format!("Content-Length: {length}\r\n\r\n"),
            None => head + "Transfer-Encoding: chunked\r\n\r\n",
        }
    }

    /// An error means that the connection is over, also when the reply meant it to be.
    pub(super) fn send(&self, stream: &mut Stream) -> io::Result<()> {
        stream.send(self.head().as_bytes())?;
        for piece in &self.pieces {
            match piece {
                Piece::Bytes(bytes) if self.length.is_some() || bytes.is_empty() => stream.send(bytes)?,
                Piece::Bytes(bytes) => stream.send(&chunked(bytes))?,
                Piece::Wait(gate) => gate.wait(),
            }
        }
        match &self.ending {
            Ending::Whole if self.length.is_some() => return Ok(()),
            Ending::Whole => return stream.send(&chunked(b"")),
            Ending::Cut => {}
            Ending::Reset => {
                tokio::net::TcpSocket::from_std_stream(stream.socket.try_clone()?).set_zero_linger()?;
            }
            Ending::Stall(hung_up) => {
                let _ = stream.read_to_end(&mut Vec::new());
                hung_up.open();
            }
        }
        Err(ErrorKind::ConnectionAborted.into())
    }
}
