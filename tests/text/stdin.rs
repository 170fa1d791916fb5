//! `shim scan` and `shim redact` on stdin.

use std::fs::File;

use serde_json::json;

use crate::support::fakes;
use crate::support::sandbox::{SHIM, Sandbox};

#[test]
fn the_same_value_gets_the_same_placeholder() {
    let (iban, other) = (fakes::iban(1), fakes::iban(2));
    let text = format!("{iban} {other} {} {}\n", fakes::spaced(&iban), fakes::database_url(1));
    let ran = Sandbox::new().shim_with_input(&["redact"], text);
    assert_eq!(ran.stdout, "<IBAN_1> <IBAN_2> <IBAN_1> postgres://<DB_URI_1>@db.internal:5432/shop\n");
    assert_eq!((ran.code, &*ran.stderr), (0, ""));
}

#[test]
fn every_other_byte_comes_back_from_input_of_several_windows() {
    let sandbox = Sandbox::new();
    let filler = b"caf\xe9 \xff\0 \r\n plain words, and then some more of them ".repeat(20_000);
    let around = |middle: &str| [&filler[..], middle.as_bytes(), b" ", &filler, middle.as_bytes()].concat();
    let input = File::open(sandbox.write("in", around(&fakes::github_token(1)))).unwrap();
    let output = sandbox.command(SHIM).arg("redact").stdin(input).output().unwrap();
    assert!(output.stdout == around("<SECRET_1>"));
}

#[test]
fn scan_counts_without_showing_and_its_exit_says_what_it_found() {
    let sandbox = Sandbox::new();
    let text = format!("{} {} {}", fakes::email(1), fakes::email(2), fakes::card(1));
    let ran = sandbox.shim_with_input(&["scan"], &text);
    assert_eq!(
        (ran.code, &*ran.stdout),
        (1, "WARN Found EMAIL: 2, CREDIT_CARD: 1. `shim redact` masks them.\n")
    );
    assert_eq!(sandbox.shim_with_input(&["scan", "--fail-on", "high"], &text).code, 0);
    let counts = json!({"EMAIL": 2, "CREDIT_CARD": 1});
    for command in ["scan", "redact"] {
        let document = sandbox.shim_with_input(&[command, "--json"], &text).json();
        assert_eq!(
            document,
            json!({"schema_version": 1, "command": command, "status": "findings", "counts": counts})
        );
    }
    let clean = sandbox.shim_with_input(&["scan", "--json"], "");
    assert_eq!((clean.code, &clean.json()["status"]), (0, &json!("safe")));
}

#[test]
fn a_placeholder_in_the_input_is_not_given_to_another_value() {
    let ran = Sandbox::new().shim_with_input(&["redact"], format!("{} <EMAIL_1>", fakes::email(1)));
    assert_eq!(ran.stdout, "<EMAIL_2> <EMAIL_1>");
}

#[test]
fn an_ignore_comment_does_not_switch_masking_off() {
    let ran =
        Sandbox::new().shim_with_input(&["redact"], format!("{} # shim-ignore", fakes::github_token(1)));
    assert_eq!(ran.stdout, "<SECRET_1> # shim-ignore");
}

#[test]
fn broken_settings_exit_2_and_let_nothing_through() {
    let sandbox = Sandbox::new();
    sandbox.write("~/.config/shim/config.toml", "# mine\nledgr = true\n");
    for command in ["scan", "redact"] {
        let ran = sandbox.shim_with_input(&[command], fakes::email(1));
        assert_eq!((ran.code, &*ran.stdout), (2, ""));
        assert!(ran.stderr.contains("`ledgr`"), "{ran:?}");
    }
}
