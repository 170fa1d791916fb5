//! E-mail addresses, apart from robots, stand-ins and the other uses of `@`.

use std::ops::Range;

use crate::detect::Finding;
use crate::detect::bytes::{ALNUM, ByteSet, LETTER, SPACE, WORD, contains, line_behind};
use crate::detect::rule::General;
use crate::detect::words::WordList;

const LOCAL: ByteSet = WORD.and(".+-");
const DOMAIN: ByteSet = ALNUM.and(".-");
/// The limits of RFC 5321.
const MAX_LOCAL: usize = 64;
const MAX_DOMAIN: usize = 255;

/// Top-level domains of more than two letters. Most others are also the name of a field or a file type.
static GENERIC_DOMAINS: WordList = WordList::new(
    "com org net edu gov mil int info biz name pro aero coop museum mobi asia tel travel jobs cat app dev xyz \
     site online tech store shop blog cloud email club live life world today space website agency company \
     digital media network solutions services systems software studio design group team work works tools zone \
     social news academy center consulting capital finance health legal law bank energy global ltd llc inc gmbh \
     art one top vip fun icu page wiki ninja guru rocks expert school university church family fyi plus codes \
     engineering ventures partners photography marketing games video chat city london berlin paris nyc tokyo \
     istanbul ist swiss scot wales eus google amazon microsoft apple internal local corp lan intra example test \
     technology education foundation institute international community management properties investments \
     accountants attorney lawyer dental clinic insurance realty restaurant coffee fitness photo gallery \
     computer enterprises industries holdings limited training careers charity ngo africa amsterdam hamburg \
     wien quebec sydney moscow bayern",
);
/// Two letters that end a file's name far more often than an address.
static FILE_TYPES: WordList = WordList::new("js ts py rb go md gz xz so cs db el hs kt vb pm mo po");
static ROBOTS: WordList = WordList::new("git hg svn mailer-daemon nobody");
static STAND_INS: WordList = WordList::new(
    "user username you your yourname your.name your-name your_email your-email your.email name email mail me \
     test foo bar baz someone somebody example first.last firstname.lastname a b x",
);
static STAND_IN_DOMAINS: WordList = WordList::new(
    "example domain yourdomain mydomain email host hostname company yourcompany test foo bar b y",
);

pub fn find(text: &[u8], found: &mut Vec<Finding>) {
    for at in memchr::memchr_iter(b'@', text) {
        let local = local_part(text, at);
        if local.is_empty() {
            continue;
        }
        let Some(domain) = domain(text, at + 1) else { continue };
        if names_someone(&text[local.clone()], &text[domain.clone()])
            && !is_login(text, local.start, domain.end)
        {
            found.push(Finding::new(General::Email, local.start..domain.end));
        }
    }
}

/// Whether two bytes at `at` are an accented Latin letter, as in `ayşe` or `müller`.
fn is_accented(text: &[u8], at: usize) -> bool {
    matches!(text.get(at..at + 2), Some([0xc3..=0xc5, 0x80..=0xbf]))
}

fn local_part(text: &[u8], at: usize) -> Range<usize> {
    let mut start = at;
    while at - start < MAX_LOCAL {
        start -= match start {
            _ if LOCAL.before(text, start) => 1,
            2.. if is_accented(text, start - 2) => 2,
            // O'Brien, but not a quotation or a prefixed string such as `b'…'`.
            2.. if text[start - 1] == b'\'' && matches!(text[start - 2], b'o' | b'O' | b'd' | b'D') => 1,
            _ => break,
        };
    }
    const { ByteSet::of(".+-") }.end_within(text, start, at - start)..at
}

fn domain(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut end = DOMAIN.end_within(text, start, MAX_DOMAIN);
    while end - start < MAX_DOMAIN && is_accented(text, end) {
        end = DOMAIN.end_within(text, end + 2, MAX_DOMAIN);
    }
    let span = const { ByteSet::of(".-") }.trim_end(text, start..end);
    let written = &text[span.clone()];
    let top = &written[memchr::memrchr(b'.', written)? + 1..];
    let is_country = top.len() == 2 && LETTER.all(top) && !FILE_TYPES.has(top);
    let is_domain = is_country || GENERIC_DOMAINS.has(top) || top.starts_with(b"xn--");
    let is_code = matches!(text.get(span.end), Some(b'(' | b'_')) || written.starts_with(b"self.");
    (is_domain && !is_code && !written.split(|&byte| byte == b'.').any(<[u8]>::is_empty)).then_some(span)
}

fn names_someone(local: &[u8], domain: &[u8]) -> bool {
    let letters: Vec<u8> = [local, domain].concat().into_iter().filter(u8::is_ascii_alphabetic).collect();
    let letters = letters.to_ascii_lowercase();
    let is_robot = ROBOTS.has(local) || contains(&letters, "noreply") || contains(&letters, "donotreply");
    let is_stand_in = local.starts_with(b"your")
        || STAND_INS.has(local)
            && domain.split(|&byte| byte == b'.').any(|label| STAND_IN_DOMAINS.has(label));
    // SSH names its algorithms like addresses.
    let is_algorithm = matches!(domain, b"openssh.com" | b"libssh.org");
    !is_robot && !is_stand_in && !is_algorithm
}

/// `editor@email.com` or `no@no.no`. Someone may own it, but in a test it was made up.
pub fn is_made_up_address(address: &[u8]) -> bool {
    let mut parts = address.split(|&byte| byte == b'@');
    let (local, domain) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let label = domain.split(|&byte| byte == b'.').next().unwrap_or_default();
    // A reserved name is still reported, as it is everywhere.
    label != b"example" && (STAND_IN_DOMAINS.has(label) || label == local)
}

/// `scheme://user@host` and `user@host:path` name an account on a machine.
fn is_login(text: &[u8], start: usize, end: usize) -> bool {
    let before = line_behind(text, start, MAX_LOCAL * 2);
    let authority = &before
        [const { SPACE.and("/\"',;<(|").complement() }.start_within(before, before.len(), before.len())..];
    let in_url = before[..before.len() - authority.len()].ends_with(b"://");
    in_url || matches!(text.get(end..end + 2), Some([b':', b'/' | b'~']))
}
