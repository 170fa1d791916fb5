//! One spelling for each value, so that it is known again in another format.

use std::net::Ipv6Addr;

use super::bytes::{ALNUM, ByteSet, DIGIT};
use super::rule::General;
use super::{Entity, Finding, encoded, escapes, secret};

/// A national number has at most ten digits in most plans, Turkey's and North America's among them.
/// What stands before them is a country code or a trunk prefix, which people write or leave out.
const NATIONAL_DIGITS: usize = 10;

/// The bytes that identify a finding's value, however it was spaced, cased or encoded.
pub fn canonical(finding: &Finding, text: &[u8]) -> Vec<u8> {
    let mut value = escapes::unescaped(&text[finding.span.clone()]);
    if let Some(inner) =
        finding.decoded.clone().and_then(|span| encoded::decode(&value).get(span).map(escapes::unescaped))
    {
        value = inner;
    }
    let only = |kept: &ByteSet| -> Vec<u8> {
        value.iter().filter(|&&byte| kept.has(byte)).map(u8::to_ascii_uppercase).collect()
    };
    match finding.entity {
        Entity::Email => String::from_utf8_lossy(&value).to_lowercase().into_bytes(),
        Entity::Iban | Entity::MacAddress | Entity::TrLicensePlate => only(&ALNUM),
        Entity::CreditCard | Entity::UsSsn | Entity::TrNationalId | Entity::TrVkn => only(&DIGIT),
        Entity::Phone => {
            let digits = only(&DIGIT);
            digits[digits.len().saturating_sub(NATIONAL_DIGITS)..].to_vec()
        }
        Entity::IpAddress => match String::from_utf8_lossy(&value).parse::<Ipv6Addr>() {
            Ok(address) => address.to_canonical().to_string().into_bytes(),
            Err(_) => value,
        },
        Entity::Secret if finding.rule.0 == General::PrivateKey.into() || value.starts_with(b"-----") => {
            secret::key_material(&value).unwrap_or(value)
        }
        Entity::Secret | Entity::DbUri | Entity::Custom => value,
    }
}
