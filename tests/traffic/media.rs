//! Screenshots do not blind inspection: media is measured as it passes, and the text around it is scanned.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::mock::{Encoding, Mock, Reply, Upgrades};
use crate::support::{fakes, pictures};
use crate::traffic::measured::{measure, number, run_file};
use crate::traffic::samples::*;

/// Just over 2 MB of base64, and 28 by 25 of Anthropic's patches.
fn screenshot(seed: u64) -> String {
    BASE64_STANDARD.encode(pictures::png(seed, 784, 700))
}

pub fn with_screenshots(count: u64, text: &str) -> Value {
    let image = |seed| json!({ "type": "image", "source": { "type": "base64", "data": screenshot(seed) } });
    let content: Vec<_> = (0..count).map(image).chain([json!({ "type": "text", "text": text })]).collect();
    json!({ "model": CLAUDE, "messages": [{ "role": "user", "content": content }] })
}

fn mock() -> Mock {
    Mock::builder()
        .forgetful()
        .raw(|_| Some(message(CLAUDE, json!({ "input_tokens": 20_000, "output_tokens": 1 }))))
        .start()
}

#[test]
fn thirty_megabytes_of_images_hide_no_credential_and_each_image_keeps_its_size() {
    let run = measure(&mock(), |client| {
        client.post(MESSAGES, &with_screenshots(2, "small"));
        client.post(MESSAGES, &with_screenshots(14, &fakes::github_token(1)));
    });
    run.assert_counts(2, 0, 0);
    assert!(number(&run.exchange(1)["request_bytes"]) > 30_000_000);
    assert_eq!(run.report["rotate"], json!(["SECRET#1"]));
    // The first two are the same blocks whether their request was kept whole or not.
    let record = std::fs::read_to_string(run_file(&run.sandbox)).unwrap();
    let images: Vec<_> = record.lines().filter(|line| line.contains(r#""kind":"image""#)).collect();
    assert!(images.len() == 14 && images.iter().all(|line| line.contains(r#""weight":700"#)), "{images:#?}");
}

#[test]
fn so_it_is_when_compressed_chunked_or_with_escaped_slashes() {
    let body = with_screenshots(6, &fakes::github_token(1)).to_string();
    let run = measure(&mock(), |client| {
        client
            .open(MESSAGES)
            .post_bytes(&[("Content-Encoding", "gzip")], &Encoding::Gzip.encode(body.as_bytes()));
        client.open(MESSAGES).post_bytes(&[], body.replace('/', "\\/").replace("\":", "\": ").as_bytes());
        let mut connection = client.open(MESSAGES);
        connection.send_head("POST", &[("Transfer-Encoding", "chunked")]);
        body.as_bytes().chunks(70_001).chain([&[][..]]).for_each(|chunk| connection.send_chunk(chunk));
        connection.response();
    });
    run.assert_counts(3, 0, 0);
    assert_eq!(run.values()[0]["times_sent"], 3);
}

#[test]
fn so_it_is_with_data_urls_over_a_websocket() {
    let mut request = ask_gpt(&fakes::github_token(1));
    let images = (0..5).map(|seed| json!({ "type": "input_image", "image_url": format!("data:image/png;base64,{}", screenshot(seed)) }));
    request["input"][0]["content"].as_array_mut().unwrap().splice(..0, images);
    request["type"] = "response.create".into();
    let run = measure(&Mock::builder().upgrades(Upgrades::Plain).start(), |client| {
        let mut socket = client.open(RESPONSES).upgrade(&[]);
        socket.send(&request.to_string()).unwrap();
        while !String::from_utf8_lossy(&socket.receive().unwrap().unwrap()).contains("response.completed") {}
    });
    run.assert_counts(1, 0, 0);
    assert_eq!(run.report["rotate"], json!(["SECRET#1"]));
}

#[test]
fn text_that_only_looks_like_media_is_still_scanned() {
    let encoded_text = BASE64_STANDARD.encode(format!("{}\n{}", fakes::github_token(1), prose(1, 20_000)));
    let picture_and_words = format!("{} then {}", screenshot(9), fakes::github_token(2));
    let call = json!({ "type": "tool_use", "id": "a", "name": "put", "input": [{ "data": encoded_text }, { "data": picture_and_words }] });
    let mut request = with_screenshots(4, "hi");
    request["messages"].as_array_mut().unwrap().push(json!({ "role": "assistant", "content": [call] }));
    let small = json!({ "model": CLAUDE, "messages": [request["messages"][1]] });
    let found = [small, request].map(|request| {
        measure(&Mock::raw(|_| Reply::json(400, &json!({}))), |client| drop(client.post(MESSAGES, &request)))
            .report["rotate"]
            .clone()
    });
    assert!(found[0] == found[1] && !found[0].as_array().unwrap().is_empty(), "{found:?}");
}
