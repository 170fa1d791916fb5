//! Each way of starting the client is measured, and measured once.

use std::os::unix::fs::symlink;

use super::machine::{ANSWERED, LAUNCHER, Machine};
use crate::support::sandbox::{SHIM, run};

/// Each shell and its start-up file. `.ci/run` installs zsh and fish.
const SHELLS: &[(&str, &str)] = &[
    ("bash", "~/.bashrc"),
    #[cfg(feature = "real-clients")]
    ("zsh", "~/.zshrc"),
    #[cfg(feature = "real-clients")]
    ("fish", "~/.config/fish/config.fish"),
];

#[test]
fn a_later_line_or_a_version_manager_may_put_another_copy_first() {
    for (shell, file) in SHELLS {
        let machine = Machine::new();
        machine.enable();
        for folder in ["later", "managed"] {
            machine.client_at(&format!("~/{folder}/claude"));
        }
        machine.sandbox.write(file, machine.sandbox.read(file) + "export PATH=\"$HOME/later:$PATH\"\n");
        let ran = machine.assert_measured(|| machine.typed(shell, "claude 'a  b' '' c"));
        assert!(ran.stdout.contains("/later/claude with [a  b  c]"), "{shell}: {ran:?}");
        let ran =
            machine.assert_measured(|| machine.typed(shell, "export PATH=\"$HOME/managed:$PATH\"; claude"));
        assert!(ran.stdout.contains("/managed/claude"), "{shell}: {ran:?}");
    }
}

#[test]
fn the_users_own_alias_or_function_still_runs() {
    for (shell, file) in SHELLS {
        let function = match *shell {
            "fish" => "function claude; command claude mine $argv; end",
            _ => "claude() { command claude mine \"$@\"; }",
        };
        for (line, by) in [
            ("alias claude='~/.claude/local/claude mine'", "local"),
            ("alias claude='claude mine'", "real"),
            (function, "real"),
        ] {
            let machine = Machine::new();
            machine.client_at("~/.claude/local/claude");
            machine.sandbox.write(file, line);
            machine.enable();
            let ran = machine.assert_measured(|| machine.typed(shell, "claude hello"));
            assert!(
                ran.stdout.contains(&format!("/{by}/claude with [mine hello]")),
                "{shell}, {line}: {ran:?}"
            );
        }
    }
}

#[test]
fn at_the_prompt_an_alias_that_an_installer_appends_is_taken_up_and_outlasts_disable() {
    let machine = Machine::new();
    machine.enable();
    let local = machine.client_at("~/.claude/local/claude");
    let lines = format!("alias claude=\"{}\"\nPATH=$PWD/real:$PATH\n", local.display());
    machine.sandbox.write("~/.bashrc", machine.sandbox.read("~/.bashrc") + &lines);
    let typed = format!("claude\nenv claude\n{SHIM} disable --yes\nclaude\n\\claude\n");
    let ran = run(&mut machine.shell("bash"), typed.as_bytes());
    assert_eq!((ran.stdout.matches(ANSWERED).count(), machine.runs()), (4, 2), "{ran:?}");
}

#[test]
fn a_home_with_a_space_and_a_quote_works() {
    for (shell, _) in SHELLS {
        let mut machine = Machine::new();
        machine.home = machine.sandbox.path("~/Ann O'Neil $x");
        std::fs::create_dir(&machine.home).unwrap();
        machine.enable();
        machine.assert_measured(|| machine.typed(shell, "claude"));
    }
}

#[test]
fn bash_is_covered_as_a_login_shell() {
    let machine = Machine::new();
    machine.sandbox.write("~/.profile", "PATH=$PWD/real:$PATH\n");
    machine.enable();
    for shell in ["bash", "sh"] {
        machine.assert_measured(|| machine.start(shell, &["-l", "-c", "claude"]));
    }
}

#[cfg(feature = "real-clients")]
#[test]
fn zsh_is_found_under_zdotdir_and_each_shell_judges_its_own_file() {
    let machine = Machine::new();
    machine.sandbox.write("~/.zshenv", "ZDOTDIR=$HOME/zsh\n");
    for (file, open) in [("~/zsh/.zshrc", "if true; then\n"), ("~/.config/fish/config.fish", "if true\n")] {
        machine.sandbox.write(file, open);
        assert_eq!(machine.shim(&["enable", "claude", "--yes"]).code, 2, "{file}");
        machine.sandbox.write(file, "true\r\n");
    }
    machine.enable();
    assert!(!machine.sandbox.path("~/.zshrc").exists());
    for shell in ["zsh", "fish"] {
        machine.assert_measured(|| machine.typed(shell, "claude"));
    }
}

#[test]
fn a_launcher_never_finds_itself() {
    let machine = Machine::new();
    machine.enable();
    let launcher = machine.sandbox.path(LAUNCHER);
    machine.script("calls-it/claude", &format!("{} wrapped \"$@\"", launcher.display()));
    machine.script("copy/claude", &machine.sandbox.read(LAUNCHER));
    machine
        .script("searches/claude", r#"PATH=$(echo "$PATH" | sed 's|[^:]*/searches:||'); exec claude "$@""#);
    std::fs::create_dir(machine.sandbox.path("link")).unwrap();
    symlink(&launcher, machine.sandbox.path("link/claude")).unwrap();
    symlink(launcher.parent().unwrap(), machine.sandbox.path("linked-folder")).unwrap();
    let line = "PATH=$PWD/link:$PWD/linked-folder:$PWD/calls-it:$PWD/copy:$PATH; claude hello";
    let ran = machine.assert_measured(|| machine.typed("bash", line));
    assert!(ran.stdout.contains("/real/claude with [wrapped hello]"), "{ran:?}");
    machine.assert_measured(|| machine.typed("bash", "PATH=$PWD/searches:$PATH; claude"));
}

#[test]
fn a_client_that_moves_is_found_and_one_that_is_gone_is_not_found() {
    let machine = Machine::new();
    machine.enable();
    std::fs::remove_file(machine.sandbox.path("real/claude")).unwrap();
    let mut alone = machine.command(machine.sandbox.path(LAUNCHER));
    let ran = run(alone.env("PATH", machine.sandbox.path("real")), b"");
    assert_eq!((ran.code, &*ran.stderr), (127, "claude: command not found\n"));
    symlink(machine.client_at("versions/2.0.0"), machine.sandbox.path("real/claude")).unwrap();
    machine.assert_measured(|| machine.typed("bash", "claude"));
}

#[test]
fn shim_watch_takes_the_launchers_place_and_keeps_its_gates() {
    let machine = Machine::new();
    machine.enable();
    machine.assert_measured(|| machine.typed("bash", &format!("{SHIM} watch -- claude")));
    machine.change(&["enable", "claude", "--max-spend=0"]);
    assert_eq!(machine.typed("bash", &format!("{SHIM} watch -- claude")).code, 3);
}

#[test]
fn a_pipe_gets_the_clients_own_output_and_code_and_an_idle_start_leaves_no_run() {
    let machine = Machine::new();
    machine.enable();
    let launcher = machine.sandbox.path(LAUNCHER);
    assert_eq!(machine.assert_measured(|| machine.start(&launcher, &[])).stderr, "");
    machine.script("real/claude", "cat; exit 7");
    let ran = run(&mut machine.command(&launcher), b"{}\n");
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr, machine.runs()), (7, "{}\n", "", 1));
}

#[cfg(feature = "real-clients")]
#[test]
fn zsh_may_forbid_unset_variables() {
    let machine = Machine::new();
    machine.sandbox.write("~/.zshrc", "setopt nounset\n");
    machine.enable();
    let ran = machine.assert_measured(|| machine.typed("zsh", "claude; echo $precmd_functions"));
    assert!(ran.stdout.contains("__shim_refresh") && !ran.stderr.contains("not set"), "{ran:?}");
}

#[test]
fn a_wrapper_that_finds_a_link_to_the_launcher_does_not_loop() {
    let machine = Machine::new();
    machine.enable();
    let search = r#"[ -z "$HAS_SEARCHED" ] || exit 9; export HAS_SEARCHED=1; exec link/claude "$@""#;
    machine.script("searches/claude", search);
    std::fs::create_dir(machine.sandbox.path("link")).unwrap();
    symlink(machine.sandbox.path(LAUNCHER), machine.sandbox.path("link/claude")).unwrap();
    machine.assert_measured(|| machine.typed("bash", "PATH=$PWD/searches:$PWD/link:$PATH; claude"));
}

#[test]
fn at_a_prompt_the_clients_name_leads_to_a_program() {
    let machine = Machine::new();
    machine.enable();
    for shell in ["bash", "zsh"] {
        let typed = b"test -x \"$(command -v claude)\" && echo it-is-$((1 + 1))\nexit\n";
        let ran = run(&mut machine.shell(shell), typed);
        assert!(ran.stdout.contains("it-is-2"), "{shell}: {ran:?}");
    }
}
