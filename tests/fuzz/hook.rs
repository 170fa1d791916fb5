//! A hook answers any input with nothing, with JSON or with a refusal, and never by way of a panic.

use clap::ValueEnum;
use fastrand::Rng;
use serde_json::{Value, json};
use shim_cli::agent::HookedAgent;
use shim_cli::environment::Environment;
use shim_cli::guard::hook::answer;
use shim_cli::settings::Settings;

use crate::fuzz::engine::fuzz;
use crate::fuzz::mutate::Mutator;
use crate::support::fakes;

/// None names a folder, so the hook looks only into its scratch one. It reads commands and runs none.
const WORDS: [&str; 40] = [
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
    "tool_input",
    "tool_response",
    "error",
    "command",
    "file_path",
    "content",
    "text",
    "texts",
    "Read",
    "Write",
    "mcp__a__b",
    "<SECRET_1>",
    ".env",
    "$(",
    ")",
    "${",
    "}",
    "$((",
    "`",
    "<<E\n",
    "\nE\n",
    "|",
    "&&",
    ";",
    "{a,b}",
    "{1..9}",
    "for a in b; do ",
    "; done",
    "sh -c ",
    "eval ",
    "a=",
    "$a",
    "$'",
    "[[",
    "2>",
];

/// The first byte chooses the client.
fn check(input: &[u8]) {
    let Some((&choice, event)) = input.split_first() else { return };
    let scratch = tempfile::tempdir().unwrap();
    let environment = Environment::new([], scratch.path().into(), scratch.path().into());
    let client = HookedAgent::value_variants()[usize::from(choice) % HookedAgent::value_variants().len()];
    let said = match answer(client, event, &environment, Settings::load) {
        Ok(text) => {
            for line in text.lines() {
                serde_json::from_str::<serde::de::IgnoredAny>(line).unwrap();
            }
            text
        }
        Err(failure) => failure.to_string(),
    };
    assert!(!said.contains("a fault of its own") && !said.contains("took longer than"), "{said}");
}

fn event(random: &mut Rng, mutator: &Mutator, client: HookedAgent) -> Value {
    let text = format!("{{ \"key\": \"{}\" }} {}", fakes::github_token(1), fakes::iban(1));
    let commands: Vec<_> = include_str!("../guard/everyday.txt").lines().collect();
    let command = random.choice(commands).unwrap();
    let call = |tool, input| json!({ "session_id": "one", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input });
    match random.u8(..6) {
        0 => (client.hooks.sample_prompt)(&text),
        1 | 2 => (client.hooks.sample_result)(&text),
        3 => call("Write", json!({ "file_path": ".env", "content": "KEY=<SECRET_1>" })),
        _ => call("Bash", json!({ "command": mutator.text(random, command, 8) })),
    }
}

#[test]
fn events() {
    let mutator = Mutator::new(&WORDS);
    let generate = |random: &mut Rng| {
        let choice = random.u8(..HookedAgent::value_variants().len() as u8);
        let mut event = event(random, &mutator, HookedAgent::value_variants()[usize::from(choice)]);
        mutator.tree(random, &mut event, 2);
        let changes = usize::from(random.u8(..4) == 0);
        [vec![choice], mutator.bytes(random, event.to_string(), changes)].concat()
    };
    fuzz(200, generate, check);
}
