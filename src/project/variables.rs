//! The variables of .env and INI files, as people write them.

use std::io;
use std::path::Path;

use crate::failure::{Code, Failure, Result};
use crate::files;

/// These files are read whole. Ones that hold a few certificates are a hundredth of this.
const MAX_BYTES: u64 = 4 * 1024 * 1024;
const MAX_NAME: usize = 128;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Has no `Debug`: it holds the value.
pub struct Variable {
    pub name: String,
    pub section: String,
    pub line: usize,
    pub value: String,
    /// Single quotes keep `$NAME` from being expanded.
    is_literal: bool,
}

#[derive(Default)]
pub struct Variables {
    pub variables: Vec<Variable>,
    /// Lines that are no variable, section or comment.
    pub unread_lines: Vec<usize>,
    /// Lines with a quote that is never closed. Their values are taken to end with the line.
    pub unclosed_lines: Vec<usize>,
}

impl Variable {
    /// The value, if all it does is name another variable. `$ecret` is more likely a password.
    pub fn reference(&self) -> Option<&str> {
        if self.is_literal {
            return None;
        }
        let name = self.value.strip_prefix('$')?;
        let is_name = match name.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            None => name.chars().all(|c| c.is_ascii_uppercase() || c == '_'),
        };
        (is_name && !name.is_empty()).then_some(&self.value)
    }
}

impl Variables {
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |cause: io::Error| Failure::file(Code::FileUnreadable, "read", path, &cause);
        let refused = |why: &str| {
            Failure::new(
                Code::FileUnsupported,
                format!("{} {why}.", path.display()),
                "Name a .env or INI file.",
            )
        };
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            return Err(refused(&format!("is not a file of at most {} MB", MAX_BYTES >> 20)));
        }
        let text = files::read_text(path).map_err(unreadable)?;
        if text.contains('\0') {
            return Err(refused("is not text, or is UTF-16 without a byte order mark"));
        }
        Ok(Self::parse(&text))
    }

    pub fn parse(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut parser = Parser { rest: &text, line: 0, section: "", parsed: Self::default() };
        while let Some(line) = parser.next_line() {
            parser.statement(line);
        }
        parser.parsed
    }
}

struct Parser<'a> {
    rest: &'a str,
    line: usize,
    section: &'a str,
    parsed: Variables,
}

impl<'a> Parser<'a> {
    fn next_line(&mut self) -> Option<&'a str> {
        let (line, rest) =
            self.rest.split_once('\n').or((!self.rest.is_empty()).then_some((self.rest, "")))?;
        self.rest = rest;
        self.line += 1;
        Some(line)
    }

    fn statement(&mut self, written: &'a str) {
        let line = written.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if line.is_empty() || line.starts_with(['#', ';']) {
            return;
        }
        if let Some(section) = without_comment(line).strip_prefix('[').and_then(|line| line.strip_suffix(']'))
        {
            self.section = section.trim();
            return;
        }
        let Some((name, value)) = split(line) else { return self.parsed.unread_lines.push(self.line) };
        let (number, is_literal) = (self.line, value.starts_with('\''));
        let value = self.quoted(value).unwrap_or_else(|| self.bare(value, indentation(written)));
        let (name, section) = (name.to_owned(), self.section.to_owned());
        self.parsed.variables.push(Variable { name, section, line: number, value, is_literal });
    }

    /// A value in quotes, which may go on over further lines.
    fn quoted(&mut self, value: &'a str) -> Option<String> {
        let quote = value.chars().next().filter(|first| QUOTES.contains(first))?;
        let first = &value[1..];
        let inside = if let Some(end) = closing(first, quote) {
            first[..end].to_owned()
        } else if let Some(end) = closing(self.rest, quote).filter(|&end| ends_line(&self.rest[end + 1..])) {
            let more = &self.rest[..end];
            for _ in more.split('\n') {
                self.next_line();
            }
            format!("{first}\n{more}")
        } else {
            self.parsed.unclosed_lines.push(self.line);
            first.to_owned()
        };
        Some(if quote == '"' { inside.replace("\\\"", "\"").replace("\\n", "\n") } else { inside })
    }

    /// A value without quotes. It goes on after a backslash, through a PEM block, and in an INI
    /// section over lines that are indented further.
    fn bare(&mut self, first: &str, indent: usize) -> String {
        let mut value = without_comment(first).to_owned();
        let mut in_block = first.contains("-----BEGIN ") && !first.contains("-----END ");
        loop {
            let next = self.rest.split('\n').next().unwrap_or_default();
            let is_indented = !self.section.is_empty()
                && indentation(next) > indent
                && (value.is_empty() || value.starts_with('\n') || split(next.trim()).is_none())
                && !next.trim().is_empty()
                && !next.trim_start().starts_with(['#', ';', '[']);
            let is_continued = value.ends_with('\\') && split(next.trim()).is_none();
            if !(in_block || is_indented || is_continued) || self.next_line().is_none() {
                return value.trim().to_owned();
            }
            in_block &= !next.contains("-----END ");
            value.push('\n');
            value.push_str(next.trim());
        }
    }
}

fn split(line: &str) -> Option<(&str, &str)> {
    let line =
        line.strip_prefix("export").filter(|rest| rest.starts_with(char::is_whitespace)).unwrap_or(line);
    let end = [line.find('='), line.find(": "), line.strip_suffix(':').map(str::len)]
        .into_iter()
        .flatten()
        .min()?;
    let (name, value) = (line[..end].trim().trim_matches(QUOTES), &line[end + 1..]);
    let is_name = (1..=MAX_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_alphanumeric() || "_-./:@[] ".contains(c))
        && !name.contains("://");
    // `NAME=#x` has a value and `NAME= #x` has a comment.
    let value =
        if value.starts_with(char::is_whitespace) && ends_line(value) { "" } else { value.trim_start() };
    (is_name && !is_padded_base64(name, value)).then_some((name, value))
}

/// The last line of a key ends in `=`, and must not be shown as a name.
fn is_padded_base64(name: &str, value: &str) -> bool {
    let is_mixed = name.contains(char::is_lowercase) && name.chars().skip(1).any(char::is_uppercase);
    value == "="
        || value.is_empty()
            && is_mixed
            && !name.contains(['_', '.'])
            && name.len() % 4 == 3
            && name.contains(char::is_numeric)
}

fn closing(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    text.find(|c| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped && quote == '"';
        closes
    })
}

fn ends_line(rest: &str) -> bool {
    rest.trim_start_matches([' ', '\t']).chars().next().is_none_or(|next| matches!(next, '\n' | '#' | ';'))
}

fn without_comment(value: &str) -> &str {
    let start = [" #", "\t#", " ;", "\t;"].iter().filter_map(|opener| value.find(opener)).min();
    value[..start.unwrap_or(value.len())].trim_end()
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
