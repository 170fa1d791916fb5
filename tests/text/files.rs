//! What a file's name adds to its content, and which values are set aside for examples.

use std::path::Path;

use serde_json::json;
use shim_cli::detect::{Detector, is_reserved};

use crate::guard::events::result;
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

fn values<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let detector = Detector::default().with_root(Path::new("/home/test/shop"));
    let found = detector.scan_file(&Path::new("/home/test/shop").join(path), text.as_bytes());
    found.into_iter().map(|finding| &text[finding.span]).collect()
}

#[test]
fn a_value_alone_in_a_file_named_for_it_is_found_however_it_is_saved_or_shown() {
    let hex = fakes::from_alphabet(1, "0123456789abcdef", 32);
    for (path, value) in [
        ("config/master.key", hex.as_str()),
        ("config/credentials/production.key", &hex),
        ("secrets/db_password.txt", &fakes::password(1)),
        ("secrets/db_password.txt", "green tractor 42"),
        ("run/secrets/stripe", &fakes::opaque(1, 24)),
        (".vault_pass", "tulipgarden"),
        ("deploy/API_TOKEN", &fakes::opaque(2, 40)),
        ("jwt.secret", &format!("{}=", fakes::opaque(3, 43))),
        (".erlang.cookie", &fakes::opaque(4, 20)),
    ] {
        for shown in [
            "@",
            "@\n",
            "\u{feff}@\r\n\r\n",
            "     1\t@\n     2\t",
            "1→@",
            "1. @\n",
            "<file>\n1: @\n\n(End of file)",
        ] {
            assert_eq!(values(path, &shown.replace('@', value)), [value], "{path} {shown:?}");
        }
    }
}

#[test]
fn other_files_and_stand_ins_are_left_alone() {
    let random = fakes::opaque(1, 32);
    for (path, text) in [
        ("REVISION", random.as_str()),
        ("keys/public.key", &random),
        ("secrets/client_id.txt", &random),
        ("src/password.py", "tulipgarden"),
        ("secrets/db_user.txt", "shopkeeper"),
        ("secrets/db_password.txt", "changeme\n"),
        ("common-password.txt", "dragon12\nmonkey\nsunshine\n"),
    ] {
        assert_eq!(values(path, text), [""; 0], "{path}");
    }
    assert_eq!(values("secret.txt", &format!("API_KEY={random}\n")), [random]);
}

#[test]
fn a_made_up_password_passes_only_in_a_test_and_a_likely_one_nowhere() {
    let line = |value: &str| format!("login(password=\"{value}\")");
    let hash = format!("md5$seasalt${}", fakes::from_alphabet(1, "0123456789abcdef", 32));
    for value in ["swordfish", "password123", "user-1", "Secret123!", &hash] {
        for test in
            ["tests/views.py", "app/test_views.py", "a/login.spec.ts", "LoginTest.java", "fixtures/a.json"]
        {
            assert_eq!(values(test, &line(value)), [""; 0], "{test}");
        }
        for other in ["app/settings.py", "tests/.env", "tests/staging.yml", "contest.py"] {
            assert_eq!(values(other, &line(value)), [value], "{other}");
        }
    }
    let drawn = (0..200).flat_map(|seed| [fakes::password(seed), fakes::opaque(seed, 16)]);
    for value in drawn.chain(["Winter2031!".into(), fakes::github_token(1)]) {
        assert_eq!(values("tests/views.py", &line(&value)), [&value]);
    }
}

#[test]
fn a_made_up_address_passes_only_in_a_test() {
    let text = format!("editor@email.com no@no.no alice@example.org {}", fakes::email(1));
    assert_eq!(values("tests/views.py", &text), ["alice@example.org", &fakes::email(1)]);
    assert_eq!(values("app/views.py", &text).len(), 4);
}

#[test]
fn reserved_names_and_numbers_are_found_and_known_as_such() {
    let verdicts = |text: &str| -> Vec<_> {
        let found = Detector::default().scan(text.as_bytes());
        found.iter().map(|finding| is_reserved(finding, text.as_bytes())).collect()
    };
    for reserved in [
        "alice@example.org",
        "Bob@Mail.Example.COM",
        "ada@shop.test",
        "from 192.0.2.7",
        "from 203.0.113.9",
        "2001:db8:85a3::7334",
        "+1 (212) 555-0188",
        "+44 7700 900123",
        "4242 4242 4242 4242",
        "DE89 3704 0044 0532 0130 00",
        "00:00:5e:00:53:af",
    ] {
        assert_eq!(verdicts(reserved), [true], "{reserved}");
    }
    for real in [
        "alice@example.org.uk",
        "alice@myexample.com",
        "from 203.0.114.9",
        "+1 (212) 555-0288",
        "+90 532 555 01 23",
        &fakes::card(1),
    ] {
        assert_eq!(verdicts(real), [false], "{real}");
    }
}

#[test]
fn hooks_go_by_the_files_name_and_leave_reserved_names_in_results() {
    let (sandbox, password) = (Sandbox::new(), fakes::password(1));
    let response = json!({ "type": "update", "file": { "content": format!("{password}\n") } });
    let answer = sandbox.claude(&result("Read", json!({ "file_path": "secrets/db_password.txt" }), response));
    let masked = json!({ "type": "update", "file": { "content": "<SECRET_1>\n" } });
    assert_eq!(answer["hookSpecificOutput"]["updatedToolOutput"], masked);
    let text = format!("alice@example.org {}", fakes::email(1));
    assert_eq!(sandbox.seen(&text), "alice@example.org <EMAIL_1>");
    assert_eq!(sandbox.shim_with_input(&["redact"], text).stdout, "<EMAIL_1> <EMAIL_2>");
}
