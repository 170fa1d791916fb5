//! Real Claude Code and Codex, each resumed warm, after the cache has expired, and on another model.

use std::time::Duration;

use serde_json::Value;

use crate::support::agents::Run;
use crate::support::mock::{Agent, Mock, Turn};
use crate::support::runs::age_runs;
use crate::support::sandbox::Sandbox;
use crate::traffic::samples::prose;

const FILES: [&str; 4] = ["letter.txt", "numbers.csv", "list.json", "notes.txt"];

fn sizes(report: &Value) -> [u64; 4] {
    FILES.map(|name| {
        let part = report["parts"].as_array().unwrap().iter().find(|part| part["name"] == name);
        part.unwrap_or_else(|| panic!("no {name} in {:#}", report["parts"]))["size_tokens"].as_u64().unwrap()
    })
}

fn assert_resumes(agent: Agent, resume: &[&str], other_model: &str) {
    let sandbox = Sandbox::new();
    let contents = [
        prose(1, 9_000),
        "1048576,20.25,31415\n".repeat(300),
        "{\"id\": [7, true]},\n".repeat(300),
        prose(2, 6_000),
    ];
    FILES.iter().zip(contents).for_each(|(name, content)| drop(sandbox.write(name, content)));
    let project = sandbox.project();
    let mock = Mock::steps(move |prompt| {
        let mut turns = Vec::from(FILES.map(|name| Turn::read(prompt, &project.join(name))));
        turns[0] = Turn::thinking(prose(3, 2_400)).and(std::mem::take(&mut turns[0]));
        turns
    });
    let watched = |arguments: &[&str]| {
        let (ran, report) = Run::new(agent, &sandbox, &mock).args(arguments).watched("Read the files");
        assert_eq!(ran.code, 0, "{ran:?}");
        report
    };
    let first = sizes(&watched(&[]));
    let assert_resumed = |arguments: &[&str], causes: &[&str]| {
        let report = watched(arguments);
        let misses = report["cache_misses"].as_array().unwrap();
        assert_eq!(Vec::from_iter(misses.iter().map(|miss| &miss["cause"])), causes, "{misses:#?}");
        let now = sizes(&report);
        println!("{agent:?} {causes:?}: {first:?} became {now:?}");
        assert!(first.iter().zip(now).all(|(before, now)| before.abs_diff(now) * 100 <= before * 3));
    };
    assert_resumed(resume, &[]);
    let two_days = Duration::from_secs(48 * 3600);
    mock.advance(two_days);
    age_runs(&sandbox.home(), two_days);
    assert_resumed(resume, &["expired"]);
    assert_resumed(&[&["--model", other_model], resume].concat(), &["model_changed"]);
}

#[test]
fn claude_code() {
    assert_resumes(Agent::Claude, &["--continue"], "sonnet");
}

#[test]
fn codex() {
    assert_resumes(Agent::Codex, &["resume", "--last"], "gpt-5.6-terra");
}
