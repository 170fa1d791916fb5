//! Telling what a machine drew at random from what a person wrote.
//!
//! Entropy cannot: a long name has as much as a short key. But a name is made of syllables, so the
//! measure here is how often a character is an unlikely one to follow its neighbour.

use crate::detect::bytes::{ALNUM, ByteSet, DIGIT, HEX, LETTER};

/// For each letter from a to z, the letters that commonly follow it in English and in code.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxy",
    "aeijlorsuy",
    "acehiklorstuy",
    "abdeilorsuy",
    "abcdefgilmnopqrstuvwxy",
    "aefilorstuy",
    "aeghilnorsu",
    "aeimortu",
    "abcdefgklmnoprstvxz",
    "aeosu",
    "aeis",
    "adefilopstuvy",
    "abeilmopsuy",
    "acdefgiklnopstuvy",
    "abcdefgijklmnoprstuvwx",
    "adehiloprstuy",
    "lu",
    "acdefgiklmnoprstuvy",
    "acehiklmnopqstuwy",
    "acehilmoprstuy",
    "abcdefgilmnprst",
    "aeio",
    "aehinors",
    "aceipt",
    "elmnopst",
    "aeio",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pair {
    /// One of the two is no letter or digit.
    Apart,
    Likely,
    Odd,
    /// A capital after a small letter: likely if it starts a word.
    Hump,
}

static PAIRS: [[Pair; 128]; 128] = {
    let mut pairs = [[Pair::Apart; 128]; 128];
    let mut index = 0;
    while index < 128 * 128 {
        pairs[index / 128][index % 128] = pair((index / 128) as u8, (index % 128) as u8);
        index += 1;
    }
    pairs
};

const fn pair(first: u8, second: u8) -> Pair {
    match (first, second) {
        _ if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() => Pair::Apart,
        (b'0'..=b'9', b'0'..=b'9') => Pair::Likely,
        (b'0'..=b'9', _) | (_, b'0'..=b'9') => Pair::Odd,
        (b'a'..=b'z', b'A'..=b'Z') => Pair::Hump,
        _ => {
            let followers = ByteSet::of(FOLLOWERS[(first.to_ascii_lowercase() - b'a') as usize]);
            if followers.has(second.to_ascii_lowercase()) { Pair::Likely } else { Pair::Odd }
        }
    }
}

/// Names stay under a fifth. Random letters give a half, hex a half, and mixed case with digits two thirds.
const RANDOM_PERCENT: usize = 34;
const WORDS_PERCENT: usize = 20;
/// A verdict on this much holds for the rest.
const SAMPLE: usize = 256;

/// The share of neighbouring letters and digits that a word would not have, in percent.
fn oddness(value: &[u8]) -> usize {
    let value = &value[..value.len().min(SAMPLE)];
    let (mut pairs, mut odd) = (0, 0);
    for (index, pair) in value.windows(2).enumerate() {
        let kind = PAIRS[usize::from(pair[0].min(0x7f))][usize::from(pair[1].min(0x7f))];
        pairs += usize::from(kind != Pair::Apart);
        odd += usize::from(kind == Pair::Odd);
        if kind == Pair::Hump {
            odd += usize::from(!starts_word(&value[index + 1..]));
        }
    }
    (odd * 100).checked_div(pairs).unwrap_or(0)
}

fn is_likely(first: u8, second: u8) -> bool {
    PAIRS[usize::from(first)][usize::from(second)] == Pair::Likely
}

fn starts_word(text: &[u8]) -> bool {
    matches!(*text, [first, second @ b'a'..=b'z', third @ b'a'..=b'z', ..]
        if is_likely(first, second) && is_likely(second, third))
}

pub fn looks_random(value: &[u8]) -> bool {
    is_scrambled(value) || has_random_part(value)
}

fn is_scrambled(value: &[u8]) -> bool {
    is_hex(value) || oddness(value) >= RANDOM_PERCENT
}

/// Hex and UUIDs can run to many digits in a row by chance.
fn is_hex(value: &[u8]) -> bool {
    value.len() >= 16 && const { HEX.and("-") }.all(value) && DIGIT.any(value) && LETTER.any(value)
}

/// A readable prefix, as in `production_key_…`, must not outvote what follows it.
fn has_random_part(value: &[u8]) -> bool {
    ALNUM.runs(value, 16).any(|part| {
        part.len() < value.len() && {
            let part = &value[part];
            DIGIT.any(part) && is_scrambled(part)
        }
    })
}

/// A quick test that nearly every long name fails, and nearly no drawn value.
pub fn could_be_drawn(value: &[u8]) -> bool {
    const LONGER_THAN_WORDS: usize = 14;
    DIGIT.any(value)
        || has_shuffled_case(value)
        || ALNUM.runs(value, LONGER_THAN_WORDS).any(|part| !reads_as_words(&value[part]))
}

/// Whether a part between separators is a word of five letters or more.
pub fn has_word(value: &[u8]) -> bool {
    let is_word = |part: &[u8]| part.len() >= 5 && LETTER.all(part) && oddness(part) == 0;
    value.split(|&byte| !ALNUM.has(byte)).any(is_word)
}

/// Whether there are more capitals than camel case has, and as many small letters.
pub fn has_shuffled_case(value: &[u8]) -> bool {
    let share = |is: fn(&u8) -> bool| value.iter().filter(|byte| is(byte)).count() * 100 / value.len().max(1);
    share(u8::is_ascii_uppercase) > 22 && share(u8::is_ascii_lowercase) > 15
}

pub fn reads_as_words(value: &[u8]) -> bool {
    oddness(value) < WORDS_PERCENT && !looks_random(value)
}

/// Whether `value` is mostly one character over and over, or a very few.
pub fn is_monotonous(value: &[u8]) -> bool {
    let value = &value[..value.len().min(SAMPLE)];
    let mut seen = 0u128;
    let mut repeats = 0;
    for (index, &byte) in value.iter().enumerate() {
        seen |= u128::from(!const { ByteSet::of("-_. ") }.has(byte)) << (byte & 0x7f);
        repeats += usize::from(index > 0 && value[index - 1] == byte);
    }
    seen.count_ones() as usize <= (value.len() / 5).clamp(1, 4) || repeats * 10 > value.len() * 7
}

/// Whether `value` mostly counts upwards, as an alphabet or a test vector does.
pub fn is_sequence(value: &[u8]) -> bool {
    rises(value, 1) * 10 > value.len() * 7 || counts_in_hex(value)
}

/// `000102030405…`
pub fn counts_in_hex(value: &[u8]) -> bool {
    HEX.all(value) && rises(value, 2) * 10 > value.len() * 4
}

fn rises(value: &[u8], step: usize) -> usize {
    value.windows(step + 1).filter(|pair| pair[step].wrapping_sub(pair[0]) == 1).count()
}

/// A name whose abbreviations are odd enough to pass for random: `PKCS12_key_gen_utf8`.
pub fn is_made_of_words(value: &[u8]) -> bool {
    const LONGEST_ABBREVIATION: usize = 9;
    let parts = || value.split(|&byte| byte == b'_' || byte == b'.');
    let is_one_case =
        |part: &[u8]| !part.iter().any(u8::is_ascii_lowercase) || !part.iter().any(u8::is_ascii_uppercase);
    let is_short = |part: &[u8]| part.len() <= LONGEST_ABBREVIATION && is_one_case(part) && ALNUM.all(part);
    parts().count() >= 3 && (parts().all(is_short) || parts().filter(|part| has_word(part)).count() >= 3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_every_drawn_value_looks_random() {
        let lower = "abcdefghijklmnopqrstuvwxyz0123456789";
        let mixed = format!("{lower}ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        let mut random = fastrand::Rng::with_seed(1);
        for alphabet in [lower, &mixed, &format!("{mixed}-_"), "0123456789abcdef"] {
            for (length, allowed) in [(20, 20), (32, 5)] {
                let mut draw =
                    || -> Vec<u8> { (0..length).filter_map(|_| random.choice(alphabet.bytes())).collect() };
                let missed = (0..1000).filter(|_| !looks_random(&draw())).count();
                assert!(missed <= allowed, "{missed} in 1,000 of length {length} from {alphabet}");
            }
        }
    }

    #[test]
    fn names_do_not() {
        for name in [
            "getXMLHttpRequestById",
            "X509_V_ERR_CERT_HAS_EXPIRED",
            "sha256WithRSAEncryption",
            "us-east-1-prod-cluster",
        ] {
            assert!(!looks_random(name.as_bytes()), "{name}");
        }
    }
}
