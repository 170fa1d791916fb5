//! The audit of what real clients wrote, held against what `shim watch` and the mock saw.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::audit::transcripts::{audit, each, with};
use crate::support::agents::Run;
use crate::support::fakes::github_token as key;
use crate::support::mock::{Agent, Mock, Prompt, Reply, Request, Turn, Upgrades, Usage};
use crate::support::sandbox::Sandbox;
use crate::support::watch::assert_exact;

/// Runs each of `runs` under watch. Gives the sources of the values sent, and the spend.
fn watch_all(
    agent: Agent,
    sandbox: &Sandbox,
    mock: &Mock,
    runs: &[(&[&str], &str)],
) -> (BTreeSet<String>, f64) {
    let (mut sources, mut spend) = (BTreeSet::new(), 0.0);
    for (arguments, prompt) in runs {
        let (ran, report) = Run::new(agent, sandbox, mock).args(arguments).watched(prompt);
        assert_eq!(ran.code, 0, "{ran:?}");
        spend += report["approximate"]["spend_usd"].as_f64().unwrap();
        sources.extend(sources_of(&sandbox.shim(&["compare", "--json"]).json()));
    }
    // Watch cannot tell who first wrote what a resumed history holds.
    sources.remove("earlier history");
    (sources, spend)
}

/// Watch does not tell a failed command from another.
fn sources_of(document: &Value) -> BTreeSet<String> {
    each(document, "source").into_iter().map(|source| source.trim_start_matches("failed ").into()).collect()
}

fn received(mock: &Mock) -> Vec<u64> {
    (0..20).filter(|&seed| mock.received(&key(seed))).collect()
}

fn filler(lines: usize) -> String {
    "filler line\n".repeat(lines)
}

#[test]
fn claude_with_a_subagent_a_fork_and_compaction_agrees_with_watch() {
    let sandbox = Sandbox::new();
    for (seed, name) in
        (1..).zip(["CLAUDE.md", "notes.txt", "a.txt", "fail.txt", "sub.txt", "deep/CLAUDE.md"])
    {
        sandbox.write(name, key(seed));
    }
    sandbox.write("deep/x.txt", "x");
    sandbox.write("edit.txt", format!("first\n{}{}\n", filler(40), key(18)));
    sandbox.write("big.txt", format!("{}{}\n{}", filler(2000), key(19), filler(5000)));
    let project = sandbox.project();
    let steps = move |prompt: &Prompt| {
        let read = |name| Turn::read(prompt, &project.join(name));
        if prompt.user_said("subtask") {
            return vec![read("sub.txt")];
        }
        let edited = project.join("edit.txt");
        let work = vec![
            Turn::thinking("First the list.").and(Turn::text(key(7))).and(read("a.txt")),
            Turn::shell(prompt, "cat fail.txt; exit 3"),
            Turn::call(
                "Agent",
                json!({ "description": "Count", "prompt": "subtask", "run_in_background": false }),
            ),
            Turn::call("Read", json!({ "file_path": edited, "limit": 2 })),
            Turn::call("Edit", json!({ "file_path": edited, "old_string": "first", "new_string": "second" })),
            read("deep/x.txt"),
            Turn::shell(prompt, "cat big.txt"),
        ];
        if prompt.user_said("begin") { work } else { Vec::new() }
    };
    let mock = Mock::steps(steps);
    let runs: [(&[&str], &str); 4] = [
        (&["--append-system-prompt", &key(9)], &format!("begin with @notes.txt and {}", key(0))),
        (&["--continue", "--fork-session"], &format!("and {}", key(8))),
        (&["--continue"], "/compact"),
        (&["--continue"], "go on"),
    ];
    let (sources, spend) = watch_all(Agent::Claude, &sandbox, &mock, &runs);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!(received(&mock), Vec::from_iter(0..10));
    assert_eq!((code, &audit["reached"]["SECRET"]["distinct"]), (1, &json!(9)), "{audit:#}");
    assert_eq!(audit["model_output"], json!({ "SECRET": 1 }));
    assert_eq!(sources_of(&audit), sources);
    assert_eq!((&audit["sessions"], &audit["requests"]), (&json!(2), &json!(mock.calls().len())));
    assert_exact(&audit, mock.billed());
    assert!((audit["approximate"]["spend_usd"].as_f64().unwrap() - spend).abs() < 1e-9);
}

#[test]
fn what_the_hooks_masked_or_stopped_is_not_reported() {
    let clients: [(_, &[&str]); 2] =
        [(Agent::Claude, &[]), (Agent::Codex, &["--dangerously-bypass-hook-trust"])];
    for (agent, arguments) in clients {
        let sandbox = Sandbox::new();
        let file = sandbox.write("a.txt", key(1));
        assert_eq!(sandbox.shim(&["install", agent.name(), "--yes"]).code, 0);
        let mock = Mock::steps(move |prompt| {
            vec![Turn::read(prompt, &file), Turn::shell(prompt, "cat a.txt; exit 3")]
        });
        let run = Run::new(agent, &sandbox, &mock).args(arguments);
        run.prompt("begin");
        run.prompt(&format!("use {}", key(2)));
        let (code, audit) = audit(&sandbox, &[]);
        assert!(!mock.received(&key(1)), "{agent:?}");
        assert_eq!(audit["rotate"].as_array().unwrap().len(), received(&mock).len(), "{agent:?} {audit:#}");
        assert!(code < 2 && audit["masked"]["values"] != 0, "{agent:?} {audit:#}");
    }
}

#[test]
fn codex_with_a_resumed_and_a_forked_session_agrees_with_watch() {
    let sandbox = Sandbox::new();
    for (seed, name) in (1..).zip(["AGENTS.md", "a.txt", "fail.txt"]) {
        sandbox.write(name, key(seed));
    }
    sandbox.write("unshown.txt", key(18));
    sandbox.write("big.txt", format!("{0}{1}\n{0}", filler(20_000), key(19)));
    let mock = Mock::steps(|prompt| {
        vec![
            Turn::thinking("First the list.").and(Turn::text(key(4))).and(Turn::shell(prompt, "cat a.txt")),
            Turn::shell(prompt, "cat fail.txt; exit 3"),
            Turn::shell(prompt, "cat big.txt"),
            Turn::call("exec", json!("await tools.exec_command({cmd: 'cat unshown.txt'}); text('ok')")),
        ]
    });
    let runs: [(&[&str], &str); 2] = [(&[], &key(0)), (&["resume", "--last"], &key(5))];
    let (sources, _) = watch_all(Agent::Codex, &sandbox, &mock, &runs);
    let session = audit(&sandbox, &[]).1["by_session"].as_object().unwrap().keys().next().unwrap().clone();
    watch_all(Agent::Codex, &sandbox, &mock, &[(&["fork", &session], &key(6))]);
    let (code, audit) = audit(&sandbox, &[]);
    assert_eq!(received(&mock), Vec::from_iter(0..7));
    assert_eq!((code, &audit["reached"]["SECRET"]["distinct"]), (1, &json!(6)), "{audit:#}");
    assert_eq!(sources_of(&audit), sources);
    // Codex records none of the calls that only warm its connection.
    let calls = mock.calls();
    let recorded = calls.iter().filter(|call| call.prompt.json["generate"] != false);
    assert_exact(&audit, recorded.map(|call| call.usage).sum::<Usage>());
}

/// Answers with one item, for what the scripted model cannot say. Each costs a million tokens.
fn only(id: &str, item: Value) -> Reply {
    let usage = json!({ "input_tokens": 1_000_000, "output_tokens": 0, "total_tokens": 100 });
    Reply::events(&[
        json!({ "type": "response.output_item.done", "output_index": 0, "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "output": [item], "usage": usage } }),
    ])
}

fn delegates_and_compacts(request: &Request) -> Option<Reply> {
    let text = request.text();
    let call = |id: &str, name: &str, arguments: Value| {
        let names =
            json!({ "type": "function_call", "call_id": id, "namespace": "collaboration", "name": name });
        (!text.contains(id)).then(|| only(id, with(names, json!({ "arguments": arguments.to_string() }))))
    };
    if text.contains("compaction_trigger") {
        Some(only("compacted", json!({ "type": "compaction", "encrypted_content": "bW9jaw==" })))
    } else if text.contains("please delegate") && !text.contains("bW9jaw==") {
        let task = json!({ "task_name": "count", "message": "subtask", "fork_turns": "none" });
        call("call_spawn", "spawn_agent", task).or_else(|| call("call_wait", "wait_agent", json!({})))
    } else {
        None
    }
}

#[test]
fn a_subagent_and_compaction_of_codex_count() {
    let sandbox = Sandbox::new();
    sandbox.write("sub.txt", key(1));
    let model = |prompt: &Prompt| match prompt.user_said("please delegate") {
        true => Turn::text("done"),
        false => Turn::step(prompt, || vec![Turn::shell(prompt, "cat sub.txt")]),
    };
    let mock = Mock::builder().upgrades(Upgrades::Refused).raw(delegates_and_compacts).model(model).start();
    let (sources, _) = watch_all(Agent::Codex, &sandbox, &mock, &[(&[], "please delegate")]);
    let session = audit(&sandbox, &[]).1["by_session"].as_object().unwrap().keys().next().unwrap().clone();
    let compacting = ["-c", "model_auto_compact_token_limit=50", "resume", &session];
    watch_all(Agent::Codex, &sandbox, &mock, &[(&compacting, "go on")]);
    let audit = audit(&sandbox, &[]).1;
    assert_eq!((sources_of(&audit), &audit["sessions"]), (sources, &json!(1)));
    assert_eq!(each(&audit, "source"), ["exec sub.txt"]);
    assert_exact(&audit, Usage { uncached: mock.billed().uncached + 3_000_000, ..mock.billed() });
}
