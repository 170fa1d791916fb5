//! The mock's sockets: one thread a connection, as a proxy, a gateway or a WebSocket server.

use std::collections::HashMap;
use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::{ServerConnection, StreamOwned};

use super::api::{Answer, Providers};
use super::authority::Authority;
use super::http::{Head, Request, Stream};
use super::journal::{Journal, Tunnel};
use super::websocket::{End, WebSocket, accept_key};
use super::{Builder, Reply, Upgrades, side};

/// The first byte of a TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

pub struct Server {
    pub script: Builder,
    pub authority: Authority,
    pub providers: Providers,
    journal: Mutex<Journal>,
    open: Mutex<HashMap<usize, Arc<TcpStream>>>,
    is_stopped: AtomicBool,
}

#[derive(Clone)]
struct Peer {
    connection: usize,
    host: String,
    is_tls: bool,
}

impl Peer {
    fn request(&self, head: Head, raw_body: Vec<u8>) -> Request {
        let Self { connection, host, is_tls } = self.clone();
        Request { host, is_tls, is_websocket_message: false, connection, head, raw_body }
    }

    fn at(&self, authority: &str) -> Self {
        let host = authority.rsplit_once(':').map_or(authority, |(host, _port)| host);
        Self { host: host.to_owned(), ..self.clone() }
    }
}

impl Server {
    pub fn new(script: Builder) -> Self {
        Self {
            script,
            authority: Authority::new(),
            providers: Providers::default(),
            journal: Mutex::default(),
            open: Mutex::default(),
            is_stopped: AtomicBool::new(false),
        }
    }

    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap()
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.close_connections();
    }

    pub fn close_connections(&self) {
        for socket in self.open.lock().unwrap().values() {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    pub fn accept(self: Arc<Self>, listener: TcpListener) {
        for (connection, socket) in listener.incoming().enumerate() {
            if self.is_stopped.load(Ordering::SeqCst) {
                return;
            }
            let Ok(stream) = socket.and_then(Stream::new) else { continue };
            self.open.lock().unwrap().insert(connection, stream.socket.clone());
            let server = self.clone();
            std::thread::spawn(move || {
                let peer = Peer { connection, host: "127.0.0.1".to_owned(), is_tls: false };
                // A script that panics must close its connection, or the test would wait on it.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| server.serve(stream, peer)));
                server.open.lock().unwrap().remove(&connection);
            });
        }
    }

    fn serve(&self, mut stream: Stream, mut peer: Peer) -> io::Result<()> {
        if stream.peek()? == TLS_HANDSHAKE {
            let tls =
                ServerConnection::new(self.authority.config_for(&peer.host)).map_err(io::Error::other)?;
            stream = stream.layered(|plain| StreamOwned::new(tls, plain));
            peer.is_tls = true;
        }
        loop {
            let head = stream.head()?;
            let absolute = head.target().strip_prefix("http://").and_then(|rest| rest.split('/').next());
            let is_connect = head.method() == "CONNECT";
            let credentials = proxy_credentials(&head);
            if is_connect {
                let tunnel = Tunnel { target: head.target().to_owned(), credentials: credentials.clone() };
                self.journal().tunnels.push(tunnel);
            }
            let is_admitted = self.script.credentials.is_none() || self.script.credentials == credentials;
            if (is_connect || absolute.is_some()) && !is_admitted {
                let challenge = Reply::new(407, "text/plain", "");
                challenge.header("Proxy-Authenticate", "Basic realm=\"mock\"").send(&mut stream)?;
            } else if is_connect {
                stream.send(b"HTTP/1.1 200 OK\r\n\r\n")?;
                return self.serve(stream, peer.at(head.target()));
            } else {
                let peer = absolute.map_or_else(|| peer.clone(), |authority| peer.at(authority));
                if head.header("sec-websocket-key").is_some() {
                    return self.upgrade(stream, &peer, head);
                }
                self.exchange(&mut stream, &peer, head)?;
            }
        }
    }

    fn exchange(&self, stream: &mut Stream, peer: &Peer, head: Head) -> io::Result<()> {
        if let Some(reply) = (self.script.early)(&head) {
            reply.send(stream)?;
            return stream.body(&head, &mut Vec::new());
        }
        if head.header("expect").is_some() {
            stream.send(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        let mut body = Vec::new();
        stream.body(&head, &mut body)?;
        let request = self.keep(peer.request(head, body));
        let reply = (self.script.raw)(&request)
            .or_else(|| self.ask_model(&request).map(|answer| answer.reply))
            .unwrap_or_else(|| side::answer(&request));
        if request.head.method() == "HEAD" {
            stream.send(reply.head().as_bytes())
        } else {
            reply.send(stream)
        }
    }

    fn upgrade(&self, mut stream: Stream, peer: &Peer, head: Head) -> io::Result<()> {
        self.keep(peer.request(head.clone(), Vec::new()));
        if self.script.upgrades == Upgrades::Refused {
            return Reply::new(426, "text/plain", "").header("Connection", "close").send(&mut stream);
        }
        let offer = head.header("sec-websocket-extensions").unwrap_or_default();
        let is_compressed =
            self.script.upgrades == Upgrades::Compressed && offer.contains("permessage-deflate");
        let extension = if is_compressed { "Sec-WebSocket-Extensions: permessage-deflate\r\n" } else { "" };
        let key = accept_key(head.header("sec-websocket-key").unwrap_or_default());
        let accepted = format!(
            "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
             Sec-WebSocket-Accept: {key}\r\n{extension}\r\n"
        );
        stream.send(accepted.as_bytes())?;
        let mut socket = WebSocket::new(stream, End::Server, is_compressed);
        while let Some(message) = socket.receive()? {
            let request =
                self.keep(Request { is_websocket_message: true, ..peer.request(head.clone(), message) });
            for event in self.ask_model(&request).iter().flat_map(|answer| &answer.events) {
                socket.send(&event.to_string())?;
            }
        }
        Ok(())
    }

    fn keep(&self, request: Request) -> Arc<Request> {
        let request = Arc::new(request);
        if self.script.keeps_requests {
            self.journal().requests.push(request.clone());
        }
        request
    }

    fn ask_model(&self, request: &Arc<Request>) -> Option<Answer> {
        let (call, answer) = self.providers.answer(request, &self.script.model)?;
        if self.script.keeps_requests {
            self.journal().calls.push(Arc::new(call));
        }
        Some(answer)
    }
}

fn proxy_credentials(head: &Head) -> Option<String> {
    let encoded = head.header("proxy-authorization")?.strip_prefix("Basic ")?;
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}
