//! Where traffic goes: the run's token, blind tunnels, company proxies, gateways and upstreams that fail.

use std::net::Ipv4Addr;
use std::process::Command;

use serde_json::json;

use crate::support::mock::{Client, Mock, Reply, Response};
use crate::support::sandbox::{Ran, Sandbox, run};
use crate::support::watch::{Watch, assert_exact, read_report, watch_command};
use crate::traffic::measured::{Measured, measure};
use crate::traffic::samples::*;

/// Runs curl under watch. It knows of shim only what the environment tells it.
fn curl(url: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> (Ran, Measured) {
    let sandbox = Sandbox::new();
    let (mut command, report_file) = watch_command(&sandbox);
    prepare(&mut command).args(["--", "curl", "-sS", "-H", "x-api-key: made-up", "--data-binary", "@-", url]);
    let ran = run(&mut command, ask("hi").to_string().as_bytes());
    (ran, Measured { report: read_report(&report_file), sandbox })
}

#[track_caller]
fn assert_curl_measured((ran, run): (Ran, Measured), provider: &Mock) {
    assert!(ran.code == 0 && ran.stdout.contains("message_stop"), "{ran:?}");
    run.assert_counts(1, 0, 0);
    assert_exact(&run.report, provider.billed());
    assert_eq!(provider.requests()[0].head.header("x-api-key"), Some("made-up"));
}

/// The answer to a model call, whether it comes to the CONNECT or inside the tunnel.
fn attempt(client: &Client) -> Response {
    client.try_open(MESSAGES).map_or_else(|refusal| refusal, |mut connection| connection.post(&ask("hi")))
}

#[test]
fn curl_works_and_is_measured() {
    let mock = Mock::builder().start();
    assert_curl_measured(curl(MESSAGES, |shim| shim.envs(mock.environment())), &mock);
}

#[test]
fn without_the_runs_token_nothing_gets_through() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        let token = client.credentials.clone().unwrap();
        let wrong = [
            None,
            Some("shim:".to_owned()),
            Some(format!("{token}x")),
            Some(token[..token.len() - 1].to_owned()),
        ];
        for credentials in wrong {
            let mut stranger = client.clone();
            stranger.credentials = credentials;
            for url in [MESSAGES, "https://files.example/", "http://files.example/"] {
                let refusal = stranger.try_open(url).map_or_else(|refusal| refusal, |mut plain| plain.get());
                assert_eq!(refusal.status(), 407);
                assert!(refusal.head.header("proxy-authenticate").unwrap().starts_with("Basic"));
            }
        }
    });
    assert_eq!((mock.tunnels().len(), mock.requests().len()), (0, 0));
    assert_eq!(run.report["requests"], 0);
}

#[test]
fn each_run_has_its_own_token_and_sends_it_nowhere() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let [first, second] = [(); 2].map(|()| Watch::start(&sandbox, &mock));
    assert_ne!(first.client.credentials, second.client.credentials);
    first.client.post(MESSAGES, &ask("hi"));
    first.client.open("http://files.example/").get();
    assert!(mock.tunnels().iter().all(|tunnel| tunnel.credentials.is_none()));
    assert!(mock.requests().iter().all(|request| request.head.header("proxy-authorization").is_none()));
    assert_eq!([first, second].map(|watch| watch.report()["requests"].clone()), [1, 0]);
}

#[test]
fn other_hosts_and_sign_in_hosts_are_tunnelled_blind_and_listed() {
    let mock = Mock::raw(|_| Reply::new(200, "text/plain", "hello"));
    let hosts = [
        "files.example",
        "auth.openai.com",
        "oauth2.googleapis.com",
        "api.github.com",
        "api.anthropic.com.example",
    ];
    let run = measure(&mock, |client| {
        // This client trusts the mock alone, so it would refuse a certificate of shim's.
        let proxy = format!("http://{}@127.0.0.1:{}", client.credentials.as_ref().unwrap(), client.port);
        let wary = Client::through(&proxy, &mock.ca_file());
        for host in hosts {
            assert_eq!(wary.post(&format!("https://{host}/v1/messages"), &ask("hi")).text(), "hello");
        }
    });
    run.assert_counts(0, 0, 0);
    let report = run.report.to_string();
    assert!(hosts.iter().all(|host| report.contains(host)), "{report}");
}

#[test]
fn a_providers_other_endpoints_are_neither_requests_nor_errors() {
    let mock = Mock::builder().start();
    let run = measure(&mock, |client| {
        assert_eq!(client.open("https://api.anthropic.com/api/claude_code/settings").get().status(), 404);
        assert_eq!(client.post(&format!("{MESSAGES}/count_tokens"), &ask("hi")).status(), 200);
        client.open("https://api.openai.com/v1/models").get();
        client.post(MESSAGES, &ask("hi"));
    });
    run.assert_counts(1, 0, 0);
    assert!(run.report.to_string().contains("api.openai.com"), "{:#}", run.report);
}

#[test]
fn a_company_proxy_with_credentials_and_a_private_ca_is_chained_to() {
    let mock = Mock::builder().credentials("ada:p@ss/word").start();
    let proxy = format!("http://ada:p%40ss%2Fword@127.0.0.1:{}", mock.port());
    for ca_variable in ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"] {
        let (ran, run) =
            curl(MESSAGES, |shim| shim.env("https_proxy", &proxy).env(ca_variable, mock.ca_file()));
        assert!(ran.stdout.contains("message_stop"), "{ran:?}");
        run.assert_counts(1, 0, 0);
    }
    assert!(mock.requests().iter().all(|request| request.head.header("proxy-authorization").is_none()));
}

#[test]
fn the_child_still_trusts_the_companys_ca_for_other_hosts() {
    let mock = Mock::builder()
        .credentials("ada:secret")
        .raw(|_| Some(Reply::new(200, "text/plain", "hello")))
        .start();
    let (ran, _) = curl("https://files.example/", |shim| shim.envs(mock.environment()));
    assert_eq!(ran.stdout, "hello", "{ran:?}");
}

#[test]
fn one_watch_inside_another_is_reported_by_both_and_counted_once() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().credentials("ada:secret").start());
    let outer = Watch::start(&sandbox, &mock);
    let inner = Watch::start_with(&sandbox, |shim| shim.envs(&outer.variables));
    assert_eq!(inner.client.post(MESSAGES, &ask("hi")).status(), 200);
    assert_exact(&inner.report(), mock.billed());
    let unsaved = Watch::start_with(&sandbox, |shim| shim.envs(&outer.variables).arg("--no-save"));
    unsaved.client.post(MESSAGES, &ask("hi"));
    outer.client.post(MESSAGES, &ask("hi"));
    assert_eq!(unsaved.report()["requests"], 1);
    assert_exact(&outer.report(), mock.billed());
    assert_eq!(sandbox.shim(&["report", "--since", "1d", "--json"]).json()["total"]["requests"], 3);
}

#[test]
fn an_upstream_that_fails_gives_a_502_with_the_cause() {
    let (open, locked) = (Mock::builder().start(), Mock::builder().credentials("ada:secret").start());
    // A socket that is bound and does not listen refuses, and no other program can take its port.
    let reserved = tokio::net::TcpSocket::new_v4().unwrap();
    reserved.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let failures = [
        (open.proxy_url(), "certificate", "certificate"),
        (locked.gateway_url("http"), "credentials", "credentials"),
        (format!("http://{}", reserved.local_addr().unwrap()), "refused", "unreachable"),
    ];
    for (proxy, cause, reported) in failures {
        let sandbox = Sandbox::new();
        let watch = Watch::start_with(&sandbox, |shim| shim.env("HTTPS_PROXY", &proxy));
        let response = attempt(&watch.client);
        assert!(response.status() == 502 && response.text().contains(cause), "{}", response.text());
        let run = Measured { report: watch.report(), sandbox };
        assert_eq!(run.report["errors"], 1);
        run.assert_says(reported);
    }
    assert_eq!(open.requests().len() + locked.requests().len(), 0);
}

#[test]
fn a_proxy_setting_that_cannot_be_read_is_refused_not_skipped() {
    let ran = run(
        Sandbox::new()
            .command(crate::support::sandbox::SHIM)
            .env("HTTPS_PROXY", "http://[::1")
            .args(["watch", "--", "echo", "ran"]),
        b"",
    );
    assert!(ran.code == 2 && ran.stdout.is_empty() && ran.stderr.contains("HTTPS_PROXY"), "{ran:?}");
}

#[test]
fn a_gateway_on_loopback_is_measured_though_no_proxy_lists_it() {
    for (scheme, variable) in
        [("http", "ANTHROPIC_BASE_URL"), ("https", "ANTHROPIC_BASE_URL"), ("http", "OPENAI_BASE_URL")]
    {
        let (gateway, company) = (Mock::builder().start(), Mock::builder().start());
        let base = gateway.gateway_url(scheme) + "/llm";
        let outcome = curl(&format!("{base}/v1/messages"), |shim| {
            shim.envs(company.environment()).env("NODE_EXTRA_CA_CERTS", gateway.ca_file());
            shim.env(variable, &base).env("NO_PROXY", "localhost,127.0.0.1")
        });
        assert_curl_measured(outcome, &gateway);
        assert_eq!(gateway.requests()[0].head.target(), "/llm/v1/messages");
        assert_eq!(company.tunnels().len() + company.requests().len(), 0);
    }
}

#[test]
fn a_remote_gateway_is_measured_and_alone_gets_the_key() {
    for scheme in ["https", "http"] {
        let mock = Mock::builder().start();
        let base = format!("{scheme}://llm.corp.example:4000");
        let outcome = curl(&format!("{base}/v1/messages"), |shim| {
            shim.envs(mock.environment()).env("ANTHROPIC_BASE_URL", &base)
        });
        assert_curl_measured(outcome, &mock);
        assert!(mock.requests().iter().all(|request| request.host == "llm.corp.example"));
    }
}

#[test]
fn the_host_option_adds_a_host() {
    let mock = Mock::builder().start();
    let outcome = curl("https://llm.example/v1/messages", |shim| {
        shim.envs(mock.environment()).args(["--host", "llm.example"])
    });
    assert_curl_measured(outcome, &mock);
}

#[test]
fn plain_http_is_left_alone_unless_a_gateway_needs_it() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let watch = Watch::start_with(&sandbox, |shim| {
        shim.env("HTTPS_PROXY", mock.proxy_url()).env("NO_PROXY", "wiki.example,api.anthropic.com")
    });
    assert!(!watch.variables.keys().any(|name| name.eq_ignore_ascii_case("http_proxy")));
    assert_eq!(watch.variables["HTTPS_PROXY"], watch.variables["https_proxy"]);
    assert!(!watch.variables.get("NO_PROXY").is_some_and(|hosts| hosts.contains("anthropic")));
    watch.report();
}

#[test]
fn a_host_header_cannot_send_a_key_elsewhere() {
    let mock = Mock::builder().start();
    measure(&mock, |client| {
        let mut connection = client.open(MESSAGES);
        connection.send("GET /v1/models HTTP/1.1\r\nHost: files.example\r\nx-api-key: made-up\r\n\r\n");
        connection.response();
    });
    assert!(
        mock.tunnels().iter().all(|tunnel| tunnel.target == "api.anthropic.com:443"),
        "{:?}",
        mock.tunnels()
    );
}

#[test]
fn all_that_a_bedrock_signature_covers_arrives_unchanged() {
    let mock = Mock::builder().start();
    let url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke";
    let signed = [
        ("X-Amz-Date", "20261231T070000Z"),
        ("Authorization", "AWS4-HMAC-SHA256 Credential=made-up, SignedHeaders=host;x-amz-date, Signature=00"),
    ];
    let body = json!({ "max_tokens": 9, "messages": [{ "role": "user", "content": "hi" }] }).to_string();
    mock.client().open(url).post_bytes(&signed, body.as_bytes());
    let run = measure(&mock, |client| drop(client.open(url).post_bytes(&signed, body.as_bytes())));
    let [direct, watched] = &mock.requests()[..] else { panic!("{:?}", mock.requests()) };
    assert_eq!((&watched.head, &watched.raw_body), (&direct.head, &direct.raw_body));
    run.assert_counts(1, 0, 0);
}

#[test]
fn a_client_that_refuses_the_certificate_is_told_what_to_do() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let watch = Watch::start(&sandbox, &mock);
    let wary = Client::through(&watch.variables["HTTPS_PROXY"], &mock.ca_file());
    assert!(wary.open(MESSAGES).try_send("GET / HTTP/1.1\r\n\r\n").is_err());
    let watched = watch.finish();
    let said = watched.report.to_string() + &watched.stderr;
    assert!(said.contains("certificate") && said.contains("api.anthropic.com"), "{said}");
}

#[test]
fn git_answers_the_challenge_and_reaches_its_host() {
    let listing = format!("{}\trefs/heads/main\n", "a".repeat(40));
    let reply = Reply::new(200, "text/plain", listing.clone());
    let (sandbox, mock) = (Sandbox::new(), Mock::raw(move |_| reply.clone()));
    let (mut command, _) = watch_command(&sandbox);
    command.envs(mock.environment()).env("GIT_SSL_CAINFO", mock.ca_file());
    let ran = run(command.args(["--", "git", "ls-remote", "--heads", "https://files.example/shop.git"]), b"");
    assert_eq!(ran.stdout, listing, "{ran:?}");
}
