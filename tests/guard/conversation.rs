//! What lasts through a conversation: placeholders, the summary and the records.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use serde_json::json;
use shim_cli::guard::hook::purge;

use crate::guard::events::{CONFIG, bash, call, event, printed, prompt, result};
use crate::support::fakes::{self, github_token};
use crate::support::sandbox::Sandbox;

fn extensions(sandbox: &Sandbox) -> Vec<String> {
    let all = sandbox
        .state_files()
        .into_iter()
        .map(|path| path.extension().unwrap().to_string_lossy().into_owned());
    Vec::from_iter(BTreeSet::from_iter(all))
}

fn end(sandbox: &Sandbox) {
    sandbox.claude(&event("SessionEnd", json!({})));
}

#[test]
fn parallel_hooks_agree_on_every_placeholder() {
    let sandbox = Sandbox::new();
    let seen: Vec<_> = std::thread::scope(|scope| {
        let sandbox = &sandbox;
        let hooks: Vec<_> = (1..=16)
            .map(|own| {
                scope.spawn(move || sandbox.seen(&format!("{} {}", github_token(own), github_token(0))))
            })
            .collect();
        hooks.into_iter().map(|hook| hook.join().unwrap()).collect()
    });
    let (own, shared): (BTreeSet<_>, BTreeSet<_>) =
        seen.iter().map(|text| text.split_once(' ').unwrap()).unzip();
    assert_eq!((own.len(), shared.len(), own.union(&shared).count()), (16, 1, 17));
    assert_eq!(sandbox.seen(&github_token(99)), "<SECRET_18>");
}

#[test]
fn a_placeholder_that_a_text_already_holds_is_never_issued() {
    let sandbox = Sandbox::new();
    sandbox.seen("the manual says <SECRET_1>");
    assert_eq!(sandbox.seen(&github_token(1)), "<SECRET_2>");
    assert_eq!(
        sandbox.refusal(&call("Write", json!({ "file_path": "manual", "content": "<SECRET_1>" }))),
        None
    );
}

#[test]
fn the_summary_comes_after_a_turn_with_news_and_counts_each_value_once() {
    let sandbox = Sandbox::new();
    sandbox.claude(&prompt("hello"));
    assert!(sandbox.summary().is_empty());
    let people = format!("{} {} {}", fakes::email(1), fakes::email(2), github_token(1));
    for _ in 0..2 {
        sandbox.claude(&result("Read", json!({ "file_path": "people.csv" }), json!(people)));
    }
    sandbox.claude(&bash("sudo make install"));
    let reply = json!({ "last_assistant_message": format!("{} or {}", fakes::email(1), fakes::iban(1)) });
    let shown = sandbox.claude(&event("Stop", reply))["systemMessage"].as_str().unwrap().to_owned();
    let (rows, overhead) = shown.rsplit_once('\n').unwrap();
    assert_eq!(
        rows,
        "shim, in this conversation:
  masked    1 SECRET  (Read people.csv)
            2 EMAIL  (Read people.csv)
  risky     1 privilege-change  (Bash)
            A heuristic. To refuse these, see the action guard in docs/hooks.md.
  model     1 IBAN  (reply)
            The model wrote these itself. They are not leaks."
    );
    assert!(overhead.starts_with("  overhead  ") && overhead.ends_with("p95, 6 events"), "{overhead}");
    assert!(sandbox.summary().is_empty(), "nothing has happened since");
}

#[test]
fn no_value_command_or_escape_reaches_the_records_or_the_summary() {
    let (sandbox, key, address) = (Sandbox::new(), github_token(1), fakes::email(1));
    sandbox.claude(&prompt(&format!("{key} {address}")));
    sandbox.claude(&bash(&format!("sudo frobnicate {}", github_token(2))));
    sandbox.claude(&call("WebFetch", json!({ "url": format!("https://a.dev/frobnicate?t={key}") })));
    let path = format!("\u{1b}[2J {address} /{}", "界".repeat(90));
    sandbox.claude(&result("Read", json!({ "file_path": path }), json!(github_token(3))));
    let rows = sandbox.summary();
    assert!(rows.iter().all(|row| unicode_width::UnicodeWidthStr::width(&**row) <= 80), "{rows:#?}");
    let stored = sandbox.state_files().into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    for text in stored.chain(rows) {
        assert!(
            !["ghp_", &address, "frobnicate", "\u{1b}", "u001b"].iter().any(|part| text.contains(part)),
            "{text}"
        );
    }
    #[cfg(unix)]
    for path in sandbox.state_files() {
        let mode =
            |path: &std::path::Path| std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777;
        assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    }
}

#[test]
fn the_end_leaves_only_numbers_unless_the_ledger_is_on() {
    let sandbox = Sandbox::new();
    sandbox.claude(&prompt("hello"));
    end(&sandbox);
    assert!(sandbox.state_files().is_empty());
    sandbox.seen(&github_token(1));
    end(&sandbox);
    assert_eq!(extensions(&sandbox), ["numbers"]);

    sandbox.write(CONFIG, "ledger = true");
    assert_eq!(sandbox.seen(&github_token(2)), "<SECRET_2>", "a resumed conversation goes on counting");
    end(&sandbox);
    assert_eq!(extensions(&sandbox), ["jsonl", "numbers"]);
    assert_eq!(sandbox.store().newest_hooks(None).unwrap().unwrap().acted, 1);
    assert_eq!(purge(&sandbox.store(), None).unwrap(), 1);
    assert_eq!(sandbox.store().hook_summaries().unwrap().count(), 0);
}

#[test]
fn stale_records_and_copies_are_swept_when_another_conversation_begins() {
    let sandbox = Sandbox::new();
    sandbox.claude(&prompt(&github_token(1)));
    let after_days = |days: u64| {
        for path in sandbox.state_files() {
            let then = SystemTime::now() - Duration::from_hours(24 * days);
            std::fs::File::options().write(true).open(path).unwrap().set_modified(then).unwrap();
        }
        for mut other in [printed("clean"), event("SessionEnd", json!({}))] {
            other["session_id"] = "../another".into();
            sandbox.claude(&other);
        }
        extensions(&sandbox)
    };
    assert_eq!(after_days(0), ["folder", "jsonl", "lengths", "txt", "values"]);
    assert_eq!(after_days(2), ["folder", "jsonl", "lengths", "values"]);
    assert_eq!(after_days(4), ["numbers"]);
    assert!(after_days(31).is_empty());
}

#[test]
fn a_torn_line_costs_no_placeholder_and_no_later_record() {
    let sandbox = Sandbox::new();
    sandbox.seen(&github_token(1));
    for path in sandbox.state_files() {
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + r#"{"v":1,"entr"#).unwrap();
    }
    assert_eq!(sandbox.seen(&github_token(2)), "<SECRET_2>");
    assert_eq!(sandbox.seen(&format!("{} {}", github_token(2), github_token(1))), "<SECRET_2> <SECRET_1>");
    assert_eq!(
        sandbox.summary(),
        ["  masked    2 SECRET  (Bash)", "  missing   1 damaged line of the record"]
    );
}
