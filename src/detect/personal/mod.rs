//! Personal data: addresses of people and machines, and numbers with a known shape or checksum.

mod card;
mod drawing;
mod email;
mod iban;
mod national;
mod network;
mod number;
mod phone;
mod reserved;

use super::bytes::{ALNUM, DIGIT, LETTER, next_where};
use super::rule::General;
use super::words::{WordList, words_backwards, words_before};
use super::{Entities, Entity, Finding};
pub use email::is_made_up_address;
use number::Number;
pub use reserved::is_reserved;

/// What a label says a number is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cue {
    Phone,
    Ssn,
    Vkn,
    Card,
}

impl Cue {
    /// A label may be a few words from its number: "call me back on", "vergi kimlik numarası".
    const REACH: usize = 5;

    fn of_word(word: &[u8]) -> Option<Self> {
        static PHONE: WordList = WordList::new(
            "phone phones telephone phonenumber tel telefon telefonu telefono telefone mobile mobil cell \
             cellphone gsm cep fax faks whatsapp whats msisdn sms hotline handy movil celular cellulare \
             telefoon mobiel fono rufnummer telefonnummer handynummer landline helpline mob ph",
        );
        static SSN: WordList = WordList::new("ssn ssns social");
        static VKN: WordList = WordList::new("vkn vergi vergino tax");
        static CARD: WordList =
            WordList::new("card cards cardnumber creditcard cc pan kart visa mastercard amex");
        [(&PHONE, Self::Phone), (&SSN, Self::Ssn), (&VKN, Self::Vkn), (&CARD, Self::Card)]
            .into_iter()
            .find_map(|(list, cue)| list.has(word).then_some(cue))
    }

    /// The nearest cue among `words`, unless a word nearer still says that the number is something else.
    fn among<'a>(words: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        static OTHER: WordList =
            WordList::new("at time timestamp ts date count size bytes amount total port version");
        words.take(Self::REACH).take_while(|word| !OTHER.has(word)).find_map(Self::of_word)
    }

    pub fn of_name(name: &[u8]) -> Option<Self> {
        Self::among(words_backwards(name))
    }

    fn before(text: &[u8], at: usize) -> Option<Self> {
        Self::among(words_before(text, at))
    }
}

pub fn find(text: &[u8], entities: Entities, found: &mut Vec<Finding>) {
    if entities.contains(Entity::Email) {
        email::find(text, found);
    }
    if entities.contains(Entity::IpAddress) || entities.contains(Entity::MacAddress) {
        network::find_with_colons(text, found);
    }
    let mut at = 0;
    let wants_plates = entities.contains(Entity::TrLicensePlate);
    while let Some(start) = next_where(text, at, |byte| byte.is_ascii_digit()) {
        at = ALNUM.end(text, start);
        if (wants_plates || is_long_or_goes_on(text, start, at))
            && let Some(finding) = at_digit(text, start, entities)
        {
            at = at.max(finding.span.end);
            if !drawing::is_in_path_data(text, &finding.span) {
                found.push(finding);
            }
        }
    }
}

/// Most numbers in code are short and stand alone, or are hex constants.
fn is_long_or_goes_on(text: &[u8], start: usize, end: usize) -> bool {
    let goes_on = match text[end..] {
        [b' ' | b'-' | b'.', next, ..] => const { ALNUM.and("( ") }.has(next),
        [b')', next, ..] => const { DIGIT.and(" -.") }.has(next),
        [b'(' | 0xc2 | 0xe2 | b'\n' | b'\r', ..] => true,
        _ => false,
    };
    (goes_on || end - start >= number::MIN_DIGITS) && !text[start..].starts_with(b"0x")
}

/// The value whose first digit stands at `start`.
fn at_digit(text: &[u8], start: usize, entities: Entities) -> Option<Finding> {
    let wanted = |finding: &Finding| entities.contains(finding.entity);
    if let Some(finding) = network::mac_without_colons(text, start).filter(wanted) {
        return Some(finding);
    }
    if LETTER.before(text, start) {
        return iban::at(text, start).or_else(|| phone::glued_to_word(text, start));
    }
    if entities.contains(Entity::TrLicensePlate)
        && let Some(plate) = national::plate(text, start)
    {
        return Some(plate);
    }
    if let Some(address) = network::ipv4(text, start) {
        return Some(address);
    }
    let number = Number::read(text, start)?;
    [card::find, national::find, phone::find].iter().find_map(|find| find(&number).filter(wanted))
}

/// The rule under which all of `value` counts, given what its column's heading says.
pub fn cued_number(cue: Cue, value: &[u8]) -> Option<General> {
    let digits: Vec<u8> = value.iter().copied().filter(u8::is_ascii_digit).collect();
    match cue {
        _ if !const { DIGIT.and(" +-.()") }.all(value) => None,
        Cue::Phone => phone::is_plausible(&digits).then_some(General::Phone),
        Cue::Ssn => national::is_ssn(&digits).then_some(General::UsSsn),
        Cue::Vkn => national::is_vkn(&digits).then_some(General::TrVkn),
        Cue::Card => card::is_valid(&digits).then_some(General::CreditCard),
    }
}
