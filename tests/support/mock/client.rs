//! A scripted HTTP, TLS and WebSocket client that sends exactly the bytes a test gives it.
//! It only ever connects to a port on loopback.

use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

use super::authority::cryptography;
use super::http::{Head, PATIENCE, Stream};
use super::websocket::{End, WebSocket, accept_key};

#[derive(Clone)]
pub struct Client {
    pub port: u16,
    /// `user:password` for the proxy.
    pub credentials: Option<String>,
    is_proxied: bool,
    tls: Arc<ClientConfig>,
}

#[derive(Debug)]
pub struct Response {
    pub head: Head,
    pub body: Vec<u8>,
    /// False if the connection ended before the body did.
    pub is_whole: bool,
}

impl Response {
    pub fn status(&self) -> u16 {
        self.head.status()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

impl Client {
    /// A client of the proxy at `proxy_url` that trusts only the certificates in `ca_file`.
    pub fn through(proxy_url: &str, ca_file: &Path) -> Self {
        let address = proxy_url.trim_start_matches("http://").trim_end_matches('/');
        let credentials = address.rsplit_once('@').map(|(credentials, _)| credentials.to_owned());
        let port = address.rsplit(':').next().unwrap().parse().unwrap();
        Self { credentials, is_proxied: true, ..Self::direct(port, ca_file) }
    }

    /// A client that takes `port` for the server of every URL.
    pub fn direct(port: u16, ca_file: &Path) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_file_iter(ca_file).unwrap().flatten());
        let builder =
            ClientConfig::builder_with_provider(cryptography()).with_safe_default_protocol_versions();
        let tls = Arc::new(builder.unwrap().with_root_certificates(roots).with_no_client_auth());
        Self { port, credentials: None, is_proxied: false, tls }
    }

    /// Posts JSON on a connection of its own.
    pub fn post(&self, url: &str, body: &Value) -> Response {
        self.open(url).post(body)
    }

    #[track_caller]
    pub fn open(&self, url: &str) -> Connection {
        self.try_open(url).unwrap_or_else(|refusal| panic!("{}{}", refusal.head.raw, refusal.text()))
    }

    /// The error is the proxy's answer to a CONNECT that it refused.
    pub fn try_open(&self, url: &str) -> Result<Connection, Response> {
        let (scheme, rest) = url.split_once("://").unwrap();
        let (authority, path) = rest.split_at(rest.find('/').unwrap());
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut connection = Connection {
            stream: Stream::new(socket).unwrap(),
            authority: authority.to_owned(),
            target: path.to_owned(),
            proxy_header: String::new(),
        };
        if scheme == "http" {
            if self.is_proxied {
                (connection.target, connection.proxy_header) = (url.to_owned(), self.proxy_header());
            }
            return Ok(connection);
        }
        let (host, port) = authority.split_once(':').unwrap_or((authority, "443"));
        if self.is_proxied {
            let header = self.proxy_header();
            connection.send(format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{header}\r\n"));
            let head = connection.head();
            if head.status() != 200 {
                return Err(connection.rest(head));
            }
        }
        let tls =
            ClientConnection::new(self.tls.clone(), ServerName::try_from(host.to_owned()).unwrap()).unwrap();
        connection.stream = connection.stream.layered(|plain| StreamOwned::new(tls, plain));
        Ok(connection)
    }

    fn proxy_header(&self) -> String {
        let header = |pair| format!("Proxy-Authorization: Basic {}\r\n", BASE64_STANDARD.encode(pair));
        self.credentials.as_ref().map(header).unwrap_or_default()
    }
}

/// An open connection for requests to one URL. Dropping it hangs up.
pub struct Connection {
    stream: Stream,
    authority: String,
    target: String,
    proxy_header: String,
}

impl Connection {
    /// The head that [`Self::send_head`] sends.
    pub fn head_for(&self, method: &str, headers: &[(&str, &str)]) -> String {
        let Self { authority, target, proxy_header, .. } = self;
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        format!("{method} {target} HTTP/1.1\r\nHost: {authority}\r\n{proxy_header}{headers}\r\n")
    }

    pub fn try_send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.stream.send(bytes.as_ref())
    }

    #[track_caller]
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.try_send(bytes).unwrap();
    }

    pub fn send_head(&mut self, method: &str, headers: &[(&str, &str)]) {
        self.send(self.head_for(method, headers));
    }

    /// An empty chunk ends the body.
    pub fn send_chunk(&mut self, bytes: &[u8]) {
        self.send(super::http::chunked(bytes));
    }

    /// Sends a whole POST and leaves its response unread.
    pub fn begin(&mut self, headers: &[(&str, &str)], body: &[u8]) {
        let length = body.len().to_string();
        let framing = [("Content-Type", "application/json"), ("Content-Length", &length)];
        self.send_head("POST", &[headers, &framing].concat());
        self.send(body);
    }

    pub fn post_bytes(&mut self, headers: &[(&str, &str)], body: &[u8]) -> Response {
        self.begin(headers, body);
        self.response()
    }

    pub fn post(&mut self, body: &Value) -> Response {
        self.post_bytes(&[], body.to_string().as_bytes())
    }

    pub fn get(&mut self) -> Response {
        self.send_head("GET", &[]);
        self.response()
    }

    pub fn try_head(&mut self) -> io::Result<Head> {
        self.stream.head()
    }

    #[track_caller]
    pub fn head(&mut self) -> Head {
        self.try_head().unwrap()
    }

    /// The next chunk of a chunked body, or `None` after the last.
    pub fn chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.stream.chunk()
    }

    #[track_caller]
    pub fn response(&mut self) -> Response {
        let head = self.head();
        self.rest(head)
    }

    /// Reads what is left of the body that `head` announced.
    pub fn rest(&mut self, head: Head) -> Response {
        let mut body = Vec::new();
        let read = if head.is_chunked() || head.content_length().is_some() {
            self.stream.body(&head, &mut body)
        } else {
            self.stream.read_to_end(&mut body).map(drop)
        };
        let is_stuck =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut);
        assert!(!read.as_ref().is_err_and(is_stuck), "the reply neither went on nor ended");
        Response { head, body, is_whole: read.is_ok() }
    }

    /// Opens a WebSocket, offering permessage-deflate as Codex does.
    pub fn upgrade(mut self, headers: &[(&str, &str)]) -> WebSocket {
        let key = BASE64_STANDARD.encode(fastrand::u128(..).to_be_bytes());
        let offer = [
            ("Connection", "Upgrade"),
            ("Upgrade", "websocket"),
            ("Sec-WebSocket-Version", "13"),
            ("Sec-WebSocket-Key", &key),
            ("Sec-WebSocket-Extensions", "permessage-deflate; client_max_window_bits"),
        ];
        self.send_head("GET", &[&offer, headers].concat());
        let head = self.head();
        assert_eq!(head.header("sec-websocket-accept"), Some(accept_key(&key).as_str()), "{head:?}");
        WebSocket::new(self.stream, End::Client, head.header("sec-websocket-extensions").is_some())
    }
}
