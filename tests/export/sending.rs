//! How spans travel: OpenTelemetry's variables, retries and refusals.

use super::receiver::{Receiver, TAKEN, response};
use super::{json, person};
use crate::support::busy::BusyRun;
use crate::support::fakes;
use crate::support::sandbox::{Ran, SHIM, Sandbox, run};
use crate::support::servers::{PrivateCa, serve_tls};

/// Each variable is named without `OTEL_EXPORTER_OTLP_`.
fn export(sandbox: &Sandbox, url: &[&str], variables: &[(&str, &str)]) -> Ran {
    let variables = variables.iter().map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), value));
    run(sandbox.command(SHIM).args(["export", "--otlp"]).args(url).envs(variables), b"")
}

#[test]
fn the_standard_variables_give_the_address_the_headers_and_the_compression() {
    let (sandbox, receiver) = (person(1, 1), Receiver::start());
    let variables = [
        ("ENDPOINT", &*format!("{}/otel/", receiver.url)),
        ("HEADERS", "x-all=1"),
        ("TRACES_HEADERS", " authorization = Basic%20abc== , x-team=a%2Cb,"),
        ("COMPRESSION", "gzip"),
    ];
    assert_eq!(export(&sandbox, &[], &variables).code, 0);
    assert_eq!(export(&sandbox, &[], &[("TRACES_ENDPOINT", &format!("{}/whole", receiver.url))]).code, 0);
    let posts = receiver.posts();
    for line in [
        "post /otel/v1/traces http/1.1",
        "authorization: basic abc==",
        "x-team: a,b",
        "content-encoding: gzip",
        "content-type: application/x-protobuf",
    ] {
        assert!(posts[0].head.lines().any(|sent| sent == line), "{line} in {}", posts[0].head);
    }
    assert!(!posts[0].head.contains("x-all") && posts[1].head.starts_with("post /whole "));
    assert_eq!(posts[0].body, posts[1].body);
}

#[test]
fn a_private_ca_and_a_clients_certificate_come_from_the_variables() {
    let (sandbox, ca) = (person(1, 1), PrivateCa::new(&rcgen::PKCS_ECDSA_P256_SHA256));
    let url = format!("https://localhost:{}", serve_tls(ca.server(&[], true), |_| response(TAKEN, "")));
    let untrusted = export(&sandbox, &[&url], &[]);
    assert!(
        untrusted.code == 2 && untrusted.stderr.contains("OTEL_EXPORTER_OTLP_CERTIFICATE"),
        "{untrusted:?}"
    );
    let (certificate, key) = ca.issue(&[]);
    for (name, pem) in [("ca.pem", ca.pem()), ("me.pem", certificate.pem()), ("me.key", key.serialize_pem())]
    {
        sandbox.write(name, pem);
    }
    let variables = [("CERTIFICATE", "ca.pem"), ("CLIENT_CERTIFICATE", "me.pem"), ("CLIENT_KEY", "me.key")];
    let sent = export(&sandbox, &[&url], &variables);
    assert!(sent.code == 0 && sent.stdout.contains("Exported 1 run"), "{sent:?}");
}

#[test]
fn only_the_statuses_that_the_specification_names_are_tried_again() {
    for (status, posts) in [(429, 2), (502, 2), (503, 2), (504, 2), (400, 1), (401, 1), (404, 1), (500, 1)] {
        let first = format!("{status} No");
        let receiver =
            Receiver::answering(move |earlier| response(if earlier == 0 { &first } else { TAKEN }, ""));
        let ran = export(&person(1, 1), &[&receiver.url], &[]);
        assert_eq!((receiver.posts().len(), ran.code == 0), (posts, posts == 2), "{status}: {ran:?}");
        assert_eq!(ran.stdout.contains("PASS"), posts == 2, "{ran:?}");
    }
}

#[test]
fn an_export_that_is_told_to_wait_long_stops_and_the_next_goes_on_from_there() {
    let sandbox = Sandbox::new();
    BusyRun { requests: 600, ..BusyRun::default() }.write(&sandbox.home());
    let receiver = Receiver::answering(|earlier| {
        response(if earlier == 1 { "429 No\r\nRetry-After: 3600" } else { TAKEN }, "")
    });
    assert_eq!((export(&sandbox, &[&receiver.url], &[]).code, receiver.posts().len()), (2, 2));
    json(&sandbox, &["export", "--otlp", &receiver.url]);
    let mut requests =
        Vec::from_iter(receiver.spans().iter().filter_map(|span| span["shim.request"].as_u64()));
    requests.sort_unstable();
    assert_eq!(requests, Vec::from_iter(1..=600));
}

#[test]
fn rejected_spans_are_counted_and_not_sent_again_and_no_message_repeats_a_header() {
    let (sandbox, token) = (person(1, 1), fakes::opaque(1, 20));
    let message = format!("\x1b[2Jbad {token}");
    let length = |more: usize| char::from((message.len() + more) as u8);
    let partial = format!("\x0a{}\x08\x03\x12{}{message}", length(4), length(0));
    let receiver = Receiver::answering(move |_| response(TAKEN, &partial));
    let ran = export(&sandbox, &[&receiver.url], &[("HEADERS", &format!("authorization=Bearer {token}"))]);
    assert!(
        ran.code == 1 && ran.stdout.contains("rejected 3 spans") && ran.stdout.contains("bad …"),
        "{ran:?}"
    );
    assert!(!ran.stdout.contains(&token));
    assert_eq!((export(&sandbox, &[&receiver.url], &[]).code, receiver.posts().len()), (0, 1));
}

#[test]
fn a_web_page_is_no_receiver_and_bad_input_is_refused_without_being_quoted() {
    let (sandbox, token) = (person(1, 1), fakes::opaque(2, 20));
    let site = Receiver::answering(|_| response("200 OK\r\nContent-Type: text/html", "<p>Sign in"));
    assert!(export(&sandbox, &[&site.url], &[]).stderr.contains("web page"));
    let with_password = site.url.replace("//", &format!("//me:{token}@"));
    for (url, variable) in [
        (&*with_password, ("TIMEOUT", "10")),
        ("localhost:4318", ("TIMEOUT", "10")),
        (&site.url, ("HEADERS", &*token)),
        (&site.url, ("TIMEOUT", "10s")),
        (&site.url, ("CERTIFICATE", "missing.pem")),
    ] {
        let ran = export(&sandbox, &[url], &[variable]);
        assert!(ran.code == 2 && !ran.stderr.contains(&token), "{ran:?}");
    }
    assert_eq!(site.posts().len(), 1);
}
