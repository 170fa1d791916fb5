//! A stand-in for every model provider, for plain blocking tests. It shares no code with `src/`.
//!
//! The mock is an HTTP proxy on loopback with a CA of its own. It answers for any host and never dials
//! out, so shim reaches it as it would a company's proxy. The same port also serves as an http or https
//! gateway. A test scripts the model with a closure from a [`Prompt`] to a [`Turn`], or answers a
//! [`Request`] with the exact bytes of a [`Reply`].

mod agent;
mod api;
mod authority;
mod cache;
mod client;
mod encoding;
mod http;
mod journal;
mod prompt;
mod reply;
mod server;
mod side;
mod tokens;
mod turn;
mod websocket;

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use agent::{Agent, installed, mcp_server};
pub use api::event_stream_frame;
pub use authority::cryptography;
pub use client::{Client, Connection, Response};
pub use encoding::Encoding;
pub use http::{Head, PATIENCE, Request};
pub use journal::{Call, Tunnel, Usage};
pub use prompt::{Block, Dialect, Kind, Prompt};
pub use reply::{Ending, Gate, Reply};
pub use turn::{Part, Turn};
pub use websocket::{Opcode, WebSocket};

use server::Server;

/// What the model says when a test has nothing more for it to do.
pub const DONE: &str = "MOCK_DONE";

/// How the mock answers a request to open a WebSocket.
#[derive(Clone, Copy, PartialEq)]
pub enum Upgrades {
    /// Accepts, with permessage-deflate if it is offered.
    Compressed,
    Plain,
    /// Answers 426, on which Codex falls back to HTTP at once.
    Refused,
}

type Model = dyn Fn(&Prompt) -> Turn + Send + Sync;
type Override = dyn Fn(&Request) -> Option<Reply> + Send + Sync;
type Refusal = dyn Fn(&Head) -> Option<Reply> + Send + Sync;

pub struct Builder {
    early: Box<Refusal>,
    model: Box<Model>,
    raw: Box<Override>,
    credentials: Option<String>,
    upgrades: Upgrades,
    keeps_requests: bool,
}

impl Builder {
    pub fn model(self, model: impl Fn(&Prompt) -> Turn + Send + Sync + 'static) -> Self {
        Self { model: Box::new(model), ..self }
    }

    /// Sees each HTTP request first. `None` leaves it to the model or the side endpoints.
    pub fn raw(self, raw: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Self {
        Self { raw: Box::new(raw), ..self }
    }

    /// Answers from the head alone, before any of the body is read.
    pub fn early(self, early: impl Fn(&Head) -> Option<Reply> + Send + Sync + 'static) -> Self {
        Self { early: Box::new(early), ..self }
    }

    /// Demands Basic credentials, given as `user:password`, from whoever uses the mock as a proxy.
    pub fn credentials(self, credentials: &str) -> Self {
        Self { credentials: Some(credentials.to_owned()), ..self }
    }

    pub fn upgrades(self, upgrades: Upgrades) -> Self {
        Self { upgrades, ..self }
    }

    /// Keeps no request, for runs that send more than is worth holding.
    pub fn forgetful(self) -> Self {
        Self { keeps_requests: false, ..self }
    }

    pub fn start(self) -> Mock {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Arc::new(Server::new(self));
        // Not in /tmp, which some tests hide.
        let folder =
            tempfile::tempdir_in(if cfg!(unix) { "/var/tmp".into() } else { std::env::temp_dir() }).unwrap();
        std::fs::write(folder.path().join("mock-ca.pem"), server.authority.pem()).unwrap();
        let accepting = server.clone();
        std::thread::spawn(move || accepting.accept(listener));
        Mock { server, port, folder }
    }
}

pub struct Mock {
    server: Arc<Server>,
    port: u16,
    folder: tempfile::TempDir,
}

impl Mock {
    /// A mock whose model always says [`DONE`], until told otherwise.
    pub fn builder() -> Builder {
        Builder {
            model: Box::new(|_| Turn::text(DONE)),
            raw: Box::new(|_| None),
            early: Box::new(|_| None),
            credentials: None,
            upgrades: Upgrades::Compressed,
            keeps_requests: true,
        }
    }

    pub fn start(model: impl Fn(&Prompt) -> Turn + Send + Sync + 'static) -> Self {
        Self::builder().model(model).start()
    }

    /// Plays the turns in order, moving on as their tool results come back, and then says [`DONE`].
    /// Side requests, such as titles, get [`DONE`] at once.
    pub fn steps(turns: impl Fn(&Prompt) -> Vec<Turn> + Send + Sync + 'static) -> Self {
        Self::start(move |prompt| Turn::step(prompt, || turns(prompt)))
    }

    /// Answers every request with exact bytes.
    pub fn raw(raw: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::builder().raw(move |request| Some(raw(request))).start()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn proxy_url(&self) -> String {
        let credentials = self.server.script.credentials.as_ref().map(|pair| format!("{pair}@"));
        format!("http://{}127.0.0.1:{}", credentials.unwrap_or_default(), self.port)
    }

    /// The mock's own address as a base URL; `scheme` is `http` or `https`.
    pub fn gateway_url(&self, scheme: &str) -> String {
        format!("{scheme}://127.0.0.1:{}", self.port)
    }

    pub fn ca_file(&self) -> PathBuf {
        self.folder.path().join("mock-ca.pem")
    }

    /// The variables of a company network whose proxy is the mock. They are all that shim needs.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("HTTPS_PROXY", self.proxy_url()),
            ("HTTP_PROXY", self.proxy_url()),
            ("NODE_EXTRA_CA_CERTS", self.ca_file().display().to_string()),
        ]
    }

    /// A client that talks to the mock with no shim between.
    pub fn client(&self) -> Client {
        Client::through(&self.proxy_url(), &self.ca_file())
    }

    /// Every request and WebSocket message so far, in order of arrival.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.server.journal().requests.clone()
    }

    /// The calls that the scripted model answered, with what each was billed.
    pub fn calls(&self) -> Vec<Arc<Call>> {
        self.server.journal().calls.clone()
    }

    pub fn tunnels(&self) -> Vec<Tunnel> {
        self.server.journal().tunnels.clone()
    }

    pub fn billed(&self) -> Usage {
        self.calls().iter().map(|call| call.usage).sum()
    }

    /// Whether `text` stood in the head or the decoded body of any request.
    pub fn received(&self, text: &str) -> bool {
        self.requests().iter().any(|request| request.head.raw.contains(text) || request.text().contains(text))
    }

    /// Moves the caches' clock on, so that entries can expire without a wait.
    pub fn advance(&self, time: Duration) {
        self.server.providers.advance(time);
    }

    /// Closes every open connection, as a server does with idle ones.
    pub fn close_connections(&self) {
        self.server.close_connections();
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.stop();
        // Wakes the accepting thread, which then sees that it should end.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}
