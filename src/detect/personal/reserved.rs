//! Names and numbers that are set aside for documentation and tests, and so belong to nobody.

use std::net::IpAddr;

use crate::detect::words::WordList;
use crate::detect::{Entity, Finding, canonical};

/// Whether a standard or an issuer has set the value of `finding` aside for examples. No credential is.
pub fn is_reserved(finding: &Finding, text: &[u8]) -> bool {
    /// What card networks and payment services publish for their sandboxes.
    static TEST_CARDS: WordList = WordList::new(
        "4111111111111111 4242424242424242 4012888888881881 4222222222222 4444333322221111 4000056655665556 \
         4917610000000000 5555555555554444 5105105105105100 5200828282828210 5454545454545454 2223003122003222 \
         2223000048400011 378282246310005 371449635398431 378734493671000 370000000000002 6011111111111117 \
         6011000990139424 30569309025904 38520000023237 3056930009020004 36227206271667 3530111333300000 \
         3566002020360505 6200000000000005",
    );
    /// The IBAN registry's examples, which most manuals repeat.
    static SAMPLE_IBANS: WordList = WordList::new(
        "de89370400440532013000 gb29nwbk60161331926819 gb82west12345698765432 fr1420041010050500013m02606 \
         nl91abna0417164300 be68539007547034 es9121000418450200051332 it60x0542811101000000123456 \
         ch9300762011623852957 at611904300234573201 no9386011117947 tr330006100519786457841326",
    );
    if finding.entity.is_credential() {
        return false;
    }
    let value = canonical(finding, text);
    match finding.entity {
        Entity::Email => value.rsplit(|&byte| byte == b'@').next().is_some_and(is_reserved_domain),
        Entity::IpAddress => String::from_utf8_lossy(&value).parse().is_ok_and(is_for_documentation),
        // RFC 7042.
        Entity::MacAddress => value.starts_with(b"00005E0053") || value.starts_with(b"01005E9010"),
        Entity::Phone => is_fictional(&text[finding.span.clone()]),
        // Stripe numbers its many test cards from 4000 0000 0000 0000.
        Entity::CreditCard => TEST_CARDS.has(&value) || value.starts_with(b"400000000000"),
        Entity::Iban => SAMPLE_IBANS.has(&value),
        _ => false,
    }
}

/// RFC 2606 and RFC 6761, with every name below them.
fn is_reserved_domain(domain: &[u8]) -> bool {
    let mut labels = domain.rsplit(|&byte| byte == b'.');
    matches!(
        (labels.next().unwrap_or_default(), labels.next().unwrap_or_default()),
        (b"test" | b"example" | b"invalid" | b"localhost", _) | (b"com" | b"net" | b"org", b"example")
    )
}

/// RFC 5737, RFC 3849 and RFC 9637.
fn is_for_documentation(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_documentation(),
        IpAddr::V6(address) => matches!(address.segments(), [0x2001, 0xdb8, ..] | [0x3fff, 0..=0xfff, ..]),
    }
}

/// North America's 555-0100 to 555-0199, and the ranges that Ofcom keeps for drama.
fn is_fictional(written: &[u8]) -> bool {
    const BRITISH: [&[u8]; 3] = [b"7700900", b"2079460", b"1632960"];
    let digits: Vec<u8> = written.iter().copied().filter(u8::is_ascii_digit).collect();
    let (prefix, national) = digits.split_at(digits.len().saturating_sub(10));
    let is_american = matches!(prefix, b"" | b"1" | b"001")
        && matches!(
            national,
            [b'5', b'5', b'5', b'0', b'1', _, _] | [b'2'..=b'9', _, _, b'5', b'5', b'5', b'0', b'1', _, _]
        );
    let is_british = matches!(prefix, b"0" | b"44" | b"440" | b"0044");
    is_american || is_british && BRITISH.iter().any(|range| national.starts_with(range))
}
