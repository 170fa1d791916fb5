//! One pass over JSON text that notes where each value stands.

use super::Kind;

/// Tool schemas nest 35 deep and more. This leaves room and keeps recursion inside a 2 MB stack.
pub const MAX_DEPTH: usize = 512;
/// Holds an index to 32 MB, however dense the text. A busy request has some 20,000 values.
pub const MAX_NODES: usize = 2_000_000;
/// How many bytes of a string are checked at once for its end.
const BLOCK: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("it nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("it holds more than {MAX_NODES} values")]
    TooMany,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// This node and its descendants.
    pub size: u32,
}

pub(super) fn build(source: &[u8]) -> Result<Vec<Node>, Error> {
    u32::try_from(source.len()).map_err(|_| Error::TooMany)?;
    let at = if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    let mut parser = Parser { source, at, nodes: Vec::new() };
    parser.value(0)?;
    match parser.peek() {
        None => Ok(parser.nodes),
        Some(_) => Err(Error::Syntax(parser.at)),
    }
}

struct Parser<'a> {
    source: &'a [u8],
    at: usize,
    nodes: Vec<Node>,
}

impl Parser<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\n' | b'\r' | b'\t') = self.source.get(self.at) {
            self.at += 1;
        }
        self.source.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8) -> Result<(), Error> {
        if self.eat(byte) { Ok(()) } else { Err(Error::Syntax(self.at)) }
    }

    fn value(&mut self, depth: usize) -> Result<(), Error> {
        let first = self.peek();
        let (index, start) = (self.nodes.len(), self.at as u32);
        if index == MAX_NODES {
            return Err(Error::TooMany);
        }
        self.nodes.push(Node { kind: Kind::Null, start, end: start, size: 1 });
        let kind = match first {
            Some(b'"') => self.string()?,
            Some(b'[') => self.container(Kind::Array, b']', depth + 1)?,
            Some(b'{') => self.container(Kind::Object, b'}', depth + 1)?,
            _ => self.scalar()?,
        };
        self.nodes[index] =
            Node { kind, start, end: self.at as u32, size: (self.nodes.len() - index) as u32 };
        Ok(())
    }

    fn container(&mut self, kind: Kind, close: u8, depth: usize) -> Result<Kind, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        self.at += 1;
        if self.eat(close) {
            return Ok(kind);
        }
        loop {
            if kind == Kind::Object {
                if self.peek() != Some(b'"') {
                    return Err(Error::Syntax(self.at));
                }
                self.value(depth)?;
                self.expect(b':')?;
            }
            self.value(depth)?;
            if !self.eat(b',') {
                return self.expect(close).map(|()| kind);
            }
        }
    }

    fn string(&mut self) -> Result<Kind, Error> {
        let quote = closing_quote(&self.source[self.at + 1..]).ok_or(Error::Syntax(self.source.len()))?;
        self.at += quote + 2;
        Ok(Kind::String)
    }

    fn scalar(&mut self) -> Result<Kind, Error> {
        let rest = &self.source[self.at..];
        let length =
            rest.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)).count();
        let kind = match &rest[..length] {
            b"null" => Kind::Null,
            b"true" | b"false" => Kind::Bool,
            word @ [b'-' | b'0'..=b'9', ..]
                if str::from_utf8(word).is_ok_and(|word| word.parse::<f64>().is_ok()) =>
            {
                Kind::Number
            }
            _ => return Err(Error::Syntax(self.at)),
        };
        self.at += length;
        Ok(kind)
    }
}

/// The first quote after an even run of backslashes ends a string.
fn closing_quote(body: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        let quote = at + memchr::memchr(b'"', &body[at..])?;
        if body[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return Some(quote);
        }
        // Source code has an escaped quote every line or two, and stopping at each would be most of a parse.
        at = quote + 1;
        while body[at - 2..].first_chunk().is_some_and(has_only_escaped_quotes) {
            at += BLOCK;
        }
    }
}

/// Whether each quote in a block follows exactly one backslash. The block comes with the two bytes before it.
/// The loop has no branch, so that it compiles to vector instructions.
fn has_only_escaped_quotes(bytes: &[u8; BLOCK + 2]) -> bool {
    let (mut at, mut may_close) = (0, false);
    while at < BLOCK {
        may_close |= (bytes[at + 2] == b'"') & ((bytes[at + 1] != b'\\') | (bytes[at] == b'\\'));
        at += 1;
    }
    !may_close
}
