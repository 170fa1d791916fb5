//! HTTP/1.1 as the mock and the scripted client both read it, with every byte kept as it came.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use super::Encoding;

/// How long a test waits for something that should happen. It only turns a hang into a failure, so it is
/// generous enough for a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

trait Duplex: Read + Write + Send {}
impl<T: Read + Write + Send> Duplex for T {}

/// A buffered connection, with or without TLS.
pub struct Stream {
    io: BufReader<Box<dyn Duplex>>,
    pub socket: Arc<TcpStream>,
}

impl Stream {
    pub fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        Ok(Self { socket: Arc::new(socket.try_clone()?), io: Self::buffered(socket) })
    }

    /// Puts a layer, such as TLS, on top of this stream.
    pub fn layered<T: Read + Write + Send + 'static>(self, layer: impl FnOnce(Self) -> T) -> Self {
        Self { socket: self.socket.clone(), io: Self::buffered(layer(self)) }
    }

    fn buffered(io: impl Duplex + 'static) -> BufReader<Box<dyn Duplex>> {
        BufReader::with_capacity(64 << 10, Box::new(io))
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)?;
        self.flush()
    }

    pub fn peek(&mut self) -> io::Result<u8> {
        self.io.fill_buf()?.first().copied().ok_or(ErrorKind::UnexpectedEof.into())
    }

    pub fn take_exactly(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        self.io.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(String::from_utf8_lossy(&line).into_owned())
    }

    pub fn head(&mut self) -> io::Result<Head> {
        let mut raw = String::new();
        while !raw.ends_with("\r\n\r\n") {
            raw += &self.line()?;
        }
        Ok(Head { raw })
    }

    /// The next chunk of a chunked body, or `None` after the last.
    pub fn chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        let length = usize::from_str_radix(self.line()?.trim(), 16).map_err(io::Error::other)?;
        if length == 0 {
            while self.line()? != "\r\n" {}
            return Ok(None);
        }
        let chunk = self.take_exactly(length)?;
        self.line()?;
        Ok(Some(chunk))
    }

    /// Reads the body that `head` announces. After an error, `body` holds what did arrive.
    pub fn body(&mut self, head: &Head, body: &mut Vec<u8>) -> io::Result<()> {
        if head.is_chunked() {
            while let Some(chunk) = self.chunk()? {
                body.extend(chunk);
            }
            return Ok(());
        }
        let length = head.content_length().unwrap_or(0);
        body.reserve(length);
        if self.take(length as u64).read_to_end(body)? < length {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(())
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.io.read(buffer)
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.io.get_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.io.get_mut().flush()
    }
}

pub fn chunked(bytes: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

/// The first line and the headers of a request or a response.
#[derive(Debug, Clone, PartialEq)]
pub struct Head {
    pub raw: String,
}

impl Head {
    fn word(&self, index: usize) -> &str {
        self.raw.split_ascii_whitespace().nth(index).unwrap_or_default()
    }

    pub fn method(&self) -> &str {
        self.word(0)
    }

    pub fn target(&self) -> &str {
        self.word(1)
    }

    pub fn status(&self) -> u16 {
        self.word(1).parse().unwrap()
    }

    /// Names and values, in the order and case in which they came.
    pub fn headers(&self) -> Vec<(&str, &str)> {
        self.raw.lines().skip(1).filter_map(|line| line.split_once(':')).map(|(n, v)| (n, v.trim())).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers().into_iter().find(|(each, _)| each.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn is_chunked(&self) -> bool {
        self.header("transfer-encoding").is_some_and(|value| value.eq_ignore_ascii_case("chunked"))
    }

    pub fn content_length(&self) -> Option<usize> {
        self.header("content-length")?.parse().ok()
    }
}

/// One HTTP request, or one WebSocket message under the head that opened its socket.
#[derive(Debug)]
pub struct Request {
    /// The host that the client connected to, without the port.
    pub host: String,
    pub is_tls: bool,
    pub is_websocket_message: bool,
    /// The same number for requests that shared a TCP connection.
    pub connection: usize,
    pub head: Head,
    /// The body as it was sent, less any chunk framing.
    pub raw_body: Vec<u8>,
}

impl Request {
    /// The path, without scheme, host or query.
    pub fn path(&self) -> &str {
        let target = self.head.target().split('?').next().unwrap_or_default();
        match target.split_once("://") {
            Some((_, rest)) => rest.find('/').map_or("/", |slash| &rest[slash..]),
            None => target,
        }
    }

    /// The decoded body; the raw one if it cannot be decoded.
    pub fn body(&self) -> Cow<'_, [u8]> {
        let encoding = self.head.header("content-encoding").and_then(Encoding::named);
        let decoded = encoding.and_then(|encoding| encoding.decode(&self.raw_body).ok());
        decoded.map_or(Cow::Borrowed(&self.raw_body), Cow::Owned)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body()).into_owned()
    }

    /// The body as JSON, or null. Providers accept lone surrogates, which serde_json does not.
    pub fn json(&self) -> serde_json::Value {
        let without_surrogates = |_| {
            let surrogate = regex::Regex::new(r"(?i)\\ud[89a-f][0-9a-f]{2}").unwrap();
            serde_json::from_str(&surrogate.replace_all(&self.text(), ""))
        };
        serde_json::from_slice(&self.body()).or_else(without_surrogates).unwrap_or_default()
    }
}
