//! `shim scan PATH…` and `shim scan --staged`.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::sandbox::{Ran, Sandbox};

pub fn places(ran: &Ran) -> Vec<String> {
    let place = |found: &Value| format!("{}:{}", found["path"].as_str().unwrap(), found["line"]);
    ran.json()["findings"].as_array().unwrap().iter().map(place).collect()
}

fn git(sandbox: &Sandbox, arguments: &[&str]) {
    assert!(sandbox.command("git").args(arguments).output().unwrap().status.success());
}

#[test]
fn findings_are_listed_worst_first_with_what_was_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", format!("A=1\r\nDB_PASSWORD={}\r\n", fakes::password(1)));
    sandbox.write("src/a.py", format!("# {}\n\nGH = '{}'\n", fakes::email(1), fakes::github_token(1)));
    sandbox.write(".gitignore", "build/\n");
    sandbox.write("build/out.js", fakes::github_token(2));
    sandbox.write("logo.png", format!("\0{}", fakes::github_token(3)));
    let ran = sandbox.shim(&["scan", "."]);
    let listing = "critical  github-token  src/a.py:3\nhigh      assignment    .env:2\nlow       email         src/a.py:1\n\n\
        Skipped 1 ignored path (build). --no-ignore scans them.\nSkipped 1 binary file (logo.png).\nFAIL 3 findings in 3 files";
    assert!(ran.code == 1 && ran.stdout.starts_with(listing), "{}", ran.stdout);
    assert!(
        places(&sandbox.shim(&["scan", ".", "--no-ignore", "--json"])).contains(&"build/out.js:1".into())
    );
    assert_eq!(places(&sandbox.shim(&["scan", "build/out.js", "--json"])), ["build/out.js:1"]);
}

#[test]
fn personal_data_fails_a_scan_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", fakes::iban(1));
    assert_eq!(sandbox.shim(&["scan", "."]).code, 0);
    assert_eq!(sandbox.shim(&["scan", ".", "--fail-on", "medium"]).code, 1);
    sandbox.write("shim.toml", "[scan]\nfail_on = \"low\"\n");
    assert_eq!(sandbox.shim(&["scan", "a.csv"]).code, 1);
    assert_eq!(sandbox.shim(&["scan", ".", "--fail-on", "never"]).code, 0);
}

#[test]
fn a_file_that_is_named_twice_is_scanned_once() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", fakes::github_token(1));
    assert_eq!(
        places(&sandbox.shim(&["scan", "--json", ".", "src", "./src/a", "src/../src/a"])),
        ["src/a:1"]
    );
}

#[test]
fn a_comment_suppresses_its_line_or_the_next_and_is_counted() {
    let sandbox = Sandbox::new();
    let lines = [
        "KEY # shim-ignore",
        "// shim-ignore-next-line github-token -- a fixture",
        "KEY",
        "KEY",
        "KEY <!-- shim-ignore [email, SECRET] -->",
        "KEY # shim-ignore email",
        "KEY shim-ignore",
    ];
    sandbox.write("a", lines.join("\n").replace("KEY", &fakes::github_token(1)));
    let ran = sandbox.shim(&["scan", "a", "--json"]);
    assert_eq!(
        (places(&ran), &ran.json()["suppressed"]),
        (["a:4", "a:6", "a:7"].map(String::from).to_vec(), &json!(3))
    );
}

#[test]
fn lines_are_right_in_a_long_file_and_in_utf16() {
    let sandbox = Sandbox::new();
    let token = fakes::github_token(1);
    sandbox.write("long", format!("{}{token}\n", "an ordinary line of a log\n".repeat(90_000)));
    sandbox.write(
        "wide",
        format!("\u{feff}a\r\n{token}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(places(&sandbox.shim(&["scan", ".", "--json"])), ["long:90001", "wide:2"]);
}

#[cfg(unix)]
#[test]
fn what_cannot_be_read_exits_2_and_the_rest_is_still_scanned() {
    let sandbox = Sandbox::new();
    sandbox.write("a", fakes::github_token(1));
    for (target, link) in [("self", "self"), (".", "up"), ("a", "fine")] {
        std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
    }
    let ran = sandbox.shim(&["scan", ".", "gone", "--json"]);
    let document = ran.json();
    assert_eq!((ran.code, &document["status"], places(&ran)), (2, &json!("error"), vec!["a:1".to_owned()]));
    let codes: Vec<_> =
        document["errors"].as_array().unwrap().iter().map(|failure| &failure["code"]).collect();
    assert_eq!(codes, ["PATH_UNREADABLE", "SYMLINK_LOOP", "SYMLINK_LOOP"]);
    assert_eq!(document["skipped"]["symlink"]["paths"], json!(["fine"]));
}

#[cfg(unix)]
#[test]
fn a_files_name_can_neither_steer_the_terminal_nor_show_a_value() {
    let sandbox = Sandbox::new();
    let token = fakes::github_token(1);
    sandbox.write(&format!("\x1b[2J {token}"), &token);
    assert!(
        sandbox.shim(&["scan", "."]).stdout.starts_with("critical  github-token  \\u{1b}[2J <SECRET>:1\n")
    );
}

#[test]
fn staged_scans_the_index_and_not_the_working_copy() {
    let sandbox = Sandbox::new();
    git(&sandbox, &["init", "-q"]);
    assert_eq!(sandbox.shim(&["scan", "--staged"]).code, 0);
    sandbox.write("a.bin", b"\0".repeat(20_000));
    sandbox.write("dir/ö b.txt", format!("\n{}", fakes::github_token(1)));
    git(&sandbox, &["add", "."]);
    sandbox.write("dir/ö b.txt", "clean");
    sandbox.write("untracked", fakes::github_token(2));
    let ran = sandbox.shim(&["scan", "--staged", "--json"]);
    assert_eq!((ran.code, places(&ran)), (1, vec!["dir/ö b.txt:2".to_owned()]));
    git(&sandbox, &["add", "dir"]);
    assert_eq!(sandbox.shim(&["scan", "--staged"]).code, 0);
}

#[test]
fn staged_outside_a_repository_is_an_error() {
    let ran = Sandbox::new().shim(&["scan", "--staged", "--json"]);
    assert_eq!((ran.code, &ran.json()["code"]), (2, &json!("NOT_A_REPOSITORY")));
}

#[test]
fn sarif_names_the_rule_and_the_place_and_holds_no_value() {
    let sandbox = Sandbox::new();
    let token = fakes::github_token(1);
    sandbox.write("a b/c.txt", format!("\n{token}"));
    let ran = sandbox.shim(&["scan", ".", "gone", "--sarif"]);
    let run = &ran.json()["runs"][0];
    let place = json!({"artifactLocation": {"uri": "a%20b/c.txt"}, "region": {"startLine": 2}});
    assert_eq!(run["results"][0]["locations"][0]["physicalLocation"], place);
    assert_eq!([&run["results"][0]["ruleId"], &run["tool"]["driver"]["rules"][0]["id"]], ["github-token"; 2]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert!(!ran.stdout.contains(&token));
}

#[test]
fn the_size_scanned_is_written_as_in_a_report() {
    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "word\n".repeat(300));
    assert_eq!(sandbox.shim(&["scan", "notes.txt"]).stdout, "PASS Nothing found in 1 file (1.5 KB).\n");
}
