//! The outline of an event that cannot be inspected: enough to answer it in the shape that its
//! client demands, in bounded memory, however large or deep it is.

use std::io::{self, Write};

/// Ids, names and paths fit. A longer string is content, and is left empty.
const MAX_STRING_BYTES: usize = 1024;
/// No client's own structure is deeper or wider than this.
const MAX_DEPTH: usize = 16;
const MAX_MEMBERS: usize = 48;
const MAX_BYTES: usize = 4 << 20;

/// Takes JSON as it streams by. Of broken JSON it keeps what came before the break.
#[derive(Default)]
pub struct Skeleton {
    kept: Vec<u8>,
    open: Vec<Container>,
    /// How many containers deep the input is inside one whose rest is left out.
    skipping: usize,
    string: Option<OpenString>,
    /// The length of `kept`, and how many containers were open, after the last whole member.
    last_whole: (usize, usize),
}

struct Container {
    closer: u8,
    members: usize,
}

struct OpenString {
    start: usize,
    length: usize,
    escaped: bool,
}

impl Skeleton {
    pub fn finish(mut self) -> Vec<u8> {
        if !self.open.is_empty() {
            self.kept.truncate(self.last_whole.0);
            self.kept.extend(self.open[..self.last_whole.1].iter().rev().map(|container| container.closer));
        }
        self.kept
    }

    fn in_string(&mut self, mut string: OpenString, byte: u8) {
        let ends = byte == b'"' && !string.escaped;
        string.escaped = byte == b'\\' && !string.escaped;
        string.length += 1;
        if self.skipping == 0 {
            if string.length == MAX_STRING_BYTES {
                self.kept.truncate(string.start);
            }
            if string.length < MAX_STRING_BYTES || ends {
                self.kept.push(byte);
            }
        }
        self.string = (!ends).then_some(string);
    }

    fn outside_strings(&mut self, byte: u8) {
        match (byte, self.skipping) {
            (b'"', _) => {
                self.kept.extend((self.skipping == 0).then_some(byte));
                self.string = Some(OpenString { start: self.kept.len(), length: 0, escaped: false });
            }
            (b'[' | b'{', 0) => {
                self.kept.push(byte);
                self.open.push(Container { closer: if byte == b'[' { b']' } else { b'}' }, members: 0 });
                self.last_whole = (self.kept.len(), self.open.len());
                self.skipping = usize::from(self.open.len() == MAX_DEPTH);
            }
            (b'[' | b'{', _) => self.skipping += 1,
            (b']' | b'}', 0 | 1) => {
                self.skipping = 0;
                self.kept.extend(self.open.pop().map(|container| container.closer));
                self.last_whole = (self.kept.len(), self.open.len());
            }
            (b']' | b'}', _) => self.skipping -= 1,
            (b',', 0) => {
                self.last_whole = (self.kept.len(), self.open.len());
                let nested = self.open.len() > 1;
                let Some(container) = self.open.last_mut() else { return };
                container.members += 1;
                if container.members == MAX_MEMBERS || nested && self.kept.len() > MAX_BYTES / 2 {
                    self.skipping = 1;
                } else {
                    self.kept.push(byte);
                }
            }
            (_, 0) if !byte.is_ascii_whitespace() && self.kept.len() < MAX_BYTES => self.kept.push(byte),
            _ => {}
        }
    }
}

impl Write for Skeleton {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            match self.string.take() {
                Some(string) => self.in_string(string, byte),
                // Whatever follows the first value is not part of the event.
                None if self.open.is_empty() && (byte != b'{' || !self.kept.is_empty()) => {}
                None if self.kept.len() >= MAX_BYTES => {}
                None => self.outside_strings(byte),
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(json: &str) -> String {
        let mut skeleton = Skeleton::default();
        skeleton.write_all(json.as_bytes()).unwrap();
        String::from_utf8(skeleton.finish()).unwrap()
    }

    #[test]
    fn long_strings_are_emptied_and_what_follows_them_is_kept() {
        let long = "a\\\"]".repeat(1000);
        assert_eq!(outline(&format!(r#"{{"a": ["{long}", 1], "b": "c d"}}"#)), r#"{"a":["",1],"b":"c d"}"#);
    }

    #[test]
    fn depth_and_width_are_cut() {
        let deep = outline(&format!(r#"{{"a":{}{},"b":1}}"#, "[".repeat(9000), "]".repeat(9000)));
        assert_eq!(deep, format!(r#"{{"a":{}{},"b":1}}"#, "[".repeat(15), "]".repeat(15)));
        let wide = outline(&format!(r#"{{"a":[{}1],"b":1}}"#, "1,".repeat(9000)));
        assert_eq!(wide, format!(r#"{{"a":[{}1],"b":1}}"#, "1,".repeat(47)));
    }

    #[test]
    fn a_cut_event_keeps_its_whole_members() {
        assert_eq!(outline(r#"{"a":"b","c":{"d":1,"e":"f"#), r#"{"a":"b","c":{"d":1}}"#);
    }
}
