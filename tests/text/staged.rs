//! What stops a commit: only what it adds.

use crate::support::fakes;
use crate::support::sandbox::Sandbox;
use crate::text::paths::places;

fn commit(sandbox: &Sandbox) {
    sandbox.git(&["add", "-A"]);
    assert_eq!(sandbox.git(&["commit", "-qm", "Change"]).code, 0);
}

/// A repository whose last commit holds `files`.
fn holding(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "-b", "main"]);
    sandbox.write("README", "Shop\n");
    for (name, content) in files {
        sandbox.write(name, content);
    }
    commit(&sandbox);
    sandbox
}

/// Stages everything, and says where a commit of it would be stopped.
fn stopped_at(sandbox: &Sandbox) -> Vec<String> {
    sandbox.git(&["add", "-A"]);
    let ran = sandbox.shim(&["scan", "--staged", "--json"]);
    assert_eq!(ran.code, i32::from(!places(&ran).is_empty()), "{ran:?}");
    places(&ran)
}

fn setting(seed: u64) -> String {
    format!("TOKEN={}", fakes::github_token(seed))
}

#[test]
fn a_file_that_held_a_finding_can_be_commented_on_reformatted_and_moved() {
    let old = setting(1);
    let sandbox = holding(&[("app.conf", &old)]);
    for content in [format!("# A note\n{old}\n# Another\n"), format!("  {old}\r\n")] {
        sandbox.write("app.conf", content);
        assert_eq!(stopped_at(&sandbox), [""; 0]);
    }
    sandbox.git(&["mv", "app.conf", "moved.conf"]);
    sandbox.write("moved.conf", format!("{}{old}\n", "# Too much for git to see a rename\n".repeat(20)));
    assert_eq!(stopped_at(&sandbox), [""; 0]);
    assert_eq!(sandbox.shim(&["scan", "--staged", "moved.conf"]).code, 0);
    sandbox.write("moved.conf", format!("{old}\n{}\n", setting(2)));
    assert_eq!(stopped_at(&sandbox), ["moved.conf:2"]);
}

#[test]
fn a_copy_into_another_file_is_new() {
    let sandbox = holding(&[("app.conf", &setting(1))]);
    sandbox.write("public.js", setting(1));
    assert_eq!(stopped_at(&sandbox), ["public.js:1"]);
}

#[test]
fn an_added_line_is_judged_with_the_old_lines_around_it() {
    let sandbox = holding(&[("key.pem", &fakes::private_key(1)), ("users.csv", "name,password\n")]);
    sandbox.write("key.pem", fakes::private_key(2));
    sandbox.write("users.csv", format!("name,password\nada,{}\n", fakes::password(1)));
    assert_eq!(stopped_at(&sandbox), ["key.pem:1", "users.csv:2"]);
}

#[test]
fn a_merge_is_stopped_only_by_what_neither_side_held() {
    let sandbox = holding(&[("both.conf", "A=1\n")]);
    sandbox.git(&["checkout", "-qb", "side"]);
    sandbox.write("side.conf", setting(1));
    sandbox.write("both.conf", setting(2));
    commit(&sandbox);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("both.conf", setting(3));
    commit(&sandbox);
    assert_eq!(sandbox.git(&["merge", "side"]).code, 1);
    sandbox.write("both.conf", [setting(2), setting(3)].join("\n"));
    assert_eq!(stopped_at(&sandbox), [""; 0]);
    sandbox.write("both.conf", [setting(2), setting(3), setting(4)].join("\n"));
    assert_eq!(stopped_at(&sandbox), ["both.conf:3"]);
}

#[test]
fn key_files_are_known_by_name_or_by_their_first_bytes() {
    let sandbox = holding(&[("old.p12", "0\0old")]);
    sandbox.git(&["mv", "old.p12", "moved.p12"]);
    for name in ["a.p12", "b.PFX", "c.jks", "truststore.jks", "debug.keystore", "slides.key"] {
        sandbox.write(name, format!("0\0{name}"));
    }
    sandbox.write(
        "d.der",
        [&b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20"[..], &[7; 32]].concat(),
    );
    sandbox.write("empty.p12", "");
    sandbox.write("master.key", fakes::from_alphabet(1, "0123456789abcdef", 32));
    assert_eq!(stopped_at(&sandbox), ["a.p12:1", "b.PFX:1", "c.jks:1", "d.der:1", "master.key:1"]);
}

#[test]
fn a_scan_reads_all_that_git_tracks_unless_shimignore_lists_it() {
    let sandbox = holding(&[("a/one", &setting(1)), ("two", &setting(2)), ("three", &setting(3))]);
    for (file, listed) in [(".gitignore", "a/"), (".ignore", "two"), (".shimignore", "three")] {
        sandbox.write(file, listed);
    }
    assert_eq!(places(&sandbox.shim(&["scan", ".", "--json"])), ["a/one:1", "two:1"]);
}
