//! The real clients' requests from `captures/`, sent through the binary again.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::captures::{Captured, load};
use crate::support::mock::{Client, Encoding, Mock, Turn};
use crate::support::watch::assert_exact;
use crate::traffic::measured::{Measured, list, measure};
use crate::traffic::websocket::completed;

fn send_all(calls: &[Captured], client: &Client, mock: &Mock) {
    let mut socket = None;
    for call in calls {
        // This mock gives other ids than the one that was captured.
        let renamed = |body: String, (then, now): (&Captured, String)| body.replace(&then.id, &now);
        let ids = mock.calls().into_iter().map(|call| call.id.clone());
        let body = calls.iter().zip(ids).fold(call.body.to_string(), renamed);
        let mut headers: Vec<_> =
            call.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        if call.is_websocket_message {
            let socket = socket.get_or_insert_with(|| client.open(&call.url).upgrade(&headers));
            socket.send(&body).unwrap();
            completed(socket);
            continue;
        }
        let encoding = call.encoding.as_deref().and_then(Encoding::named);
        headers.extend(encoding.map(|encoding| ("Content-Encoding", encoding.name())));
        let body =
            encoding.map_or_else(|| body.clone().into_bytes(), |encoding| encoding.encode(body.as_bytes()));
        assert_eq!(client.open(&call.url).post_bytes(&headers, &body).status(), 200);
    }
}

/// Replays a capture, and checks what holds for every client.
#[track_caller]
fn replay(name: &str, instructions: &str) -> Measured {
    let calls = load(name);
    // A prewarm says nothing, and does not reach the script.
    let turns: Vec<_> = calls.iter().map(|call| call.said.clone()).filter(|said| !said.is_empty()).collect();
    let turns = Mutex::new(turns.into_iter());
    let mock = Mock::start(move |_| Turn::of(turns.lock().unwrap().next().unwrap()));
    let run = measure(&mock, |client| send_all(&calls, client, &mock));

    run.assert_counts(calls.len() as u64, 0, 0);
    assert_exact(&run.report, mock.billed());
    assert!(["tools", "system", "messages"].iter().all(|name| run.section(name) > 0), "{:#}", run.report);
    assert_eq!(run.section("unmeasured"), 0);
    assert_eq!(run.report["cache_misses"], json!([]));
    assert_eq!(run.report["approximate"]["unpriced_models"], json!([]));
    assert_has_part(&run, instructions);
    let values = run.values();
    assert!(
        values.iter().all(|value| ["IBAN#1", "EMAIL#1"].contains(&value["id"].as_str().unwrap())),
        "{values:#?}"
    );
    run
}

#[track_caller]
fn assert_has_part(run: &Measured, name: &str) {
    let names: Vec<_> =
        list(&run.report["parts"]).iter().map(|part| part["name"].as_str().unwrap_or_default()).collect();
    assert!(names.iter().any(|each| each.contains(name)), "no {name} in {names:?}");
}

#[track_caller]
fn assert_source(run: &Measured, entity: &str, source: &str) {
    let value = run.values().into_iter().find(|value| value["entity"] == entity).unwrap_or(Value::Null);
    assert!(
        value["source"].as_str().is_some_and(|each| each.contains(source)),
        "{entity} is not from {source}: {value}"
    );
}

#[test]
fn claude_code_with_tools_and_an_attached_file() {
    for name in ["claude-tools", "claude-older-model", "claude-subagents"] {
        let run = replay(name, "CLAUDE.md");
        assert_source(&run, "IBAN", "customers.csv");
        assert_source(&run, "EMAIL", "notes.txt");
        ["customers.csv", "notes.txt", "Bash", "skills"]
            .into_iter()
            .for_each(|name| assert_has_part(&run, name));
    }
}

#[test]
fn claude_code_with_mcp_servers() {
    let loaded = replay("claude-mcp", "CLAUDE.md");
    assert_has_part(&loaded, "wiki");
    assert_source(&loaded, "IBAN", "tickets");
    assert_source(&replay("claude-mcp-deferred", "CLAUDE.md"), "IBAN", "tickets");
}

#[test]
fn codex() {
    for name in ["codex-websocket", "codex-http"] {
        assert_source(&replay(name, "AGENTS.md"), "IBAN", "exec");
    }
}

#[test]
fn gemini_cli() {
    for name in ["gemini", "gemini-code-assist"] {
        let run = replay(name, "GEMINI.md");
        assert_source(&run, "IBAN", "customers.csv");
        assert_source(&run, "EMAIL", "notes.txt");
    }
}

#[test]
fn copilot_cli() {
    for name in ["copilot-messages", "copilot-websocket", "copilot-chat"] {
        // Copilot CLI 1.0.102 puts instructions in the system prompt without their file's name.
        assert_source(&replay(name, "instructions"), "IBAN", "customers.csv");
    }
}

#[test]
fn opencode() {
    assert_source(&replay("opencode", "AGENTS.md"), "IBAN", "customers.csv");
}
