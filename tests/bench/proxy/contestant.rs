//! Starts each proxy in front of the mock, and reads what it used.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::support::mock::{Client, Connection, Mock};
use crate::support::resources::{cpu_time, peak_megabytes, settle};
use crate::support::sandbox::{SHIM, Sandbox};
use crate::support::watch::eventually;

pub const MESSAGES: &str = "https://api.anthropic.com/v1/messages";

#[derive(Clone, Copy, PartialEq)]
pub enum Contestant {
    Shim,
    Nginx,
    Mitmproxy,
    PythonShim,
}

pub fn peer(relative: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".clients/peers").join(relative);
    assert!(path.exists(), "{} is missing: run tests/bench/proxy/install-peers", path.display());
    path
}

/// A stand-in named `claude`, the only client that the Python tool starts. It says where its proxy is, and waits.
pub fn stand_in(sandbox: &Sandbox) -> PathBuf {
    let script =
        "#!/bin/sh\necho \"${ANTHROPIC_BASE_URL:-$HTTPS_PROXY} $NODE_EXTRA_CA_CERTS\"\nread -r _\nexit 0\n";
    let path = sandbox.write("~/bin/claude", script);
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// A process that is ended when the benchmark lets go of it, also after a panic.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn first_line(&mut self) -> String {
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "{}", std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap());
        line
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Running {
    contestant: Contestant,
    process: Process,
    client: Client,
    url: String,
    connection: Option<Connection>,
    starting_cpu: Duration,
    _sandbox: Sandbox,
}

pub struct Used {
    pub cpu_seconds: f64,
    pub peak_megabytes: f64,
    /// How many requests were fully inspected, for a contestant that inspects.
    pub inspected: Option<u64>,
}

impl Contestant {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shim => "shim",
            Self::Nginx => "nginx",
            Self::Mitmproxy => "mitmproxy",
            Self::PythonShim => "Python shim",
        }
    }

    /// `watch` of either shim, around the stand-in.
    pub fn watch_command(self, sandbox: &Sandbox, mock: &Mock) -> Command {
        let mut command = sandbox.command(if self == Self::Shim { SHIM.into() } else { peer("bin/shim") });
        let folders = [stand_in(sandbox).parent().unwrap().to_owned(), "/usr/bin".into(), "/bin".into()];
        command.env("PATH", std::env::join_paths(folders).unwrap()).envs(mock.environment());
        if self == Self::PythonShim {
            command.env("SSL_CERT_FILE", mock.ca_file());
        }
        command.args(["watch", "--json", "--", "claude"]);
        command
    }

    pub fn start(self, mock: &Mock) -> Running {
        let sandbox = Sandbox::new();
        let (process, client, url) = match self {
            Self::Shim | Self::PythonShim => self.start_watch(&sandbox, mock),
            Self::Nginx => start_nginx(&sandbox, mock),
            Self::Mitmproxy => start_mitmproxy(&sandbox, mock),
        };
        settle(process.0.id());
        // The peers are spared the cost of starting. shim is charged for all that it does.
        let starting_cpu = if self == Self::Shim { Duration::ZERO } else { cpu_time(process.0.id()) };
        Running { contestant: self, process, client, url, connection: None, starting_cpu, _sandbox: sandbox }
    }

    fn start_watch(self, sandbox: &Sandbox, mock: &Mock) -> (Process, Client, String) {
        let mut process = Process::spawn(&mut self.watch_command(sandbox, mock));
        let line = process.first_line();
        let (address, ca_file) = line.trim_end().split_once(' ').unwrap();
        if self == Self::Shim {
            return (process, Client::through(address, Path::new(ca_file)), MESSAGES.to_owned());
        }
        let port = address.rsplit(':').next().unwrap().parse().unwrap();
        (process, Client::direct(port, &mock.ca_file()), format!("{address}/v1/messages"))
    }
}

fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

fn listening(command: &mut Command, port: u16) -> Process {
    let mut process = Process::spawn(command);
    eventually("the peer listens", || {
        assert!(
            process.0.try_wait().unwrap().is_none(),
            "{:?}",
            std::io::read_to_string(process.0.stderr.take().unwrap())
        );
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
    });
    process
}

/// Streams every body and looks at none.
fn start_mitmproxy(sandbox: &Sandbox, mock: &Mock) -> (Process, Client, String) {
    let port = free_port();
    let mut command = sandbox.command(peer("bin/mitmdump"));
    command.args(["--quiet", "--listen-host", "127.0.0.1", "--listen-port", &port.to_string()]);
    command.args([
        "--mode",
        &format!("upstream:{}", mock.proxy_url()),
        "--set",
        "stream_large_bodies=1",
        "--set",
    ]);
    command.arg(format!("ssl_verify_upstream_trusted_ca={}", mock.ca_file().display()));
    let process = listening(&mut command, port);
    let ca_file = sandbox.path("~/.mitmproxy/mitmproxy-ca-cert.pem");
    eventually("mitmproxy has made its CA", || ca_file.metadata().is_ok_and(|file| file.len() > 0));
    let client = Client::through(&format!("http://127.0.0.1:{port}"), &ca_file);
    (process, client, MESSAGES.to_owned())
}

/// A reverse proxy in one process, with TLS on both sides and no buffering.
fn start_nginx(sandbox: &Sandbox, mock: &Mock) -> (Process, Client, String) {
    let (port, upstream) = (free_port(), mock.port());
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let certificate = sandbox.write("certificate.pem", identity.cert.pem());
    sandbox.write("key.pem", identity.signing_key.serialize_pem());
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    let configuration = format!(
        "daemon off; master_process off; pid nginx.pid; events {{}}
         http {{
           access_log off; {temporary}
           upstream mock {{ server 127.0.0.1:{upstream}; keepalive 4; }}
           server {{
             listen 127.0.0.1:{port} ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
             ssl_protocols TLSv1.3; client_max_body_size 0;
             location / {{
               proxy_pass https://mock; proxy_ssl_protocols TLSv1.3; proxy_http_version 1.1;
               proxy_set_header Connection \"\"; proxy_buffering off; proxy_request_buffering off;
             }}
           }}
         }}"
    );
    let nginx =
        which::which("nginx").or_else(|_| which::which("/usr/sbin/nginx")).expect("nginx must be installed");
    let mut command = sandbox.command(nginx);
    command
        .args(["-e", "stderr", "-p"])
        .arg(sandbox.project())
        .arg("-c")
        .arg(sandbox.write("nginx.conf", configuration));
    (
        listening(&mut command, port),
        Client::direct(port, &certificate),
        format!("https://localhost:{port}/v1/messages"),
    )
}

impl Running {
    /// One connection serves the whole run, except with the Python tool, which closes each after one request.
    pub fn connection(&mut self) -> &mut Connection {
        if self.contestant == Contestant::PythonShim {
            self.connection = None;
        }
        self.connection.get_or_insert_with(|| self.client.open(&self.url))
    }

    /// The time between an agent's turns. The Python tool drops requests unless it is left to catch up.
    pub fn rest(&self) {
        match self.contestant {
            Contestant::PythonShim => settle(self.process.0.id()),
            _ => std::thread::sleep(Duration::from_millis(20)),
        }
    }

    pub fn peak_megabytes(&self) -> f64 {
        peak_megabytes(self.process.0.id()).unwrap()
    }

    /// Ends the run. Either shim is measured to the end of its report.
    pub fn stop(mut self) -> Used {
        let mut peak = self.peak_megabytes();
        let child = &mut self.process.0;
        let pid = child.id();
        let mut inspected = None;
        if matches!(self.contestant, Contestant::Shim | Contestant::PythonShim) {
            drop(child.stdin.take());
            let output: Box<dyn std::io::Read + Send> = match self.contestant {
                Contestant::Shim => Box::new(child.stderr.take().unwrap()),
                _ => Box::new(child.stdout.take().unwrap()),
            };
            let report = std::thread::spawn(|| std::io::read_to_string(output).unwrap());
            // A process that has ended has no memory to show, but keeps its times until it is waited for.
            while let Some(now) = peak_megabytes(pid) {
                peak = now;
                std::thread::sleep(Duration::from_millis(1));
            }
            let report: Value = serde_json::from_str(&report.join().unwrap()).unwrap();
            inspected = Some(
                report["requests"].as_u64().unwrap() - report["inspection_incomplete"].as_u64().unwrap(),
            );
        }
        let cpu_seconds = (cpu_time(pid) - self.starting_cpu).as_secs_f64();
        Used { cpu_seconds, peak_megabytes: peak, inspected }
    }
}
