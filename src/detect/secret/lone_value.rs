//! A value that stands alone in a file named for it, such as `config/master.key` or `secrets/db_password.txt`.

use std::ops::Range;

use super::judge::{Form, MAX_TYPED, is_credential};
use super::name::{Strength, is_harmless, strength};
use crate::detect::Finding;
use crate::detect::bytes::{
    BYTE_ORDER_MARK, ByteSet, Cursor, DIGIT, QUOTE, SPACE, WORD, ends_with_any, line_ahead,
    line_number_length,
};
use crate::detect::rule::General;
use crate::detect::words::WordList;

/// A longer file is a document or a list of words.
const MAX_CONTENT: usize = 8 << 10;
const PATH: ByteSet = WORD.and("./\\-~");

/// The name that a path gives to its file's content.
struct Named<'a> {
    name: &'a [u8],
    strength: Strength,
}

impl<'a> Named<'a> {
    fn by(path: &'a [u8]) -> Option<Self> {
        /// These say nothing of the content.
        static PLAIN: WordList =
            WordList::new("txt text dat b64 base64 hex bak old orig local prod production dev");
        static VAULTS: WordList = WordList::new("secrets .secrets secret credentials .credentials creds");
        let mut parts = path.rsplit(|byte| matches!(byte, b'/' | b'\\'));
        let mut name = parts.next()?;
        while let Some(dot) = memchr::memrchr(b'.', name).filter(|&dot| dot > 0) {
            match &name[dot + 1..] {
                extension if PLAIN.has(extension) => name = &name[..dot],
                extension if strength(extension).is_some() => break,
                _ => return None,
            }
        }
        let is_in_vault = parts.next().is_some_and(|folder| VAULTS.has(folder)) && !is_harmless(name);
        let strength = match strength(name) {
            // With no syntax around it, whatever a `.vault_pass` or a `jwt.secret` holds is the value.
            Some(Strength::Secret) if ends_with_any(name, &["pass", "pw", "secret"]) => Strength::Password,
            named => named.max(is_in_vault.then_some(Strength::Token))?,
        };
        Some(Self { name, strength })
    }

    /// `is_alone` says that the file has no other line, so that this one need not look random.
    fn judge(&self, text: &[u8], mut line: Range<usize>, is_alone: bool) -> Option<Finding> {
        if line.len() > 2 && QUOTE.at(text, line.start) && text[line.start] == text[line.end - 1] {
            line = line.start + 1..line.end - 1;
        }
        let value = &text[line.clone()];
        let name_end = const { WORD.and(".-") }.end(value, 0);
        // Such a line has a name of its own, and only its value is to be hidden.
        let is_setting = matches!(value[name_end..], [b'=', next, ..] if next != b'=')
            || matches!(value[name_end..], [b' ', b'=', ..] | [b':', b' ', ..]);
        let strength = if is_alone { self.strength } else { self.strength.min(Strength::Token) };
        (!is_setting && is_credential(strength, Form::Quoted, self.name, value))
            .then(|| Finding::new(General::CredentialFile, line))
    }
}

/// The value in `text`, which is the content of the file `path`, as it is or as a file viewer shows it.
pub fn find_in_file(path: &[u8], text: &[u8], found: &mut Vec<Finding>) {
    let Some(named) = Named::by(path).filter(|_| text.len() <= MAX_CONTENT) else { return };
    // Armour says what it holds, and `signing.key` is as often a public key.
    if memchr::memmem::find(text, b"-----BEGIN ").is_some() {
        return;
    }
    let mut lines = Vec::new();
    let mut start = 0;
    for line in text.split(|byte| matches!(byte, b'\n' | b'\r')) {
        let numbered = viewer_number_length(line);
        let marked = if line[numbered..].starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let end = start + line.len();
        let content = SPACE.end_within(text, start + numbered + marked, line.len() - numbered - marked)..end;
        if !content.is_empty() && !text[content.clone()].starts_with(b"# ") {
            lines.push((numbered > 0, SPACE.trim_end(text, content)));
        }
        start = end + 1;
    }
    // Around numbered lines stand the viewer's own remarks.
    if lines.iter().any(|(is_numbered, _)| *is_numbered) {
        lines.retain(|(is_numbered, _)| *is_numbered);
    }
    let is_alone = lines.len() == 1;
    found.extend(lines.into_iter().filter_map(|(_, line)| named.judge(text, line, is_alone)));
}

/// The length of `     1\t`, `1→`, `1: `, `00001| ` or `1. `. A value may itself start with digits and a colon.
fn viewer_number_length(line: &[u8]) -> usize {
    if line.starts_with(b"1. ") {
        return "1. ".len();
    }
    let length = line_number_length(line);
    let is_glued = line[..length].ends_with(b":") && length > "99:".len() && !SPACE.at(line, length);
    if is_glued { 0 } else { length }
}

/// The value after a file's name in the output of `grep -r`, `head`, `git diff` or a copied terminal.
pub fn find_after_path(text: &[u8], name: &Range<usize>, found: &mut Vec<Finding>) {
    if !matches!(text.get(name.end), Some(b':' | b' ' | b'\t' | b'\n' | b'\r' | b'/')) {
        return;
    }
    let path = PATH.start_within(text, name.start, MAX_TYPED)..PATH.end_within(text, name.end, MAX_TYPED);
    let before = &text[..path.start];
    let mut cursor = Cursor { text, at: path.end };
    let is_diff = before.ends_with(b"+++ ");
    let is_heading = is_diff || ends_with_any(before, &["==> ", "$ cat ", "# cat ", "% cat "]);
    let is_match = (before.is_empty() || before.ends_with(b"\n"))
        && const { ByteSet::of("/.") }.any(&text[path.clone()])
        && cursor.eat(":")
        && !SPACE.at(text, cursor.at);
    if !is_heading && !is_match {
        return;
    }
    let Some(named) = Named::by(&text[path]) else { return };
    let rest_of_line = |at: usize| at..at + line_ahead(text, at, MAX_CONTENT).len();
    if is_match {
        let mut numbered = cursor;
        let start = if numbered.skip(&DIGIT, 4) && numbered.eat(":") { numbered.at } else { cursor.at };
        let line = SPACE.trim_end(text, rest_of_line(start));
        // Only a folder in its name tells a file from a setting such as `db.password:`.
        if !SPACE.any(&text[line.clone()]) {
            found.extend(named.judge(text, line, text[..name.start].ends_with(b"/")));
        }
        return;
    }
    // A replaced value takes a hunk's heading, two lines, and git's remarks on the final newline.
    let lines = if is_diff { 5 } else { 1 };
    let mut is_alone = true;
    for _ in 0..lines {
        cursor.at = rest_of_line(cursor.at).end;
        if !cursor.eat_any(&["\n", "\r\n"]) || cursor.rest().starts_with(b"diff ") {
            return;
        }
        if cursor.rest().starts_with(b"@@") {
            is_alone = ends_with_any(&text[rest_of_line(cursor.at)], &[" +1 @@"]);
        } else if !is_diff || cursor.eat_any(&["+", "-"]) {
            found.extend(named.judge(text, SPACE.trim_end(text, rest_of_line(cursor.at)), is_alone));
        }
    }
}
