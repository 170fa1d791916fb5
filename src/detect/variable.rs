//! The name under which a value stands in a text, so that a person can tell which credential it is.

use super::bytes::{ALNUM, BLANK, ByteSet, QUOTE, WORD, line_behind};
use super::secret::{Strength, strength};

/// Room for a name, and for a URL up to its password.
const REACH: usize = 200;
const MAX_NAME: usize = 64;
const PADDING: ByteSet = QUOTE.and(" \t\\]");
const OPERATOR: ByteSet = ByteSet::of("=:>");

/// The variable that is assigned the value at `start`, or the URL around it.
pub fn variable_at(text: &[u8], start: usize) -> Option<&str> {
    let before = without_end(without_lead_in(line_behind(text, start, REACH)), &PADDING);
    let assigned = without_end(before, &OPERATOR);
    if assigned.len() == before.len() {
        return None;
    }
    let named = without_end(assigned, &PADDING);
    let rest = without_end(named, &const { WORD.and("-") });
    // The letter of an escape, as in `\nTOKEN=`, is no part of the name.
    let name = named.get(rest.len() + usize::from(rest.ends_with(b"\\"))..)?;
    let name = str::from_utf8(name).ok()?.trim_start_matches('-');
    is_variable(name).then_some(name)
}

/// Whether `name` is one that a program would use. Any other word before a colon may be a user's name.
pub fn is_variable(name: &str) -> bool {
    let is_upper_snake = name.contains('_') && !name.contains(char::is_lowercase);
    name.len() <= MAX_NAME && (is_upper_snake || strength(name.as_bytes()) > Some(Strength::Hint))
}

/// `line` without the start of a URL or the `Bearer` at its end.
fn without_lead_in(line: &[u8]) -> &[u8] {
    let word = without_end(line, &const { BLANK.complement() }).len();
    match memchr::memmem::find(&line[word..], b"://") {
        Some(at) => without_end(&line[..word + at], &const { ALNUM.and("+") }),
        None => line.strip_suffix(b"Bearer ").unwrap_or(line),
    }
}

fn without_end<'a>(text: &'a [u8], set: &ByteSet) -> &'a [u8] {
    &text[..set.start_within(text, text.len(), text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_named_by_the_variable_before_it_and_by_no_other_word() {
        for (before, expected) in [
            ("12\texport DEPLOY_TOKEN=", Some("DEPLOY_TOKEN")),
            (r#"  "clientSecret": ""#, Some("clientSecret")),
            (r#"ENV['MAPS_KEY'] = '"#, Some("MAPS_KEY")),
            (r"A=1\nDATABASE_URL=postgres+psycopg://", Some("DATABASE_URL")),
            ("mysql --password=", Some("password")),
            ("API_HEADER: Bearer ", Some("API_HEADER")),
            ("DEPLOY_TOKEN=1\n", None),
            ("the password is ", None),
            ("ada:", None),
        ] {
            assert_eq!(variable_at(before.as_bytes(), before.len()), expected, "{before}");
        }
    }
}
