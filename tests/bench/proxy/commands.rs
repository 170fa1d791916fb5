//! Short-lived commands, against the Python tool's: start-up, the hook and scanning.

use std::process::Command;

use serde_json::{Value, json};

use crate::contestant::{Contestant, Process, peer, stand_in};
use crate::figures::{Target, median, milliseconds, print_ratio};
use crate::support::sandbox::{SHIM, Sandbox, run};
use crate::traffic::provider;
use crate::work::Source;

const SAMPLES: usize = 21;
/// Just under the most that the Python tool scans.
const SCANNED_BYTES: usize = 990_000;

fn until_first_line(command: &mut Command) -> f64 {
    let sample = |_| {
        let mut process = None;
        milliseconds(|| drop(process.insert(Process::spawn(command)).first_line()))
    };
    median((0..SAMPLES).map(sample).collect())
}

pub fn start() {
    println!("\nFrom start until the child runs, in ms (medians, less the child's own start)");
    let (sandbox, mock) = (Sandbox::new(), provider());
    let alone = until_first_line(&mut sandbox.command(stand_in(&sandbox)));
    let [shim, python] = [Contestant::Shim, Contestant::PythonShim].map(|contestant| {
        let added = until_first_line(&mut contestant.watch_command(&sandbox, &mock)) - alone;
        println!("  {:12} {added:7.2}", contestant.name());
        added
    });
    print_ratio("added by shim, ms", shim, Target::AtMost(10.0));
    print_ratio("Python shim / shim", python / shim, Target::AtLeast(20.0));
}

/// The median time of a fresh process. Exit code 1 only says that a scan found something.
fn timed(command: &mut Command, input: &[u8], samples: usize) -> f64 {
    let sample = |_| {
        milliseconds(|| {
            let ran = run(command, input);
            let said = ran.stdout + &ran.stderr;
            let gave_up = said.contains("Unable") || said.contains("shim could not inspect");
            assert!(ran.code <= 1 && !gave_up, "{command:?} failed");
        })
    };
    median((0..samples).map(sample).collect())
}

pub fn hook() {
    println!("\nA cold hook, in ms (medians)");
    // A masked result comes back whole, and must not read as a failure.
    let content = Source::read().take(100_000).replace("Unable", "unable");
    let prompt = json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Please make the failing test in the parser pass." });
    let result = json!({
        "hook_event_name": "PostToolUse", "tool_name": "Read", "tool_use_id": "toolu_1",
        "tool_input": { "file_path": "module.py" },
        "tool_response": { "type": "text", "file": { "filePath": "module.py", "content": content } },
    });
    for (what, event, target) in [("clean prompt", prompt, 35.0), ("100 KB result", result, 50.0)] {
        let [shim, python] = hook_times(event);
        println!("  {what:14} shim {shim:6.2}   Python shim {python:7.2}");
        print_ratio("Python shim / shim", python / shim, Target::AtLeast(target));
    }
}

fn hook_times(mut event: Value) -> [f64; 2] {
    // The second is the command line that the Python tool installs.
    let hooks = [
        (SHIM.into(), &["hook", "claude"][..]),
        (peer("bin/python"), &["-I", "-B", "-m", "shim_cli.hook", "claude"]),
    ];
    hooks.map(|(program, arguments)| {
        let sandbox = Sandbox::new();
        event["session_id"] = json!("6f1c2a34-0b7d-4e55-9a10-3c2d1e0f4b6a");
        event["cwd"] = json!(sandbox.project());
        timed(sandbox.command(program).args(arguments), event.to_string().as_bytes(), SAMPLES)
    })
}

pub fn scan() {
    println!("\nScanning Python source on standard input, in MB/s (less the time for one line)");
    let (sandbox, mut source) = (Sandbox::new(), Source::read());
    let speed = |name: &str, program, text: &str, samples| {
        let mut command = sandbox.command(program);
        command.arg("scan");
        let time = timed(&mut command, text.as_bytes(), samples) - timed(&mut command, b"pass\n", samples);
        let speed = text.len() as f64 / 1e3 / time;
        println!("  {name:12} {speed:7.2} on {:.0} MB", text.len() as f64 / 1e6);
        speed
    };
    let text = source.take(SCANNED_BYTES).to_owned();
    let shim = speed("shim", SHIM.into(), &text, SAMPLES);
    let python = speed("Python shim", peer("bin/shim"), &text, 3);
    let sustained = speed("shim", SHIM.into(), source.take(16 * SCANNED_BYTES), 5);
    print_ratio("shim / Python shim, the same 1 MB", shim / python, Target::AtLeast(250.0));
    print_ratio("shim on 16 MB / Python shim on 1 MB", sustained / python, Target::AtLeast(250.0));
}
