//! What stands where a credential would, and is none: placeholders, references, paths and public values.

use super::randomness::{is_monotonous, looks_random};
use crate::detect::bytes::{ALNUM, ByteSet, DIGIT, WORD, contains, ends_with_any, starts_with_any};
use crate::detect::placeholders;
use crate::detect::words::{WordList, words_backwards};

/// A value that a person is meant to replace, or that was already hidden.
pub fn is_placeholder(value: &[u8]) -> bool {
    static WORDS: WordList = WordList::new(
        "your yours here example sample placeholder dummy fake mock redacted masked hidden removed changeme \
         changeit changethis replace replaceme insert todo fixme tbd xxx snip omitted",
    );
    const MARKS: [&str; 9] =
        ["example", "xxxxx", "***", "...", "…", "•••", "redacted", "placeholder", "changeme"];
    let lower = value.to_ascii_lowercase();
    is_monotonous(value)
        || MARKS.iter().any(|mark| contains(&lower, mark))
        || starts_with_any(&lower, &["your", "change_me", "change-me", "change_this", "change-this"])
        || words_backwards(value).any(|word| WORDS.has(word) && (word.len() > 4 || !looks_random(value)))
        || placeholders(value).next().is_some()
}

/// A variable, a template's slot or a pointer into a secret store.
pub fn is_reference(value: &[u8]) -> bool {
    const SLOTS: [(&str, &str); 7] =
        [("${", "}"), ("{{", "}}"), ("#{", "}"), ("%{", "}"), ("$(", ")"), ("%(", ")"), ("<%", "%>")];
    const WRAPPERS: [(&str, &str); 8] =
        [("<", ">"), ("{", "}"), ("[", "]"), ("%", "%"), ("@", "@"), ("__", "__"), ("((", "))"), ("$", "")];
    const STORES: [&str; 12] = [
        "arn:",
        "vault:",
        "ref+",
        "env:",
        "env.",
        "file:",
        "ssm:",
        "secretsmanager:",
        "projects/",
        "ENC[",
        "ENC(",
        "process.env",
    ];
    let has_slot = SLOTS.iter().any(|(open, close)| {
        memchr::memmem::find(value, open.as_bytes()).is_some_and(|at| {
            let inner = &value[at + open.len()..];
            let name = memchr::memmem::find(inner, close.as_bytes()).map(|end| &inner[..end]);
            name.map_or(at == 0, |name| !const { ByteSet::of("{}") }.any(name) || at == 0)
        })
    });
    let is_wrapped = WRAPPERS.iter().any(|(open, close)| {
        let inner = value.strip_prefix(open.as_bytes()).and_then(|rest| rest.strip_suffix(close.as_bytes()));
        inner.is_some_and(|inner| {
            const { WORD.and(" .-:/[]'\"$|>") }.all(inner) && !(DIGIT.any(inner) && looks_random(inner))
        })
    });
    let is_format =
        (contains(value, "%s") || contains(value, "{}") || has_named_slot(value)) && !DIGIT.any(value);
    has_slot || is_wrapped || is_format || starts_with_any(value, &STORES)
}

/// `Bearer {token}` or `prefix-$NAME`.
fn has_named_slot(value: &[u8]) -> bool {
    value.iter().enumerate().any(|(at, &byte)| match byte {
        b'{' => value.get(const { WORD.and(".") }.end(value, at + 1)) == Some(&b'}'),
        b'$' => !ALNUM.before(value, at) && WORD.end(value, at + 1) > at + 3,
        _ => false,
    })
}

/// A place where a credential is kept, or a URL, whose own credentials are found apart.
pub fn is_location(value: &[u8]) -> bool {
    static FILE_TYPES: WordList = WordList::new(
        "pem key crt cer der pub pfx p12 p8 jks gpg asc json yaml yml toml ini cfg conf env txt xml html css js mjs \
         ts tsx py rb rs go sh md png jpg svg gif pdf zip gz tgz jar log bin dat db com org net io map so h",
    );
    let rooted = starts_with_any(value, &["/", "./", "../", "~/", "\\\\"])
        || matches!(value, [_, b':', b'\\' | b'/', ..]);
    let is_base64 = value.len() >= 20
        && !value.contains(&b'.')
        && !has_word_between_slashes(value)
        && looks_random(value);
    let file_type = memchr::memrchr(b'.', value).map(|dot| &value[dot + 1..]);
    contains(value, "://") || rooted && !is_base64 || file_type.is_some_and(|end| FILE_TYPES.has(end))
}

pub fn has_word_between_slashes(value: &[u8]) -> bool {
    let is_word = |part: &&[u8]| {
        part.len() >= 3
            && const { ByteSet::of("abcdefghijklmnopqrstuvwxyz_-.") }.all(part)
            && !(part.len() > 4 && looks_random(part))
    };
    let words = value.split(|&byte| byte == b'/').filter(is_word);
    value.contains(&b'/') && !value.contains(&b'+') && words.map(<[u8]>::len).sum::<usize>() >= 4
}

/// Random, and meant to be seen: digests, public keys, publishable keys and addresses on a chain.
pub fn is_public(value: &[u8]) -> bool {
    const PREFIXES: [&str; 23] = [
        "sha1-",
        "sha256-",
        "sha384-",
        "sha512-",
        "sha256:",
        "sha512:",
        "SHA256:",
        "md5:",
        "h1:",
        "pk_live_",
        "pk_test_",
        "sb_publishable_",
        "ssh-",
        "ecdsa-sha2-",
        "AAAAB3Nza",
        "AAAAC3Nza",
        "AAAAE2VjZHNh",
        "MIIBIjAN",
        "MIGfMA0",
        "MFkwEwYH",
        "age1",
        "data:",
        "-----",
    ];
    let is_chain_address = value.len() == 42 && value.starts_with(b"0x");
    starts_with_any(value, &PREFIXES) || is_chain_address || ends_with_any(value, &[".googleusercontent.com"])
}
