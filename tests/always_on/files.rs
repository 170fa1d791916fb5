//! What `enable` does to start-up files, and that `disable` gives every byte back.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::machine::{LAUNCHER, Machine, contents};
use crate::support::sandbox::{SHIM, run};

#[test]
fn a_start_up_file_works_and_comes_back_however_it_was_saved() {
    let texts = [
        "",
        "A=1\n",
        "A=1",
        "A=1\r\nB=2\r\n",
        "A=1\r\nB=2",
        "\u{feff}# hello\n",
        "shopt -s extglob\n: !(x)\n",
    ];
    for text in texts.map(Some).into_iter().chain([None]) {
        let machine = Machine::new();
        text.map(|text| machine.sandbox.write("~/.bashrc", text));
        let before = contents(&machine.home);
        machine.change(&["enable", "claude", "--shell=bash,zsh,fish,powershell", "--statusline"]);
        assert_eq!(machine.enable()["action"], "unchanged", "{text:?}");
        let ran = machine.typed("bash", "unset HISTFILE; type -P claude");
        assert_eq!(ran.stdout.trim(), machine.sandbox.path(LAUNCHER).to_str().unwrap(), "{text:?}");
        machine.change(&["disable"]);
        assert_eq!(contents(&machine.home), before, "{text:?}");
        assert_eq!(machine.change(&["disable"])["action"], "unchanged");
    }
}

#[test]
fn a_link_into_a_dotfiles_folder_stays_a_link_and_two_shells_may_share_a_file() {
    let machine = Machine::new();
    let shared = machine.sandbox.write("~/dotfiles/rc", "A=1\n");
    for name in ["~/.bashrc", "~/.zshrc"] {
        symlink(&shared, machine.sandbox.path(name)).unwrap();
    }
    let before = contents(&machine.home);
    machine.change(&["enable", "claude", "--shell=bash,zsh"]);
    let text = machine.sandbox.read("~/dotfiles/rc");
    assert!(
        text.matches(">>> shim").count() == 1 && !text.contains(machine.home.to_str().unwrap()),
        "{text}"
    );
    machine.change(&["disable"]);
    assert_eq!(contents(&machine.home), before);
}

#[test]
fn lines_that_were_added_later_are_kept() {
    let machine = Machine::new();
    machine.sandbox.write("~/.bashrc", "A=1");
    machine.enable();
    machine.sandbox.write("~/.bashrc", machine.sandbox.read("~/.bashrc") + "B=2\n");
    assert_eq!(machine.enable()["action"], "unchanged");
    machine.change(&["disable"]);
    assert_eq!(machine.sandbox.read("~/.bashrc"), "A=1\nB=2\n");
}

#[test]
fn a_malformed_or_read_only_file_is_refused_and_nothing_is_touched() {
    let invalid = "CLIENT_SETTINGS_INVALID";
    let cases: [(&str, &[u8], u32, &str); 10] = [
        ("~/.bashrc", b"A=1\n", 0o444, "CLIENT_SETTINGS_UNWRITABLE"),
        ("~/.bashrc", b"# >>> shim >>>\nA=1\n", 0o644, invalid),
        ("~/.bashrc", b"# <<< shim <<<\n# >>> shim >>>\n", 0o644, invalid),
        ("~/.bashrc", b"# >>> shim >>>\nA=1\nB=2\n# <<< shim <<<\n", 0o644, invalid),
        ("~/.bashrc", b"echo 'open\n", 0o644, invalid),
        ("~/.bashrc", b"cat <<END\nopen\n", 0o644, invalid),
        ("~/.bashrc", b"A=\xff\n", 0o644, invalid),
        ("~/.bashrc", b"A\0=\x001\0", 0o644, invalid),
        ("~/.claude/settings.json", b"{\"model\": ", 0o644, invalid),
        ("~/.claude/settings.json", b"{\"processWrapper\": 1}", 0o644, invalid),
    ];
    for (name, bytes, mode, code) in cases {
        let machine = Machine::new();
        std::fs::set_permissions(machine.sandbox.write(name, bytes), Permissions::from_mode(mode)).unwrap();
        let before = contents(&machine.home);
        let ran = machine.shim(&["enable", "claude", "--yes", "--json"]);
        assert!(ran.code == 2 && ran.json()["code"] == code, "{}: {ran:?}", bytes.escape_ascii());
        assert_eq!(contents(&machine.home), before);
    }
}

#[test]
fn nothing_changes_without_consent() {
    let machine = Machine::new();
    let before = contents(&machine.home);
    let preview = machine.shim(&["enable", "claude", "--dry-run"]);
    assert!(preview.code == 0 && preview.stdout.contains("+ # >>> shim >>>"), "{preview:?}");
    assert_eq!(machine.shim(&["enable", "claude", "--json"]).json()["code"], "CONFIRMATION_REQUIRED");
    assert_eq!(run(machine.command(SHIM).args(["enable", "claude"]), b"n\n").code, 1);
    assert_eq!(contents(&machine.home), before);
}

#[test]
fn only_what_is_installed_gets_a_launcher_and_a_second_enable_adds_to_the_first() {
    let machine = Machine::new();
    let shim = |arguments: &[&str]| {
        let mut command = machine.command(SHIM);
        run(command.env("PATH", machine.sandbox.path("real")).args(arguments).args(["--yes", "--json"]), b"")
            .json()
    };
    let launchers = || contents(machine.sandbox.path(LAUNCHER).parent().unwrap()).len() - 1;
    assert_eq!(shim(&["enable", "codex"])["code"], "EXECUTABLE_NOT_FOUND");
    assert!(
        shim(&["enable", "--max-spend=3"])["clients"] == serde_json::json!(["claude"]) && launchers() == 1
    );
    machine.client_at("real/codex");
    assert!(shim(&["enable", "codex"])["gates"]["max_spend_usd"] == 3.0 && launchers() == 2);
    assert!(shim(&["disable", "claude"])["clients"] == serde_json::json!(["codex"]) && launchers() == 1);
    assert!(!machine.sandbox.path("~/.claude/settings.json").exists());
}
