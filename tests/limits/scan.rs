//! Scans and redaction take input of any size, and list only so much.

use crate::support::fakes;
use crate::support::sandbox::Sandbox;

#[test]
fn a_two_gigabyte_file_is_never_held() {
    let sandbox = Sandbox::new();
    sandbox.huge("big.log");
    sandbox.write("small.txt", fakes::github_token(1));
    let scan = sandbox.run_capped(&["scan", "--json", "."], "").json();
    assert_eq!([&scan["skipped"]["binary"]["count"], &scan["counts"]["SECRET"]], [1, 1]);
}

#[test]
fn a_line_of_many_windows_is_read_to_its_end() {
    let (sandbox, token) = (Sandbox::new(), fakes::github_token(1));
    let line = ". ".repeat(8 << 20);
    sandbox.write("one-line.log", format!("{line}{token}"));
    assert_eq!(sandbox.run_capped(&["scan", "--json", "."], "").json()["counts"]["SECRET"], 1);
    assert!(sandbox.run_capped(&["redact"], format!("{line}{token}")).stdout == line + "<SECRET_1>");
}

#[test]
fn findings_past_20_000_are_counted_and_cannot_crowd_out_a_credential() {
    let sandbox = Sandbox::new();
    let emails: String = (0..20_500).map(|seed| fakes::email(seed) + "\n").collect();
    sandbox.write("people.txt", emails + &fakes::github_token(1));
    let ran = sandbox.run_capped(&["scan", "--json", "."], "");
    let scan = ran.json();
    assert_eq!([&scan["counts"]["EMAIL"], &scan["unlisted"]], [20_500, 500]);
    assert!(ran.code == 1 && scan["findings"][0]["entity"] == "SECRET");
}

#[test]
fn openings_that_never_close_are_scanned_within_the_caps() {
    let openings = [
        "-----BEGIN PRIVATE KEY-----",
        "password=\"",
        "password = (",
        "a://a:",
        "a@",
        "a.",
        "\\",
        "%25",
        "&amp;",
        "1 ",
        "1:",
        "QUFB",
        "eyJ",
        "eyJa.",
        "ghp_",
        "mysql -p",
        "<password>",
        "\x1b[",
        "token,",
        "<SECRET_",
    ];
    let sandbox = Sandbox::new();
    for opening in openings {
        let ran = sandbox.run_capped(&["scan", "--json"], opening.repeat((256 << 10) / opening.len()));
        assert!(matches!(ran.code, 0 | 1), "{opening:?}: {}", ran.code);
    }
}
