//! Whether a named value is a credential, given how strong its name is and how it was written.

use super::name::{Strength, credential_word};
use super::randomness::{
    counts_in_hex, has_shuffled_case, has_word, is_made_of_words, is_sequence, looks_random, reads_as_words,
};
use super::stand_in::{has_word_between_slashes, is_location, is_placeholder, is_public, is_reference};
use crate::detect::bytes::{
    ALNUM, ByteSet, DIGIT, HEX, LETTER, SPACE, TOKEN, WORD, contains, starts_with_any,
};
use crate::detect::words::{WordList, words_backwards};

/// How sure it is that a value is a literal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// In quotes, or bare where nothing else can stand: `NAME=value`, an XML element.
    Quoted,
    /// Bare and alone on its line after a colon: a YAML value, or else a type.
    Setting,
    /// It may as well be a variable, a neighbour in a list or the next word of a sentence.
    Loose,
}

const MIN_PASSWORD: usize = 4;
/// Shorter words, and shorter values that may be code, are too often something else.
const MIN_PLAIN: usize = 6;
const MIN_SECRET: usize = 8;
const MIN_TOKEN: usize = 10;
const MIN_HINTED: usize = 20;
/// Beyond this, only the characters of a token make one value.
pub const MAX_TYPED: usize = 200;

const LOWER: ByteSet = ByteSet::of("abcdefghijklmnopqrstuvwxyz");
const IDENTIFIER: ByteSet = WORD.and(".-:/");

/// Keywords, types, states and defaults: they follow `password:` everywhere, and guard nothing.
static COMMON: WordList = WordList::new(
    "true false null none nil undefined empty blank unset default required optional enabled disabled string \
     boolean number integer object bytes buffer unknown never value values input text field hidden password \
     passwords passwd pass pwd secret secrets token tokens test tests testing foobar username user login email \
     invalid incorrect wrong missing expired error failed success valid change reset forgot confirm current \
     include omit always auto prompt stdin plain plaintext encrypted hashed bcrypt scrypt argon2 argon2id pbkdf2 \
     sha256 sha512 base64 base32 utf-8 utf-16 latin1 latin-1 oauth2 ed25519 x25519 pkcs12 pkcs11 uint8array string16 uint32 uint64 \
     varchar function callable callback return await option options config params result response request \
     localhost development anonymous mypassword mypass mysecret somepassword thepassword secure private public masked",
);

pub fn is_credential(strength: Strength, form: Form, name: &[u8], value: &[u8]) -> bool {
    let shows_enough = match strength {
        _ if value.len() < MIN_PASSWORD || value.len() > MAX_TYPED && !is_token(value) => false,
        Strength::Hint => {
            let is_cipher_key = value.len() == 16
                && name.eq_ignore_ascii_case(b"key")
                && has_shuffled_case(value)
                && DIGIT.any(value);
            (value.len() >= MIN_HINTED || is_cipher_key)
                && is_token(value)
                && is_drawn(value)
                && !is_identifier(name, value)
        }
        _ if form == Form::Quoted && is_noise(value) => return true,
        Strength::Token => value.len() >= MIN_TOKEN && (is_drawn(value) || is_typed_token(value)),
        Strength::Secret => value.len() >= MIN_SECRET && is_secret(form, name, value),
        Strength::Password => is_password(form, name, value),
    };
    shows_enough && !is_stand_in(value)
}

pub fn is_stand_in(value: &[u8]) -> bool {
    COMMON.has(value)
        || value.ends_with(b"anonymous@")
        || is_placeholder(value)
        || is_reference(value)
        || is_location(value)
        || is_public(value)
}

/// A short word or number. It may be a password, but cannot be told from its other uses.
pub fn is_ordinary(value: &[u8]) -> bool {
    const DISTINCTIVE: usize = 14;
    let plain = const { LETTER.and("_-") }.all(value) && !looks_random(value) || DIGIT.all(value);
    plain && value.len() < DISTINCTIVE
}

fn is_token(value: &[u8]) -> bool {
    const { TOKEN.and(":|%") }.all(value)
}

/// Under `key` or `session`, a UUID or a number picks something out, and `a=b` is a cookie with its own name.
fn is_identifier(name: &[u8], value: &[u8]) -> bool {
    let picks_out = words_backwards(name).next().is_some_and(|last| !last.eq_ignore_ascii_case(b"api"));
    let is_pair = value[WORD.end(value, 0)..].strip_prefix(b"=").is_some_and(|rest| rest.len() > MIN_TOKEN);
    is_uuid(value) && picks_out || DIGIT.all(value) || is_pair
}

fn is_uuid(value: &[u8]) -> bool {
    value.len() == 36 && value[8] == b'-' && const { HEX.and("-") }.all(value)
}

/// Letters and digits as a hand runs over the keys: not random, and no word or test vector either.
fn is_typed_token(value: &[u8]) -> bool {
    /// Anything longer that is no hex is more often an alphabet.
    const MAX_LENGTH: usize = 60;
    let is_mixed = ALNUM.all(value) && DIGIT.count(value) >= 6 && LETTER.count(value) >= 4;
    let fits = value.len() >= 16 && (value.len() <= MAX_LENGTH || HEX.all(value));
    is_uuid(value) || is_mixed && fits && !counts_in_hex(value)
}

/// Drawn from every printable character, spaces too, as the salts of PHP applications are.
fn is_noise(value: &[u8]) -> bool {
    let symbols = value.len() - ALNUM.count(value);
    value.len() >= 48
        && symbols * 4 > value.len()
        && SPACE.count(value) * 10 < value.len()
        && ALNUM.runs(value, 12).next().is_none()
        && has_shuffled_case(value)
        && !is_code(value)
        && looks_random(value)
}

/// Made by a generator: random, and not just a name with some odd abbreviations in it.
fn is_drawn(value: &[u8]) -> bool {
    const UNBROKEN: usize = 10;
    let is_long_number = value.len() >= 16 && DIGIT.all(value);
    let has_symbols = !is_token(value);
    let is_unbroken = ALNUM.runs(value, UNBROKEN).next().is_some();
    let has_digits = DIGIT.count(value) >= 2;
    let is_shuffled = !has_symbols && value.len() >= MIN_HINTED && has_shuffled_case(value);
    let is_pattern = has_symbols && (!has_digits || is_code(value));
    let convincing = if is_unbroken {
        has_digits || value.len() >= 16
    } else {
        has_digits && value.len() >= 16 && !has_word(value)
    };
    (is_long_number || (convincing || is_shuffled) && looks_random(value))
        && value.is_ascii()
        && !SPACE.any(value)
        && !is_pattern
        && !is_sequence(value)
        && !is_made_of_words(value)
        && !has_word_between_slashes(value)
}

/// A regular expression, a validation rule or a scrap of code, in quotes.
fn is_code(value: &[u8]) -> bool {
    const MARKS: [&[u8]; 12] =
        [b"a-z", b"A-Z", b"0-9", b"(?", b"\\d", b"\\w", b"\\s", b"\\x", b"\\u", b"()", b"\\b", b".*"];
    starts_with_any(value, &["required|", "nullable|", "sometimes|"])
        || !is_token(value) && MARKS.iter().any(|mark| memchr::memmem::find(value, mark).is_some())
}

fn is_secret(form: Form, name: &[u8], value: &[u8]) -> bool {
    const LONG_WORD: usize = 11;
    let is_unreadable = value.len() >= MIN_HINTED && LOWER.all(value) && !reads_as_words(value);
    if is_drawn(value) || is_typed_token(value) || is_unreadable && form != Form::Loose {
        return true;
    }
    if SPACE.any(value) {
        return form == Form::Quoted && is_chosen_by_hand(name) && is_passphrase(value);
    }
    if !value.is_ascii() || is_code(value) || echoes_name(name, value) {
        return false;
    }
    let mixed = LETTER.any(value) && DIGIT.any(value);
    match form {
        Form::Loose => mixed && (looks_random(value) || DIGIT.count(value) >= 3) && !value.contains(&b'_'),
        _ if IDENTIFIER.all(value) && !ALNUM.all(value) => {
            let is_phrase = (!name.is_empty() && !LOWER.any(name)
                || form == Form::Quoted && is_chosen_by_hand(name) && name.len() > "secret".len())
                && value.len() > LONG_WORD
                && const { LOWER.and("-") }.all(value);
            is_phrase || mixed && (DIGIT.count(value) >= 3 || looks_random(value) && !is_made_of_words(value))
        }
        Form::Setting => mixed || value.len() >= MIN_HINTED && DIGIT.all(value),
        Form::Quoted => {
            let is_shuffled = value.len() >= MIN_HINTED && has_shuffled_case(value);
            mixed
                || is_shuffled
                || looks_random(value)
                || has_symbol(value)
                || value.len() >= LONG_WORD && (LOWER.all(value) || DIGIT.all(value))
        }
    }
}

/// People think up what signs their own sessions, where a vendor draws a key.
fn is_chosen_by_hand(name: &[u8]) -> bool {
    static OWNERS: WordList =
        WordList::new("secret key client jwt session cookie app signing webhook shared");
    let says_secret = words_backwards(name).any(|word| word.eq_ignore_ascii_case(b"secret"));
    says_secret && words_backwards(name).all(|word| OWNERS.has(word))
}

fn is_password(form: Form, name: &[u8], value: &[u8]) -> bool {
    if SPACE.any(value) {
        return form != Form::Loose && is_passphrase(value);
    }
    if is_code(value) || echoes_name(name, value) || !ALNUM.any(value) {
        return false;
    }
    let mixed = LETTER.any(value) && DIGIT.any(value);

    match form {
        _ if !value.is_ascii() => mixed && form != Form::Loose,
        Form::Loose => {
            let is_variable = value.contains(&b'_') && !looks_random(value) || value.contains(&b'/');
            value.len() >= MIN_PLAIN && mixed && !is_variable || is_drawn(value)
        }
        _ if mixed || has_symbol(value) || DIGIT.all(value) => true,
        // `PASS` is also the opposite of `FAIL`.
        _ if name.eq_ignore_ascii_case(b"pass") => is_drawn(value),
        _ if value.len() == MIN_PASSWORD => false,
        Form::Setting => {
            let is_word = const { LOWER.and("-") }.all(value)
                || const { LOWER.and("_") }.all(value) && !is_variable(value)
                || !LOWER.any(name) && LETTER.all(value) && !is_type(value);
            let is_shuffled = value.len() >= MIN_TOKEN
                && LETTER.all(value)
                && has_shuffled_case(value)
                && looks_random(value);
            value.len() >= MIN_PLAIN && is_word || is_shuffled || is_drawn(value)
        }
        // One capitalised word is a label, in some language.
        Form::Quoted => !(value[0].is_ascii_uppercase() && const { LOWER.and(":.") }.all(&value[1..])),
    }
}

/// Whether a value in snake case has one of the words that programmers name things with.
fn is_variable(value: &[u8]) -> bool {
    static WORDS: WordList = WordList::new(
        "arg args argv env var val data raw new old get user db admin conf cfg opt opts param str text hash name file \
         path tmp temp entry item line t type from to is has clean decoded encoded stored given provided",
    );
    value.starts_with(b"_") || words_backwards(value).any(|word| WORDS.has(word) || COMMON.has(word))
}

fn is_type(value: &[u8]) -> bool {
    static TYPES: WordList = WordList::new("str string bytes type field final optional any");
    words_backwards(value).any(|word| TYPES.has(word) || credential_word(word, None).is_some())
}

fn has_symbol(value: &[u8]) -> bool {
    const { ByteSet::of("!@#$%^&*") }.any(value) && LETTER.any(value)
}

/// Words with no grammar between them. A sentence about a password has some.
fn is_passphrase(value: &[u8]) -> bool {
    static GRAMMAR: WordList = WordList::new(
        "a an the is are was be been not no of to for in on at by with from or and if as it its this that your \
         you must should can cannot will may please enter password passwords passphrase required invalid string \
         str none optional used use when de la le du des el der die das und di da do",
    );
    let words = || value.split(|&byte| byte == b' ');
    let is_pair = words().all(|word| word.len() >= 3 && !COMMON.has(word));
    let plain = (is_pair || words().count() >= 3)
        && words().all(|word| word.len() >= 2 && LOWER.all(word) || DIGIT.all(word))
        && words().filter(|word| LOWER.any(word)).count() >= 2;
    let spiced = words().any(|word| DIGIT.any(word) && LETTER.count(word) >= 2)
        && const { ALNUM.and(" !@#$&*?") }.all(value);
    (plain || spiced || is_jumbled_phrase(value)) && !words().any(|word| GRAMMAR.has(word))
}

/// Spaces among digits and the symbols of a generated password. A message's `%1$s` and `{0}` are neither.
fn is_jumbled_phrase(value: &[u8]) -> bool {
    let kinds = b"!@#$^&*~|{[".iter().filter(|symbol| value.contains(symbol)).count();
    let has_slot = value.windows(3).any(|three| {
        matches!(three, [b'{', b'0'..=b'9', b'}'] | [b'%', b'0'..=b'9', b'$'] | [b' ', b'$', b'0'..=b'9'])
    });
    let has_operator = contains(value, "&&") || contains(value, "||");
    kinds >= 2
        && DIGIT.any(value)
        && LETTER.any(value)
        && value.is_ascii()
        && SPACE.count(value) <= 5
        && !has_slot
        && !has_operator
        && !is_code(value)
}

/// Whether `value` is itself a name for a credential: `db_password`, `newPassword`, `password2`.
fn echoes_name(name: &[u8], value: &[u8]) -> bool {
    if !IDENTIFIER.all(value) || DIGIT.count(value) > 1 || is_drawn(value) {
        return false;
    }
    let within = |part, whole| {
        words_backwards(part).all(|word| words_backwards(whole).any(|other| other.eq_ignore_ascii_case(word)))
    };
    let is_compound = words_backwards(value).nth(1).is_some();
    let is_spelt_as_name = !ALNUM.all(value) || value[0].is_ascii_lowercase();
    let is_constant = value.contains(&b'_') && !LOWER.any(value);
    within(value, name)
        || is_constant
        || words_backwards(name).nth(1).is_some() && within(name, value)
        || is_compound
            && is_spelt_as_name
            && words_backwards(value).any(|word| credential_word(word, None).is_some())
}
