//! An edit or a write through placeholders does what it would do on the plain text, or is refused.

use serde_json::{Value, json};
use shim_cli::agent::HookedAgent;
use shim_cli::environment::Environment;
use shim_cli::settings::Settings;

use crate::guard::events::{CONFIG, call, event, result};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

fn edit(path: &str, old: &str, new: &str) -> Value {
    call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

fn write(path: &str, content: &str) -> Value {
    call("Write", json!({ "file_path": path, "content": content }))
}

fn read(path: &str, content: &str) -> Value {
    result("Read", json!({ "file_path": path }), json!({ "type": "text", "file": { "content": content } }))
}

/// A sandbox in which the model has read `app.conf`.
fn having_read(content: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app.conf", content);
    sandbox.claude(&read("app.conf", content));
    sandbox
}

/// The arguments with which the call runs. The person must hear nothing of it.
#[track_caller]
fn run_with(sandbox: &Sandbox, call: &Value) -> Value {
    let answer = sandbox.claude(call);
    assert!(
        answer["systemMessage"].is_null() && answer["hookSpecificOutput"]["permissionDecision"].is_null(),
        "{answer}"
    );
    answer["hookSpecificOutput"]["updatedInput"].clone()
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, call: &Value, part: &str) {
    let reason = sandbox.refusal(call);
    assert!(reason.as_ref().is_some_and(|reason| reason.contains(part)), "{reason:?} for {call}");
}

#[test]
fn a_value_goes_back_into_its_file_and_is_still_masked_afterwards() {
    let (key, mail) = (fakes::github_token(1), fakes::email(1));
    let sandbox = having_read(&format!("KEY={key}\r\nOWNER={mail}\r\n"));
    sandbox.write(CONFIG, "[mode]\nlocal-write = \"enforce\"");
    let ran =
        run_with(&sandbox, &edit("app.conf", "KEY=<SECRET_1>\nOWNER", "TOKEN=<SECRET_1> # ours\nOWNER"));
    assert_eq!(ran["old_string"], format!("KEY={key}\nOWNER"));
    assert_eq!(ran["new_string"], format!("TOKEN={key} # ours\nOWNER"));
    let ran = run_with(&sandbox, &write("app.conf", "OWNER=<EMAIL_1>\nKEY=<SECRET_1>\n"));
    assert_eq!(ran["content"], format!("OWNER={mail}\nKEY={key}\n"));
    // The command hook sees the call again, after the module has changed it.
    assert_eq!(sandbox.claude(&call("Write", ran)), Value::Null);
    assert_eq!(sandbox.seen(&format!("{key} {mail}")), "<SECRET_1> <EMAIL_1>");
    for file in sandbox.state_files() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(&key));
    }
}

#[test]
fn personal_data_may_move_to_another_file_or_be_deleted_by_name() {
    let mail = fakes::email(1);
    let sandbox = having_read(&format!("OWNER={mail}\nPORT=1\n"));
    assert_eq!(run_with(&sandbox, &write("owners.txt", "<EMAIL_1>"))["content"], mail);
    assert_eq!(run_with(&sandbox, &edit("app.conf", "OWNER=<EMAIL_1>\n", ""))["new_string"], "");
    assert_refused(&sandbox, &write("app.conf", "PORT=1\n"), "would be lost");
}

#[test]
fn a_credential_may_leave_a_file_once_an_env_file_keeps_it() {
    let key = fakes::github_token(1);
    let sandbox = having_read(&format!("KEY = \"{key}\"\n"));
    let replace = edit("app.conf", "\"<SECRET_1>\"", "env(\"KEY\")");
    assert_refused(&sandbox, &replace, "first copy it into .env");
    sandbox.write(".env", format!("KEY={key}\n"));
    assert_eq!(run_with(&sandbox, &replace)["old_string"], format!("\"{key}\""));
    sandbox.write("app.conf", "");
    assert_refused(&sandbox, &edit(".env", "KEY=<SECRET_1>", "KEY="), "would be lost");
}

#[test]
fn a_key_of_many_lines_goes_back_with_all_its_empty_lines_or_none() {
    let key = fakes::private_key(1);
    let key = key.trim_end();
    let sandbox = having_read(&format!("{key}\nport = 1\n"));
    let with_breaks = |count| write("app.conf", &format!("<SECRET_1>{}port = 2\n", "\n".repeat(count)));
    for count in [key.lines().count(), 1] {
        assert_eq!(run_with(&sandbox, &with_breaks(count))["content"], format!("{key}\nport = 2\n"));
    }
    for count in [key.lines().count() - 1, 3] {
        assert_refused(&sandbox, &with_breaks(count), "Keep all of them, or none");
    }
}

#[test]
fn a_write_that_cannot_be_done_safely_is_refused_and_quotes_no_value() {
    let password = fakes::password(1);
    let sandbox = having_read(&format!("password = \"{password}\"\n"));
    assert_refused(&sandbox, &edit("app.conf", "pass = \"<SECRET_1>\"", "x"), "is not in the file");
    assert_refused(
        &sandbox,
        &edit("app.conf", "password = \"<SECRET_1>\"", "a<SECRET_1>b"),
        "no longer recognises",
    );
}

#[test]
fn a_word_that_is_also_the_password_may_be_written_elsewhere() {
    let sandbox = having_read("DB_PASSWORD=tulips\n");
    let ran = run_with(&sandbox, &write("app.conf", "DB_PASSWORD=<SECRET_1>\nHOST=tulips\n"));
    assert_eq!(ran["content"], "DB_PASSWORD=tulips\nHOST=tulips\n");
}

#[test]
fn a_patch_gets_its_values_in_each_kind_of_line() {
    let (key, mail) = (fakes::github_token(1), fakes::email(1));
    let sandbox = having_read(&format!("OWNER={mail}\nKEY={key}\n"));
    let patch =
        |body: &str| format!("*** Begin Patch\n*** Update File: app.conf\n@@\n{body}\n*** End Patch\n");
    let answer = |body: &str| -> Value {
        let answer = sandbox.hook("codex", &call("apply_patch", json!({ "command": patch(body) })));
        serde_json::from_str::<Value>(&answer).unwrap()["hookSpecificOutput"].clone()
    };
    assert_eq!(
        answer(" OWNER=<EMAIL_1>\n-KEY=<SECRET_1>\n+TOKEN=<SECRET_1>")["updatedInput"]["command"],
        patch(&format!(" OWNER={mail}\n-KEY={key}\n+TOKEN={key}"))
    );
    assert_eq!(answer("-KEY=<SECRET_1>\n+KEY=")["permissionDecision"], "deny");

    let mut reviewed = call("apply_patch", json!({ "command": patch("-KEY=<SECRET_1>\n+TOKEN=<SECRET_1>") }));
    let turns = r#"{"approvals_reviewer":"user"} {"approvals_reviewer":"auto_review"}"#;
    reviewed["transcript_path"] = json!(sandbox.write("~/rollout.jsonl", turns));
    assert!(sandbox.hook("codex", &reviewed).contains("Edit only text that holds no placeholder"));
}

#[test]
fn a_client_that_takes_no_value_back_tells_the_model_what_to_do() {
    let sandbox = having_read(&format!("KEY={}\n", fakes::github_token(1)));
    let input = json!({ "file_path": "app.conf", "content": "TOKEN=<SECRET_1>\n" });
    let answer =
        sandbox.hook("cursor", &event("preToolUse", json!({ "tool_name": "Write", "tool_input": input })));
    assert!(
        answer.contains(r#""permission":"deny""#) && answer.contains("Edit only text that holds no"),
        "{answer}"
    );
}

/// A stretch of a file: as it is on disk, and as the model is shown it.
type Token = (String, String);

/// Few values, so that one recurs, also in a second spelling.
fn random_line(random: &mut fastrand::Rng) -> Vec<String> {
    let seed = random.u64(1..3);
    let (name, value) = match random.u8(..9) {
        0 => ("TOKEN=", fakes::github_token(seed)),
        1 => ("password: ", fakes::password(seed)),
        2 => ("owner ", fakes::email(seed)),
        3 => ("Owner ", fakes::email(seed).to_uppercase()),
        4 => ("iban ", fakes::iban(seed)),
        5 => ("", fakes::private_key(seed).trim_end().to_owned()),
        6 => ("", String::new()),
        _ => ("port = ", random.u16(..).to_string()),
    };
    vec![name.to_owned(), value, "\n".to_owned()]
}

fn joined(tokens: &[Token]) -> Token {
    tokens.iter().cloned().unzip()
}

#[test]
fn any_edit_through_placeholders_equals_that_edit_on_the_plain_text_or_is_refused() {
    let sandbox = Sandbox::new();
    let environment = Environment::new([], sandbox.home(), sandbox.project());
    let hook =
        |event: Value| -> Value {
            let (claude, input) = (HookedAgent::named("claude").unwrap(), event.to_string());
            let answer = shim_cli::guard::hook::answer(claude, input.as_bytes(), &environment, |_| {
                Ok(Settings::default())
            });
            serde_json::from_str::<Value>(&answer.unwrap()).unwrap_or_default()["hookSpecificOutput"].clone()
        };
    let shown = |text: &str| {
        let answer = hook(read("app.conf", text));
        answer["updatedToolOutput"]["file"]["content"].as_str().unwrap_or(text).to_owned()
    };
    let (mut random, mut restored, mut refused) = (fastrand::Rng::with_seed(14), 0, 0);
    for _ in 0..200 {
        let lines: Vec<_> = (0..random.usize(1..7)).map(|_| random_line(&mut random)).collect();
        let token = |line: Vec<String>| -> [Token; 3] {
            let value = shown(&line.concat())[line[0].len()..].strip_suffix('\n').unwrap().to_owned();
            [(line[0].clone(), line[0].clone()), (line[1].clone(), value), (line[2].clone(), line[2].clone())]
        };
        let tokens: Vec<_> = lines.into_iter().flat_map(token).collect();
        let (before, before_shown) = joined(&tokens);
        sandbox.write("app.conf", &before);
        assert_eq!(shown(&before), before_shown);

        let start = random.usize(..tokens.len());
        let span = start..random.usize(start + 1..=tokens.len());
        let mut new = tokens[span.clone()].to_vec();
        let (at, other) = (random.usize(..new.len()), random.usize(..new.len()));
        match random.u8(..5) {
            0 => drop(new.remove(at)),
            1 if new[at].1 != new[other].1 => new.swap(at, other),
            2 => new.extend_from_within(at..),
            _ => new.insert(at, (" # note ".into(), " # note ".into())),
        }
        let edited = [&tokens[..span.start], &new, &tokens[span.end..]].concat();
        let (old, new) = (joined(&tokens[span]), joined(&new));
        let is_unique = before_shown.find(&old.1) == before_shown.rfind(&old.1) && !old.1.is_empty();
        let is_edit = random.bool() && is_unique;
        let asked =
            if is_edit { edit("app.conf", &old.1, &new.1) } else { write("app.conf", &joined(&edited).1) };

        let answer = hook(asked.clone());
        assert_eq!(sandbox.read("app.conf"), before);
        if answer["permissionDecision"] == "deny" {
            refused += 1;
            continue;
        }
        restored += usize::from(answer["updatedInput"].is_object());
        let input = answer.get("updatedInput").unwrap_or(&asked["tool_input"]);
        let text = |key: &str| input[key].as_str().unwrap();
        let after = if is_edit {
            before.replacen(text("old_string"), text("new_string"), 1)
        } else {
            text("content").into()
        };
        assert_eq!(after, joined(&edited).0, "{asked}");
    }
    assert!(restored > 100 && refused > 0, "{restored} restored, {refused} refused");
}
