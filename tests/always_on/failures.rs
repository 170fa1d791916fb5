//! Each way in which shim can fail. The client still answers, and under a gate it is refused with the cause.

use std::process::Command;

use super::machine::{ANSWERED, LAUNCHER, Machine};
use crate::support::fakes;
use crate::support::sandbox::{SHIM, run};

/// Breaks something for the start that is about to be made.
pub type Fault = fn(&Machine, &mut Command);

/// Each with a word of its cause.
pub const FAULTS: [(&str, Fault); 7] = [
    ("config.toml", |machine, _| drop(machine.sandbox.write("~/.config/shim/config.toml", "= broken"))),
    ("prices.toml", |machine, _| drop(machine.sandbox.write("~/.config/shim/prices.toml", "= broken"))),
    ("Could not write in", |machine, _| drop(machine.sandbox.write("~/.local/state", "a file"))),
    ("certificate", |_, start| _ = start.env("TMPDIR", "/dev/null/none")),
    ("SHIM_LOG", |_, start| _ = start.env("SHIM_LOG", "/dev/null/none")),
    ("not the URL of a proxy", |_, start| _ = start.env("HTTP_PROXY", "http://[")),
    ("did not yet trust", |machine, _| {
        machine.sandbox.write(".claude/settings.json", r#"{"env": {"NO_PROXY": "corp.example"}}"#);
    }),
];

#[test]
fn the_client_answers_unwatched_and_a_pipe_hears_nothing_of_it() {
    for (cause, fault) in FAULTS {
        let machine = Machine::new();
        machine.enable();
        let mut start = machine.command(machine.sandbox.path(LAUNCHER));
        fault(&machine, &mut start);
        let ran = run(&mut start, b"");
        assert!(
            ran.code == 0 && ran.stdout.starts_with(ANSWERED) && ran.stderr.is_empty(),
            "{cause}: {ran:?}"
        );
        assert_eq!((machine.mock.calls().len(), machine.runs()), (1, 0), "{cause}");
    }
}

#[test]
fn under_a_gate_the_start_is_refused_with_the_cause() {
    for ((cause, fault), gate) in
        FAULTS.into_iter().zip(["--max-spend=5", "--block=secret"].into_iter().cycle())
    {
        let machine = Machine::new();
        machine.change(&["enable", "claude", gate]);
        let mut start = machine.command(machine.sandbox.path(LAUNCHER));
        fault(&machine, &mut start);
        let ran = run(&mut start, b"");
        assert!(
            ran.code == 2 && ran.stderr.contains(cause) && ran.stderr.lines().count() == 1,
            "{cause}: {ran:?}"
        );
        assert!(machine.mock.calls().is_empty());
    }
}

#[test]
fn a_proxy_with_too_few_descriptors_to_start_costs_nothing() {
    let machine = Machine::new();
    machine.script("real/claude", "echo answered");
    machine.enable();
    let launcher = machine.sandbox.path(LAUNCHER);
    // sh itself needs a few descriptors from 10 up, and each higher limit takes shim a step further.
    for limit in 14..26 {
        let ran = machine
            .start("sh", &["-c", &format!("ulimit -n {limit}; exec \"$0\""), launcher.to_str().unwrap()]);
        assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (0, "answered\n", ""), "{limit}");
    }
}

/// The client, started as a worker of the background service.
fn worker(machine: &Machine) -> Command {
    let settings = machine.json("~/.claude/settings.json");
    let words: Vec<String> = serde_json::from_str(settings["processWrapper"].as_str().unwrap()).unwrap();
    let mut command = machine.command(&words[0]);
    command.args(&words[1..]).arg(machine.sandbox.path("real/claude")).env("CLAUDE_CODE_SESSION_KIND", "bg");
    command
}

#[test]
fn a_worker_of_the_background_service_fares_the_same() {
    for (options, code) in [(&[][..], 0), (&["--max-spend=5"], 2)] {
        let machine = Machine::new();
        machine.change(&[&["enable", "claude"], options].concat());
        machine.assert_measured(|| run(&mut worker(&machine), b""));
        machine.sandbox.write("~/.config/shim/config.toml", "= broken");
        let ran = run(&mut worker(&machine), b"");
        assert_eq!((ran.code, ran.stdout.contains(ANSWERED)), (code, code == 0), "{ran:?}");
    }
}

#[test]
fn without_shim_the_client_answers_unless_a_gate_must_hold() {
    for (options, code) in [(&[][..], 0), (&["--max-spend=5"], 2)] {
        let machine = Machine::new();
        machine.enable_and_remove_shim(options);
        for ran in [machine.typed("bash", "claude"), run(&mut worker(&machine), b"")] {
            let (has_answered, names_cause) =
                (ran.stdout.contains(ANSWERED), ran.stderr.contains("shim is gone"));
            assert_eq!((ran.code, has_answered, names_cause), (code, code == 0, code != 0), "{ran:?}");
        }
    }
}

#[test]
fn without_its_scripts_the_shell_starts_the_client_as_before() {
    let machine = Machine::new();
    machine.enable();
    std::fs::remove_dir_all(machine.sandbox.path("~/.local/share/shim")).unwrap();
    let ran = machine.typed("bash", "claude");
    assert!(ran.stdout.starts_with(ANSWERED) && !ran.stderr.contains("shim"), "{ran:?}");
}

#[test]
fn a_limit_on_spend_ends_the_run_that_passes_it_and_no_other() {
    let machine = Machine::new();
    machine.change(&["enable", "claude", "--max-spend=0.0000001"]);
    let launcher = machine.sandbox.path(LAUNCHER);
    let ran = machine.start(&launcher, &[]);
    assert!(ran.code == 3 && ran.stderr.contains("--max-spend: Spend reached"), "{ran:?}");
    machine.script("real/claude", "exit 0");
    assert_eq!(machine.start(&launcher, &[]).code, 0);
}

#[test]
fn a_secret_is_blocked_however_the_client_is_started() {
    let machine = Machine::new();
    machine.change(&["enable", "claude", "--block=secret"]);
    let token = fakes::github_token(1);
    for line in [format!("claude {token}"), format!("{SHIM} watch -- claude {token}")] {
        let ran = machine.typed("bash", &line);
        assert!(ran.code == 3 && ran.stderr.contains("--block secret: 1 request"), "{ran:?}");
    }
    assert_ne!(run(worker(&machine).arg(&token), b"").code, 0);
    assert!(!machine.mock.received(&token));
    machine.assert_measured(|| machine.typed("bash", "claude hello"));
}
