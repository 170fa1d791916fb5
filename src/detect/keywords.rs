//! The one pass that finds names worth a closer look: those that hold `password`, `token` and the like.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::bytes::{ByteSet, WORD};

/// Few enough for the searcher's vector instructions. Credentials come first, then the commands of
/// `secret::command`, then the headings of `table`.
const KEYWORDS: &str = "pass pwd _pw pw= secret token key auth cred salt pepper session cookie bearer basic \
    sig _pat api licen mnemonic parola sifre senha contrase kty \
    curl mysql maria login redis mongo sqlcmd ldap identified securestring connect \
    phone tel gsm mobile ssn social vkn vergi";

const NAME: ByteSet = WORD.and(".-");
const MAX_NAME_SIDE: usize = 64;

/// The span of each name that holds a keyword, in order.
pub fn names(text: &[u8]) -> Vec<Range<usize>> {
    static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .build(KEYWORDS.split_ascii_whitespace())
            .expect("a short list of words")
    });
    // Told to ignore case, the searcher would give up its vector instructions.
    let lower = text.to_ascii_lowercase();
    let mut names = Vec::new();
    let mut from = 0;
    while let Some(hit) = SEARCHER.find(&lower[from..]) {
        let at = from + hit.start();
        let name = NAME.start_within(text, at, MAX_NAME_SIDE)..NAME.end_within(text, at, MAX_NAME_SIDE);
        from = name.end;
        if !NAME.at(text, name.end) {
            names.push(name);
        }
    }
    names
}
