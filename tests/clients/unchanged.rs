//! The programs that an agent starts give the same exit code and output with shim as without it.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::clients::tmux::own_processes;
use crate::support::agents::run_to_end;
use crate::support::mock::{Agent, DONE, Mock, installed};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::servers::{HELLO, PrivateCa, closed_port, read_request, serve, serve_tls};
use crate::support::watch::{gap_names, read_report, watch_command};

/// A company's network: its proxy answers for `files.example`, with a certificate from its own CA.
/// That CA is in `ca.pem` and in the folder `certs`, and in no variable.
struct Company {
    sandbox: Sandbox,
    variables: Vec<(&'static str, String)>,
}

impl Company {
    fn new() -> Self {
        let (sandbox, ca) = (Sandbox::new(), PrivateCa::new(&rcgen::PKCS_ECDSA_P256_SHA256));
        let port = serve_tls(ca.server(&["files.example"], false), answer);
        sandbox.write("ca.pem", ca.pem());
        sandbox.write("certs/ca.pem", ca.pem());
        assert!(sandbox.command("openssl").args(["rehash", "certs"]).status().unwrap().success());
        Self { sandbox, variables: vec![("HTTPS_PROXY", format!("http://127.0.0.1:{port}"))] }
    }

    /// A network whose proxy is the mock provider.
    fn with_provider(mock: &Mock) -> Self {
        let keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
            .map(|name| (name, Agent::KEY.to_owned()));
        Self { sandbox: Sandbox::new(), variables: [&mock.environment()[..], &keys].concat() }
    }

    fn env(mut self, name: &'static str, value: impl ToString) -> Self {
        self.variables.push((name, value.to_string()));
        self
    }

    /// Runs a shell script without shim and with it. Both must end in `code` and print the same, which
    /// holds `expected`. Gives the report.
    #[track_caller]
    fn assert_same(&self, script: &str, code: i32, expected: &str) -> Value {
        let file = self.sandbox.write("script.sh", script);
        let path = [installed("venv/bin"), installed("sdks/node_modules/.bin")].into_iter();
        let path =
            std::env::join_paths(path.chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
                .unwrap();
        let run = |command: &mut Command| {
            let ran = run_to_end(command.arg(&file).env("PATH", &path).envs(self.variables.clone()));
            (ran.code, ran.stdout, ran.stderr)
        };
        let (mut shim, report_file) = watch_command(&self.sandbox);
        let alone = run(&mut self.sandbox.command("sh"));
        assert!(alone.0 == code && alone.1.contains(expected), "without shim: {alone:?}");
        assert_eq!(run(shim.args(["--", "sh"])), alone, "{script}");
        read_report(&report_file)
    }
}

/// As a package index, a registry, a git server or a plain file, by the path.
fn answer(head: &str) -> String {
    let body = match head.split(' ').nth(1).unwrap_or_default() {
        "/simple/shop/" => r#"<a href="/shop-1.2.tar.gz">shop-1.2.tar.gz</a>"#.to_owned(),
        "/shop" => json!({ "name": "shop", "dist-tags": { "latest": "1.2.0" }, "versions": { "1.2.0": { "name": "shop", "version": "1.2.0" } } }).to_string(),
        path if path.contains("/info/refs") => format!("{}\trefs/heads/main\n", "a".repeat(40)),
        _ => return HELLO.to_owned(),
    };
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn python(program: &str) -> String {
    format!("python - <<'END'\n{program}\nEND")
}

fn node(program: &str) -> String {
    format!("cd {}; node --input-type=module - <<'END'\n{program}\nEND", installed("sdks").display())
}

fn local_server() -> u16 {
    serve(|mut stream| {
        read_request(&mut stream);
        let _ = stream.write_all(HELLO.as_bytes());
    })
}

#[test]
fn curl_keeps_its_own_cas_and_trusts_no_more() {
    Company::new().assert_same("curl -sS --cacert ca.pem https://files.example/", 0, "hello");
    Company::new().assert_same("curl -s https://files.example/", 60, "");
    for (variable, path) in
        [("SSL_CERT_DIR", "certs"), ("SSL_CERT_FILE", "ca.pem"), ("CURL_CA_BUNDLE", "ca.pem")]
    {
        Company::new().env(variable, path).assert_same("curl -sS https://files.example/", 0, "hello");
    }
}

#[test]
fn curl_waits_for_a_dev_server_beside_a_local_model() {
    let (_held, port) = closed_port();
    let curl = format!(
        "curl --no-progress-meter --retry 1 --retry-connrefused localhost:{port} 2>&1 | grep -c 'Failed to connect'"
    );
    Company::new().env("OLLAMA_HOST", "localhost").assert_same(&curl, 0, "2");
}

#[test]
fn git_pip_and_npm_keep_the_ca_in_their_settings() {
    let company = Company::new();
    let ca = company.sandbox.path("ca.pem").display().to_string();
    company.sandbox.write("~/.gitconfig", format!("[http]\nsslCAInfo = {ca}\n"));
    company.sandbox.write("~/.config/pip/pip.conf", format!("[global]\ncert = {ca}\nindex-url = https://files.example/simple\ndisable-pip-version-check = true\n"));
    company
        .sandbox
        .write("~/.npmrc", format!("cafile={ca}\nregistry=https://files.example\nupdate-notifier=false\n"));
    company.assert_same("git ls-remote --heads https://files.example/shop.git", 0, "refs/heads/main");
    company.assert_same("pip index versions shop", 0, "shop (1.2)");
    company.assert_same("npm view shop version", 0, "1.2.0");
}

#[test]
fn python_keeps_its_own_cas() {
    let session = "import requests\nsession = requests.Session()\nsession.verify = 'ca.pem'\nprint(session.get('https://files.example/').text)";
    Company::new().assert_same(&python(session), 0, "hello");
    for (variable, path, library) in [
        ("REQUESTS_CA_BUNDLE", "certs", "requests"),
        ("REQUESTS_CA_BUNDLE", "ca.pem", "requests"),
        ("SSL_CERT_DIR", "certs", "httpx"),
        ("SSL_CERT_FILE", "ca.pem", "httpx"),
    ] {
        let get = format!("import {library}\nprint({library}.get('https://files.example/').text)");
        Company::new().env(variable, path).assert_same(&python(&get), 0, "hello");
    }
}

#[test]
fn python_keeps_its_path_and_its_own_sitecustomize() {
    let company = Company::new().env("PYTHONPATH", "mine");
    company.sandbox.write("mine/sitecustomize.py", "MARK = 'my own'");
    company.assert_same(
        &python("import sys, ssl, sitecustomize\nprint(sitecustomize.MARK, sys.path, len(sys.meta_path))"),
        0,
        "my own",
    );
}

#[test]
fn model_calls_are_measured_whatever_cas_the_program_names() {
    let mock = Mock::builder().start();
    let program = format!(
        r#"import httplib2, httpx, json, requests, ssl
ca, url = {:?}, "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:generateContent"
ask = json.dumps(dict(contents=[dict(role="user", parts=[dict(text="hi")])]))
print(requests.post(url, ask, verify=ca).status_code)
print(httpx.post(url, content=ask, verify=ssl.create_default_context(cafile=ca)).status_code)
print(httplib2.Http(ca_certs=ca).request(url, "POST", ask)[0].status)"#,
        mock.ca_file()
    );
    let report = Company::with_provider(&mock).assert_same(&python(&program), 0, "200\n200\n200\n");
    assert_eq!((&report["requests"], gap_names(&report)), (&json!(3), vec![]));
}

#[test]
fn model_calls_are_measured_with_default_cas_and_with_a_folder_of_them() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let ask = json!({ "model": "gpt-4.1", "messages": [{ "role": "user", "content": "hi" }] });
    let url = "https://api.openai.com/v1/chat/completions";
    let program = format!(
        "import httplib2, requests\nrequests.post({url:?}, '{ask}')\nhttplib2.Http().request({url:?}, 'POST', '{ask}')"
    );
    let script = format!(
        "curl -sS -d '{ask}' {url}\n{}",
        python(&program).replacen("python", installed("venv/bin/python").to_str().unwrap(), 1)
    );
    let (mut shim, report_file) = watch_command(&sandbox);
    let ran = run_to_end(
        shim.envs(mock.environment()).env("SSL_CERT_DIR", sandbox.home()).args(["--", "sh", "-ec", &script]),
    );
    assert_eq!((ran.code, &read_report(&report_file)["requests"]), (0, &json!(3)), "{ran:?}");
}

#[test]
fn grpc_and_http_2_to_a_measured_host_work_and_are_named() {
    let ca = PrivateCa::new(&rcgen::PKCS_ECDSA_P256_SHA256);
    let (certificate, key) = ca.issue(&[]);
    let grpc = python(
        r#"import concurrent.futures, grpc
pem = open("server.pem", "rb").read()
echo = grpc.method_handlers_generic_handler("Model", dict(Ask=grpc.unary_unary_rpc_method_handler(lambda ask, _: ask)))
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1), [echo])
port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(pem, pem)]))
server.start()
trust = grpc.ssl_channel_credentials(open("ca.pem", "rb").read())
print(grpc.secure_channel(f"127.0.0.1:{port}", trust).unary_unary("/Model/Ask")(b"hello"))"#,
    );
    let http_2 = r#"node -e '
const pem = require("fs").readFileSync("server.pem");
const server = require("http2").createSecureServer({ key: pem, cert: pem }, (_, reply) => reply.end("hello")).listen(0, "127.0.0.1", () =>
  require("child_process").spawn("curl", ["-sS", `https://127.0.0.1:${server.address().port}/v1/messages`], { stdio: "inherit" }).on("exit", process.exit));'"#;
    for script in [&grpc, http_2] {
        let variables =
            vec![("OPENAI_BASE_URL", "127.0.0.1".to_owned()), ("SSL_CERT_FILE", "ca.pem".to_owned())];
        let company = Company { sandbox: Sandbox::new(), variables };
        company.sandbox.write("ca.pem", ca.pem());
        company.sandbox.write("server.pem", certificate.pem() + &key.serialize_pem());
        assert_eq!(gap_names(&company.assert_same(script, 0, "hello")), ["other_protocol"]);
    }
}

#[test]
fn node_reaches_loopback_directly_though_the_user_has_a_proxy() {
    let (mock, port, (_held, closed)) = (Mock::builder().start(), local_server(), closed_port());
    let program = format!(
        "for (const host of ['localhost', '127.0.0.1']) console.log(await (await fetch(`http://${{host}}:{port}`)).text());
         await fetch('http://127.0.0.1:{closed}').catch(error => console.log(error.cause.code));"
    );
    Company::with_provider(&mock).assert_same(&node(&program), 0, "hello\nhello\nECONNREFUSED");
    assert!(mock.requests().is_empty() && mock.tunnels().is_empty());
}

#[test]
fn the_javascript_sdks_answer_the_same_and_are_measured() {
    let mock = Mock::builder().start();
    let program = r#"import Anthropic from "@anthropic-ai/sdk"; import OpenAI from "openai"; import { GoogleGenAI } from "@google/genai";
const messages = [{ role: "user", content: "hi" }];
console.log(await new Anthropic().messages.stream({ model: "claude-opus-5-6", max_tokens: 99, messages }).finalText());
console.log((await new OpenAI().responses.create({ model: "gpt-6.3-astra", input: "hi" })).output_text);
console.log((await new GoogleGenAI({}).models.generateContent({ model: "gemini-2.5-pro", contents: "hi" })).text);"#;
    // Without shim, Node must be told to use the proxy through which alone the mock is reached.
    let script = format!("[ -n \"$SHIM_WATCH\" ] || export NODE_USE_ENV_PROXY=1\n{}", node(program));
    let report = Company::with_provider(&mock).assert_same(&script, 0, &format!("{DONE}\n").repeat(3));
    assert_eq!((&report["requests"], gap_names(&report)), (&json!(3), vec![]));
}

#[test]
fn node_ends_after_a_host_could_not_be_reached() {
    let (_held, closed) = closed_port();
    let program = format!(
        "import https from 'https'; https.get('https://127.0.0.2:{closed}/').on('error', () => console.log('failed'));"
    );
    let company = Company { sandbox: Sandbox::new(), variables: Vec::new() };
    assert_eq!(company.assert_same(&node(&program), 0, "failed")["notes"][0]["gap"], "closed_port");
}

/// Sets its title, says so with a file, and waits for the file `go`.
const WORKER: &str = r#"$0 = "worker"; close STDOUT; close STDERR; open my $mark, ">", "titled";
    for (1..1200) { last if -e "go"; select undef, undef, undef, 0.1 }
    system "curl -s -o reply https://files.example/""#;
const UNTIL_TITLED: &str = "until [ -e titled ]; do sleep 0.05; done";

/// Runs `script` with processes of its own. It has a session of its own too, so that no other test's run can
/// take its worker for a survivor.
fn isolated_shell(sandbox: &Sandbox, script: &str) -> Command {
    let mut shell = sandbox.command("setsid");
    shell.arg("unshare").args(own_processes()).args(["sh", "-c", script]);
    shell
}

#[test]
fn a_survivor_that_sets_its_own_title_keeps_working_also_when_process_ids_have_wrapped() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let child =
        format!(r#"echo 100 >/proc/sys/kernel/ns_last_pid; sleep 0.05; perl -e "$0" & {UNTIL_TITLED}"#);
    let script = r#"echo 900 >/proc/sys/kernel/ns_last_pid; "$0" watch --fail-on incomplete -- sh -c "$1" "$2"
        echo "ended with $?"; touch go; for _ in $(seq 600); do [ -e reply ] || sleep 0.1; done"#;
    let ran =
        run_to_end(isolated_shell(&sandbox, script).args([SHIM, &child, WORKER]).envs(mock.environment()));
    assert!(ran.stdout == "ended with 3\n" && ran.stderr.contains("worker outlives"), "{ran:?}");
    assert!(sandbox.path("reply").exists());
}

#[test]
fn a_process_with_its_own_title_that_the_shell_starts_beside_a_run_is_not_blamed_on_it() {
    let (sandbox, mock) = (Sandbox::new(), Mock::builder().start());
    let script = r#""$0" watch --fail-on incomplete -- sh -c "$1" & run=$!
        perl -e "$2" & wait $run; echo "ended with $?"; kill $!"#;
    let mut shell = sandbox.command("setsid");
    shell.args(["sh", "-c", script, SHIM, UNTIL_TITLED, WORKER]);
    let ran = run_to_end(shell.envs(mock.environment()));
    assert!(ran.stdout == "ended with 0\n" && !ran.stderr.contains("outlives"), "{ran:?}");
}

#[test]
fn a_survivor_with_its_own_title_is_named_where_the_runs_parent_adopts_it() {
    // 36 is PR_SET_CHILD_SUBREAPER.
    let adopter = "import ctypes, subprocess, sys; ctypes.CDLL(None).prctl(36, 1, 0, 0, 0); sys.exit(subprocess.call(sys.argv[1:]))";
    let (sandbox, child) = (Sandbox::new(), format!(r#"perl -e "$0" & {UNTIL_TITLED}"#));
    let mut shell = isolated_shell(&sandbox, r#""$0" "$@"; exit $?"#);
    shell.arg(installed("venv/bin/python")).args(["-c", adopter, SHIM, "watch", "--fail-on", "incomplete"]);
    let ran = run_to_end(shell.args(["--", "sh", "-c", &child, WORKER]));
    assert!(ran.code == 3 && ran.stderr.contains("worker outlives"), "{ran:?}");
}

#[test]
fn a_run_ends_well_where_its_session_and_group_began_outside_its_process_namespace() {
    let sandbox = Sandbox::new();
    let titled = r#"$0 = "worker"; open my $mark, ">", "titled"; close $mark; sleep 60"#;
    let child = r#"trap 'exit 7' TERM; kill -TERM 0; sleep 5"#;
    let script = r#"trap : TERM; perl -e "\$SIG{TERM} = 'IGNORE'; $1" & until [ -e titled ]; do sleep 0.05; done
        "$0" watch -- sh -c "$2""#;
    let ran = run_to_end(isolated_shell(&sandbox, script).args([SHIM, titled, child]));
    assert!(ran.code == 7 && !ran.stderr.contains("panicked"), "{ran:?}");
}
