use serde_json::json;

use crate::audit::transcripts::*;
use crate::support::fakes::github_token;
use crate::support::sandbox::Sandbox;

#[test]
fn a_torn_line_is_named_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    let path = claude(&sandbox, "one", &[user("hello"), user(github_token(1))]);
    let whole = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, whole.replacen('\n', "\n{\"type\":\"us\n\0\0\n", 1)).unwrap();
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!((code, &audit["status"], &audit["rotate"]), (2, &json!("partial"), &json!(["SECRET#1"])));
    let gap = &audit["gaps"][0];
    assert_eq!((&gap["reason"], &gap["line"], &gap["count"]), (&json!("torn"), &json!(2), &json!(2)));
    assert!(sandbox.shim(&["audit"]).stdout.contains("one.jsonl:2"));
}

#[test]
fn line_ends_blank_lines_and_a_byte_order_mark_change_nothing() {
    let sandbox = Sandbox::new();
    let path = claude(&sandbox, "one", &[user(github_token(1)), reply("a", says("x"), 3)]);
    let clean = audit(&sandbox, &[]).1;
    let saved = std::fs::read_to_string(&path).unwrap().trim_end().replace('\n', "\r\n\r\n");
    std::fs::write(&path, format!("\u{feff}{saved}")).unwrap();
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!((code, &audit["values"], &audit["exact"]), (1, &clean["values"], &clean["exact"]));
}

#[test]
fn a_file_in_another_format_or_a_damaged_archive_is_never_clean() {
    for (name, reason) in [("rollout.jsonl", "unknown_format"), ("rollout.jsonl.zst", "unreadable")] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("~/.codex/sessions/{name}"), "{\"role\":\"user\"}\n");
        let (code, audit) = audit(&sandbox, &[]);
        assert_eq!((code, &audit["gaps"][0]["reason"]), (2, &json!(reason)));
    }
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_and_a_dangling_one_are_named_and_the_rest_is_read() {
    let sandbox = Sandbox::new();
    let path = claude(&sandbox, "one", &[user(github_token(1))]);
    std::os::unix::fs::symlink("..", path.with_file_name("loop")).unwrap();
    std::os::unix::fs::symlink("gone", path.with_file_name("two.jsonl")).unwrap();
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!((code, &audit["scanned"]["skipped_files"], &audit["sessions"]), (2, &json!(2), &json!(1)));
    assert!(
        audit["gaps"].to_string().contains("slug/loop") && audit["gaps"].to_string().contains("two.jsonl")
    );
}

#[test]
fn the_clients_own_variables_say_where_to_look() {
    let sandbox = Sandbox::new();
    claude(&sandbox, "one", &[user(github_token(1))]);
    std::fs::rename(sandbox.path("~/.claude"), sandbox.path("~/moved")).unwrap();
    let nothing = sandbox.shim(&["audit"]);
    assert!(nothing.code == 1 && nothing.stderr.contains("CLAUDE_CONFIG_DIR"), "{nothing:?}");
    let mut command = sandbox.command(crate::support::sandbox::SHIM);
    command.arg("audit").env("CLAUDE_CONFIG_DIR", sandbox.path("~/moved"));
    assert!(crate::support::sandbox::run(&mut command, b"").stdout.contains("SECRET#1"));
}

#[test]
fn a_broken_policy_is_named_once_and_the_users_settings_hold() {
    let sandbox = Sandbox::new();
    sandbox.write("shim.toml", "not toml");
    claude(&sandbox, "one", &[user(github_token(1))]);
    claude(&sandbox, "two", &[user("hello")]);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!(
        (code, audit["warnings"].as_array().unwrap().len(), &audit["rotate"]),
        (1, 1, &json!(["SECRET#1"]))
    );
    assert!(sandbox.shim(&["audit"]).stdout.contains("shim.toml"));
}

#[test]
fn with_no_transcript_each_agent_and_its_variable_are_named() {
    let said = Sandbox::new().shim(&["audit"]).stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        said.contains("Claude Code or Codex") && said.contains("CLAUDE_CONFIG_DIR or CODEX_HOME"),
        "{said}"
    );
}
