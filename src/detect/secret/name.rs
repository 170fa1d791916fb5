//! How strongly a name says that its value is a credential.

use crate::detect::bytes::ends_with_any;
use crate::detect::keywords::FOREIGN_PASSWORDS;
use crate::detect::words::{Lower, WordList, words_backwards};

/// The stronger the name, the less the value has to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// `key`, `session`: only a long random value counts.
    Hint,
    /// `token`, `stripe_key`: a random value counts.
    Token,
    /// `api_key`, `client_secret`: so does one that mixes letters and digits.
    Secret,
    /// `password`: so do plain words.
    Password,
}

/// After the credential word, these make the name one of something about it: `token_url`, `key_id`.
static ATTRIBUTES: WordList = WordList::new(
    "id ids uuid guid name names url uri urls endpoint host domain path file filename dir directory location type \
     types kind format length len size count limit max min index idx prefix suffix pattern regex re label title \
     text message msg hint placeholder prompt description error field param header column attr selector class \
     hash hashes hasher hashers digest sha shasum integrity reference checksum fingerprint thumbprint etag ref arn alias version algorithm alg method mode \
     policy provider expiry expires expiration ttl timeout time date at enabled required address addr public pub \
     commit revision rev nonce chars alphabet user username email account region scope issuer audience code",
);
/// After the credential word, these change nothing: `SECRET_KEY_BASE`, `password_prod`.
static NEUTRAL: WordList = WordList::new(
    "value val str string base b hex raw plain plaintext data prod production dev development staging stage test \
     live local old new v primary secondary default admin root db confirmation",
);
/// Before `key` or `token`, these say that it is no credential.
static HARMLESS: WordList = WordList::new(
    "public pub publishable site cache foreign sort partition row object idempotency dedup dedupe lookup index \
     map hash query routing translation storage registry host gpg pgp verify verification verifying page next \
     prev continuation pagination sync cursor csrf csrfmiddleware xsrf authenticity cancellation lock change client_request \
     socket websocket mon hot tur don hoc whis joc property tag group issue project resource asset item unique \
     natural sequence bucket schema recv li div tr td span",
);
/// Before `token` alone, these make it the id of a document. A `file_key` may well be a key.
static DOCUMENTS: WordList = WordList::new("doc document docx file folder sheet spreadsheet");
/// Before `key` or `token`, these say that it is one.
static SECRET_KINDS: WordList = WordList::new(
    "api secret access private priv auth app application client master encryption encrypt signing license licence \
     consumer subscription admin service account shared refresh bearer oauth bot personal deploy jwt hmac webhook \
     security write ingest",
);
/// Anywhere before `password`, these make it the name of a message, a field or an action.
static WORDING: WordList = WordList::new(
    "invalid incorrect wrong bad missing empty weak forgot forgotten reset change update show hide toggle enter \
     confirm repeat retype is has use no need needs require requires ask err error msg label lbl btn icon title \
     field input type event action route url attr prop header param hashed encrypted",
);

pub fn strength(name: &[u8]) -> Option<Strength> {
    if !name.is_ascii() && ends_with_any(name, &FOREIGN_PASSWORDS) {
        return Some(Strength::Password);
    }
    let mut words = words_backwards(name);
    // Half of a pair, which vendors ask to keep as private as the other.
    if words
        .clone()
        .zip(["id", "key", "access"])
        .filter(|(word, wanted)| word.eq_ignore_ascii_case(wanted.as_bytes()))
        .count()
        == 3
    {
        return Some(Strength::Token);
    }
    let mut ceiling = Strength::Password;
    while let Some(word) = words.next() {
        if let Some(strength) = credential_word(word, words.clone().next()) {
            if strength < Strength::Secret
                && words.clone().take(2).any(|word| word.eq_ignore_ascii_case(b"public"))
            {
                return None;
            }
            if strength == Strength::Hint && ceiling < Strength::Password && !is_key_or_token(word) {
                return None;
            }
            // `KEY_PASSWORD` names a field as often as it unlocks a key, so plain words do not count.
            if words.clone().take(4).any(|word| word.eq_ignore_ascii_case(b"key")) {
                ceiling = ceiling.min(Strength::Secret);
            }
            let is_wording = strength >= Strength::Secret && words.take(4).any(|word| WORDING.has(word));
            return Some(strength.min(if is_wording { Strength::Token.min(ceiling) } else { ceiling }));
        }
        if ATTRIBUTES.has(word) || is_key_or_token(word) {
            return None;
        }
        if !NEUTRAL.has(word) {
            ceiling = if ceiling == Strength::Password { Strength::Token } else { Strength::Hint };
        }
    }
    None
}

/// Whether a name ends in a word for something that is fine to show, or says that it is public.
pub fn is_harmless(name: &[u8]) -> bool {
    words_backwards(name).next().is_some_and(is_attribute)
        || words_backwards(name).any(|word| HARMLESS.has(word))
}

pub fn is_attribute(word: &[u8]) -> bool {
    ATTRIBUTES.has(word)
}

pub fn is_key_or_token(word: &[u8]) -> bool {
    ends_with_any(&Lower::of(word), &["key", "keys", "token"])
}

/// What one word says, given the word before it.
pub fn credential_word(word: &[u8], previous: Option<&[u8]>) -> Option<Strength> {
    static PASSWORDS: WordList = WordList::new(
        "passphrase passcode passwort parola sifre senha contrasena dbpass userpass adminpass rootpass requirepass \
         storepass keypass sshpass bindpw rootpw masterauth mnemonic psk pswd psw pswrd passw passwrd pword passe \
         kennwort wachtwoord haslo clave",
    );
    static LOGINS: WordList = WordList::new(
        "db database user admin root smtp mail email ftp ssh sql mysql pg postgres redis mongo rabbitmq ldap proxy \
         auth login wifi default store",
    );
    static TOKENS: WordList = WordList::new(
        "auth authorization credential credentials creds salt pepper pat bearer passwords secrets",
    );
    static HINTS: WordList = WordList::new(
        "keys apikeys tokens api session sessionid jsessionid phpsessid cookie license licence authentication",
    );
    static PHRASES: WordList = WordList::new("pass seed recovery secret mnemonic backup");
    static SEEDS: WordList = WordList::new("totp otp mfa wallet");
    let word = Lower::of(word);
    let qualified = |head: &str, bare: Strength| {
        let glued = word.strip_suffix(head.as_bytes())?;
        Some(match Some(glued).filter(|glued| !glued.is_empty()).or(previous) {
            Some(qualifier) if HARMLESS.has(qualifier) => None,
            Some(qualifier) if head == "token" && DOCUMENTS.has(qualifier) => None,
            Some(qualifier) if SECRET_KINDS.has(qualifier) => Some(Strength::Secret),
            Some(_) => Some(Strength::Token),
            None => Some(bare),
        })
    };
    if let Some(strength) = qualified("key", Strength::Hint).or_else(|| qualified("token", Strength::Token)) {
        return strength;
    }
    match &*word {
        word if ends_with_any(word, &["password", "passwd", "pwd", "pswd"]) || PASSWORDS.has(word) => {
            Some(Strength::Password)
        }
        // A compiler has passes too.
        b"pass" | b"pw" if previous.is_none_or(|login| LOGINS.has(login)) => Some(Strength::Password),

        b"pass" | b"pw" => Some(Strength::Secret),
        b"keys" if previous.is_some_and(|qualifier| HARMLESS.has(qualifier)) => None,
        b"keys" | b"tokens" if previous.is_some_and(|kind| SECRET_KINDS.has(kind)) => Some(Strength::Token),
        b"phrase" if previous.is_some_and(|kind| PHRASES.has(kind)) => Some(Strength::Password),
        b"seed" if previous.is_some_and(|kind| SEEDS.has(kind)) => Some(Strength::Token),
        word if word.ends_with(b"secret") => Some(Strength::Secret),
        word if TOKENS.has(word) => Some(Strength::Token),
        word => HINTS.has(word).then_some(Strength::Hint),
    }
}
