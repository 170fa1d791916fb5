//! Made-up values that the detector finds. The same seed gives the same value and other seeds give
//! others, so no live-looking key has to stand in the repository.

const ALPHANUMERIC: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
const DIGITS: &str = "0123456789";

pub fn from_alphabet(seed: u64, alphabet: &str, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed ^ (length as u64) << 32);
    (0..length).map(|_| alphabet.as_bytes()[random.usize(..alphabet.len())] as char).collect()
}

/// Letters and digits with no vendor's shape: a secret only where a name or a .env file says so.
pub fn opaque(seed: u64, length: usize) -> String {
    format!("Zq7{}", from_alphabet(seed, ALPHANUMERIC, length - 3))
}

pub fn password(seed: u64) -> String {
    opaque(seed, 14)
}

/// Rule `github-token`.
pub fn github_token(seed: u64) -> String {
    format!("ghp_{}", opaque(seed, 36))
}

/// Rule `anthropic-api-key`.
pub fn anthropic_key(seed: u64) -> String {
    format!("sk-ant-api03-{}AA", opaque(seed, 93))
}

/// Rule `aws-access-key-id`.
pub fn aws_key_id(seed: u64) -> String {
    format!("AKIA{}", from_alphabet(seed, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16))
}

/// Rule `stripe-secret-key`.
pub fn stripe_key(seed: u64) -> String {
    format!("sk_live_{}", opaque(seed, 32))
}

/// The finding is `app:` and `password(seed)`.
pub fn database_url(seed: u64) -> String {
    format!("postgres://app:{}@db.internal:5432/shop", password(seed))
}

pub fn private_key(seed: u64) -> String {
    let lines: Vec<_> = (0..6).map(|line| opaque(seed * 8 + line, 64)).collect();
    format!("-----BEGIN {0}-----\n{1}\n-----END {0}-----", "PRIVATE KEY", lines.join("\n"))
}

pub fn email(seed: u64) -> String {
    format!("ada.kaya{seed}@northwind-mail.com")
}

pub fn phone(seed: u64) -> String {
    format!("+90 532 {}", from_alphabet(seed, DIGITS, 7))
}

/// A German IBAN, without spaces.
pub fn iban(seed: u64) -> String {
    let account = format!("37040044{}", from_alphabet(seed, DIGITS, 10));
    let remainder = format!("{account}131400").parse::<u128>().unwrap() % 97;
    format!("DE{:02}{account}", 98 - remainder)
}

/// A Visa number, without spaces.
pub fn card(seed: u64) -> String {
    let body = format!("4539{}", from_alphabet(seed, DIGITS, 11));
    let weighted = |(index, byte): (usize, u8)| u32::from(byte - b'0') * (2 - index as u32 % 2);
    let sum: u32 = body.bytes().enumerate().map(weighted).map(|digit| digit / 10 + digit % 10).sum();
    format!("{body}{}", (10 - sum % 10) % 10)
}

/// `value` in groups of four, as banks print it.
pub fn spaced(value: &str) -> String {
    value.as_bytes().chunks(4).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
}
