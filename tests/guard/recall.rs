//! What was found once stays known.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::guard::events::{call, result};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

#[test]
fn a_credential_that_was_masked_is_masked_again_with_no_name_beside_it() {
    let (sandbox, password) = (Sandbox::new(), fakes::password(1));
    assert_eq!(sandbox.seen(&password), password, "nothing marks it yet");
    assert_eq!(sandbox.seen(&format!(r#"{{"password":"{password}"}}"#)), r#"{"password":"<SECRET_1>"}"#);
    for shape in ["{}\n", "It is {} now", "   7\t{}", "['{}', 1]", "\"{}\""] {
        assert_eq!(sandbox.seen(&shape.replace("{}", &password)), shape.replace("{}", "<SECRET_1>"));
    }
    let other = fakes::password(2);
    assert_eq!(sandbox.seen(&other), other);
    for file in sandbox.state_files() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(&password));
    }
}

#[test]
fn a_credential_is_masked_again_whatever_touches_it() {
    for password in [fakes::opaque(1, 12), format!("{}@.#/!7", fakes::opaque(2, 8))] {
        let sandbox = Sandbox::new();
        sandbox.seen(&format!(r#"{{"password":"{password}"}}"#));
        for shape in
            ["+{}", "-p{}", "X={}", "f.txt:3:{}", "a\\n{}\\n", "**{}**", "│{}│", "{}ada", "u:{}@h", "{}^M$"]
        {
            assert_eq!(sandbox.seen(&shape.replace("{}", &password)), shape.replace("{}", "<SECRET_1>"));
        }
        assert!(!sandbox.seen(&format!("\x1b[31m{password}\x1b[0m")).contains(&password));
    }
}

#[test]
fn a_credential_is_masked_again_out_of_its_url_or_string_and_into_or_out_of_base64() {
    let [first, second, third] = [1, 2, 3].map(|seed| fakes::opaque(seed, 14));
    let encoded = |text: &str| BASE64_STANDARD.encode(text);
    for (named, bare) in [
        (format!("postgres://app:{first}@db/shop"), first.clone()),
        (format!("postgres://app:p%40{first}@db/shop"), format!("p@{first}")),
        (format!("postgres://app:p%40{first}@db/shop"), format!("p%40{first}")),
        (format!(r#"{{"password": "a\"b\\K{first}"}}"#), format!(r#"a"b\K{first}"#)),
        (format!("password: {second}"), encoded(&second)),
        (format!("password: {second}"), encoded(&format!("{second}\n"))),
        (format!("kind: Secret\ndata:\n  password: {}\n", encoded(&third)), third.clone()),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.seen(&bare), bare);
        sandbox.seen(&named);
        assert!(sandbox.seen(&bare).starts_with("<SECRET_"), "{named}");
    }
}

#[test]
fn a_long_piece_of_a_value_from_the_env_file_is_masked() {
    let (sandbox, value) = (Sandbox::new(), fakes::opaque(1, 64));
    sandbox.write(".env", format!("APP_SECRET={value}\n"));
    for piece in [&value[15..], &value[..32], &value[9..50]] {
        let seen = sandbox.seen(&format!("- {piece}\n"));
        assert!(seen.starts_with("- <SECRET_") && seen.ends_with(">\n"), "{seen}");
    }
    assert_eq!(sandbox.seen(&value[..20]), value[..20]);
}

#[test]
fn ids_of_documents_and_names_of_hashers_are_left_alone() {
    let id = fakes::opaque(2, 27);
    let text = format!(
        "{{\"doc_token\": \"{id}\", \"folder_token\": \"{id}\", \"file_token\": \"{id}\"}}\n\
         PASSWORD_HASHERS = [\"django.contrib.auth.hashers.PBKDF2SHA1PasswordHasher\"]\n"
    );
    assert_eq!(Sandbox::new().seen(&text), text);
}

#[test]
fn a_key_or_token_whose_name_only_looks_like_a_documents_is_masked() {
    for name in ["NODE_TOKEN", "WIKI_TOKEN", "FILE_KEY", "node_key"] {
        let seen = Sandbox::new().seen(&format!("{name}={}", fakes::opaque(3, 32)));
        assert_eq!(seen, format!("{name}=<SECRET_1>"));
    }
}

#[test]
fn a_long_piece_of_a_credential_that_was_masked_is_masked() {
    let (sandbox, value) = (Sandbox::new(), fakes::opaque(4, 64));
    assert_eq!(sandbox.seen(&value[15..]), value[15..], "nothing marks it yet");
    sandbox.seen(&format!(r#"{{"client_secret":"{value}"}}"#));
    for piece in [&value[15..], &value[..32], &value[9..41]] {
        let seen = sandbox.seen(&format!("{piece}\"}}\n"));
        assert!(seen.starts_with("<SECRET_") && seen.ends_with(">\"}\n"), "{seen}");
    }
    assert_eq!(sandbox.seen(&format!("{value}.")), "<SECRET_1>.");
    assert_eq!(sandbox.seen(&fakes::opaque(5, 49)), fakes::opaque(5, 49));
}

#[test]
fn a_value_that_the_model_wrote_is_left_alone_on_the_way_back() {
    let sandbox = Sandbox::new();
    let text = format!("KEY={}\nOWNER={}\n", fakes::github_token(1), fakes::email(1));
    sandbox.claude(&call("Write", json!({ "file_path": "fixture.conf", "content": text })));
    assert_eq!(sandbox.seen(&format!("{text}{}", fakes::github_token(2))), format!("{text}<SECRET_1>"));
}

#[test]
fn the_model_is_told_why_a_search_for_a_placeholder_finds_nothing() {
    let sandbox = Sandbox::new();
    let searches = [
        ("Bash", json!({ "command": "grep -r '<EMAIL_1>' ." })),
        ("Grep", json!({ "pattern": "<EMAIL_1>" })),
    ];
    let searches = searches.map(|(tool, input)| result(tool, input, json!({ "stdout": "" })));
    assert!(sandbox.claude(&searches[0]).is_null(), "it is only text so far");
    sandbox.seen(&fakes::email(1));
    for search in searches {
        let note = sandbox.claude(&search)["hookSpecificOutput"]["additionalContext"].to_string();
        assert!(note.contains("<EMAIL_1> is shim's placeholder"), "{note}");
    }
}

#[test]
fn a_command_that_only_prints_a_file_is_judged_by_that_files_name() {
    let (sandbox, value) = (Sandbox::new(), fakes::opaque(6, 32));
    let answer =
        |command| sandbox.claude(&result("Bash", json!({ "command": command }), json!({ "stdout": value })));
    assert!(answer("cat notes.txt").is_null());
    assert_eq!(
        answer("cat secrets/db_password.txt")["hookSpecificOutput"]["updatedToolOutput"]["stdout"],
        "<SECRET_1>"
    );
}
