//! The setting that exports each run as it ends.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::receiver::{Receiver, TAKEN, response};
use super::{json, person};
use crate::meter::commands::MESSAGES;
use crate::support::mock::{Mock, Turn};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, eventually};

const SETTINGS: &str = "~/.config/shim/config.toml";

fn setting(receiver: &Receiver) -> String {
    format!("[export]\notlp = \"{}\"\nas = \"alice\"\n", receiver.url)
}

fn watched(sandbox: &Sandbox, variables: &[(&str, &str)]) -> Value {
    let mock = Mock::start(|_| Turn::text("hello"));
    let watch = Watch::start_with(sandbox, |shim| {
        shim.envs(mock.environment()).env("NO_PROXY", "127.0.0.1").envs(variables.to_vec())
    });
    let body = json!({"model": "claude-opus-5-5", "messages": [{"role": "user", "content": "hi"}]});
    watch.client.post(MESSAGES, &body);
    watch.report()
}

fn runs(receiver: &Receiver) -> BTreeSet<String> {
    receiver.spans().iter().map(|span| span["shim.run"].to_string()).collect()
}

#[test]
fn a_run_ends_while_the_receiver_hangs_and_older_runs_are_not_sent() {
    let (sandbox, door) = (person(1, 1), Arc::new(parking_lot::Mutex::new(())));
    let (closed, waiting) = (door.lock(), door.clone());
    let receiver = Receiver::answering(move |_| {
        drop(waiting.lock());
        response(TAKEN, "")
    });
    sandbox.write(SETTINGS, setting(&receiver));
    let report = watched(&sandbox, &[("OTEL_EXPORTER_OTLP_TIMEOUT", "0")]);
    drop(closed);
    eventually("the run arrives", || !receiver.spans().is_empty());
    assert_eq!(json(&sandbox, &["export"])["runs"], 0);
    assert_eq!(runs(&receiver), [report["session"].to_string()].into());
    assert_eq!(receiver.spans()[1]["user.id"], "alice");
}

#[test]
fn after_a_failure_the_next_run_says_so_and_catches_up() {
    let sandbox = Sandbox::new();
    let receiver = Receiver::answering(|earlier| response(if earlier == 0 { "500 Down" } else { TAKEN }, ""));
    sandbox.write(SETTINGS, setting(&receiver));
    let (first, note) = (watched(&sandbox, &[]), sandbox.path("~/.local/state/shim/export/failure.txt"));
    eventually("the export fails", || note.exists());
    let second = watched(&sandbox, &[]);
    assert!(second["warnings"].to_string().contains("The last export failed"), "{second}");
    eventually("the export succeeds", || !note.exists());
    assert_eq!(runs(&receiver), [first, second].map(|report| report["session"].to_string()).into());
    assert_eq!(receiver.spans().len(), 4);
}

#[test]
fn neither_a_project_nor_the_variable_alone_starts_an_export() {
    let (sandbox, receiver) = (Sandbox::new(), Receiver::start());
    sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
    sandbox.write("shim.toml", setting(&receiver));
    watched(&sandbox, &[("OTEL_EXPORTER_OTLP_ENDPOINT", &receiver.url)]);
    assert!(!sandbox.path("~/.local/state/shim/export").exists());
    assert_eq!(sandbox.shim(&["export", "--json"]).json()["code"], "OPTIONS_CONFLICT");
    assert!(receiver.posts().is_empty());
}
