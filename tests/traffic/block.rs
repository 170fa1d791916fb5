//! `--block secret`: what it refuses never arrives, and what it lets through arrives as it was sent.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::fakes;
use crate::support::mock::{Client, Encoding, Mock, Response, Turn, Upgrades, WebSocket};
use crate::support::sandbox::Sandbox;
use crate::support::watch::{Watch, Watched, eventually, files_under, watch_command};
use crate::traffic::measured::list;
use crate::traffic::media::with_screenshots;
use crate::traffic::recall::after_tools;
use crate::traffic::samples::*;
use crate::traffic::websocket::{completed, create};

const BLOCK: [&str; 2] = ["--block", "secret"];

fn blocking(sandbox: &Sandbox, mock: &Mock, traffic: impl FnOnce(&Client)) -> Watched {
    let watch = Watch::start_with(sandbox, |shim| shim.envs(mock.environment()).args(BLOCK));
    traffic(&watch.client);
    watch.finish()
}

fn plain_mock() -> Mock {
    Mock::raw(|_| plain_stream())
}

#[track_caller]
fn assert_refused(response: &Response, words: &str) {
    assert!(
        response.status() == 400 && response.text().contains(words),
        "{} {}",
        response.status(),
        response.text()
    );
}

fn in_chunks(client: &Client, body: &[u8]) -> Response {
    let mut connection = client.open(MESSAGES);
    connection.send_head("POST", &[("Transfer-Encoding", "chunked")]);
    body.chunks(17).chain([&[][..]]).for_each(|chunk| connection.send_chunk(chunk));
    connection.response()
}

#[test]
fn clean_requests_arrive_as_they_do_without_the_flag() {
    let body =
        ask(&format!("Write to {} with password = {}", fakes::email(1), fakes::password(1))).to_string();
    let traffic = |client: &Client| {
        let key = fakes::anthropic_key(1);
        let mut connection = client.open(&format!("{MESSAGES}?key={key}"));
        connection.post_bytes(&[("X-API-Key", &key)], body.as_bytes());
        connection.post_bytes(&[("Content-Encoding", "gzip")], &Encoding::Gzip.encode(body.as_bytes()));
        in_chunks(client, body.as_bytes());
        client.open("https://api.anthropic.com/v1/models").get();
        client.post("https://api.anthropic.com/v1/oauth/token", &json!({ "refresh_token": key }));
    };
    let (direct, behind) = (plain_mock(), plain_mock());
    traffic(&direct.client());
    let watched = blocking(&Sandbox::new(), &behind, traffic);
    let arrived = |mock: &Mock| {
        Vec::from_iter(
            mock.requests().iter().map(|request| (request.head.raw.clone(), request.raw_body.clone())),
        )
    };
    assert!(arrived(&behind).len() == 5 && arrived(&behind) == arrived(&direct));
    assert_eq!((watched.code, &watched.report["blocked"]["requests"]), (Some(0), &json!(0)), "{watched:?}");
    assert_eq!([&watched.report["requests"], &watched.report["inspection_incomplete"]], [3, 0]);
}

#[test]
fn a_blocked_credential_is_named_everywhere_as_blocked_and_nowhere_as_sent() {
    let (sandbox, mock, token) = (Sandbox::new(), plain_mock(), fakes::github_token(1));
    let read = ("Read", json!({ "file_path": sandbox.path("ci.yml") }), format!("1\tDEPLOY_TOKEN: {token}"));
    let watched = blocking(&sandbox, &mock, |client| {
        let mut connection = client.open(MESSAGES);
        assert_eq!(connection.post(&ask("Deploy")).status(), 200);
        for _turn in 0..2 {
            let response = connection.post(&after_tools(std::slice::from_ref(&read)));
            assert_refused(&response, "DEPLOY_TOKEN (GitHub token), from Read ci.yml");
            assert_refused(&response, "rewind");
            assert!(!response.text().contains(&token));
        }
        assert_eq!(connection.post(&ask("Start again")).status(), 200);
    });
    assert!(mock.requests().len() == 2 && !mock.received(&token));
    let report = &watched.report;
    assert_eq!((watched.code, &report["gates"][0]["gate"]), (Some(3), &json!("block")), "{watched:?}");
    let credential = json!({
        "entity": "SECRET", "rule": "github-token", "vendor": "GitHub", "name": "DEPLOY_TOKEN", "file": "ci.yml",
        "source": "Read ci.yml", "requests": 2,
    });
    assert_eq!(report["blocked"], json!({ "requests": 2, "credentials": [credential], "uninspected": [] }));
    assert_eq!(
        [&report["requests"], &report["rotate"], &report["entities"]],
        [&json!(2), &json!([]), &json!({})]
    );
    for command in ["report", "compare"] {
        let text = sandbox.shim(&[command]).stdout;
        assert!(
            text.contains("DEPLOY_TOKEN (GitHub token)") && !text.to_lowercase().contains("rotate"),
            "{text}"
        );
    }
    let is_clean = |file| !String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(&token);
    assert!(files_under(&sandbox.home()).iter().all(is_clean));
}

#[test]
fn no_wrapping_and_no_endpoint_hides_a_credential() {
    let (mock, token) = (plain_mock(), fakes::github_token(1));
    let body = ask(&token).to_string();
    let document = BASE64_STANDARD.encode(format!("{} {token}", prose(1, 2_000)));
    let mut attached = ask("");
    attached["messages"][0]["content"] =
        json!([{ "type": "document", "source": { "type": "base64", "data": document } }]);
    let watched = blocking(&Sandbox::new(), &mock, |client| {
        let mut responses = vec![
            in_chunks(client, body.as_bytes()),
            client.open(MESSAGES).post_bytes(&[], body.replace("ghp_", r"\u0067hp_").as_bytes()),
            client.post(MESSAGES, &attached),
            client.post(MESSAGES, &with_screenshots(5, &token)),
            client.post(MESSAGES, &json!({ "messages": [], "a_new_field": { &token: 1 } })),
            client.post(&format!("{MESSAGES}/count_tokens"), &ask(&token)),
            client.post(&format!("{MESSAGES}?note={token}"), &ask("hi")),
            client.post("https://api.openai.com/v1/alpha/search", &json!({ "query": token })),
            client
                .open("https://api.openai.com/v1/files")
                .post_bytes(&[], format!("--form\r\n\r\n{token}\r\n").as_bytes()),
            client.open(&format!("https://api.openai.com/v1/files/{token}")).get(),
        ];
        for encoding in [Encoding::Gzip, Encoding::Zstd] {
            let headers = [("Content-Encoding", encoding.name())];
            responses.push(client.open(MESSAGES).post_bytes(&headers, &encoding.encode(body.as_bytes())));
        }
        responses.iter().for_each(|response| assert_refused(response, "GitHub token"));
        assert_eq!(client.post(MESSAGES, &with_screenshots(5, "Look")).status(), 200);
    });
    assert_eq!(mock.requests().len(), 1);
    assert_eq!(watched.report["blocked"]["credentials"][0]["requests"], 12);
    assert!(!watched.report.to_string().contains(&token));
}

#[test]
fn private_keys_and_known_values_are_blocked_whatever_the_settings_turn_off() {
    let (sandbox, mock) = (Sandbox::new(), plain_mock());
    let [in_file, in_environment, masked, later] = [1, 2, 3, 4].map(|seed| fakes::opaque(seed, 48));
    sandbox.write(".env", format!("SHOP_SECRET={in_file}\nDATABASE_URL={}\n", fakes::database_url(5)));
    sandbox.write("c.json", json!({ "password": masked }).to_string());
    sandbox.write("~/.config/shim/config.toml", "enabled_entities = [\"EMAIL\"]\n");
    let watch = Watch::start_with(&sandbox, |shim| {
        shim.envs(mock.environment()).env("MAIL_PASSWORD", &in_environment).args(BLOCK)
    });
    let cat = |file: &str, shown: String| ("Bash", json!({ "command": format!("cat {file}") }), shown);
    assert_eq!(
        watch
            .client
            .post(MESSAGES, &after_tools(&[cat("c.json", r#"{"password":"<SECRET_1>"}"#.into())]))
            .status(),
        200
    );
    for (request, words) in [
        (ask(&fakes::private_key(1)), "private key"),
        (ask(&in_file[10..]), "SHOP_SECRET in .env, from prompt"),
        (ask(&fakes::database_url(5)), "database login"),
        (ask(&in_environment), "MAIL_PASSWORD"),
        (ask(&masked), "password in c.json"),
        (after_tools(&[cat(".env.new", format!("API_SECRET={later}"))]), "API_SECRET, from Bash .env.new"),
        (ask(&later), "API_SECRET in .env.new"),
    ] {
        assert_refused(&watch.client.post(MESSAGES, &request), words);
    }
    assert_eq!((watch.finish().code, mock.requests().len()), (Some(3), 1));
}

#[test]
fn the_allowlist_lets_a_file_through_and_no_other() {
    let (sandbox, mock) = (Sandbox::new(), plain_mock());
    assert_eq!(sandbox.shim(&["config", "--allow-path", "fixtures", "--yes"]).code, 0);
    let read =
        |file: &str, seed| after_tools(&[("Read", json!({ "file_path": file }), fakes::github_token(seed))]);
    blocking(&sandbox, &mock, |client| {
        assert_eq!(client.post(MESSAGES, &read("fixtures/key.txt", 1)).status(), 200);
        assert_refused(&client.post(MESSAGES, &read("fixtures/../key.txt", 2)), "GitHub token");
    });
}

#[test]
fn what_cannot_be_inspected_is_blocked() {
    let (mock, body) = (plain_mock(), ask("hi").to_string());
    let watched = blocking(&Sandbox::new(), &mock, |client| {
        let post = |headers: &[_], body: &[u8]| client.open(MESSAGES).post_bytes(headers, body);
        let twice = [("Content-Encoding", "identity"), ("Content-Encoding", "gzip")];
        for response in [
            post(&[("Content-Encoding", "lz4")], body.as_bytes()),
            post(&twice, &Encoding::Gzip.encode(body.as_bytes())),
            post(&[("Content-Encoding", "gzip")], body.as_bytes()),
            post(&[], &body.as_bytes()[..50]),
            post(&[], &vec![b' '; 9 << 20]),
            post(&[], &vec![b' '; 33 << 20]),
            client.post("https://mtls.api.openai.com/v1/responses", &ask_gpt("hi")),
        ] {
            assert_refused(&response, "could not inspect it");
        }
        // Through CONNECT, and then in a protocol that is neither TLS nor HTTP/1.1.
        let mut connection = client.open("http://api.openai.com:443/");
        let credentials = BASE64_STANDARD.encode(client.credentials.as_ref().unwrap());
        connection.send(format!(
            "CONNECT api.openai.com:443 HTTP/1.1\r\nProxy-Authorization: Basic {credentials}\r\n\r\n"
        ));
        assert_eq!(connection.head().status(), 200);
        connection.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
        assert!(connection.try_head().is_err());
    });
    assert_eq!((watched.code, mock.requests().len()), (Some(3), 0));
    let gaps = Vec::from_iter(list(&watched.report["blocked"]["uninspected"]).iter().map(|row| &row["gap"]));
    assert_eq!(
        gaps,
        [
            "unknown_encoding",
            "damaged",
            "broken_json",
            "expands_too_far",
            "request_too_large",
            "client_certificate",
            "other_protocol"
        ]
    );
}

/// The message of the error with which shim answers, after which it closes the socket.
#[track_caller]
fn last_words(socket: &mut WebSocket) -> String {
    let event: Value = serde_json::from_slice(&socket.receive().unwrap().unwrap()).unwrap();
    assert_eq!([&event["type"], &event["status"]], [&json!("error"), &json!(400)]);
    assert_eq!(socket.receive().unwrap(), None);
    event["error"]["message"].as_str().unwrap().to_owned()
}

#[test]
fn a_websocket_message_is_held_whole_and_its_tool_is_known_from_the_reply_before() {
    for upgrades in [Upgrades::Compressed, Upgrades::Plain] {
        let read = |_: &_| Turn::call("exec_command", json!({ "cmd": "cat keys.txt" }));
        let (mock, token) = (Mock::builder().upgrades(upgrades).model(read).start(), fakes::github_token(1));
        let (sandbox, clean) = (Sandbox::new(), create(&prose(3, 40_000), None));
        let watched = blocking(&sandbox, &mock, |client| {
            let mut socket = client.open(RESPONSES).upgrade(&[]);
            socket.send_in_fragments(&clean, 1_000).unwrap();
            let previous = completed(&mut socket);
            eventually("the reply is recorded", || {
                sandbox.shim(&["report", "--json"]).json()["usage_status"] == "known"
            });
            let id = serde_json::to_value(&mock.calls()[0].said[0]).unwrap()["call"]["id"].clone();
            let output = json!({ "type": "function_call_output", "call_id": id, "output": token });
            let next =
                json!({ "type": "response.create", "previous_response_id": previous, "input": [output] });
            socket.send_in_fragments(&next.to_string(), 20).unwrap();
            assert!(last_words(&mut socket).contains("GitHub token, from exec_command keys.txt"));

            let mut socket = client.open(RESPONSES).upgrade(&[]);
            socket.send_frame(0x80 | 0x20 | 1, clean.as_bytes()).unwrap();
            assert!(last_words(&mut socket).contains("could not inspect it"));
        });
        let messages = mock.requests().into_iter().filter(|request| request.is_websocket_message);
        assert!(messages.map(|message| message.text()).eq([clean]));
        let report = &watched.report;
        assert_eq!(
            [&report["requests"], &report["inspection_incomplete"], &report["blocked"]["requests"]],
            [1, 0, 2]
        );
    }
}

#[test]
fn a_blocked_request_takes_nothing_from_the_limit_on_spend_which_still_holds() {
    let (sandbox, mock) = (Sandbox::new(), plain_mock());
    let watch = Watch::start_with(&sandbox, |shim| {
        shim.envs(mock.environment()).args(BLOCK).args(["--max-spend", "0.0001"])
    });
    assert_refused(&watch.client.post(MESSAGES, &ask(&fakes::stripe_key(1))), "Stripe");
    let mut connection = watch.client.open(MESSAGES);
    connection.begin(&[], ask("hello").to_string().as_bytes());
    let watched = watch.wait();
    let gates = Vec::from_iter(list(&watched.report["gates"]).iter().map(|trip| &trip["gate"]));
    assert_eq!(gates, ["block", "max-spend"], "{watched:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_outlives_the_run_reaches_no_model_and_still_reaches_the_rest() {
    let (sandbox, mock) = (Sandbox::new(), plain_mock());
    let later = format!(
        "until [ -e go ]; do sleep 0.1; done; curl -skd x {MESSAGES} https://example.com/; touch done"
    );
    sandbox.write("later.sh", later);
    let mut shim = watch_command(&sandbox).0;
    shim.envs(mock.environment()).args(BLOCK).args(["--", "sh", "-c", "sh later.sh >/dev/null 2>&1 &"]);
    assert_eq!(crate::support::agents::run_to_end(&mut shim).code, 0);
    sandbox.write("go", "");
    eventually("the process has ended", || sandbox.path("done").exists());
    assert!(mock.requests().iter().map(|request| &request.host).eq(["example.com"]));
    eventually("the relay has left", || sandbox.temp().read_dir().unwrap().next().is_none());
}
