//! IP and MAC addresses, apart from those that name no machine and the numbers that look like one.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, ByteSet, Cursor, DIGIT, HEX, LETTER, WORD, behind, ends_with_any};
use crate::detect::rule::General;
use crate::detect::words::{WordList, follows, words_before};

const MAX_IPV6: usize = 45;
const MAC_LENGTH: usize = 17;

/// IPv6 addresses, and MAC addresses written with colons.
pub fn find_with_colons(text: &[u8], found: &mut Vec<Finding>) {
    const ADDRESS: ByteSet = HEX.and(":.");
    let mut from = 0;
    while let Some(skipped) = memchr::memchr(b':', &text[from..]) {
        let colon = from + skipped;
        let mut span = HEX.start_within(text, colon, MAX_IPV6)..ADDRESS.end(text, colon);
        from = span.end;
        // The end of a label, as in `addr:fe80::1`, is not part of the address.
        if WORD.before(text, span.start) || span.start == colon && text.get(colon + 1) != Some(&b':') {
            span.start = colon + 1;
        }
        if span.len() < "1::1".len() || span.len() > MAX_IPV6 || WORD.at(text, span.end) {
            continue;
        }
        span = const { ByteSet::of(".") }.trim_end(text, span);
        if text[span.clone()].ends_with(b":") && !text[span.clone()].ends_with(b"::") {
            span.end -= 1;
        }
        if is_mac(&text[span.clone()], 2, b':') {
            found.push(Finding::new(General::MacAddress, span));
        } else if is_ipv6(text, &span) {
            found.push(Finding::new(General::IpAddress, span));
        }
    }
}

fn is_ipv6(text: &[u8], span: &Range<usize>) -> bool {
    let written = &text[span.clone()];
    let Some(address) = str::from_utf8(written).ok().and_then(|written| written.parse::<Ipv6Addr>().ok())
    else {
        return false;
    };
    if written.contains(&b'.') {
        return names_machine(Ipv4Addr::from_bits(address.to_bits() as u32));
    }
    let groups = || written.split(|&byte| byte == b':');
    // A slice (`a[1::2]`), a path (`f64::E`) and a fingerprint have no full group with a digit in it.
    let has_full_group = groups().any(|group| group.len() == 4 && DIGIT.any(group));
    let is_path = groups().count() == 3 && groups().next().is_some_and(|first| (1..4).contains(&first.len()));
    let is_slice =
        text[..span.start].ends_with(b"[") && const { WORD.and(")]") }.before(text, span.start - 1);
    let is_network = prefix_length(text, span.end).is_some_and(|bits| is_network(address.to_bits(), bits));
    has_full_group && address.to_bits() > 0xffff && !is_path && !is_slice && !is_network
}

pub fn ipv4(text: &[u8], start: usize) -> Option<Finding> {
    let mut cursor = Cursor { text, at: start };
    for index in 0..4 {
        if !cursor.skip(&DIGIT, 3) || index < 3 && !cursor.eat(".") {
            return None;
        }
    }
    let span = start..cursor.at;
    let address: Ipv4Addr = str::from_utf8(&text[span.clone()]).ok()?.parse().ok()?;
    let in_longer_number = text[..start].ends_with(b".") && ALNUM.before(text, start - 1)
        // tcpdump writes the port as a fifth number.
        || cursor.eat(".") && DIGIT.at(text, cursor.at) && !address.is_private();
    let is_network = prefix_length(text, span.end)
        .is_some_and(|bits| is_network(u128::from(address.to_bits()) << 96, bits));
    let is_address = names_machine(address) && !in_longer_number && !is_network && !WORD.at(text, span.end);
    (is_address && !is_version(text, &span, address)).then(|| Finding::new(General::IpAddress, span))
}

fn names_machine(address: Ipv4Addr) -> bool {
    /// A netmask starts so, and nothing from here up is ever assigned.
    const RESERVED: u8 = 240;
    (1..RESERVED).contains(&address.octets()[0]) && !address.is_loopback()
}

fn prefix_length(text: &[u8], end: usize) -> Option<u32> {
    let digits = text[end..].strip_prefix(b"/")?;
    str::from_utf8(&digits[..DIGIT.end_within(digits, 0, 3)]).ok()?.parse().ok()
}

/// A range such as `10.0.0.0/8`. A prefix that takes in the whole address still names one machine.
fn is_network(left_aligned: u128, prefix: u32) -> bool {
    let names_one = prefix == 32 && left_aligned >> 96 & 0xff != 0 && left_aligned >> 112 != 0x2001;
    !names_one && left_aligned.checked_shl(prefix) == Some(0)
}

fn is_version(text: &[u8], span: &Range<usize>, address: Ipv4Addr) -> bool {
    static VERSION: WordList = WordList::new(
        "version versions ver v release build section sections sec chapter clause paragraph rfc oid step table \
         figure doi firmware kernel",
    );
    static NETWORK: WordList = WordList::new(
        "ip ips ipv addr address host hostname server nameserver dns gateway ping ssh inet proxy client remote \
         from peer http https tcp udp",
    );
    let start = span.start;
    let before = behind(text, start, 3);
    if address.is_private() && !follows(text, start, 1, &VERSION) || before.ends_with(b"//") {
        return false;
    }
    // `Chrome/120.0.0.0`, `name-1.2.3.4` and `name==1.2.3.4`.
    let after_name = matches!(before, [.., name, b'/' | b'-'] if LETTER.has(*name)) || before.ends_with(b"_");
    let pinned = ends_with_any(before, &["==", ">=", "<=", "~=", "^"]);
    let is_small = matches!(address.octets(), [0..10, 0..32, 0..32, _]);
    let has_port = text[span.end..].starts_with(b":") && DIGIT.at(text, span.end + 1);
    let cue = words_before(text, start).take(3).find(|word| VERSION.has(word) || NETWORK.has(word));
    match cue {
        Some(word) => VERSION.has(word),
        None => (after_name || pinned || is_small) && !has_port,
    }
}

/// `00-1A-2B-3C-4D-5E` or `0012.3456.789a`, whose first digit stands at `digit`.
pub fn mac_without_colons(text: &[u8], digit: usize) -> Option<Finding> {
    let first_end = HEX.end_within(text, digit, 4);
    let joiner = *text.get(first_end).filter(|joiner| matches!(joiner, b'-' | b'.'))?;
    let (group, length) = if joiner == b'-' { (2, MAC_LENGTH) } else { (4, 14) };
    let inside = if joiner == b'-' { &const { HEX.and("-") } } else { &const { HEX.and(".") } };
    let start = inside.start_within(text, digit, length);
    let span = start..start + length;
    let written = text.get(span.clone())?;
    let goes_on =
        WORD.at(text, span.end) || text.get(span.end) == Some(&joiner) && HEX.at(text, span.end + 1);
    // Without a letter, six pairs of digits are as likely a date and a time.
    let is_hex = || LETTER.any(written) || written.starts_with(b"00");
    (is_mac(written, group, joiner) && !goes_on && !const { WORD.and("*") }.before(text, start) && is_hex())
        .then(|| Finding::new(General::MacAddress, span))
}

/// All zeros and all ones name no device.
fn is_mac(written: &[u8], group: usize, joiner: u8) -> bool {
    written.len() == 12 + 12 / group - 1
        && written.split(|&byte| byte == joiner).all(|part| part.len() == group && HEX.all(part))
        && !const { ByteSet::of("0:-.") }.all(written)
        && !const { ByteSet::of("fF:-.") }.all(written)
}
