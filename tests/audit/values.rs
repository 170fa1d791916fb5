use serde_json::json;

use crate::audit::transcripts::*;
use crate::support::fakes::{self, github_token};
use crate::support::sandbox::Sandbox;

#[test]
fn each_distinct_value_has_its_door_and_the_report_ends_with_what_to_rotate() {
    let (sandbox, iban) = (Sandbox::new(), fakes::iban(1));
    let lines = [
        user(format!("pay {iban}")),
        call("a", "Read", json!({ "file_path": sandbox.path("keys.txt") })),
        result("a", &format!("{} {}", github_token(1), fakes::spaced(&iban)), false),
        call("b", "Bash", json!({ "command": "make" })),
        result("b", &format!("{} <SECRET_1> <SECRET_1>", github_token(2)), true),
        reply("c", says(&format!("{} {}", github_token(1), github_token(3))), 1),
    ];
    claude(&sandbox, "one", &lines);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!(code, 1);
    assert_eq!(each(&audit, "source"), ["prompt", "Read keys.txt", "failed Bash", "model"]);
    assert_eq!(each(&audit, "verdict"), ["sent", "round_trip", "sent", "model_only"]);
    assert_eq!(
        audit["reached"]["IBAN"],
        json!({ "distinct": 1, "sessions": 1, "doors": { "Read": 1, "prompt": 1 } })
    );
    assert_eq!(audit["rotate"], json!(["SECRET#1", "SECRET#2"]));
    assert_eq!((&audit["model_output"]["SECRET"], &audit["masked"]["values"]), (&json!(1), &json!(1)));
    let text = sandbox.shim(&["audit"]).stdout;
    let ending = text.split_once("Rotate these credentials").unwrap().1;
    assert!(
        ending.contains("SECRET#2") && !ending.contains("SECRET#3") && !ending.contains("IBAN"),
        "{text}"
    );
}

#[test]
fn what_only_the_client_kept_did_not_reach_a_model() {
    let (sandbox, key) = (Sandbox::new(), github_token(1));
    let lines = [
        json!({ "type": "queue-operation", "content": key }),
        with(result("a", "updated", false), json!({ "toolUseResult": { "originalFile": key } })),
        json!({ "type": "attachment", "attachment": { "type": "hook_success", "stdout": key } }),
    ];
    claude(&sandbox, "one", &lines);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!((code, &audit["values"]), (0, &json!([])));
}

#[test]
fn an_attachment_of_an_older_claude_is_read_from_its_fields() {
    let sandbox = Sandbox::new();
    let content = json!({ "file": { "content": github_token(1) } });
    let attachment = json!({ "type": "file", "filename": sandbox.path("notes.txt"), "content": content });
    claude(&sandbox, "one", &[json!({ "type": "attachment", "attachment": attachment })]);
    assert_eq!(each(&audit(&sandbox, &[]).1, "source"), ["@notes.txt"]);
}

#[test]
fn a_value_that_a_model_made_up_counts_once_another_session_sends_it() {
    let (sandbox, key) = (Sandbox::new(), github_token(1));
    claude(
        &sandbox,
        "one",
        &[call("a", "Bash", json!({ "command": format!("echo {key}") })), result("a", &key, false)],
    );
    assert_eq!(audit(&sandbox, &[]).0, 0);
    claude(&sandbox, "two", &[with(user(key), json!({ "timestamp": "2026-04-01T00:00:00Z" }))]);
    assert_eq!(audit(&sandbox, &[]).1["rotate"], json!(["SECRET#1"]));
}

#[test]
fn since_and_project_choose_lines_and_sessions() {
    let sandbox = Sandbox::new();
    let later = json!({ "timestamp": "2026-03-05T00:00:00Z", "cwd": sandbox.root() });
    claude(
        &sandbox,
        "one",
        &[user(github_token(1)), reply("a", says(""), 9), with(user(fakes::email(1)), later)],
    );
    let beside = sandbox.root().join("project-two");
    claude(&sandbox, "two", &[with(user(fakes::iban(1)), json!({ "cwd": beside }))]);
    let recent = audit(&sandbox, &["--since", "2026-03-05"]).1;
    assert_eq!((each(&recent, "entity"), &recent["requests"]), (vec!["EMAIL"], &json!(0)));
    let here = sandbox.project();
    assert_eq!(
        each(&audit(&sandbox, &["--project", here.to_str().unwrap()]).1, "entity"),
        ["SECRET", "EMAIL"]
    );
    assert_eq!(each(&audit(&sandbox, &["--project", beside.to_str().unwrap()]).1, "entity"), ["IBAN"]);
    let (code, nothing) = audit(&sandbox, &["--project", "elsewhere"]);
    assert_eq!((code, &nothing["status"]), (1, &json!("empty")));
    assert_eq!(audit(&sandbox, &["--since", "soon"]).1["code"], "INVALID_DATE");
}

#[test]
fn a_projects_own_credential_is_found_bare_and_named() {
    let (sandbox, password) = (Sandbox::new(), fakes::opaque(1, 24));
    sandbox.write(".env", format!("SHOP_API_KEY={password}\n"));
    claude(&sandbox, "one", &[user(format!("try {password}"))]);
    assert_eq!(each(&audit(&sandbox, &[]).1, "name"), ["SHOP_API_KEY"]);
}

#[test]
fn no_value_and_no_escape_is_shown_even_from_a_name_and_nothing_is_written() {
    let (sandbox, key) = (Sandbox::new(), github_token(1));
    let name = format!("\x1b[2J {key}");
    let mut lines = [
        call("a", &name, json!({})),
        result("a", &key, false),
        call("b", "Read", json!({ "file_path": name })),
        result("b", &key, false),
    ];
    lines[0]["message"]["model"] = json!(name);
    lines[0]["cwd"] = json!(sandbox.root().join(&name));
    let path = claude(&sandbox, &key, &lines);
    let before = std::fs::read_to_string(&path).unwrap() + "torn";
    std::fs::write(&path, &before).unwrap();
    for arguments in [&["audit"][..], &["audit", "--json"]] {
        let ran = sandbox.shim(arguments);
        let shown = ran.stdout + &ran.stderr;
        assert!(
            shown.contains("SECRET#1") && !shown.contains(&key[8..]) && !shown.contains('\x1b'),
            "{shown}"
        );
    }
    assert_eq!(std::fs::read_to_string(&path).unwrap(), before);
    assert_eq!(std::fs::read_dir(sandbox.home()).unwrap().count(), 1);
}

#[test]
fn a_credential_from_before_since_that_the_model_echoes_inside_it_is_to_be_rotated() {
    let sandbox = Sandbox::new();
    let echo = reply("a", says(&format!("{} {}", github_token(1), github_token(3))), 1);
    let earlier = user(format!("{} {}", github_token(1), github_token(2)));
    claude(&sandbox, "one", &[earlier, with(echo, json!({ "timestamp": "2026-03-09T00:00:00Z" }))]);
    let (code, audit) = audit(&sandbox, &["--since", "2026-03-05"]);
    assert_eq!(each(&audit, "verdict"), ["round_trip", "model_only"]);
    assert_eq!((code, &audit["rotate"]), (1, &json!(["SECRET#1"])));
}

#[test]
fn a_value_that_a_model_hands_to_its_subagent_stays_made_up() {
    let (sandbox, key) = (Sandbox::new(), github_token(1));
    claude(&sandbox, "one", &[call("a", "Agent", json!({ "prompt": key }))]);
    claude(&sandbox, "one/subagents/agent-1", &[user("hello"), user(key)]);
    assert_eq!(each(&audit(&sandbox, &[]).1, "verdict"), ["model_only"]);
}

#[test]
fn what_the_client_attached_is_named_by_how_it_came() {
    let sandbox = Sandbox::new();
    let lines = [
        json!({ "type": "edited_text_file", "filename": sandbox.path("a.txt"), "snippet": github_token(1) }),
        json!({ "type": "hook_additional_context", "content": [github_token(2)] }),
        json!({ "type": "nested_memory", "path": sandbox.path("CLAUDE.md"), "content": { "content": github_token(3) } }),
    ];
    claude(&sandbox, "one", &lines.map(|line| json!({ "type": "attachment", "attachment": line })));
    let audit = audit(&sandbox, &[]).1;
    assert_eq!(each(&audit, "source"), ["edited a.txt", "hook", "CLAUDE.md"]);
    assert_eq!(
        audit["reached"]["SECRET"]["doors"],
        json!({ "edited file": 1, "hook": 1, "instructions": 1 })
    );
}

#[test]
fn a_credential_that_was_named_or_masked_is_found_again_bare_also_by_a_subagent() {
    let (sandbox, named, masked) = (Sandbox::new(), fakes::opaque(1, 64), fakes::password(2));
    sandbox.write("c.json", json!({ "password": masked }).to_string());
    let lines = [
        user(format!("CLIENT_SECRET={named}")),
        call("a", "Bash", json!({ "command": "cat c.json" })),
        result("a", r#"{"password":"<SECRET_1>"}"#, false),
        call("b", "Bash", json!({ "command": "./show" })),
        result("b", &named[15..], false),
    ];
    claude(&sandbox, "one", &lines);
    claude(
        &sandbox,
        "one/subagents/agent-a",
        &[with(user(masked), json!({ "timestamp": "2026-03-01T11:00:00Z" }))],
    );
    let (_, audit) = audit(&sandbox, &[]);
    assert_eq!(each(&audit, "name"), ["CLIENT_SECRET", "password"]);
    assert_eq!(audit["values"][0]["sources"], json!(["prompt", "Bash"]));
    assert!(sandbox.shim(&["audit"]).stdout.contains("password in c.json, from prompt"));
}
