//! Passwords that only their place gives away: after a program's short flag, piped into one, or in a login call.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::Regex;

use super::format::compile;
use super::judge::{Form, MAX_TYPED, is_credential};
use super::literal::{bare, quoted};
use super::name::Strength;
use crate::detect::Finding;
use crate::detect::bytes::{ByteSet, Cursor, QUOTE, ahead, contains, line_ahead, line_behind};
use crate::detect::rule::General;
use crate::detect::words::Lower;

/// A command is read this far, over continued lines.
const MAX_COMMAND: usize = 512;
const ARGUMENTS: &str = r"(?:[^\n|;&]|\\\r?\n)*?";
/// What `echo` and `printf` take before their text.
const FLAGS: &str = r#" +(?:-[ne]+ +|["']?%s(?:\\n)?["']? +)?"#;
const VALUE: &str = r#"("[^"\n]+"|'[^'\n]+'|[^\s"'`;|&-][^\s"'`;|&]*)"#;
const STRING: &str = r#"(?:"[^"\n]*"|'[^'\n]*')"#;

/// What a phrase needs when a string such as `"user:password"` comes straight after its name.
const LOGIN_STRING: &str = ":";

struct Phrase {
    /// How the name that starts the phrase ends, in lower case.
    names: &'static [&'static str],
    /// A test that spares compiling the pattern for a mere mention.
    needs: &'static str,
    /// What follows the name. Its one group is the password.
    pattern: &'static str,
    form: Form,
}

const fn phrase(
    names: &'static [&'static str],
    needs: &'static str,
    pattern: &'static str,
    form: Form,
) -> Phrase {
    Phrase { names, needs, pattern, form }
}

const PHRASES: [Phrase; 38] = [
    phrase(
        &["curl", "curl.exe"],
        "-u",
        r#"<args>\s(?:-u|--user)[ =]*["']?[^\s:"']*:([^\s"'`]+)"#,
        Form::Quoted,
    ),
    phrase(&["curl", "curl.exe"], "-u", r#"<args>\s(?:-u|--user)[ =]*["']?([\w-]{16,}):["'\s]"#, Form::Loose),
    phrase(&["mysql", "mysqldump", "mysqladmin", "mariadb"], " -p", r"<args>\s-p<value>", Form::Quoted),
    phrase(&["sshpass"], "-p", r"\s+-p\s*<value>", Form::Quoted),
    phrase(
        &["login", "mongo", "mongosh", "mongodump", "mongorestore", "-keychain"],
        " -p ",
        r" <args>\B-p +<value>",
        Form::Quoted,
    ),
    phrase(&["redis-cli"], " -a ", r"<args>\s-a +<value>", Form::Quoted),
    phrase(&["sqlcmd"], " -P", r"<args>\s-P *<value>", Form::Quoted),
    phrase(&["ldapsearch", "ldapadd", "ldapmodify"], " -w", r"<args>\s-w *<value>", Form::Quoted),
    phrase(&["htpasswd"], " -", r" +-\w*b\w* +(?:[^\s]*[./]\S* +)?\S+ +<value>", Form::Quoted),
    phrase(&["zip"], " -P ", r" <args>\B-P +<value>", Form::Quoted),
    phrase(&["openssl"], " -k ", r"<args>\s-k +<value>", Form::Quoted),
    phrase(&["openssl"], " pass:", r#"<args>\s-pass\w* +pass:([^\s"'`]+)"#, Form::Quoted),
    phrase(&["7z"], " -p", r"<args>\s-p<value>", Form::Quoted),
    phrase(&["net"], " use", r#" +(?:user +[^\s/]+|use <args>/user:\S+) +([^\s"'/*][^\s"']*)"#, Form::Loose),
    phrase(&["password"], " FOR ", r" +FOR +\S+ *= *(?:PASSWORD\()?(<string>)", Form::Quoted),
    phrase(&["login", "credentials", "creds"], " / ", r":? +[\w.@-]+ / <value>", Form::Loose),
    phrase(&["createhmac"], "(", r"\(\s*<string>\s*,\s*(<string>)", Form::Loose),
    phrase(
        &["hmac.new", "aes.new", "cookieparser", "bcrypt.hash", "bcrypt.hashsync", "bcrypt.hashpw"],
        "(",
        r"\(\s*b?(<string>)",
        Form::Loose,
    ),
    phrase(&["aes.encrypt", "aes.decrypt"], "(", r"\(\s*[\w$.]+\s*,\s*(<string>)", Form::Loose),
    phrase(&["smbclient"], "%", r#"<args>\s(?:-U|--user)[ =]*["']?[^\s%]+%([^\s"']+)"#, Form::Quoted),
    phrase(&["lftp"], "-u", r#"<args>\s-u *["']?[^\s,]+,([^\s"']+)"#, Form::Quoted),
    phrase(
        &["rabbitmqctl"],
        "_",
        r" +(?:add_user|change_password|authenticate_user) +\S+ +<value>",
        Form::Quoted,
    ),
    phrase(&["snmpwalk", "snmpget", "snmpset"], " -c ", r"<args>\s-c +<value>", Form::Loose),
    phrase(
        &["tacacs-server", "radius-server", "isakmp"],
        " key ",
        r"<args>\skey +(?:\d +)?<value>",
        Form::Loose,
    ),
    phrase(&["freerdp"], " /p:", r"<args>\s/p:<value>", Form::Quoted),
    phrase(&["wallet"], "0x", r#"\(\s*["'](0x[0-9a-fA-F]{64})["']"#, Form::Quoted),
    phrase(
        &["signwith", "x509certificate2", "keystore.load", "set_access_token"],
        "(",
        r"\(\s*(?:<string>|[\w$.]+)\s*,\s*(<string>)",
        Form::Loose,
    ),
    phrase(&["auth", "btoa"], LOGIN_STRING, r#" *[=:(] *["'][\w.@-]+:([^\s"':/]+)["']"#, Form::Loose),
    phrase(
        &["echo", "printf"],
        "base64",
        r#"<flags>["']?[\w.@-]+:([^\s"':/]+)["']? *\| *base64"#,
        Form::Loose,
    ),
    phrase(&["snmp-server"], "community", r" +community +<value>", Form::Quoted),
    phrase(
        &["echo", "printf"],
        "|",
        r#"<flags><value> *\| *(?:sudo +-\w*S|(?:sudo +)?(?:kinit|passwd|cryptsetup)\b|<args>(?:-(?:password|passphrase)-(?:stdin|fd)|--with-token| secrets? (?:set|create|put) ))"#,
        Form::Quoted,
    ),
    phrase(
        &["echo", "printf"],
        "chpasswd",
        r#"<flags>["']?[\w.${}-]+:([^\s"']+)["']? *\| *(?:sudo +)?chpasswd"#,
        Form::Quoted,
    ),
    phrase(
        &["jwt.sign", "jwt.verify", "jwt.encode", "jwt.decode"],
        "(",
        r"\(\s*(?:\{[^{}]*\}|[\w$.]+)\s*,\s*(<string>)",
        Form::Quoted,
    ),
    phrase(&["wifi.begin"], ",", r"\(\s*(?:<string>|\w+)\s*,\s*(<string>)", Form::Quoted),
    phrase(
        &["credential", "credentials", "basicauth"],
        ",",
        r"\(\s*[\w$.]+\s*,\s*(<string>)\s*\)",
        Form::Loose,
    ),
    phrase(
        &["identified"],
        " ",
        r#"(?i) +(?:with +\w+ +)?by +(?:password +)?('[^'\n]*'|"[^"\n]*\d[^"\n]*"|[a-z]\w*\d\w*)"#,
        Form::Quoted,
    ),
    phrase(&["securestring"], " ", r"(?i) +(?:-\w+ +)*(<string>)", Form::Quoted),
    phrase(
        &[
            "login",
            "auth",
            "credential",
            "credentials",
            "authenticate",
            "authentication",
            "connect",
            "connection",
            "mysqli",
            "pdo",
            "sequelize",
            "ftp",
            "create_superuser",
        ],
        ",",
        r"\s*=?\s*[(\[]\s*(?:(?:<string>|[\w$.]+)\s*,\s*(?:\d+\s*,\s*)?)?<string>\s*,\s*(<string>)\s*[,)\]]",
        Form::Loose,
    ),
];

pub fn find(text: &[u8], names: &[Range<usize>], found: &mut Vec<Finding>) {
    let mut read_to = [0; PHRASES.len()];
    for name in names.iter().filter(|name| const { ByteSet::of(" (=:") }.at(text, name.end)) {
        let word = Lower::of(&text[name.clone()]);
        if *word == *b"-p" {
            found.extend(after_user_flag(text, name).map(|span| Finding::new(General::Command, span)));
        }
        for (index, phrase) in PHRASES.iter().enumerate() {
            if name.start < read_to[index] || !phrase.names.iter().any(|end| word.ends_with(end.as_bytes())) {
                continue;
            }
            let rest = ahead(text, name.end, MAX_COMMAND);
            if !phrase.could_follow(rest) {
                continue;
            }
            match password(index, rest) {
                Some(span) => {
                    found.push(Finding::new(General::Command, name.end + span.start..name.end + span.end))
                }
                // The same program again before the command's end would only find the same nothing.
                None if phrase.pattern.trim_start().starts_with("<args>") => {
                    read_to[index] = name.end
                        + const { ByteSet::of("\n|;&").complement() }.end_within(rest, 0, MAX_COMMAND / 2);
                }
                None => {}
            }
        }
    }
}

/// `-u ada -p value`, which most programs that log in take.
fn after_user_flag(text: &[u8], flag: &Range<usize>) -> Option<Range<usize>> {
    let before = line_behind(text, flag.start, MAX_TYPED);
    let user_flag = before.trim_ascii_end().rsplit(|&byte| byte == b' ').nth(1)?;
    // MySQL asks for the password when `-p` stands alone, and what follows is a database.
    if !matches!(user_flag, b"-u" | b"-U" | b"--user" | b"--username") || contains(before, "mysql") {
        return None;
    }
    let cursor = Cursor { text, at: flag.end + 1 };
    let span = quoted(cursor).unwrap_or_else(|| bare(text, cursor.at));
    is_credential(Strength::Password, Form::Loose, b"", &text[span.clone()]).then_some(span)
}

impl Phrase {
    fn could_follow(&self, rest: &[u8]) -> bool {
        if self.needs == LOGIN_STRING {
            return QUOTE.any(ahead(rest, 0, " = '".len()))
                && contains(line_ahead(rest, 1, MAX_TYPED), self.needs);
        }
        if self.needs != "," {
            return memchr::memmem::find(rest, self.needs.as_bytes()).is_some();
        }
        let mut cursor = Cursor { text: rest, at: 0 };
        cursor.skip(&const { ByteSet::of(" =") }, 3);
        let arguments = &rest[..const { ByteSet::of(")").complement() }.end(rest, 0)];
        cursor.eat_any(&["(", "["]) && QUOTE.count(arguments) >= 2 && contains(arguments, self.needs)
    }
}

fn password(index: usize, rest: &[u8]) -> Option<Range<usize>> {
    static COMPILED: [OnceLock<Regex>; PHRASES.len()] = [const { OnceLock::new() }; PHRASES.len()];
    let phrase = &PHRASES[index];
    let regex = COMPILED[index].get_or_init(|| {
        let pattern = phrase
            .pattern
            .replace("<args>", ARGUMENTS)
            .replace("<flags>", FLAGS)
            .replace("<value>", VALUE)
            .replace("<string>", STRING);
        compile(&format!("^{pattern}"))
    });
    let mut span = regex.captures(rest)?.get(1)?.range();
    if span.len() > 1 && QUOTE.at(rest, span.start) {
        span = span.start + 1..span.end - 1;
    }
    is_credential(Strength::Password, phrase.form, b"", &rest[span.clone()]).then_some(span)
}
