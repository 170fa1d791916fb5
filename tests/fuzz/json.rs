//! The walker accepts what serde_json accepts, and reads the same values.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::IgnoredAny;
use shim_cli::json::{Document, Kind, Value};

use crate::fuzz::engine::fuzz;
use crate::fuzz::mutate::Mutator;

const WORDS: [&str; 20] = [
    "{",
    "}",
    "[",
    "]",
    "\"a\":",
    "null",
    "true",
    "false",
    "0",
    "-0",
    "1e",
    "E+",
    ".",
    "9",
    "\\n",
    "\\/",
    "\\u0061",
    "\\ud83d\\ude42",
    "a",
    "\"\"",
];

fn assert_same(ours: Value<'_>, theirs: &serde_json::Value) {
    assert_eq!(ours.text().as_deref(), theirs.as_str());
    assert_eq!((ours.bool(), ours.kind() == Kind::Null), (theirs.as_bool(), theirs.is_null()));
    assert_eq!(ours.number().map(|number| number as f32), theirs.as_f64().map(|number| number as f32));
    assert_eq!(&serde_json::from_slice::<serde_json::Value>(ours.raw()).unwrap(), theirs);
    assert_eq!(ours.items().count(), theirs.as_array().map_or(0, Vec::len));
    ours.items().enumerate().for_each(|(index, item)| assert_same(item, &theirs[index]));
    assert!(ours.entries().all(|(key, _)| theirs.get(&*key.str()).is_some()));
    for (key, field) in theirs.as_object().into_iter().flatten() {
        assert_same(ours.get(key), field);
    }
}

/// The walker is lenient inside a string and a number: it takes `"\q"` and `01`. Around them it is not.
fn with_plain_scalars(input: &[u8]) -> String {
    static SCALAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?s)"(?:[^"\\]|\\.)*"|[-0-9][-+.0-9a-zA-Z]*"#).unwrap());
    let plain = |found: &Captures<'_>| match &found[0] {
        string if string.starts_with('"') => r#""""#,
        number if number.parse::<f64>().is_ok() => "0",
        _ => "?",
    };
    SCALAR.replace_all(&encoding_rs::UTF_8.decode_with_bom_removal(input).0, plain).into_owned()
}

fn check(input: &[u8]) {
    let ours = Document::parse(input);
    assert_eq!(ours.is_ok(), serde_json::from_str::<IgnoredAny>(&with_plain_scalars(input)).is_ok());
    if let Ok(ours) = ours {
        ours.root().walk_strings(&mut |_, string| assert!(string.str().len() <= 3 * string.raw().len()));
        if let Ok(theirs) = serde_json::from_slice(input) {
            assert_same(ours.root(), &theirs);
        }
    }
}

#[test]
fn walker() {
    let mutator = Mutator::new(&WORDS);
    let generate = |random: &mut fastrand::Rng| {
        let value = mutator.value(random, 4);
        let text = if random.bool() { format!("{value:#}") } else { value.to_string() };
        mutator.bytes(random, text, 3)
    };
    fuzz(5_000, generate, check);
}
