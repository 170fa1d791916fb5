//! Masking never causes a loss, and the guard lets harmless work go on.

use serde_json::json;

use crate::guard::events::{bash, call, result};
use crate::support::fakes;
use crate::support::sandbox::Sandbox;

fn write(path: &str, content: &str) -> serde_json::Value {
    call("Write", json!({ "file_path": path, "content": content }))
}

#[test]
fn a_line_after_a_masked_key_keeps_its_number() {
    for line_break in ["\n", "\r\n"] {
        let text = format!("first\n{}\nlast\n", fakes::private_key(1).trim_end()).replace('\n', line_break);
        let seen = Sandbox::new().seen(&text);
        let place = |text: &str| text.split(line_break).position(|line| line == "last");
        assert!(seen.contains("<SECRET_1>") && !seen.contains("PRIVATE"), "{seen}");
        assert_eq!(place(&seen), place(&text));
    }
}

#[test]
fn a_write_may_not_drop_a_value_that_the_model_never_saw() {
    let sandbox = Sandbox::new();
    sandbox.write("app.conf", format!("port = 1\npassword = \"{}\"\n", fakes::password(1)));
    sandbox.write("people.csv", format!("mail\n{}\n", fakes::email(1)));
    let stand_in = "port = 2\npassword = \"your-password-here\"\n";
    let patch = "*** Begin Patch\n*** Add File: app.conf\n+port = 2\n*** End Patch";
    for call in [write("app.conf", stand_in), call("apply_patch", json!({ "command": patch }))] {
        assert!(sandbox.refusal(&call).is_some_and(|reason| reason.contains("SECRET on line 2")), "{call}");
    }
    assert_eq!(sandbox.refusal(&write("people.csv", "mail\n")), None, "nothing was masked yet");
    sandbox.seen(&sandbox.read("people.csv"));
    assert!(sandbox.refusal(&write("people.csv", "mail\n")).is_some());

    let rename = json!({ "file_path": "app.conf", "old_string": "password =", "new_string": "word =" });
    assert_eq!(sandbox.refusal(&call("Edit", rename)), None);
    assert_eq!(sandbox.refusal(&bash("sed -i 2d app.conf")), None);
}

#[test]
fn a_model_may_drop_a_value_that_it_wrote_itself() {
    let (sandbox, text) = (Sandbox::new(), format!("KEY={}\n", fakes::github_token(1)));
    assert_eq!(sandbox.refusal(&write("fixture.conf", &text)), None);
    sandbox.write("fixture.conf", text);
    assert_eq!(sandbox.refusal(&write("fixture.conf", "KEY=\n")), None);
}

#[test]
fn commands_that_leave_shims_files_as_they_are_go_through() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write("shim.toml", "");
    sandbox.write(".git/hooks/pre-commit", "#!/bin/sh\nshim scan --staged\n");
    for command in ["git restore --staged shim.toml", "bash .git/hooks/pre-commit", "chmod +x .git/hooks/*"] {
        assert_eq!(sandbox.refusal(&bash(command)), None, "{command}");
    }
    for command in [
        "git restore --staged --worktree shim.toml",
        "git restore -SW shim.toml",
        "git restore --staged -qW shim.toml",
        "bash -c 'rm shim.toml'",
    ] {
        assert!(sandbox.refusal(&bash(command)).is_some(), "{command}");
    }
}

#[test]
fn a_formatters_output_keeps_its_layout() {
    let (sandbox, stdout) = (Sandbox::new(), format!("{:#}", json!({ "list": Vec::from_iter(0..400) })));
    let answer =
        |command| sandbox.claude(&result("Bash", json!({ "command": command }), json!({ "stdout": stdout })));
    assert!(answer("npx prettier package.json").is_null());
    assert!(!answer("npm view").is_null());
}

#[test]
fn a_scan_reads_what_git_tracks_even_if_it_is_ignored() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox.write(".gitignore", "build/\n*.conf\n");
    for (seed, name) in (1..).zip(["tracked.conf", "build/tracked.txt", "loose.conf", "excused.conf"]) {
        sandbox.write(name, fakes::github_token(seed));
    }
    sandbox.write(".shimignore", "excused.conf\n");
    sandbox.git(&["add", "-f", "tracked.conf", "build/tracked.txt", "excused.conf"]);
    let ran = sandbox.shim(&["scan", "."]);
    assert_eq!(ran.code, 1);
    let named = ["tracked.conf:1", "tracked.txt:1", "loose.conf:1", "excused.conf:1"]
        .map(|place| ran.stdout.contains(place));
    assert_eq!(named, [true, true, false, false], "{ran:?}");
}
