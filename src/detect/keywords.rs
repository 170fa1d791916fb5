//! The one pass that finds names worth a closer look: those that hold `password`, `token` and the like.

use std::ops::Range;

use super::bytes::{ByteSet, WORD, ahead};
use super::placeholder::placeholder_at;

/// Parts of the words for credentials, of the commands of `secret::command`, and of the headings of
/// `table`. Some lack their first letters (`nnect`), so that what they start with is rare in code.
const KEYWORDS: [&str; 96] = [
    "sig",
    "gnature",
    "_pat",
    "api",
    "tel",
    "pw=",
    "pw:",
    "pw ",
    "pw\"",
    "pw'",
    "pw>",
    "ode=",
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "salt",
    "pepper",
    "sessi",
    "cookie",
    "bearer",
    "asic",
    "licen",
    "mnemonic",
    "rola",
    "sifre",
    "enha",
    "trasen",
    "kty",
    "psk",
    "curl",
    "mysql",
    "riadb",
    "login",
    "is-cli",
    "mongo",
    "sqlcmd",
    "ldap",
    "tified",
    "urestring",
    "nnect",
    "phone",
    "efon",
    "gsm",
    "mobil",
    "ssn",
    "ocial",
    "vkn",
    "rgi",
    "-p ",
    "nssl ",
    "echo",
    "ntf",
    "zip ",
    "smbclient",
    "lftp",
    "bbitmq",
    "snmp",
    "jwt.",
    "wifi.",
    "psw",
    "pwor",
    "kennw",
    "wachtw",
    "aslo",
    "lave",
    "phrase",
    "_seed",
    "ngdata",
    "hmac",
    "aes.",
    "pdo(",
    "net use",
    "7z ",
    "uelize",
    "btoa",
    "ftp(",
    "ruser",
    "bcrypt",
    "509cert",
    "wallet",
    "gnwith",
    "rdp ",
    "acacs",
    "isakmp",
    "dius-s",
    FOREIGN_PASSWORDS[0],
    FOREIGN_PASSWORDS[1],
    FOREIGN_PASSWORDS[2],
    FOREIGN_PASSWORDS[3],
    FOREIGN_PASSWORDS[4],
    FOREIGN_PASSWORDS[5],
    FOREIGN_PASSWORDS[6],
];
/// How the word for a password ends where it is not written in ASCII.
pub const FOREIGN_PASSWORDS: [&str; 7] =
    ["şifre", "Şifre", "raseña", "ароль", "密码", "パスワード", "비밀번호"];
/// The first few count only at the end of a word: `signal` and `_path` are everywhere.
const ENDINGS: usize = 5;

/// For each three letters, the number from 1 of the keyword that starts so. With so many short words,
/// one look-up a byte is faster than a general searcher, and needs no setting up.
static STARTS: [u8; 1 << 15] = {
    let mut starts = [0; 1 << 15];
    let mut index = 0;
    while index < KEYWORDS.len() {
        let slot = slot(KEYWORDS[index].as_bytes());
        assert!(starts[slot] == 0, "two keywords start alike");
        index += 1;
        starts[slot] = index as u8;
    }
    starts
};

const NAME: ByteSet = WORD.and(".-");
const MAX_NAME_SIDE: usize = 64;

/// The first three bytes at five bits each, which is the same for both cases of a letter.
const fn slot(text: &[u8]) -> usize {
    ((text[0] & 31) as usize) << 10 | ((text[1] & 31) as usize) << 5 | (text[2] & 31) as usize
}

/// The span of each name that holds a keyword, in order.
pub fn names(text: &[u8]) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    let mut from = 0;
    while let Some(at) = next_start(text, from) {
        from = at + 1;
        if let Some(keyword) = keyword_at(text, at) {
            let rest = if keyword.is_ascii() { at } else { at + keyword.len() };
            let name = NAME.start_within(text, at, MAX_NAME_SIDE)..NAME.end_within(text, rest, MAX_NAME_SIDE);
            from = name.end;
            let is_placeholder = name.start > 0 && placeholder_at(text, name.start - 1).is_some();
            if !NAME.at(text, name.end) && !is_placeholder {
                if stutters(text, &names, &name) {
                    names.pop();
                }
                names.push(name);
            }
        }
    }
    names
}

/// Whether `name` comes a third time with no room for a value between. The middle one need not be read.
fn stutters(text: &[u8], earlier: &[Range<usize>], name: &Range<usize>) -> bool {
    const MAX_GAP: usize = 3;
    let repeats = |first: &Range<usize>, second: &Range<usize>| {
        second.start <= first.end + MAX_GAP && text[first.clone()] == text[second.clone()]
    };
    matches!(earlier, [.., first, second] if repeats(second, name) && repeats(first, second))
}

fn next_start(text: &[u8], mut from: usize) -> Option<usize> {
    /// Whole blocks are passed over with no branch inside them.
    const BLOCK: usize = 8;
    while let Some(block) = text[from..].first_chunk::<{ BLOCK + 2 }>()
        && (0..BLOCK).fold(0, |any, at| any | STARTS[slot(&block[at..])]) == 0
    {
        from += BLOCK;
    }
    Some(from + text[from..].windows(3).position(|three| STARTS[slot(three)] != 0)?)
}

fn keyword_at(text: &[u8], at: usize) -> Option<&'static [u8]> {
    let index = usize::from(STARTS[slot(&text[at..])]) - 1;
    let keyword = KEYWORDS[index].as_bytes();
    let is_there = ahead(text, at, keyword.len()).eq_ignore_ascii_case(keyword)
        && (index >= ENDINGS || !text.get(at + keyword.len()).is_some_and(u8::is_ascii_lowercase));
    is_there.then_some(keyword)
}
