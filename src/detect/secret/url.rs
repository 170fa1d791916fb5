//! Logins inside URLs and connection strings. The scheme, host, port and path stay readable.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::judge::{Form, is_credential};
use super::name::Strength;
use super::stand_in::{is_placeholder, is_reference};
use crate::detect::Finding;
use crate::detect::bytes::{
    ALNUM, ByteSet, DIGIT, SPACE, WORD, ahead, behind, ends_with_any, starts_with_any,
};
use crate::detect::rule::General;
use crate::detect::words::{WordList, words_backwards};

/// The user in the URL of shim's own proxy, whose password is good for one run on this machine.
pub const PROXY_USER: &str = "shim";

const MAX_SCHEME: usize = 32;
/// Some registries take a signed token of this size as the password.
const MAX_LOGIN: usize = 2048;
const MAX_TYPED_LOGIN: usize = 128;
const IN_URL: ByteSet = SPACE.and("\"'`\\").complement();

static DATABASES: WordList = WordList::new(
    "postgres postgresql pgsql postgis mysql mysqlx mariadb mongodb mongo redis rediss valkey amqp amqps mssql \
     sqlserver oracle db cockroachdb cockroach clickhouse cassandra couchbase couchbases couchdb neo bolt snowflake \
     redshift trino presto influxdb elasticsearch memcached nats kafka jdbc odbc rethinkdb libsql",
);

/// Returns the logins of shim's own proxy, which are no findings.
pub fn find(text: &[u8], found: &mut Vec<Finding>) -> Vec<Range<usize>> {
    static SLASHES: LazyLock<Finder> = LazyLock::new(|| Finder::new("://"));
    let mut own = Vec::new();
    for colon in SLASHES.find_iter(text) {
        let Some(login) = login(text, colon + "://".len()) else { continue };
        let scheme = &text[const { WORD.and("+:") }.start_within(text, colon, MAX_SCHEME)..colon];
        if text[login.end..].starts_with(b"@sha256:") {
            // An image's tag and digest.
        } else if is_own_proxy(text, &login) {
            own.push(login);
        } else {
            found.extend(judge(text, login, b':', words_backwards(scheme).any(|word| DATABASES.has(word))));
        }
    }
    found.extend(memchr::memchr_iter(b'@', text).filter_map(|at| without_scheme(text, at)));
    own
}

/// What stands between `://` and the `@` before the host. People leave `@`, `#` and `/` unescaped in it.
fn login(text: &[u8], start: usize) -> Option<Range<usize>> {
    let authority =
        &text[start..const { SPACE.and("\"'`\\/").complement() }.end_within(text, start, MAX_LOGIN)];
    let first_colon = memchr::memchr(b':', authority);
    if let Some(first) = memchr::memchr(b'@', authority) {
        let in_query =
            const { ByteSet::of("?#,") }.any(&authority[..first_colon.unwrap_or(first).min(first)]);
        let host_end = const { ByteSet::of("?,;)>").complement() }.end(authority, first);
        return memchr::memrchr(b'@', &authority[..host_end])
            .filter(|_| !in_query)
            .map(|last| start..start + last);
    }
    let after_colon = &authority[first_colon? + 1..];
    let is_port = DIGIT.at(after_colon, 0) && !ALNUM.at(after_colon, DIGIT.end(after_colon, 0));
    if is_port || after_colon.is_empty() || authority[0] == b'[' {
        return None;
    }
    let rest = &text[start..IN_URL.end_within(text, start, MAX_TYPED_LOGIN)];
    let login = &rest[..memchr::memchr(b'@', rest)?];
    const { ALNUM.and(":/+=_-.") }.all(login).then(|| start..start + login.len())
}

fn is_own_proxy(text: &[u8], login: &Range<usize>) -> bool {
    let user = text[login.clone()].split(|&byte| byte == b':').next();
    user == Some(PROXY_USER.as_bytes())
        && text[..login.start].ends_with(b"http://")
        && starts_with_any(&text[login.end..], &["@127.0.0.1:", "@localhost:", "@[::1]:"])
}

fn judge(text: &[u8], login: Range<usize>, separator: u8, is_database: bool) -> Option<Finding> {
    static STAND_INS: WordList = WordList::new(
        "password passphrase passwd pass pwd pw secret token key apikey api_key mypassword mypass p b bar x x-oauth-basic port",
    );
    let user_end = memchr::memchr(separator, &text[login.clone()]).map_or(login.end, |at| login.start + at);
    let (user, password) = (login.start..user_end, login.end.min(user_end + 1)..login.end);
    let written = &text[password.clone()];
    let is_constant = written.contains(&b'_') && !written.iter().any(u8::is_ascii_lowercase);
    let is_slot = is_constant
        || text[user.clone()].ends_with(b"[")
        || is_reference(written)
        || const { ByteSet::of("{[(<") }.at(written, 0);
    let is_stand_in = is_slot || STAND_INS.has(written) || is_placeholder(written);
    let is_real = written.len() >= 3 && !is_stand_in;
    let user_is_token = is_credential(Strength::Hint, Form::Quoted, b"", &text[user.clone()]);
    match (is_real, user_is_token) {
        (true, _) if is_database => Some(Finding::new(General::DatabaseUrl, login)),
        (true, true) => Some(Finding::new(General::UrlCredential, login)),
        (true, false) => Some(Finding::new(General::UrlCredential, password)),
        (false, true) => Some(Finding::new(General::UrlCredential, user)),
        (false, false) => None,
    }
}

/// Go's `user:password@tcp(host)` and Oracle's `jdbc:oracle:thin:user/password@host`.
fn without_scheme(text: &[u8], at: usize) -> Option<Finding> {
    if !const { WORD.and("!#$%*") }.before(text, at) {
        return None;
    }
    if starts_with_any(ahead(text, at, 8), &["@tcp(", "@unix("]) {
        let start = const { SPACE.and("\"'`\\=(/").complement() }.start_within(text, at, MAX_TYPED_LOGIN);
        return judge(text, start..at, b':', true);
    }
    let start = const { WORD.and("!#$%*/-") }.start_within(text, at, MAX_TYPED_LOGIN);
    let is_oracle = ends_with_any(behind(text, start, 16), &["oracle:thin:", "oracle:oci:", "sqlplus "]);
    judge(text, Some(start..at).filter(|_| is_oracle)?, b'/', true)
}
