//! What happens to a connection is what would have happened without shim.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::mock::{Client, Gate, Mock, PATIENCE};
use crate::support::sandbox::{Ran, SHIM, Sandbox, run};
use crate::support::servers::{HELLO, PrivateCa, closed_port, read_request, reset, serve, serve_tls};
use crate::support::watch::{Watch, eventually, gap_names, read_report, watch_command};
use crate::traffic::measured::measure;
use crate::traffic::samples::*;

/// Runs a shell script under watch, with these variables.
fn script(sandbox: &Sandbox, variables: &[(&str, &str)], script: &str) -> (Ran, Value) {
    let (mut command, report_file) = watch_command(sandbox);
    command.envs(variables.iter().copied()).args(["--", "sh", "-c", script]);
    (run(&mut command, b""), read_report(&report_file))
}

/// A raw connection to shim, on which a request for `url` has been sent.
fn request_through(watch: &Watch, url: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", watch.client.port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let token = BASE64_STANDARD.encode(watch.client.credentials.as_ref().unwrap());
    write!(stream, "POST {url} HTTP/1.1\r\nHost: x\r\nProxy-Authorization: Basic {token}\r\nContent-Length: 2\r\n\r\n{{}}").unwrap();
    stream
}

fn watch_gateway(sandbox: &Sandbox, port: u16) -> Watch {
    Watch::start_with(sandbox, |shim| shim.args(["--host", &format!("http://127.0.0.1:{port}")]))
}

#[test]
fn a_new_client_connection_never_gets_an_old_upstream_one() {
    let mock = Mock::builder().start();
    measure(&mock, |client| (0..3).for_each(|_| drop(client.post(MESSAGES, &ask("hi")))));
    let mut connections: Vec<_> = mock.requests().iter().map(|request| request.connection).collect();
    connections.dedup();
    assert_eq!(connections.len(), 3);
}

#[test]
fn a_reset_in_a_download_with_no_length_reaches_the_client_as_a_reset() {
    for (ends_well, code) in [(true, 0), (false, 56)] {
        let port = serve(move |mut stream| {
            read_request(&mut stream);
            stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nthe first half").unwrap();
            if !ends_well {
                reset(stream);
            }
        });
        for tunnel in ["--proxytunnel", ""] {
            let curl =
                format!(r#"curl -sS --noproxy '' -x "$HTTPS_PROXY" {tunnel} http://127.0.0.1:{port}/"#);
            let (ran, _) = script(&Sandbox::new(), &[], &curl);
            assert_eq!(ran.code, code, "{tunnel}: {ran:?}");
        }
    }
}

#[test]
fn a_client_that_half_closes_gets_its_reply_and_the_server_sees_the_close() {
    let port = serve(|mut stream| {
        let mut request = String::new();
        stream.read_to_string(&mut request).unwrap();
        assert!(request.ends_with("{}"));
        stream.write_all(HELLO.as_bytes()).unwrap();
    });
    let sandbox = Sandbox::new();
    let watch = watch_gateway(&sandbox, port);
    let mut stream = request_through(&watch, &format!("http://127.0.0.1:{port}/v1/messages"));
    stream.shutdown(Shutdown::Write).unwrap();
    assert_eq!(std::io::read_to_string(&mut stream).unwrap(), HELLO);
    watch.report();
}

#[test]
fn interim_replies_are_passed_on_before_the_final_one_is_sent() {
    const INTERIM: &str = "HTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103 Early Hints\r\nlink: </a.css>\r\n\r\n";
    let seen = Gate::default();
    let waited_for = seen.clone();
    let port = serve(move |mut stream| {
        read_request(&mut stream);
        stream.write_all(INTERIM.as_bytes()).unwrap();
        waited_for.wait();
        stream.write_all(HELLO.as_bytes()).unwrap();
    });
    let sandbox = Sandbox::new();
    let watch = watch_gateway(&sandbox, port);
    let mut stream = request_through(&watch, &format!("http://127.0.0.1:{port}/v1/messages"));
    let mut interim = [0; INTERIM.len()];
    stream.read_exact(&mut interim).unwrap();
    seen.open();
    assert_eq!(
        String::from_utf8_lossy(&interim) + &*std::io::read_to_string(stream).unwrap(),
        [INTERIM, HELLO].concat()
    );
    watch.report();
}

#[test]
fn a_company_ca_on_p_521_or_with_sha_512_is_trusted() {
    for algorithm in [&rcgen::PKCS_ECDSA_P521_SHA512, &rcgen::PKCS_ECDSA_P521_SHA256] {
        let (sandbox, ca) = (Sandbox::new(), PrivateCa::new(algorithm));
        let port = serve_tls(ca.server(&["api.anthropic.com"], false), |_| HELLO.to_owned());
        sandbox.write("ca.pem", ca.pem());
        let variables =
            [("HTTPS_PROXY", &*format!("http://127.0.0.1:{port}")), ("NODE_EXTRA_CA_CERTS", "ca.pem")];
        let (ran, report) = script(&sandbox, &variables, &format!("curl -sS -d {{}} {MESSAGES}"));
        assert_eq!((&*ran.stdout, &report["requests"]), ("hello", &1.into()), "{ran:?}");
    }
}

#[test]
fn a_client_certificate_reaches_the_host_that_asks_for_it() {
    for host in ["mtls.api.openai.com", "llm.corp.example"] {
        let (sandbox, ca) = (Sandbox::new(), PrivateCa::new(&rcgen::PKCS_ECDSA_P256_SHA256));
        let port = serve_tls(ca.server(&[host], true), |_| HELLO.to_owned());
        let (certificate, key) = ca.issue(&[]);
        sandbox.write("me.pem", certificate.pem() + &key.serialize_pem());
        sandbox.write("ca.pem", ca.pem());
        let proxy = format!("http://127.0.0.1:{port}");
        let variables = [
            ("HTTPS_PROXY", &*proxy),
            ("SSL_CERT_FILE", "ca.pem"),
            ("OPENAI_BASE_URL", "https://llm.corp.example"),
        ];
        let (ran, report) = script(
            &sandbox,
            &variables,
            &format!("curl -sS --cert me.pem -d {{}} https://{host}/v1/responses"),
        );
        assert_eq!((&*ran.stdout, gap_names(&report)), ("hello", vec!["client_certificate"]), "{ran:?}");
    }
}

#[test]
fn a_client_that_refused_our_certificate_works_on_its_next_try_and_is_named() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let watch = Watch::start(&sandbox, &mock);
    let wary = Client::through(&watch.variables["HTTPS_PROXY"], &mock.ca_file());
    assert!(wary.open(MESSAGES).try_send("GET / HTTP/1.1\r\n\r\n").is_err());
    eventually("the client is tunnelled", || wary.open(MESSAGES).try_send("G").is_ok());
    assert_eq!(wary.post(MESSAGES, &ask("hi")).status(), 200);
    assert_eq!(gap_names(&watch.report()), ["certificate_refused"]);
}

#[test]
fn a_server_that_we_do_not_trust_is_left_for_the_client_to_judge_on_its_next_try() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let curl = |options: &str| {
        format!(
            "curl -s {options} -o /dev/null -w '%{{http_code}} ' -d {{}} https://api.openai.com/v1/models"
        )
    };
    let tries = [curl(""), curl(""), curl(&format!("--cacert {}", mock.ca_file().display()))].join("; ");
    let (ran, report) = script(&sandbox, &[("HTTPS_PROXY", &mock.proxy_url())], &tries);
    assert_eq!((&*ran.stdout, gap_names(&report)), ("502 000 404 ", vec!["untrusted_server"]));
}

#[test]
fn curl_is_refused_by_a_closed_local_port_though_a_local_model_is_measured() {
    let (_held, port) = closed_port();
    for (variable, gateway) in [("OLLAMA_HOST", "localhost"), ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")] {
        for host in ["localhost", "127.0.0.1"] {
            let (ran, report) =
                script(&Sandbox::new(), &[(variable, gateway)], &format!("curl -s {host}:{port}"));
            assert_eq!((ran.code, &report["notes"][0]["gap"]), (7, &"loopback_bypass".into()), "{ran:?}");
        }
    }
}

#[test]
fn a_closed_local_port_that_cannot_be_refused_is_named() {
    let (sandbox, (_held, port)) = (Sandbox::new(), closed_port());
    let watch = watch_gateway(&sandbox, 9);
    assert!(request_through(&watch, &format!("http://localhost:{port}/")).read(&mut [0]).is_err());
    let report = watch.report();
    assert_eq!(report["notes"], json!([{ "gap": "closed_port", "place": format!("localhost:{port}") }]));
}

#[test]
fn a_low_limit_on_files_is_the_childs_and_not_ours() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let (shim, report_file) = watch_command(&sandbox);
    let mut command = sandbox.command("sh");
    command
        .envs(mock.environment())
        .args(["-c", r#"ulimit -Sn 256; exec "$0" "$@""#, SHIM])
        .args(shim.get_args());
    let watch = Watch::spawn(
        command.args(["--", "sh", "-c", &Watch::script("export LIMIT=$(ulimit -Sn)")]),
        report_file,
    );
    let mut open: Vec<_> = (0..150).map(|_| watch.client.open("https://files.example/")).collect();
    assert!(open.iter_mut().all(|connection| connection.get().status() == 404));
    assert_eq!(watch.variables["LIMIT"], "256");
    watch.report();
}

#[test]
fn a_process_that_outlives_the_run_keeps_working_and_nothing_stays_after_it() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let later = format!(
        "until [ -e go ]; do sleep 0.1; done; curl -sS -d '{}' {MESSAGES} >draft 2>&1; mv draft reply",
        ask("hi")
    );
    sandbox.write("later.sh", later);
    let variables = mock.environment();
    let variables: Vec<_> = variables.iter().map(|(name, value)| (*name, &**value)).collect();
    let (_, report) = script(&sandbox, &variables, "sh later.sh >/dev/null 2>&1 &");
    assert!(
        report["notes"].as_array().unwrap().contains(&json!({ "gap": "outlives_run", "place": "sh" })),
        "{report:#}"
    );
    sandbox.write("go", "");
    eventually("the process has its reply", || sandbox.path("reply").exists());
    assert!(sandbox.read("reply").contains("message_stop"), "{}", sandbox.read("reply"));
    eventually("the relay has left", || sandbox.temp().read_dir().unwrap().next().is_none());
}
