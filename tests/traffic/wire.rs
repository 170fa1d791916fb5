//! Watching changes nothing: bytes, header values, streams and failures arrive as they were sent.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Encoding, Ending, Gate, Mock, Reply, Turn};
use crate::support::watch::assert_exact;
use crate::traffic::measured::{Measured, measure, measure_reply};
use crate::traffic::samples::*;

#[track_caller]
fn assert_inspected(run: &Measured, mock: &Mock) {
    run.assert_counts(mock.calls().len() as u64, 0, 0);
    assert_exact(&run.report, mock.billed());
    assert!(["tools", "system", "messages"].iter().all(|name| run.section(name) > 0), "{:#}", run.report);
}

#[test]
fn heads_keep_their_order_case_and_repeats_both_ways() {
    let reply = plain_stream()
        .header("X-MiXed", "b")
        .header("request-id", "r")
        .header("Set-Cookie", "a=1")
        .header("Set-Cookie", "b=2");
    let sent_back = reply.clone();
    let mock = Mock::raw(move |_| reply.clone());
    let body = format!("  {}\n", ask("hi"));
    let length = body.len().to_string();
    let headers = [
        ("zebra", "last letter first"),
        ("X-Api-KEY", "made-up"),
        ("Content-Length", &length),
        ("anthropic-beta", "one"),
        ("anthropic-beta", "two"),
        ("Accept-Encoding", "gzip, deflate, br, zstd"),
    ];
    measure(&mock, |client| {
        let mut connection = client.open(&format!("{MESSAGES}?beta=true&x=%2f"));
        let head = connection.head_for("POST", &headers);
        connection.send(head.clone() + &body);
        let response = connection.response();
        assert_eq!(mock.requests()[0].head.raw, head);
        assert_eq!(mock.requests()[0].raw_body, body.as_bytes());
        assert_eq!(response.head.raw.to_owned(), sent_back.head());
        assert_eq!(response.body, sent_back.body());
    });
}

/// Some scripts parse each chunk of such a reply as one JSON document.
#[test]
fn a_burst_of_chunks_is_not_joined_and_none_is_lost_to_the_cut_after_it() {
    let lines = Vec::from_iter((0..300).map(|number| format!("{{\"line\":{number}}}\n")));
    let reply = Reply::stream("application/x-ndjson", lines.clone()).ended_after(lines.len(), Ending::Cut);
    measure(&Mock::raw(move |_| reply.clone()), |client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        connection.head();
        let chunks = Vec::from_iter(std::iter::from_fn(|| connection.chunk().ok().map(Option::unwrap)));
        assert_eq!(chunks.concat(), lines.concat().as_bytes());
        assert!(chunks.iter().all(|chunk| !chunk[..chunk.len() - 1].contains(&b'\n')));
    });
}

#[test]
fn the_first_event_arrives_while_the_rest_is_held_back() {
    let gate = Gate::default();
    let reply = plain_stream().held_after(1, &gate);
    let run = measure(&Mock::raw(move |_| reply.clone()), |client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        let head = connection.head();
        assert!(connection.chunk().unwrap().unwrap().starts_with(b"event: message_start"));
        gate.open();
        assert!(connection.rest(head).is_whole);
    });
    assert_eq!(run.tokens(), PLAIN_TOKENS);
}

#[test]
fn a_chunked_request_stays_chunked() {
    let mock = Mock::builder().start();
    let body = ask("hi").to_string();
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection.send_head("POST", &[("Transfer-Encoding", "chunked")]);
        body.as_bytes().chunks(97).chain([&[][..]]).for_each(|chunk| connection.send_chunk(chunk));
        assert!(connection.response().is_whole);
    });
    assert!(mock.requests()[0].head.is_chunked());
    assert_eq!(mock.requests()[0].raw_body, body.as_bytes());
    assert_inspected(&run, &mock);
}

#[test]
fn an_encoded_request_is_forwarded_as_sent_and_measured() {
    for encoding in Encoding::ALL {
        let mock = Mock::builder().start();
        let body = encoding.encode(ask(&fakes::iban(1)).to_string().as_bytes());
        let headers = [("Content-Encoding", encoding.name())];
        let run = measure(&mock, |client| drop(client.open(MESSAGES).post_bytes(&headers, &body)));
        assert_eq!(mock.requests()[0].raw_body, body, "{encoding:?}");
        assert_inspected(&run, &mock);
        assert_eq!(run.values().len(), 1, "{encoding:?}");
    }
}

#[test]
fn an_encoded_reply_is_forwarded_as_sent_and_measured() {
    let whole = message(CLAUDE, json!({ "input_tokens": 700, "output_tokens": 40 }));
    for encoding in Encoding::ALL {
        for reply in [plain_stream().encoded(encoding).in_pieces_of(7), whole.clone().encoded(encoding)] {
            let run = measure_reply(MESSAGES, &ask("hi"), reply);
            run.assert_counts(1, 0, 0);
            assert_eq!(run.tokens(), PLAIN_TOKENS, "{encoding:?}");
        }
    }
}

#[test]
fn head_has_no_body_and_leaves_the_connection_usable() {
    let mock = Mock::builder()
        .raw(|request| (request.head.method() == "HEAD").then(|| Reply::new(200, "text/plain", "12345")))
        .start();
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection.send_head("HEAD", &[]);
        assert_eq!(connection.head().content_length(), Some(5));
        assert!(connection.post(&ask("hi")).is_whole);
    });
    assert_inspected(&run, &mock);
}

#[test]
fn a_client_that_expects_100_continue_gets_it() {
    let mock = Mock::builder().start();
    let body = ask("hi").to_string();
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection
            .send_head("POST", &[("Expect", "100-continue"), ("Content-Length", &body.len().to_string())]);
        assert_eq!(connection.head().status(), 100);
        connection.send(&body);
        assert_eq!(connection.response().status(), 200);
    });
    assert_inspected(&run, &mock);
}

#[test]
fn an_answer_that_comes_before_the_upload_ends_reaches_the_client() {
    let refusal = Reply::json(413, &json!({ "type": "error", "error": { "type": "request_too_large" } }));
    let run = measure(&Mock::builder().early(move |_| Some(refusal.clone())).start(), |client| {
        let mut connection = client.open(MESSAGES);
        connection.send_head("POST", &[("Content-Length", "40000000")]);
        connection.send("{".repeat(1_000));
        assert_eq!(connection.response().status(), 413);
    });
    assert_eq!([&run.report["requests"], &run.report["errors"]], [1, 1]);
}

#[test]
fn a_redirect_goes_to_the_client_and_is_not_followed() {
    let mock = Mock::raw(|_| {
        Reply::new(307, "text/plain", "").header("Location", "https://files.example/v1/messages")
    });
    measure(&mock, |client| assert_eq!(client.post(MESSAGES, &ask("hi")).status(), 307));
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_hang_up_before_any_answer_drops_the_upstream_request() {
    let (arrived, upstream_dropped) = (Gate::default(), Gate::default());
    let (signal, silence) = (arrived.clone(), Reply::nothing(Ending::Stall(upstream_dropped.clone())));
    let mock = Mock::raw(move |_| {
        signal.open();
        silence.clone()
    });
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        arrived.wait();
        drop(connection);
        upstream_dropped.wait();
    });
    assert_eq!(run.report["requests"], 1);
    assert_eq!(run.report["usage_status"], "unavailable");
}

#[test]
fn the_client_sees_a_cut_reply_as_cut() {
    for whole in [plain_stream(), plain_stream().with_length()] {
        for ending in [Ending::Cut, Ending::Reset] {
            let has_head = Gate::default();
            let reply = whole.clone().held_after(2, &has_head).ended_after(3, ending);
            let sent = reply.body();
            let run = measure(&Mock::raw(move |_| reply.clone()), |client| {
                let mut connection = client.open(MESSAGES);
                connection.begin(&[], ask("hi").to_string().as_bytes());
                let head = connection.head();
                has_head.open();
                let response = connection.rest(head);
                assert!(!response.is_whole && sent.starts_with(&response.body), "{response:?}");
            });
            assert_eq!(run.report["requests"], 1);
            assert_ne!(run.report["usage_status"], "known");
        }
    }
}

#[test]
fn what_came_before_a_cut_reaches_the_client() {
    let reply = plain_stream().with_length().ended_after(3, Ending::Cut);
    let run = measure_reply(MESSAGES, &ask("hi"), reply);
    assert_eq!(run.tokens()[0], 700);
    assert_eq!(run.report["usage_status"], "partial");
}

#[test]
fn a_request_that_was_sent_is_never_sent_again() {
    let mock = Mock::builder()
        .raw(|request| request.text().contains("doomed").then(|| Reply::nothing(Ending::Cut)))
        .start();
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection.post(&ask("warms the pool"));
        connection.begin(&[], ask("doomed").to_string().as_bytes());
        assert!(connection.try_head().map_or(true, |head| head.status() == 502));
    });
    assert_eq!(mock.requests().len(), 2);
    assert_eq!([&run.report["requests"], &run.report["errors"]], [2, 1]);
}

#[test]
fn upstream_connections_are_reused_and_replaced_when_closed() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        for _ in 0..10 {
            assert_eq!(connection.post(&ask("hi")).status(), 200);
        }
        assert!(mock.tunnels().len() <= 2, "{:?}", mock.tunnels());
        for _ in 0..10 {
            mock.close_connections();
            assert_eq!(connection.post(&ask("hi")).status(), 200);
        }
    });
    assert_inspected(&run, &mock);
}

#[test]
fn the_framing_of_events_does_not_change_the_record() {
    let record = |delivery: fn(Reply) -> Reply| -> Value {
        let mock =
            Mock::start(move |_| Turn::text(format!("Pay {} now", fakes::iban(1))).delivered(delivery));
        let run = measure(&mock, |client| drop(client.post(MESSAGES, &ask("hi"))));
        assert_inspected(&run, &mock);
        assert_eq!(run.values().len(), 1);
        json!([run.exchange(0)["usage"], run.exchange(0)["stop_reason"], run.values()])
    };
    fn edited(reply: Reply, from: &str, to: &str) -> Reply {
        reply.rewritten(|body| String::from_utf8(body).unwrap().replace(from, to).into())
    }
    let plain = record(|reply| reply);
    assert_eq!(record(|reply| reply.in_pieces_of(1)), plain);
    assert_eq!(record(|reply| edited(reply, "\n", "\r\n").in_pieces_of(1)), plain);
    assert_eq!(
        record(|reply| edited(reply, "\"usage\"", &format!("{}\"usage\"", " ".repeat(100 << 10)))),
        plain
    );
    assert_eq!(record(|reply| edited(reply, "event: ", ": a comment\nevent:")), plain);
}

#[test]
fn a_lone_surrogate_does_not_change_attribution() {
    let sections = |ending: &str| {
        let body =
            ask(&format!("{} {} END", prose(3, 2_000), fakes::iban(1))).to_string().replace("END", ending);
        let run = measure(&Mock::raw(|_| plain_stream()), |client| {
            drop(client.open(MESSAGES).post_bytes(&[], body.as_bytes()))
        });
        run.assert_counts(1, 0, 0);
        assert_eq!(run.values().len(), 1);
        ["tools", "system", "messages", "unmeasured"].map(|name| run.section(name))
    };
    let (with, without) = (sections(r"\ud83d"), sections("?"));
    assert!(
        with.iter().zip(without).all(|(with, without)| with.abs_diff(without) <= 1),
        "{with:?} {without:?}"
    );
}
