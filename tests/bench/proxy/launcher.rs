//! What the launcher of `shim enable` adds to a client's start.

use std::process::Command;

use crate::contestant::{Process, stand_in};
use crate::figures::{Target, median, milliseconds, print_ratio};
use crate::support::sandbox::{SHIM, Sandbox, run};

const SAMPLES: usize = 51;
const MAX_ADDED_MS: f64 = 10.0;

fn until_first_line(command: &mut Command) -> f64 {
    let mut process = None;
    milliseconds(|| drop(process.insert(Process::spawn(command)).first_line()))
}

pub fn launcher() {
    println!("\nFrom start until the client runs, in ms (medians of turns taken side by side)");
    let sandbox = Sandbox::new();
    let client = stand_in(&sandbox);
    let launcher = sandbox.path("~/.local/share/shim/bin/claude");
    let folders = [&launcher, &client].map(|program| program.parent().unwrap().display().to_string());
    let path = format!("{}:/usr/bin:/bin", folders.join(":"));
    let enabled = run(sandbox.command(SHIM).env("PATH", &path).args(["enable", "claude", "--yes"]), b"");
    assert_eq!(enabled.code, 0, "{enabled:?}");
    let start = |program| {
        let mut command = sandbox.command(program);
        command.env("PATH", &path);
        command
    };
    assert!(
        Process::spawn(&mut start(&launcher)).first_line().contains("127.0.0.1"),
        "the client is unwatched"
    );
    let turn = |_| (until_first_line(&mut start(&client)), until_first_line(&mut start(&launcher)));
    let (alone, launched): (Vec<_>, Vec<_>) = (0..SAMPLES).map(turn).unzip();
    let (alone, launched) = (median(alone), median(launched));
    println!("  by itself {alone:7.2}   through its launcher {launched:7.2}");
    print_ratio("added by the launcher", launched - alone, Target::AtMost(MAX_ADDED_MS));
}
