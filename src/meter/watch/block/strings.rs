//! The strings of a JSON body that are still to be scanned.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::catalog::Catalog;
use crate::catalog::memo::Memo;
use crate::catalog::splitter::is_sealed;
use crate::dialect::media;
use crate::json::{Kind, Value};

/// No credential that is blocked is shorter. Most of a tool's schema is.
const MIN_BYTES: usize = 6;
/// The keys under which the APIs carry media and the signatures of thinking, as base64.
const BINARY_KEYS: [&str; 7] =
    ["data", "url", "image_url", "file_data", "bytes", "signature", "thought_signature"];
/// Shorter base64 may be a key and not a picture.
const LEAST_BINARY: usize = 256;

/// A value or a key of the body. Has no `Debug`.
pub(super) struct NewString<'a> {
    /// The nearest key above it.
    pub key: Value<'a>,
    pub value: Value<'a>,
    pub hash: u128,
}

impl<'a> NewString<'a> {
    /// What there is to scan in it.
    pub fn text(&self) -> Cow<'a, str> {
        let text = self.value.text().unwrap_or_else(|| String::from_utf8_lossy(self.value.raw()));
        let is_base64 = text.len() >= LEAST_BINARY
            && BINARY_KEYS.contains(&&*self.key.str())
            && !text.contains([' ', '\n']);
        if is_sealed(&self.key.str()) || is_base64 && media::is_binary(text.as_bytes()) {
            return Cow::Borrowed("");
        }
        match is_base64.then(|| media::text_of(&text)).flatten() {
            Some(document) => Cow::Owned(document),
            None => text,
        }
    }
}

/// The distinct strings and numbers at or below `root` whose hashes `passed` does not hold.
pub(super) fn not_among<'a>(
    root: Value<'a>,
    passed: &mut Memo<u128, ()>,
    catalog: &Catalog,
) -> Vec<NewString<'a>> {
    let (mut new, mut listed) = (Vec::new(), HashSet::default());
    walk(Value::default(), root, &mut |key, value| {
        if value.raw().len() >= MIN_BYTES {
            let hash = catalog.key(key.raw(), value.raw());
            if passed.get(hash).is_none() && listed.insert(hash) {
                new.push(NewString { key, value, hash });
            }
        }
    });
    new
}

/// Keys are visited too, since a tool's result may be a map from tokens.
fn walk<'a>(key: Value<'a>, value: Value<'a>, visit: &mut impl FnMut(Value<'a>, Value<'a>)) {
    match value.kind() {
        Kind::Array => value.items().for_each(|item| walk(key, item, visit)),
        Kind::Object => value.entries().for_each(|(key, value)| {
            visit(Value::default(), key);
            walk(key, value, visit);
        }),
        _ => visit(key, value),
    }
}
