//! Whatever was sent or stored, a run's report renders and its parts sum to the exact input.

use std::sync::Mutex;

use fastrand::Rng;
use serde_json::Value;
use shim_cli::analysis::pricing::Prices;
use shim_cli::analysis::report::{Summary, html, text};
use shim_cli::failure::Code;
use shim_cli::record::store::Store;

use crate::fuzz::engine::fuzz;
use crate::fuzz::mutate::{Mutator, lines};
use crate::fuzz::traffic::{Call, RUNS};
use crate::support::mock::{Mock, Reply};
use crate::support::sandbox::Sandbox;
use crate::support::watch::Watch;

fn watched(sandbox: &Sandbox, calls: &[Call]) -> Value {
    let replies = Mutex::new(calls.iter().map(|call| call.events.clone()).collect::<Vec<_>>().into_iter());
    let mock = Mock::raw(move |_| {
        let events = replies.lock().unwrap().next().unwrap();
        Reply::stream("text/event-stream", events.iter().map(|event| format!("data: {event}\n\n")))
    });
    let watch = Watch::start(sandbox, &mock);
    for call in calls {
        assert_eq!(watch.client.post(&call.url, &call.request).status(), 200);
    }
    watch.report()
}

fn assert_sums(report: &Value) {
    let exact = report["exact"]["input_tokens"].as_u64().unwrap_or(0);
    let sections = report["approximate"]["tokens_by_section"].as_object().unwrap().values();
    let parts = report["parts"].as_array().unwrap().iter().map(|part| &part["tokens"]);
    assert_eq!(sections.map(|tokens| tokens.as_u64().unwrap()).sum::<u64>(), exact, "sections");
    assert_eq!(parts.map(|tokens| tokens.as_u64().unwrap()).sum::<u64>(), exact, "parts");
}

#[test]
fn through_the_proxy() {
    let generate = |random: &mut Rng| {
        let runs: Vec<_> = (0..8).flat_map(|_| random.choice(&*RUNS).unwrap()).collect();
        lines(&runs.iter().map(|call| call.mutated(random, 6)).collect::<Vec<_>>())
    };
    fuzz(1, generate, |input| {
        let calls = Call::all_in(input);
        let report = watched(&Sandbox::new(), &calls);
        assert_eq!(report["requests"], calls.len());
        assert!(report["gaps"].as_array().unwrap().iter().all(|row| row["gap"] != "panic"));
        assert_sums(&report);
    });
}

fn stored_entries(calls: &[Call]) -> Vec<Value> {
    let sandbox = Sandbox::new();
    let report = watched(&sandbox, calls);
    let stored =
        sandbox.read(&format!("~/.local/state/shim/runs/{}.jsonl", report["session"].as_str().unwrap()));
    stored.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn check_stored(input: &[u8], prices: &Prices) {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(folder.path());
    std::fs::create_dir(store.folder()).unwrap();
    std::fs::write(store.path("run"), input).unwrap();
    match store.load("run") {
        Ok(run) => {
            let summary = Summary::of(&run, prices, None);
            assert_sums(&serde_json::to_value(&summary).unwrap());
            assert!(!(text::run(&summary, &[]) + &text::compare(&summary)).contains(['\0', '\r']));
            assert!(!html::page(&summary, &[]).contains("<marquee>"));
        }
        Err(failure) => assert_eq!(failure.code, Code::RecordsTooNew),
    }
}

#[test]
fn from_the_store() {
    let (runs, prices) = ([&RUNS[0], &RUNS[2]].map(|calls| stored_entries(calls)), Prices::built_in());
    let fields = [
        include_str!("../../src/record/mod.rs"),
        r#""<marquee>" "after" "base" "aside" "values" "link" "summed" "partial" "weight" "opaque" "fixed" "file""#,
    ];
    let mutator = Mutator::reading(&fields);
    let generate = |random: &mut Rng| {
        let mut entries = random.choice(&runs).unwrap().clone();
        for _ in 0..random.u8(1..10) {
            let [at, other] = [(); 2].map(|()| random.usize(..entries.len()));
            match random.u8(..12) {
                0 => drop(entries.remove(at)),
                1 => entries.swap(at, other),
                2 => entries.insert(at, entries[other].clone()),
                // Most lines are blocks, and most arithmetic is on the later ones.
                _ => mutator.tree(random, &mut entries[at.max(other)]["entry"], 2),
            }
        }
        mutator.bytes(random, lines(&entries), 1)
    };
    fuzz(100, generate, |input| check_stored(input, &prices));
}
