//! Replaces a client's prose with filler of the same length. The structure, names, marker phrases and this
//! project's own text stay.

use regex::Regex;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

const SENTENCE: &str =
    "the slow barge drifts past a mill while two herons watch the lock keeper mend his gate ";

/// What tells one kind of block from another, as patterns.
const MARKERS: &[&str] = &[
    r"</?[A-Za-z_-]+( instructions)?>",
    r"^# AGENTS\.md instructions for",
    r"^#+ .{1,32}$",
    r"^- [\w:-]+:",
    r"^--- .* ---$",
    r"^(Content from @\S+|Instructions from:)",
    r"^(Skills provide specialized|Today's date is|This session is being continued)",
    r"Task Routing|title generator",
    r"^(Codebase and user instructions|Available agent types)",
    r"^The following (deferred tools|skills) are (now )?available",
    r"/home/user[\w./-]*",
    r"mcp__\w+",
    r"^ *\d+(\t|: |\. )",
    r"^x-anthropic-billing-header:.*",
    r"^Called the \w+ tool with the following input: .*",
    r"^Result of calling the \w+ tool:",
    r"^Contents of \S+( \([^)]*\))?:?",
];

pub struct Filler {
    kept: Regex,
}

impl Filler {
    pub fn new(own_text: impl Iterator<Item = &'static str>) -> Self {
        let patterns: Vec<_> =
            MARKERS.iter().map(|marker| (*marker).to_owned()).chain(own_text.map(regex::escape)).collect();
        Self { kept: Regex::new(&patterns.join("|")).unwrap() }
    }

    pub fn fill(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.fill(item)),
            Value::Object(fields) => {
                // What the scripted model asked for is this project's text, and it names the files.
                let is_call = ["input", "args", "arguments"].iter().any(|key| fields.contains_key(*key))
                    && fields.get("name").is_some_and(Value::is_string);
                if !is_call {
                    fields.values_mut().for_each(|field| self.fill(field));
                }
            }
            _ => {}
        }
    }

    fn text(&self, text: &str) -> String {
        let is_name = !text.contains(char::is_whitespace);
        if is_name {
            return text.to_owned();
        }
        if let Ok(mut nested @ Value::Object(_)) = serde_json::from_str(text) {
            self.fill(&mut nested);
            return nested.to_string();
        }
        text.split('\n').map(|line| self.line(line)).collect::<Vec<_>>().join("\n")
    }

    fn line(&self, line: &str) -> String {
        let (mut filled, mut end) = (String::new(), 0);
        for kept in self.kept.find_iter(line) {
            filled += &filler(&line[end..kept.start()]);
            filled += kept.as_str();
            end = kept.end();
        }
        filled + &filler(&line[end..])
    }
}

/// Equal prose gets equal filler and other prose gets other filler, so that caches behave as they did.
fn filler(prose: &str) -> String {
    let is_edge = |character: char| !character.is_alphanumeric();
    let core = prose.trim_matches(is_edge);
    let (before, rest) = prose.split_at(prose.len() - prose.trim_start_matches(is_edge).len());
    let tag = xxh3_64(core.as_bytes()).to_le_bytes().map(|byte| char::from(b'a' + byte % 26));
    let words: String =
        tag.into_iter().take(4).chain([' ']).chain(SENTENCE.chars().cycle()).take(core.len()).collect();
    format!("{before}{words}{}", &rest[core.len()..])
}
