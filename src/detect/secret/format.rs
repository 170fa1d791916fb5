//! Vendors' credential formats. The rules are the rows of the three tables beside this file.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use regex::bytes::{Regex, RegexBuilder};

use super::randomness::{is_monotonous, reads_as_words};
use super::stand_in::has_word_between_slashes;
use crate::detect::bytes::{ALNUM, ByteSet, DIGIT, contains};
use crate::detect::rule::Source;
use crate::detect::words::{Lower, WordList, words_backwards};
use crate::detect::{Finding, Rule, Severity};

/// After so many misses in one unbroken run, it is data; trying on would take quadratic time.
const MAX_MISSES: usize = 24;

const CLASSES: [(&str, &str); 8] = [
    ("<alnum>", "[A-Za-z0-9]"),
    ("<lower>", "[a-z0-9]"),
    ("<upper>", "[A-Z0-9]"),
    ("<hex>", "[0-9a-fA-F]"),
    ("<url>", "[A-Za-z0-9_-]"),
    ("<b64>", "[A-Za-z0-9+/]"),
    ("<any>", "[A-Za-z0-9+/_=-]"),
    ("<uuid>", "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"),
];

/// How a format's keywords relate to its pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keyed {
    /// A keyword starts the credential, and the pattern is the rest.
    Prefix,
    /// A keyword stands somewhere inside what the pattern matches.
    Mark,
    /// A keyword is among the words before it, and the pattern is all of it.
    Cue,
}

pub struct Format {
    id: &'static str,
    vendor: &'static str,
    keywords: &'static str,
    pattern: &'static str,
    keyed: Keyed,
    regex: OnceLock<Box<Regex>>,
}

impl Format {
    pub fn rule(&self) -> Rule<'static> {
        let vendor = Some(self.vendor).filter(|&vendor| vendor != "-");
        let severity =
            if vendor.is_some() && self.keyed != Keyed::Cue { Severity::Critical } else { Severity::High };
        Rule { id: self.id, vendor, severity, name: None }
    }

    fn keywords(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keywords.split(' ')
    }

    fn expanded(&self) -> String {
        CLASSES.iter().fold(self.pattern.to_owned(), |pattern, (name, class)| pattern.replace(name, class))
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let pattern = self.expanded();
            Box::new(compile(&match self.keyed {
                Keyed::Prefix => format!("^(?:{pattern})"),
                Keyed::Mark => pattern,
                Keyed::Cue => format!("^(?:{pattern})$"),
            }))
        })
    }

    /// The credential around `keyword`, inside `run`.
    fn at(&self, text: &[u8], run: &Range<usize>, keyword: Range<usize>) -> Option<Range<usize>> {
        let from = if self.keyed == Keyed::Prefix { keyword.end } else { run.start };
        let matched = self.regex().find(&text[from..run.end])?;
        let body = from + matched.start()..from + matched.end();
        let span = body.start.min(keyword.start)..body.end;
        let is_whole = keyword.end <= span.end
            && body.start <= keyword.end
            && !(ALNUM.before(text, span.start) && ALNUM.at(text, span.start))
            && !(ALNUM.at(text, span.end) && ALNUM.before(text, span.end));
        (is_whole && !lies_in_data(text, &span) && !is_made_up(&text[body])).then_some(span)
    }
}

/// A prefix turns up by chance after a `/` or a `+` in a long stretch of base64.
fn lies_in_data(text: &[u8], span: &Range<usize>) -> bool {
    const DATA: ByteSet = ALNUM.and("+/");
    const REACH: usize = 64;
    const MIN_AROUND: usize = 40;
    let before = &text[DATA.start_within(text, span.start, REACH)..span.start];
    let after = &text[span.end..DATA.end_within(text, span.end, REACH)];
    before.len() + after.len() >= MIN_AROUND && !before.is_empty() && !has_word_between_slashes(before)
}

/// Documentation fills a format with `xxxx`, `EXAMPLE` or words. A checksum is never consulted: a
/// mistyped or cut key still gives most of the real one away.
fn is_made_up(body: &[u8]) -> bool {
    static WORDS: WordList = WordList::new("example placeholder redacted changeme replace");
    const MAX_DIGITS_IN_NAME: usize = 4;
    let lower = body[..body.len().min(256)].to_ascii_lowercase();
    let is_spelt_like_name = match DIGIT.count(body) {
        0 => body.iter().any(u8::is_ascii_lowercase) || !ALNUM.all(body),
        digits => !ALNUM.all(body) && digits <= MAX_DIGITS_IN_NAME,
    };
    is_monotonous(body)
        || contains(&lower, "xxxxxxxx")
        || lower.ends_with(b"000000000000")
        || contains(body, "EXAMPLE")
        || lower.starts_with(b"your")
        || words_backwards(body).any(|word| WORDS.has(word)) && !body.contains(&b'/')
        || is_spelt_like_name && reads_as_words(body)
}

/// ASCII mode compiles some seventy times faster than the default.
pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a test compiles every built-in pattern")
}

/// A row is an id, a vendor, keywords and a pattern, parted by two or more spaces.
fn parse(table: &'static str, keyed: Keyed) -> impl Iterator<Item = Format> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(move |line| {
        let mut rest = line.trim_end();
        let [id, vendor, keywords] = [(); 3].map(|()| {
            let gap =
                rest.as_bytes().windows(2).position(|pair| pair == b"  ").expect("a row has four cells");
            let (cell, after) = rest.split_at(gap);
            rest = after.trim_ascii_start();
            cell
        });
        Format { id, vendor, keywords, pattern: rest, keyed, regex: OnceLock::new() }
    })
}

/// The formats that need no context. Where two match, the earlier one names the finding.
pub fn formats() -> &'static [Format] {
    static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
        let marked = parse(include_str!("formats/marked.txt"), Keyed::Mark);
        marked.chain(parse(include_str!("formats/prefixed.txt"), Keyed::Prefix)).collect()
    });
    &FORMATS
}

pub fn cued_formats() -> &'static [Format] {
    static FORMATS: LazyLock<Vec<Format>> =
        LazyLock::new(|| parse(include_str!("formats/cued.txt"), Keyed::Cue).collect());
    &FORMATS
}

/// The keywords of `formats`, sorted, behind a filter on their first two bytes.
struct Index {
    keywords: Vec<(u16, &'static str, usize)>,
    /// Two bits for each pair of ASCII bytes: whether a prefix, and whether a mark, starts so.
    starts: Vec<u8>,
}

impl Index {
    const PREFIX: u8 = 1;
    const MARK: u8 = 2;

    fn pair(text: &[u8], at: usize) -> u16 {
        u16::from(text[at] & 0x7f) << 7 | u16::from(text[at + 1] & 0x7f)
    }

    fn new() -> Self {
        let mut index = Self { keywords: Vec::new(), starts: vec![0; 1 << 14] };
        for (number, format) in formats().iter().enumerate() {
            for keyword in format.keywords() {
                let pair = Self::pair(keyword.as_bytes(), 0);
                index.starts[usize::from(pair)] |=
                    if format.keyed == Keyed::Prefix { Self::PREFIX } else { Self::MARK };
                index.keywords.push((pair, keyword, number));
            }
        }
        index.keywords.sort_unstable_by_key(|&(pair, _, number)| (pair, number));
        index
    }

    /// The formats that have a keyword at `at`, each with that keyword's length.
    fn woken<'a>(&'a self, text: &'a [u8], at: usize) -> Option<impl Iterator<Item = (usize, usize)> + 'a> {
        let pair = Self::pair(text, at);
        let starts = self.starts[usize::from(pair)];
        let inside_word = ALNUM.before(text, at);
        if starts & if inside_word { Self::MARK } else { Self::MARK | Self::PREFIX } == 0 {
            return None;
        }
        let rest = &self.keywords[self.keywords.partition_point(|entry| entry.0 < pair)..];
        let present =
            rest.iter().take_while(move |entry| entry.0 == pair).filter(move |(_, keyword, number)| {
                text[at..].starts_with(keyword.as_bytes())
                    && !(inside_word && formats()[*number].keyed == Keyed::Prefix)
            });
        Some(present.map(|(_, keyword, number)| (*number, keyword.len())))
    }
}

pub fn find(text: &[u8], opaque: &[Range<usize>], found: &mut Vec<Finding>) {
    static INDEX: LazyLock<Index> = LazyLock::new(Index::new);
    for mut run in opaque.iter().cloned() {
        let (mut at, mut misses) = (run.start, 0);
        while at + 1 < run.end && misses < MAX_MISSES {
            let hit = INDEX.woken(text, at).and_then(|mut woken| {
                woken.find_map(|(number, length)| {
                    let keyword = Some(at..at + length).filter(|keyword| keyword.end <= run.end)?;
                    let span = formats()[number].at(text, &run, keyword);
                    misses += usize::from(span.is_none());
                    Some(Finding::new(Source::Format(number), span?))
                })
            });
            at += 1;
            if let Some(finding) = hit {
                (run.start, at, misses) = (finding.span.end, finding.span.end, 0);
                found.push(finding);
            }
        }
    }
}

/// The cued formats of each vendor's name.
static BY_KEYWORD: LazyLock<HashMap<&[u8], Vec<usize>>> = LazyLock::new(|| {
    let mut index = HashMap::<_, Vec<_>>::default();
    for (number, format) in cued_formats().iter().enumerate() {
        format.keywords().for_each(|keyword| index.entry(keyword.as_bytes()).or_default().push(number));
    }
    index
});

pub fn is_cue(word: &[u8]) -> bool {
    BY_KEYWORD.contains_key(&*Lower::of(word))
}

/// The cued format that `token` has, among those of the vendors that `words` name.
pub fn cued_by<'a>(words: impl Iterator<Item = &'a [u8]>, token: &[u8]) -> Option<usize> {
    let mut following: &[u8] = b"";
    for word in words {
        // `NEW_RELIC` and `PagerDuty` are one name in two words.
        for name in [Lower::of(word), Lower::joined(word, following)] {
            let mut numbers = BY_KEYWORD.get(&*name).into_iter().flatten().copied();
            if let Some(number) = numbers.find(|&number| cued_formats()[number].regex().is_match(token)) {
                return Some(number);
            }
        }
        following = word;
    }
    None
}

#[cfg(test)]
#[path = "format_tests.rs"]
mod tests;
