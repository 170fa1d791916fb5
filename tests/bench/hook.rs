//! What the hooks cost: `cargo bench --bench hook`. Each figure is a whole process, from spawn to exit.
//! With `--features real-clients` it also times turns of Claude Code against the mock.

#[path = "../support/mod.rs"]
mod support;

use std::fs::File;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::sandbox::{SHIM, Sandbox};

fn main() {
    let (small, large) = (source_code(100_000), source_code(8_000_000));
    let secret = format!("\nGITHUB_TOKEN={}\n", support::fakes::github_token(1));
    let people: String = (0..1_500)
        .map(|row| format!("{row},{},{}\n", support::fakes::email(row), support::fakes::iban(row)))
        .collect();
    let call = json!({ "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": "cargo test 2>&1 | tail -5" } });
    let prompt =
        json!({ "hook_event_name": "UserPromptSubmit", "prompt": "Why does the build fail on main?" });
    println!("{:36}{:>10}{:>10}{:>10}", "one cold process", "least", "median", "p95");
    event("clean prompt", &prompt, false, 200);
    event("clean command", &call, false, 200);
    event("100 KB result, clean", &result(&small), false, 100);
    event("100 KB result, one key", &result(&(small + &secret)), true, 100);
    event("100 KB result, 3,000 values", &result(&people), true, 100);
    event("8 MB result, one key", &result(&(large + &secret)), true, 20);
    #[cfg(feature = "real-clients")]
    turns();
}

/// The crate's own prose-heavy code, repeated: text of the kind that agents read.
fn source_code(bytes: usize) -> String {
    let sample = [
        include_str!("../../src/setup/jsonc.rs"),
        include_str!("../../src/guard/hook/handler/mod.rs"),
        include_str!("../../LICENSE"),
    ]
    .concat();
    sample.chars().cycle().take(bytes).collect()
}

fn result(stdout: &str) -> Value {
    json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": { "command": "./report" }, "tool_response": { "stdout": stdout } })
}

/// In a project with a .env file, whose values the hook looks for too.
fn event(title: &str, event: &Value, is_masked: bool, runs: usize) {
    let sandbox = Sandbox::new();
    sandbox.write(".env", format!("PORT=3000\nDB_PASSWORD={}\n", support::fakes::password(1)));
    let input = sandbox.write("event.json", event.to_string());
    let times = (0..runs).map(|_| {
        let mut command = sandbox.command(SHIM);
        command.args(["hook", "claude"]).stdin(File::open(&input).unwrap());
        let started = Instant::now();
        let output = command.output().unwrap();
        let elapsed = started.elapsed();
        assert!(
            output.status.success()
                && String::from_utf8_lossy(&output.stdout).contains("shim masked") == is_masked
        );
        elapsed
    });
    row(title, times.collect());
}

fn row(title: &str, mut times: Vec<Duration>) {
    times.sort();
    let cells = [0, 50, 95]
        .map(|percent| format!("{:7.1} ms", times[times.len() * percent / 100].as_secs_f64() * 1e3));
    println!("{title:36}{}", cells.concat());
}

/// The three set-ups take turns, so that a busy moment of the machine hits them alike.
#[cfg(feature = "real-clients")]
fn turns() {
    use support::mock::{Agent, Mock, Turn};
    let sandboxes = ["without shim", "with the command hooks", "with the hooks and the module"]
        .map(|title| (title, Sandbox::new()));
    for (_, sandbox) in &sandboxes[1..] {
        assert_eq!(sandbox.shim(&["install", "claude", "--yes"]).code, 0);
    }
    std::fs::remove_dir_all(sandboxes[1].1.path("~/.claude/skills")).unwrap();
    for reads in [0, 10] {
        println!("\nClaude Code from start to exit, one turn with {reads} reads");
        let mut times = [const { Vec::new() }; 3];
        for (index, (_, sandbox)) in (0..15).flat_map(|_| sandboxes.iter().enumerate()) {
            let files: Vec<_> =
                (0..reads).map(|file| sandbox.write(&format!("{file}.rs"), source_code(4_000))).collect();
            let mock = Mock::steps(move |prompt| files.iter().map(|file| Turn::read(prompt, file)).collect());
            let started = Instant::now();
            let ran = support::agents::Run::new(Agent::Claude, sandbox, &mock).prompt("Read the files.");
            times[index].push(started.elapsed());
            assert!(ran.stdout.contains(support::mock::DONE), "{ran:?}");
        }
        sandboxes.iter().zip(times).for_each(|((title, _), times)| row(title, times));
    }
}
