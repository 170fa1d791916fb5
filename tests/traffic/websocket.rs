//! Responses over WebSocket: relayed untouched, decoded on the side and followed along its chain.

use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Mock, Turn, Upgrades, WebSocket};
use crate::support::watch::assert_exact;
use crate::traffic::measured::measure;
use crate::traffic::samples::*;

pub fn create(text: &str, previous: Option<&str>) -> String {
    let mut request = ask_gpt(text);
    request["type"] = json!("response.create");
    request["previous_response_id"] = json!(previous);
    request.to_string()
}

/// Reads events up to the end of a response, and gives its id.
pub fn completed(socket: &mut WebSocket) -> String {
    loop {
        let event: Value = serde_json::from_slice(&socket.receive().unwrap().unwrap()).unwrap();
        if event["type"] == "response.completed" {
            return event["response"]["id"].as_str().unwrap().to_owned();
        }
    }
}

#[test]
fn a_chain_is_measured_as_one_growing_context() {
    for upgrades in [Upgrades::Compressed, Upgrades::Plain] {
        let mock = Mock::builder().upgrades(upgrades).start();
        let mut sent = Vec::new();
        let run = measure(&mock, |client| {
            let mut socket = client.open(RESPONSES).upgrade(&[]);
            let mut previous = None;
            for text in
                [format!("{} {}", fakes::iban(1), prose(3, 90_000)), "Go on".to_owned(), "And on".to_owned()]
            {
                sent.push(create(&text, previous.as_deref()));
                socket.send_in_fragments(sent.last().unwrap(), 5_000).unwrap();
                previous = Some(completed(&mut socket));
            }
        });
        assert!(mock.calls().iter().map(|call| call.prompt.request.text()).eq(sent));
        run.assert_counts(3, 0, 0);
        assert_exact(&run.report, mock.billed());
        assert_eq!(run.section("unmeasured"), 0);
        assert!(run.section("messages") > mock.billed().input() * 9 / 10);
        assert_eq!(run.values()[0]["times_sent"], 3);
        assert_eq!(run.report["cache_misses"], json!([]));
    }
}

#[test]
fn lanes_on_one_socket_keep_their_own_usage() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let mut socket = client.open(RESPONSES).upgrade(&[]);
        for (lane, size) in [("a", 500), ("b", 9_000)] {
            socket
                .send(&create(&prose(3, size), None).replacen('{', &format!(r#"{{"stream_id":"{lane}","#), 1))
                .unwrap();
        }
        completed(&mut socket);
        completed(&mut socket);
    });
    run.assert_counts(2, 0, 0);
    for (index, call) in mock.calls().iter().enumerate() {
        assert_eq!(run.exchange(index)["usage"]["cache_creation_input_tokens"], call.usage.cache_write);
    }
}

#[test]
fn the_message_after_an_oversize_one_is_still_read_rightly() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let mut socket = client.open(RESPONSES).upgrade(&[]);
        // White space outside a string costs the mock nothing to bill.
        let padded = create("Too large", None).replacen('{', &format!("{{{}", " ".repeat(9 << 20)), 1);
        for message in [padded, create(&fakes::iban(1), None)] {
            socket.send(&message).unwrap();
            completed(&mut socket);
        }
    });
    run.assert_counts(2, 0, 1);
    assert_exact(&run.report, mock.billed());
    assert_eq!(run.values().len(), 1);
}

#[test]
fn a_frame_that_cannot_be_decoded_passes_and_stops_decoding() {
    /// A final text frame with a reserved bit that no agreed extension explains.
    const UNEXPLAINED: u8 = 0x80 | 0x20 | 1;
    let mock = Mock::builder().upgrades(Upgrades::Plain).model(|_| Turn::text("Fine")).start();
    let run = measure(&mock, |client| {
        let mut socket = client.open(RESPONSES).upgrade(&[]);
        socket.send(&create("First", None)).unwrap();
        completed(&mut socket);
        socket.send_frame(UNEXPLAINED, create("Second", None).as_bytes()).unwrap();
        completed(&mut socket);
        socket.send(&create(&fakes::iban(1), None)).unwrap();
        completed(&mut socket);
    });
    assert_eq!(mock.calls().len(), 3);
    assert!(run.report["inspection_incomplete"].as_u64() > Some(0), "{:#}", run.report);
    assert_eq!(run.values().len(), 0);
}

#[test]
fn a_refused_upgrade_reaches_the_client_and_is_no_error() {
    let mock = Mock::builder().upgrades(Upgrades::Refused).start();
    let run = measure(&mock, |client| {
        let mut connection = client.open(RESPONSES);
        connection.send_head(
            "GET",
            &[("Connection", "Upgrade"), ("Upgrade", "websocket"), ("Sec-WebSocket-Key", "a2V5")],
        );
        assert_eq!(connection.response().status(), 426);
        client.post(RESPONSES, &ask_gpt("hi"));
    });
    run.assert_counts(1, 0, 0);
}
