//! Small servers on loopback, for what the mock provider does not do: odd replies, resets and odd TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose,
    SignatureAlgorithm,
};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use super::mock::cryptography;

pub const HELLO: &str = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\nConnection: close\r\n\r\nhello";

/// Gives each connection to `handle` on a thread of its own, for as long as the tests run.
pub fn serve(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (port, handle) = (listener.local_addr().unwrap().port(), Arc::new(handle));
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    port
}

/// Reads one request, and gives its head. That is empty if the client sent none.
pub fn read_request(stream: &mut impl Read) -> String {
    read_head_and_body(stream).0
}

pub fn read_head_and_body(stream: &mut impl Read) -> (String, Vec<u8>) {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head).is_ok_and(|length| length > 2) {}
    let length =
        head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    let _ = reader.take(length.unwrap_or(0)).read_to_end(&mut body);
    (head, body)
}

/// Ends a connection with a reset.
pub fn reset(stream: TcpStream) {
    socket2::Socket::from(stream).set_linger(Some(std::time::Duration::ZERO)).unwrap();
}

/// A port that refuses connections, and that no other program can take while the socket lives.
pub fn closed_port() -> (socket2::Socket, u16) {
    let socket = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    socket.bind(&std::net::SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();
    (socket, port)
}

/// A company's own certificate authority.
pub struct PrivateCa(CertifiedIssuer<'static, KeyPair>);

impl PrivateCa {
    pub fn new(algorithm: &'static SignatureAlgorithm) -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, format!("company {}", fastrand::u32(..)));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate_for(algorithm).unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for loopback and these hosts, and its key.
    pub fn issue(&self, hosts: &[&str]) -> (rcgen::Certificate, KeyPair) {
        let names = hosts.iter().chain(&["localhost", "127.0.0.1"]).map(|name| (*name).to_owned());
        let mut params = CertificateParams::new(Vec::from_iter(names)).unwrap();
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.0).unwrap(), key)
    }

    pub fn server(&self, hosts: &[&str], wants_certificate: bool) -> ServerConfig {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let clients = if wants_certificate {
            WebPkiClientVerifier::builder_with_provider(roots.into(), cryptography()).build().unwrap()
        } else {
            WebPkiClientVerifier::no_client_auth()
        };
        let (leaf, key) = self.issue(hosts);
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![leaf.into()], key)
            .unwrap()
    }
}

/// Answers each request over TLS with `answer(head)`. It is also a proxy, which answers for any host.
pub fn serve_tls(config: ServerConfig, answer: impl Fn(&str) -> String + Send + Sync + 'static) -> u16 {
    let config = Arc::new(config);
    serve(move |mut stream| {
        let mut first = [0];
        if stream.peek(&mut first).is_ok() && first == *b"C" {
            read_request(&mut stream);
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
        }
        let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream);
        let head = read_request(&mut tls);
        if !head.is_empty() {
            let _ = tls.write_all(answer(&head).as_bytes());
            tls.conn.send_close_notify();
            let _ = tls.flush();
        }
    })
}
