//! The pre-commit hook, the workflow, the skill and `shim doctor`, in real git repositories.

use serde_json::json;

use crate::support::fakes;
use crate::support::sandbox::{SHIM, Sandbox, run};

const HOOK: &str = ".git/hooks/pre-commit";

fn repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q"]);
    sandbox
}

/// Stages `content`, leaves a clean working copy, and says whether the commit went through.
fn commits(sandbox: &Sandbox, folder: &str, content: &str) -> bool {
    let file = format!("{folder}/app.conf");
    sandbox.write(&file, content);
    sandbox.git(&["-C", folder, "add", "app.conf"]);
    sandbox.write(&file, "clean");
    let ran = sandbox.git(&["-C", folder, "commit", "-m", "Change"]);
    assert!(ran.code == 0 || ran.stderr.contains("app.conf:1"), "{ran:?}");
    ran.code == 0
}

fn secret() -> String {
    format!("TOKEN={}", fakes::github_token(1))
}

fn write_hook(sandbox: &Sandbox, name: &str, text: &str) {
    shim_cli::files::make_executable(&sandbox.write(name, text)).unwrap();
}

#[test]
fn a_staged_secret_stops_a_commit_and_a_clean_one_passes() {
    let sandbox = repository();
    sandbox.install(&["git"]);
    assert_eq!(sandbox.shim(&["status", "git"]).code, 0);
    assert!(!commits(&sandbox, ".", &secret()) && commits(&sandbox, ".", "PORT=1"));
    sandbox.shim(&["revert", "git", "--yes"]);
    assert!(!sandbox.path(HOOK).exists() && commits(&sandbox, ".", &secret()));
}

#[test]
fn an_existing_hook_still_runs_and_comes_back_as_it_was() {
    // The second is no shell script by its first line, so it is set aside.
    for existing in [
        "#!/bin/sh\nbasename \"$0\" > ran\nexit 0\n",
        "#!/usr/bin/awk -f\nBEGIN { print \"pre-commit\" > \"ran\" }\n",
    ] {
        let sandbox = repository();
        write_hook(&sandbox, HOOK, existing);
        sandbox.install(&["git"]);
        sandbox.install(&["git"]);
        assert!(!commits(&sandbox, ".", &secret()) && commits(&sandbox, ".", "PORT=1"));
        assert_eq!(sandbox.read("ran"), "pre-commit\n");
        sandbox.shim(&["revert", "git", "--yes"]);
        assert_eq!(sandbox.read(HOOK), existing);
        assert!(!sandbox.path(&format!("{HOOK}.before-shim")).exists());
    }
}

#[test]
#[cfg(unix)]
fn a_hook_that_was_switched_off_stays_off() {
    let sandbox = repository();
    sandbox.write(HOOK, "#!/bin/sh\nexit 1\n");
    sandbox.install(&["git"]);
    assert!(!commits(&sandbox, ".", &secret()) && commits(&sandbox, ".", "PORT=1"));
}

#[test]
fn the_hooks_path_and_worktrees_are_honoured() {
    let sandbox = repository();
    sandbox.git(&["config", "core.hooksPath", ".githooks"]);
    sandbox.install(&["git"]);
    assert!(sandbox.path(".githooks/pre-commit").exists() && !commits(&sandbox, ".", &secret()));

    let sandbox = repository();
    assert!(commits(&sandbox, ".", "PORT=1"));
    sandbox.git(&["worktree", "add", "../second"]);
    run(sandbox.command(SHIM).args(["install", "git", "--yes"]).current_dir(sandbox.path("../second")), b"");
    assert!(sandbox.path(HOOK).exists() && !commits(&sandbox, "../second", &secret()));
}

#[test]
fn outside_a_repository_there_is_a_clear_error() {
    for command in [&["install", "git"][..], &["install", "github"], &["doctor"]] {
        let ran = Sandbox::new().shim(&[command, &["--json"]].concat());
        assert_eq!((ran.code, &ran.json()["code"]), (2, &json!("NOT_A_REPOSITORY")));
    }
}

#[test]
fn the_workflow_and_the_skill_come_and_go_but_an_edit_is_never_lost() {
    for (target, file) in
        [("github", ".github/workflows/shim.yml"), ("skill", "~/.agents/skills/shim/SKILL.md")]
    {
        let sandbox = repository();
        sandbox.install(&[target]);
        let written = sandbox.read(file);
        assert!(written.contains("shim scan") && sandbox.shim(&["status", target]).code == 0);
        sandbox.write(file, written.replace("shim scan", "shim scan --json"));
        for command in ["install", "revert"] {
            assert_eq!(sandbox.shim(&[command, target, "--yes", "--json"]).json()["code"], "FILE_EDITED");
        }
        sandbox.write(file, written.replace('\n', "\r\n"));
        assert_eq!(sandbox.shim(&["revert", target, "--yes"]).code, 0);
        assert!(!sandbox.path(file).parent().unwrap().exists());
    }
}

#[test]
fn doctor_finds_credential_files_and_fix_ignores_them() {
    let sandbox = repository();
    sandbox.write(".gitignore", "target\r\n.env.local");
    sandbox.write(".env", secret());
    sandbox.write(".env.test", "PORT=1");
    sandbox.git(&["add", "."]);
    sandbox.write("deploy [old]/server.pem", fakes::private_key(1));
    for harmless in [".env.local", ".env.example", "ca.pem", ".npmrc", "api/.env.production"] {
        sandbox.write(harmless, "PORT=1");
    }
    let found = sandbox.shim(&["doctor", "--json"]);
    assert_eq!((found.code, &found.json()["tracked"]), (1, &json!([".env"])));
    assert_eq!(found.json()["unignored"], json!(["api/.env.production", "deploy [old]/server.pem"]));
    for _ in 0..2 {
        assert_eq!(sandbox.shim(&["doctor", "--fix", "--json"]).json()["unignored"], json!([]));
        assert_eq!(
            sandbox.read(".gitignore"),
            "target\r\n.env.local\r\n/.env\r\n/api/.env.production\r\n/deploy\\ \\[old]/server.pem\r\n"
        );
    }
    sandbox.git(&["rm", "--cached", ".env"]);
    assert_eq!(sandbox.shim(&["doctor"]).code, 0);
}

#[test]
fn doctor_goes_by_any_part_of_a_name_and_then_by_content() {
    let sandbox = repository();
    let names = [
        ".dev.vars",
        ".env-prod",
        "credentials.csv",
        "secrets.ini",
        "secrets.py",
        "service-account.json",
        "terraform.tfstate.backup",
    ];
    for name in names {
        sandbox.write(name, secret());
    }
    for harmless in [".env-example", "lib/secrets.py", "slides.key"] {
        sandbox.write(harmless, "PORT=1");
    }
    assert_eq!(sandbox.shim(&["doctor", "--json"]).json()["unignored"], json!(names));
}

#[test]
#[cfg(unix)]
fn a_linked_hook_is_set_aside_and_its_file_stays_as_it_is() {
    let (sandbox, script) = (repository(), "#!/bin/sh\necho yes > ran\n");
    write_hook(&sandbox, "scripts/check", script);
    std::os::unix::fs::symlink("../../scripts/check", sandbox.path(HOOK)).unwrap();
    sandbox.install(&["git"]);
    assert!(!commits(&sandbox, ".", &secret()) && commits(&sandbox, ".", "PORT=1"));
    assert_eq!([sandbox.read("scripts/check"), sandbox.read("ran")], [script, "yes\n"]);
    sandbox.shim(&["revert", "git", "--yes"]);
    assert!(sandbox.path(HOOK).is_symlink() && sandbox.read(HOOK) == script);

    write_hook(&sandbox, "scripts/check", "#!/bin/sh\nexec run-hooks \"$(basename \"$0\")\"\n");
    assert_eq!(sandbox.shim(&["install", "git", "--yes", "--json"]).json()["code"], "FILE_EDITED");
}

#[test]
fn revert_keeps_a_hook_that_held_only_its_first_line() {
    let sandbox = repository();
    write_hook(&sandbox, HOOK, "#!/bin/sh\n");
    sandbox.install(&["git"]);
    sandbox.shim(&["revert", "git", "--yes"]);
    assert_eq!(sandbox.read(HOOK), "#!/bin/sh\n");
}

#[test]
fn a_hook_for_every_repository_is_named_as_such() {
    let sandbox = repository();
    let says_so = || sandbox.shim(&["install", "git", "--dry-run"]).stdout.contains("global core.hooksPath");
    assert!(!says_so());
    sandbox.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
    assert!(says_so());
}

#[test]
fn the_home_folder_is_no_project() {
    let sandbox = Sandbox::new();
    let mut install = sandbox.command(SHIM);
    install.args(["install", "claude", "--project", "--yes", "--json"]).current_dir(sandbox.home());
    assert_eq!(run(&mut install, b"").json()["code"], "NOT_A_PROJECT");
    assert!(!sandbox.path("~/.claude").exists());
}

#[test]
fn the_workflow_builds_shim_from_a_source_that_its_owner_names() {
    let sandbox = repository();
    assert!(sandbox.shim(&["install", "github", "--yes"]).stdout.contains("SHIM_GIT_URL"));
    assert!(sandbox.read(".github/workflows/shim.yml").contains("cargo install --git \"$SHIM_GIT_URL\""));
}
