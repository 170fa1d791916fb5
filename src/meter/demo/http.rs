//! The little HTTP that the demo's two ends speak: every body has a `Content-Length`.

use std::io::{self, BufRead, Write};

pub(super) fn write(stream: &mut impl Write, head: &str, body: &str) -> io::Result<()> {
    stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    stream.flush()
}

/// Reads one message, and gives its body.
pub(super) fn read_body(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut length = 0;
    loop {
        let line = stream.lines().next().ok_or(io::ErrorKind::UnexpectedEof)??;
        if line.is_empty() {
            let mut body = vec![0; length];
            return stream.read_exact(&mut body).map(|()| body);
        }
        length =
            line.strip_prefix("content-length: ").and_then(|digits| digits.parse().ok()).unwrap_or(length);
    }
}
