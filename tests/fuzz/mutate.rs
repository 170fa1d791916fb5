//! Changes to bytes and to JSON trees, drawing on the words that a parser looks for.

use fastrand::Rng;
use serde_json::{Value, json};

const AWKWARD: [&str; 24] = [
    "\n", "\r", "\r\n", "\n\n", " ", "\t", "\0", "\"", "'", "\\", "\\u", "\\ud83d", "\\udc00", "\u{feff}",
    "ş", "İ", "界", "🙂", "\x1b[", "%", ":", "=", ",", "-",
];

pub struct Mutator {
    words: Vec<String>,
}

impl Mutator {
    pub fn new(words: &[&str]) -> Self {
        Self { words: words.iter().map(|&word| word.to_owned()).collect() }
    }

    /// Takes the string literals of a parser's source for its words, so that a new field is fuzzed at once.
    pub fn reading(sources: &[&str]) -> Self {
        let literal = regex::Regex::new(r#""([^"\\\n]{1,70})""#).unwrap();
        let found = sources.iter().flat_map(|source| literal.captures_iter(source));
        Self { words: found.map(|found| found[1].to_owned()).collect() }
    }

    pub fn word(&self, random: &mut Rng) -> &str {
        let own = random.choice(&self.words).filter(|_| random.u8(..4) > 0);
        own.map_or(AWKWARD[random.usize(..AWKWARD.len())], String::as_str)
    }

    /// `bytes` after up to `most` changes.
    pub fn bytes(&self, random: &mut Rng, bytes: impl Into<Vec<u8>>, most: usize) -> Vec<u8> {
        let mut bytes = bytes.into();
        for _ in 0..random.usize(..=most) {
            let start = random.usize(..=bytes.len());
            let stretch = start..bytes.len().min(start + (1 << random.u8(..6)));
            match random.u8(..12) {
                0 => bytes.truncate(start),
                1 | 2 => drop(bytes.drain(stretch)),
                3 => bytes.insert(start, random.u8(..)),
                4 | 5 => bytes[stretch].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
                6 | 7 => {
                    let (copy, at) =
                        (bytes[stretch].repeat(1 << random.u8(..5)), random.usize(..=bytes.len()));
                    bytes.splice(at..at, copy);
                }
                _ => drop(bytes.splice(start..start, self.word(random).bytes())),
            }
        }
        bytes
    }

    pub fn text(&self, random: &mut Rng, text: &str, most: usize) -> String {
        String::from_utf8_lossy(&self.bytes(random, text, most)).into_owned()
    }

    /// Makes up to `most` changes, each at a node of `root` that is picked evenly.
    pub fn tree(&self, random: &mut Rng, root: &mut Value, most: usize) {
        for _ in 0..random.usize(..=most) {
            let mut all = Vec::new();
            pointers(root, String::new(), &mut all);
            let donor = root.pointer(random.choice(&all).unwrap()).unwrap().clone();
            let other = if random.u8(..3) == 0 { donor } else { self.value(random, 2) };
            match (root.pointer_mut(random.choice(&all).unwrap()).unwrap(), random.u8(..5)) {
                (Value::Object(fields), 0 | 1) => drop(fields.insert(self.word(random).into(), other)),
                (Value::Object(fields), 2 | 3) => fields.retain(|_, _| random.u8(..4) > 0),
                (Value::Array(items), 0 | 1) => items.insert(random.usize(..=items.len()), other),
                (Value::Array(items), 2) => items.retain(|_| random.bool()),
                (Value::Array(items), 3) => random.shuffle(items),
                (Value::String(text), 0 | 1) => *text = self.text(random, text, 4),
                (Value::String(text), 2 | 3) => *text = self.word(random).into(),
                (node @ Value::Number(_), ..4) => *node = number(random),
                (node, _) => *node = other,
            }
        }
    }

    pub fn value(&self, random: &mut Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 5 } else { 8 }) {
            0 => random.choice([Value::Null, json!(true), json!(false)]).unwrap(),
            1 | 2 => number(random),
            3 | 4 => self.word(random).into(),
            5 => (0..random.u8(..4)).map(|_| self.value(random, depth - 1)).collect(),
            _ => (0..random.u8(..4)).map(|_| (self.word(random), self.value(random, depth - 1))).collect(),
        }
    }
}

fn number(random: &mut Rng) -> Value {
    match random.u8(..8) {
        0 => random.choice([json!(-1), json!(0.5), json!(1e300), json!(u32::MAX), json!(u64::MAX)]).unwrap(),
        1 | 2 => random.u32(..100_000).into(),
        _ => random.u8(..12).into(),
    }
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, field) in value.as_object().into_iter().flatten() {
        pointers(field, format!("{here}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, format!("{here}/{index}"), all);
    }
    all.push(here);
}

/// `bytes` in pieces, from one byte long to all of it.
pub fn pieces<'a>(random: &mut Rng, mut bytes: &'a [u8]) -> Vec<&'a [u8]> {
    let longest = 1 << random.u8(..9);
    std::iter::from_fn(|| bytes.split_off(..random.usize(1..=longest).min(bytes.len().max(1)))).collect()
}

pub fn lines<'a>(values: impl IntoIterator<Item = &'a Value>) -> Vec<u8> {
    values.into_iter().flat_map(|value| format!("{value}\n").into_bytes()).collect()
}
