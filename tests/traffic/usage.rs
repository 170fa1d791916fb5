//! The provider's counts, read exactly, also where a stream is odd or ends badly.

use serde_json::{Value, json};

use crate::support::mock::{Ending, Gate, Mock, Reply, Turn};
use crate::support::watch::assert_exact;
use crate::traffic::measured::{Measured, measure, measure_reply};
use crate::traffic::samples::*;

fn streamed(start: Value, delta: Value) -> Measured {
    measure_reply(MESSAGES, &ask("hi"), Reply::events(&message_events(start, delta)))
}

#[test]
fn counts_that_stand_in_start_and_delta_are_counted_once() {
    let usage = |output| json!({ "input_tokens": 12, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 80, "output_tokens": output });
    let run = streamed(usage(1), usage(55));
    assert_eq!(run.tokens(), [12, 900, 80, 55]);
    assert_eq!(run.report["exact"]["input_tokens"], 992);
    assert_eq!(run.report["usage_status"], "known");
}

#[test]
fn a_delta_that_raises_input_wins_and_its_nulls_change_nothing() {
    let start = json!({ "input_tokens": 2_050, "cache_read_input_tokens": 300, "output_tokens": 1 });
    let delta = json!({ "input_tokens": 31_772, "cache_read_input_tokens": null, "output_tokens": 600 });
    assert_eq!(streamed(start, delta).tokens(), [31_772, 300, 0, 600]);
}

#[test]
fn a_compaction_iteration_is_counted() {
    let iterations = [
        json!({ "type": "compaction", "input_tokens": 100, "cache_creation_input_tokens": 55_000, "output_tokens": 300 }),
        json!({ "type": "message", "input_tokens": 229, "output_tokens": 20 }),
    ];
    let run = streamed(
        json!({ "input_tokens": 229 }),
        json!({ "input_tokens": 229, "output_tokens": 20, "iterations": iterations }),
    );
    assert_eq!(run.tokens(), [329, 0, 55_000, 320]);
    run.assert_spend((329.0 * 4.0 + 55_000.0 * 5.0 + 320.0 * 20.0) / 1e6);
}

#[test]
fn an_advisor_is_counted_at_its_own_models_price() {
    let iterations = [
        json!({ "type": "message", "input_tokens": 1_000, "output_tokens": 50 }),
        json!({ "type": "advisor_message", "model": "claude-fable-5-2", "input_tokens": 3_000, "output_tokens": 400 }),
        json!({ "type": "message", "input_tokens": 1_500, "output_tokens": 70 }),
    ];
    let usage = json!({ "input_tokens": 2_500, "output_tokens": 120, "iterations": iterations });
    let run = measure_reply(MESSAGES, &ask("hi"), message(CLAUDE, usage));
    assert_eq!(run.tokens(), [5_500, 0, 0, 520]);
    assert_eq!(run.exchange(0)["usage"]["input_tokens"], 2_500);
    assert_eq!(run.exchange(0)["other_models"][0]["model"], "claude-fable-5-2");
    run.assert_spend((2_500.0 * 4.0 + 120.0 * 20.0 + 3_000.0 * 8.0 + 400.0 * 40.0) / 1e6);
}

#[test]
fn a_hang_up_keeps_the_input_and_drops_the_upstream_request_at_once() {
    let upstream_dropped = Gate::default();
    let reply = plain_stream().ended_after(1, Ending::Stall(upstream_dropped.clone()));
    let run = measure(&Mock::raw(move |_| reply.clone()), |client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        connection.head();
        connection.chunk().unwrap();
        drop(connection);
        upstream_dropped.wait();
    });
    assert_eq!(run.tokens()[0], 700);
    assert_eq!(run.exchange(0)["usage_status"], "partial");
    assert_eq!(run.report["usage_status"], "partial");
}

#[test]
fn an_error_event_after_200_is_an_error() {
    let mut events = message_events(json!({ "input_tokens": 700, "output_tokens": 1 }), json!({}));
    events.splice(
        2..,
        [json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } })],
    );
    let run = measure_reply(MESSAGES, &ask("hi"), Reply::events(&events));
    run.assert_counts(1, 1, 0);
    run.assert_says("overloaded");
    assert_eq!(run.tokens()[0], 700);
}

#[test]
fn a_429_and_a_529_are_named() {
    for (status, kind) in [(429, "rate_limit_error"), (529, "overloaded_error")] {
        let error = json!({ "type": "error", "error": { "type": kind, "message": "Try later" } });
        let run = measure_reply(MESSAGES, &ask("hi"), Reply::json(status, &error));
        run.assert_counts(1, 1, 0);
        run.assert_says(&status.to_string());
        assert_eq!(run.exchange(0)["status"], status);
        assert_eq!(run.exchange(0)["usage"], Value::Null);
    }
}

#[test]
fn a_chat_stream_without_usage_is_unknown_not_zero() {
    let mut request = ask_chat("hi");
    request["stream_options"] = Value::Null;
    let run = measure(&Mock::builder().start(), |client| drop(client.post(CHAT, &request)));
    assert_eq!(run.report["requests"], 1);
    assert_eq!(run.report["usage_status"], "unavailable");
    assert_eq!(run.exchange(0)["usage"], Value::Null);
    assert_eq!(run.report["approximate"]["spend_usd"], Value::Null);
    let text = run.text();
    assert!(!text.contains("$0.00") && !text.contains(" 0 tokens"), "{text}");
}

#[test]
fn compaction_usage_goes_under_the_requests_model() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| drop(client.post(&format!("{RESPONSES}/compact"), &ask_gpt("hi"))));
    assert_exact(&run.report, mock.billed());
    assert_eq!(run.exchange(0)["model"], GPT);
}

#[test]
fn a_reply_at_the_output_limit_is_reported_as_cut_off() {
    let mock = Mock::start(|_| Turn::text("And then").cut_off());
    for (url, request) in [(MESSAGES, ask("hi")), (RESPONSES, ask_gpt("hi")), (CHAT, ask_chat("hi"))] {
        let run = measure(&mock, |client| drop(client.post(url, &request)));
        run.assert_counts(1, 0, 0);
        run.assert_says("cut off");
    }
}

#[test]
fn requests_are_numbered_in_the_order_they_began() {
    let gate = Gate::default();
    let held = plain_stream().held_after(1, &gate);
    let mock =
        Mock::builder().raw(move |request| request.text().contains("slow").then(|| held.clone())).start();
    let run = measure(&mock, |client| {
        let mut slow = client.open(MESSAGES);
        slow.begin(&[], ask("slow").to_string().as_bytes());
        let head = slow.head();
        client.post(RESPONSES, &ask_gpt("quick"));
        gate.open();
        slow.rest(head);
    });
    assert_eq!([&run.exchange(0)["model"], &run.exchange(1)["model"]], [CLAUDE, GPT]);
}
