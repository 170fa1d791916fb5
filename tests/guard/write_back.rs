//! A placeholder never takes the place of the real value.

use serde_json::{Value, json};

use crate::guard::events::{MASKED_NOTE, bash, call, printed};
use crate::support::fakes::{self, github_token};
use crate::support::sandbox::Sandbox;

fn patch(body: &str) -> Value {
    call("apply_patch", json!({ "command": format!("*** Begin Patch\n{body}\n*** End Patch") }))
}

#[test]
fn a_credentials_placeholder_is_refused_anywhere_but_in_an_edit_of_its_own_file() {
    let sandbox = Sandbox::new();
    sandbox.write("app.conf", format!("KEY={}\nPORT=1\n", github_token(1)));
    let masked = sandbox.seen(&sandbox.read("app.conf"));
    let edit =
        |old, new| call("Edit", json!({ "file_path": "app.conf", "old_string": old, "new_string": new }));
    let refused = [
        call("Write", json!({ "file_path": "copy.conf", "content": masked })),
        patch("*** Add File: copy.conf\n+KEY=<SECRET_1>"),
        patch("*** Update File: app.conf\n*** Move to: copy.conf\n@@\n+OLD=<SECRET_1>"),
        call("mcp__files__write_file", json!({ "path": "app.conf", "content": masked })),
        bash(&format!("cat > app.conf <<'EOF'\n{masked}EOF")),
        bash("echo 'KEY=<SECRET_1>' | tee -a app.conf"),
        bash("sed -i 's/^KEY=.*/KEY=<SECRET_1>/' app.conf"),
        bash("python3 -c \"open('app.conf','w').write('<SECRET_1>')\""),
    ];
    for call in refused {
        assert!(
            sandbox.refusal(&call).is_some_and(|reason| reason.contains("<SECRET_1> is a placeholder")),
            "{call}"
        );
    }
    for call in [
        edit("PORT=1", "PORT=2"),
        edit("PORT=1", "# see <SECRET_7>"),
        bash("grep -rn '<SECRET_1>' . 2>/dev/null | head"),
    ] {
        assert_eq!(sandbox.refusal(&call), None, "{call}");
    }
}

#[test]
fn a_fork_cannot_overwrite_a_value_with_a_placeholder_that_it_has_no_record_of() {
    let sandbox = Sandbox::new();
    sandbox.write("app.conf", format!("KEY={}\n", github_token(1)));
    sandbox.write("people.csv", fakes::email(1));
    let write = |path, content| call("Write", json!({ "file_path": path, "content": content }));
    for call in [
        write("app.conf", "KEY=<SECRET_4>\n"),
        write("people.csv", "<EMAIL_1>"),
        bash("printf 'KEY=<SECRET_1>\\n' > app.conf"),
        bash("cat > app.conf <<E\nKEY=<SECRET_1>\nE"),
        bash("awk 'BEGIN{print \"KEY=<SECRET_1>\" > \"app.conf\"}'"),
        bash("apply_patch <<'E'\n*** Begin Patch\n*** Add File: app.conf\n+KEY=<SECRET_1>\n*** End Patch\nE"),
        patch("*** Add File: app.conf\n+KEY=<SECRET_1>"),
    ] {
        assert!(sandbox.refusal(&call).is_some(), "{call}");
    }
    for call in [bash("echo '<SECRET_1>' > manual.md"), write("people.csv", "<SECRET_1>")] {
        assert_eq!(sandbox.refusal(&call), None, "{call}");
    }
}

#[test]
fn a_fork_takes_its_numbers_from_the_transcript() {
    let sandbox = Sandbox::new();
    let transcript = format!("<SECRET_1> <SECRET_2> <EMAIL_5>\nshim masked 2 SECRET {MASKED_NOTE}");
    let transcript = sandbox.write("~/fork.jsonl", transcript);
    let forked = |mut event: Value| {
        event["transcript_path"] = json!(transcript);
        event
    };
    assert!(sandbox.refusal(&forked(bash("echo '<SECRET_2>' > new.conf"))).is_some());
    assert_eq!(sandbox.refusal(&forked(bash("echo '<EMAIL_5>' > new.conf"))), None, "it was only text");
    let answer = sandbox.claude(&forked(printed(&github_token(1))));
    assert_eq!(answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"], "<SECRET_3>");
}

#[test]
fn no_verb_spelling_or_earlier_mention_lets_a_placeholder_through() {
    let sandbox = Sandbox::new();
    sandbox.seen(&github_token(1));
    sandbox.write("manual.md", "<SECRET_1> is a placeholder\n");
    let mcp = |name: &str| call(&format!("mcp__server__{name}"), json!({ "value": "<SECRET_1>" }));
    for call in [
        mcp("writeFile"),
        mcp("set_env"),
        mcp("execute_sql"),
        mcp("findAndReplace"),
        bash("awk 'BEGIN{print \"A=<SECRET_1>\" > \".env\"}'"),
        bash("awk -v f=.env 'BEGIN{print \"A=<SECRET_1>\" >> f}'"),
        bash("sort -o .env <<< 'A=<SECRET_1>'"),
        bash("sed -n 's/x/<SECRET_1>/w .env' in"),
        bash(r"sed -i 's/^X=.*/X=\<SECRET_1\>/' .env"),
        patch("*** Update File: manual.md\n <SECRET_1> is a placeholder\n+T=<SECRET_1>"),
    ] {
        assert!(sandbox.refusal(&call).is_some(), "{call}");
    }
    for call in [
        mcp("searchCode"),
        mcp("list_issues"),
        bash("awk '/<SECRET_1>/ && NR > 1 {print $1}' log"),
        bash("grep -rn '<SECRET_1>' . | xargs echo"),
        patch("*** Update File: manual.md\n-<SECRET_1> is a placeholder\n+<SECRET_1> is a stand-in"),
    ] {
        assert_eq!(sandbox.refusal(&call), None, "{call}");
    }
    let reason = sandbox.refusal(&bash("ping '<SECRET_1>'")).unwrap();
    assert!(reason.contains("puts its value back only when") && !reason.contains("stored"), "{reason}");
}
