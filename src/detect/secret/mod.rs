//! Credentials: told by a vendor's format, by the name that they are given, or by where they stand.

mod assignment;
mod collection;
mod command;
mod format;
mod header;
mod insert;
mod judge;
mod key_lines;
mod labelled;
mod literal;
mod login_list;
mod lone_value;
mod made_up;
mod manifest;
mod name;
mod pair;
mod private_key;
mod randomness;
mod raw_bytes;
mod stand_in;
mod url;
mod vendor_name;

use std::ops::Range;

pub use format::{Format, cued_formats, formats};
pub use judge::is_ordinary;
pub use lone_value::find_in_file;
pub use made_up::is_made_up;
pub use name::{Strength, strength};
pub use private_key::{is_binary_key, key_material};
pub use url::PROXY_USER;

use super::bytes::{ByteSet, TOKEN};
use super::rule::{General, Source};
use super::{Finding, Rule};
use judge::Form;

/// The long stretches without a space that a machine may have drawn. Whatever is found by its shape lies in one.
pub fn opaque_runs(text: &[u8]) -> Vec<Range<usize>> {
    /// Every character that any format has, and the length of the shortest.
    const RUN: ByteSet = TOKEN.and(":|$@%!?&,");
    const MIN_LENGTH: usize = 16;
    RUN.runs(text, MIN_LENGTH).filter(|run| randomness::could_be_drawn(&text[run.clone()])).collect()
}

/// `names` come from `keywords::names`, and `opaque` from [`opaque_runs`].
pub fn find(text: &[u8], names: &[Range<usize>], opaque: &[Range<usize>], found: &mut Vec<Finding>) {
    let first = found.len();
    let (mut read_to, mut members_end) = (0, 0);
    for name in names {
        assignment::find(text, name, found);
        lone_value::find_after_path(text, name, found);
        // These read on to the end of a line or an object, and need not do so twice.
        if name.start >= read_to {
            let header_end = header::find(text, name, found);
            read_to = header_end
                .or_else(|| private_key::find_in_jwk(text, name, found))
                .or_else(|| private_key::find_in_envelope(text, name, found))
                .unwrap_or(read_to);
        }
        if name.start >= members_end {
            members_end = collection::find(text, name, found).unwrap_or(members_end);
        }
    }
    insert::find(text, names, found);
    command::find(text, names, found);
    labelled::find(text, opaque, found);
    login_list::find(text, found);
    manifest::find(text, found);
    let proxy_logins = url::find(text, found);
    let guesses = found.split_off(first).into_iter();
    found.extend(guesses.filter(|guess| {
        let next = proxy_logins.partition_point(|login| login.end <= guess.span.start);
        proxy_logins.get(next).is_none_or(|login| guess.span.start < login.start)
    }));
    format::find(text, opaque, found);
    private_key::find(text, opaque, found);
}

/// Judges all of `text` as the value of `name`.
pub fn under_name(name: &[u8], text: &[u8], found: &mut Vec<Finding>) {
    let span = literal::without_scheme(text, 0..text.trim_ascii_end().len());
    if strength(name)
        .is_some_and(|strength| judge::is_credential(strength, Form::Quoted, name, &text[span.clone()]))
    {
        found.push(Finding::new(General::Assignment, span));
    }
}

/// `is_account` says that the row is surely someone's login, so that plain words count.
pub fn is_cell_credential(strength: Strength, heading: &[u8], value: &[u8], is_account: bool) -> bool {
    judge::is_credential(strength, if is_account { Form::Quoted } else { Form::Loose }, heading, value)
}

/// In a .env file a random value is a credential unless its name says otherwise.
pub fn is_unnamed_credential(name: &[u8], value: &[u8]) -> bool {
    !name::is_harmless(name) && judge::is_credential(Strength::Hint, Form::Quoted, name, value)
}

/// The vendor's rule that `text` meets, if any.
pub fn vendor_rule(text: &[u8]) -> Option<Rule<'static>> {
    let mut found = Vec::new();
    find(text, &[], &opaque_runs(text), &mut found);
    match found.iter().map(|finding| finding.rule.0).min_by_key(|source| source.rank())? {
        Source::Format(index) => Some(formats()[index].rule()),
        Source::Cued(index) => Some(cued_formats()[index].rule()),
        Source::General(General::PrivateKey) => Some(General::PrivateKey.rule()),
        _ => None,
    }
}
