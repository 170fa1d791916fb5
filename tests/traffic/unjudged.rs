//! No gate passes on what it did not see, and what a call may have cost is never counted as nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Client, Ending, Gate, Mock, Reply};
use crate::support::sandbox::{Sandbox, run};
use crate::support::watch::{Watch, Watched, eventually, gap_names, read_report, watch_command};
use crate::traffic::measured::{measure, measure_reply};
use crate::traffic::samples::*;

const SEARCH: &str = "https://api.openai.com/v1/alpha/search";

fn gated(options: &[&str], mock: &Mock, traffic: impl FnOnce(&Client)) -> Watched {
    let sandbox = Sandbox::new();
    let watch = Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).args(options));
    traffic(&watch.client);
    watch.finish()
}

fn spend(report: &Value) -> f64 {
    report["approximate"]["spend_usd"].as_f64().unwrap_or_else(|| panic!("{report:#}"))
}

#[test]
fn a_body_that_could_not_be_scanned_is_a_gap_and_trips_the_secret_gate() {
    let count = format!("{MESSAGES}/count_tokens");
    let huge = json!({ "text": " ".repeat(9 << 20) }).to_string();
    for (url, body, gap) in [
        (MESSAGES, "{", "broken_json"),
        (&count, "{", "broken_json"),
        (&count, &huge, "request_too_large"),
        ("https://api.openai.com/v1/files", &huge, "request_too_large"),
    ] {
        let mock = Mock::raw(|_| plain_stream());
        let watched = gated(&["--fail-on", "secret"], &mock, |client| {
            drop(client.open(url).post_bytes(&[], body.as_bytes()))
        });
        assert_eq!((watched.code, gap_names(&watched.report)), (Some(3), vec![gap]), "{url}");
        let place = watched.report["gaps"][0]["place"].as_str();
        assert_eq!(place, url.strip_prefix("https://").filter(|_| url != MESSAGES));
    }
}

#[test]
fn a_reply_with_no_usage_does_not_trip_the_secret_gate() {
    let mock = Mock::raw(|_| Reply::json(200, &json!({ "choices": [{ "finish_reason": "stop" }] })));
    let watched = gated(&["--fail-on", "secret"], &mock, |client| drop(client.post(CHAT, &ask_chat("hi"))));
    assert_eq!((watched.code, gap_names(&watched.report)), (Some(0), vec!["no_usage"]));
}

#[test]
fn a_known_agent_that_was_never_seen_trips_each_gate_and_another_command_does_not() {
    for gate in [["--fail-on", "secret"], ["--max-spend", "5"]] {
        for (program, code) in [("claude", 3), ("tool", 0)] {
            let sandbox = Sandbox::new();
            let (mut command, _) = watch_command(&sandbox);
            let ran = run(
                command.args(gate).arg("--").arg(sandbox.script(program, "true")).args(["-p", "hi"]),
                b"",
            );
            assert_eq!(ran.code, code, "{gate:?} {ran:?}");
        }
    }
}

#[test]
fn a_known_agents_command_that_calls_no_model_passes_through_silent_and_unsaved() {
    let sandbox = Sandbox::new();
    for (agent, arguments) in
        [("claude", "--version"), ("claude", "mcp list"), ("codex", "exec --help"), ("opencode", "-v")]
    {
        let program = sandbox.script(agent, r#"echo "$* ${HTTPS_PROXY-direct}"; exit 4"#);
        let (mut command, report_file) = watch_command(&sandbox);
        let ran =
            run(command.args(["--fail-on", "secret", "--"]).arg(program).args(arguments.split(' ')), b"");
        assert_eq!((ran.code, ran.stdout, ran.stderr), (4, format!("{arguments} direct\n"), String::new()));
        assert!(read_report(&report_file).is_null());
    }
    assert_eq!(sandbox.shim(&["report", "--json"]).json()["status"], "empty");
    let prompt = sandbox.shim(&["watch", "--", sandbox.path("claude").to_str().unwrap(), "-p", "--version"]);
    assert!(prompt.stdout.contains("http://shim:"), "{prompt:?}");
}

#[test]
fn a_web_search_is_scanned_counted_and_priced() {
    let queries = json!([{ "q": format!("what is {}", fakes::github_token(1)) }, { "q": "harbours" }]);
    let search =
        json!({ "model": GPT, "commands": { "search_query": queries, "open": [{ "ref_id": "a" }] } });
    let run = measure(&Mock::builder().start(), |client| drop(client.post(SEARCH, &search)));
    assert_eq!([&run.report["exact"]["web_searches"], &run.report["requests"]], [2, 0]);
    run.assert_spend(0.02);
    run.assert_says("1 credential reached the provider");
    assert_eq!(run.values()[0]["source"], "api.openai.com/v1/alpha/search");
    assert_eq!(run.sandbox.shim(&["report", "--since", "1d", "--json"]).json()["total"]["web_searches"], 2);
}

#[test]
fn any_other_body_is_scanned_but_for_a_sign_in() {
    let text = format!("{} {}", fakes::github_token(1), fakes::email(1));
    for (path, found) in [
        ("/v1/files", json!({ "EMAIL": 1, "SECRET": 1 })),
        ("/api/event_logging/batch", json!({ "SECRET": 1 })),
        ("/v1/oauth/token", json!({})),
    ] {
        let url = format!("https://api.anthropic.com{path}");
        let run = measure(&Mock::builder().start(), |client| {
            drop(client.open(&url).post_bytes(&[], text.as_bytes()))
        });
        assert_eq!((&run.report["entities"], gap_names(&run.report)), (&found, vec![]), "{path}");
    }
}

#[test]
fn a_billed_endpoint_that_is_not_counted_trips_the_limit_and_not_the_secret_gate() {
    for (gate, code) in [(["--max-spend", "5"], 3), (["--fail-on", "secret"], 0)] {
        let embed = |client: &Client| {
            let mut connection = client.open("https://api.openai.com/v1/embeddings");
            connection.begin(&[], br#"{"input":"hi"}"#);
            // The limit may end the run before the reply comes.
            drop(connection.try_head());
        };
        let watched = gated(&gate, &Mock::builder().start(), embed);
        assert_eq!((watched.code, gap_names(&watched.report)), (Some(code), vec!["not_counted"]));
    }
}

#[test]
fn a_cancelled_stream_is_priced_by_the_text_that_came() {
    let mut events = message_events(json!({ "input_tokens": 10, "output_tokens": 1 }), json!({}));
    events[2]["delta"]["text"] = " harbour".repeat(8_000).into();
    let reply = Reply::events(&events).ended_after(3, Ending::Stall(Gate::default()));
    let mock = Mock::raw(move |_| reply.clone());
    let cancel = |client: &Client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        connection.head();
        let mut received = 0;
        while received < 64_000 {
            received += connection.chunk().unwrap().unwrap().len();
        }
    };
    let run = measure(&mock, cancel);
    let whole = measure_reply(
        MESSAGES,
        &ask("hi"),
        message(CLAUDE, json!({ "input_tokens": 10, "output_tokens": 8_000 })),
    );
    assert!((0.95..1.05).contains(&(spend(&run.report) / spend(&whole.report))), "{:#}", run.report);
    assert_eq!([&run.report["cancelled"], &run.report["exact"]["output_tokens"]], [1, 1]);
    run.assert_says("estimated from their text");
    assert_eq!(gated(&["--max-spend", "0.05"], &mock, cancel).code, Some(3));
}

#[test]
fn a_call_that_is_reset_before_any_usage_is_priced_by_its_prompt() {
    let mock = Mock::raw(|_| Reply::nothing(Ending::Reset));
    let send = |client: &Client| {
        let mut connection = client.open(CHAT);
        connection.begin(&[], ask_chat(&" harbour".repeat(100_000)).to_string().as_bytes());
        assert!(connection.try_head().is_err());
    };
    let run = measure(&mock, send);
    let usage =
        json!({ "model": GPT, "choices": [], "usage": { "prompt_tokens": 100_000, "completion_tokens": 0 } });
    let whole = measure_reply(CHAT, &ask_chat("hi"), Reply::json(200, &usage));
    assert!((1.0..1.02).contains(&(spend(&run.report) / spend(&whole.report))), "{:#}", run.report);
    assert!(run.report["exact"]["input_tokens"].is_null());
    assert_eq!(
        spend(&run.report),
        run.sandbox.shim(&["report", "--since", "1d", "--json"]).json()["total"]["spend_usd"]
    );
    assert_eq!(gated(&["--max-spend", "0.10"], &mock, send).code, Some(3));
}

#[test]
fn calls_under_way_count_before_another_is_let_through() {
    let usage = json!({ "input_tokens": 60_000, "output_tokens": 1 });
    let each = spend(&measure_reply(MESSAGES, &ask("hi"), message(CLAUDE, usage.clone())).report);
    let (answers, sent) = (Gate::default(), Arc::new(AtomicUsize::new(0)));
    let held = answers.clone();
    let mock = Mock::raw(move |_| {
        held.wait();
        message(CLAUDE, usage.clone())
    });
    let watched = gated(&["--max-spend", &(3.5 * each).to_string()], &mock, |client| {
        std::thread::scope(|scope| {
            for _ in 0..20 {
                let (mut connection, sent) = (client.open(MESSAGES), &sent);
                scope.spawn(move || {
                    let body = ask(&" harbour".repeat(60_000)).to_string();
                    connection.send_head("POST", &[("Content-Length", &body.len().to_string())]);
                    sent.fetch_add(1, Ordering::SeqCst);
                    let _ = connection.try_send(body).and_then(|()| connection.try_head());
                });
            }
            eventually("all have begun, and four have arrived", || {
                sent.load(Ordering::SeqCst) == 20 && mock.requests().len() >= 4
            });
            answers.open();
        });
    });
    assert_eq!((watched.code, mock.requests().len()), (Some(3), 4), "{watched:?}");
}

#[test]
fn the_log_names_connections_routes_and_gaps_and_holds_no_text_or_credential() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().credentials("ada:hunter22").start());
    let token = fakes::aws_key_id(1);
    let watch = Watch::start_with(&sandbox, |shim| shim.envs(mock.environment()).env("SHIM_LOG", "shim.log"));
    watch.client.post(&format!("{MESSAGES}?key=tangerine"), &ask(&format!("tangerine {token}")));
    watch.client.open(&format!("{MESSAGES}/count_tokens")).post_bytes(&[("x-api-key", "tangerine")], b"{");
    watch.client.open("https://files.example/tangerine").get();
    let own_token = watch.client.credentials.clone().unwrap().replace("shim:", "");
    watch.report();
    let log = sandbox.read("shim.log");
    let through = format!("HTTPS goes on through 127.0.0.1:{}", mock.port());
    for line in [
        &through,
        "reading a connection to api.anthropic.com:443",
        "tunnelling a connection to files.example:443",
        "request 1 ended",
        "BrokenJson",
    ] {
        assert!(log.contains(line), "no {line} in {log}");
    }
    assert!(["tangerine", "hunter22", &token, &own_token].iter().all(|text| !log.contains(text)), "{log}");
}

/// The hook belongs to a whole process, so the test runs itself again to panic.
#[test]
fn the_log_has_a_panics_file_and_line_and_not_its_message() {
    if let Some(path) = std::env::var_os("PANIC_INTO") {
        shim_cli::log::open(path.as_ref(), Box::new(str::to_owned)).unwrap();
        shim_cli::log::hide_panic_messages();
        return assert!(std::thread::spawn(|| panic!("tangerine")).join().is_err());
    }
    let sandbox = Sandbox::new();
    let mut again = sandbox.command(std::env::current_exe().unwrap());
    let ran = run(again.args(["the_log_has_a_panics", "--nocapture"]).env("PANIC_INTO", "log"), b"");
    let log = sandbox.read("log");
    assert!(log.contains(&format!("panic at {}:", file!())), "{log}");
    assert!(!(log + &ran.stderr).contains("tangerine"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_agent_that_a_script_starts_and_that_is_never_heard_from_trips_the_gate() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("/bin/sh", sandbox.path("codex")).unwrap();
    let (mut command, report_file) = watch_command(&sandbox);
    let ran =
        run(command.args(["--fail-on", "secret", "--", "sh", "-c", "./codex -c 'sleep 3; true'; true"]), b"");
    assert_eq!((ran.code, gap_names(&read_report(&report_file))), (3, vec!["agent_unseen"]));
}

#[test]
fn another_terminals_background_conversation_trips_no_gate() {
    let sandbox = Sandbox::new();
    let job = json!({ "cwd": sandbox.project(), "createdAt": "2999-01-01T00:00:00Z", "updatedAt": "2999-01-01T00:00:00Z" });
    sandbox.write("~/.claude/jobs/a/state.json", job.to_string());
    assert_eq!(sandbox.shim(&["watch", "--max-spend", "5", "--", "true"]).code, 0);
    let claude = sandbox.script("claude", "true");
    let dispatched =
        sandbox.shim(&["watch", "--max-spend", "5", "--", claude.to_str().unwrap(), "--bg", "hi"]);
    assert!(dispatched.code == 3 && dispatched.stderr.contains("background"), "{dispatched:?}");
}

#[test]
fn under_a_gate_curl_cannot_go_around_to_a_gateway_on_loopback() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let gateway = mock.gateway_url("http");
    sandbox.write("job.sh", format!("curl -s -d '{}' {gateway}/v1/messages", ask(&fakes::github_token(1))));
    let (mut command, report_file) = watch_command(&sandbox);
    let ran = run(
        command.env("ANTHROPIC_BASE_URL", gateway).args(["--fail-on", "secret", "--", "sh", "job.sh"]),
        b"",
    );
    assert_eq!((ran.code, &read_report(&report_file)["rotate"]), (3, &json!(["SECRET#1"])));
}

#[test]
fn a_credential_is_found_in_a_query_in_metadata_and_in_a_document_of_text() {
    let run = measure(&Mock::builder().start(), |client| {
        let query = format!("key={}&q=what%20is+{}", fakes::github_token(9), fakes::github_token(1));
        client.open(&format!("https://api.openai.com/v1/search?{query}")).get();
        let mut request = ask("hi");
        request["metadata"] = json!({ "note": fakes::github_token(2) });
        let source = json!({ "type": "base64", "data": BASE64_STANDARD.encode(format!("see {}", fakes::github_token(3))) });
        request["messages"][0]["content"] = json!([{ "type": "document", "source": source }]);
        client.post(MESSAGES, &request);
    });
    assert_eq!(run.report["entities"], json!({ "SECRET": 3 }));
}
