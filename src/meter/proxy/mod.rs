//! The loopback proxy: it admits the child, opens the measured hosts' TLS and tunnels the rest.
//! It moves bytes and shows them to a [`Tap`]; it knows no JSON and no provider's API.

mod authority;
mod dial;
mod forward;
mod pool;
mod tapped;
mod trust;
mod write_errors;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{Digest, SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

pub use authority::Authority;
pub use dial::Chain;
use dial::{Dialer, Io, READ_BUFFER, Target};
use forward::{Body, Outcome, refusal};
use pool::Pool;
pub use trust::{Certificates, client_config, read_certificates, to_pem};

use crate::meter::hosts::Hosts;
use crate::meter::tap::{Refusal, Tap};

/// The first byte of a TLS handshake record.
const TLS_HANDSHAKE: u8 = 0x16;
/// How long to wait for descriptors to come free when `accept` fails.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// hyper's own limit of 100 is below what some gateways send.
const MAX_HEADERS: usize = 256;

/// A port on loopback and the token that admits a client to it.
pub struct Listener {
    listener: std::net::TcpListener,
    address: SocketAddr,
    token: String,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let random = aws_lc_rs::rand::generate::<[u8; 16]>(&aws_lc_rs::rand::SystemRandom::new());
        let token = u128::from_le_bytes(
            random.map_err(|_| io::Error::other("the system gave no random bytes"))?.expose(),
        );
        Ok(Self { address: listener.local_addr()?, listener, token: format!("{token:032x}") })
    }

    /// What `HTTPS_PROXY` is set to. It holds the token, so it never goes on a command line.
    pub fn url(&self) -> String {
        format!("http://shim:{}@{}", self.token, self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn token(&self) -> &str {
        &self.token
    }
}

/// Where traffic goes after us.
pub struct Upstream {
    pub chain: Chain,
    /// Trusted beside the system's roots.
    pub roots: Certificates,
}

pub struct Proxy {
    hosts: Hosts,
    authority: Authority,
    dialer: Dialer,
    pool: Pool,
    tap: Arc<dyn Tap>,
    /// Digests are compared, so that timing says nothing about the token.
    admission: Digest,
}

impl Proxy {
    /// Serves until the runtime that it is called in shuts down.
    pub fn start(
        listener: Listener,
        hosts: Hosts,
        authority: Authority,
        upstream: Upstream,
        tap: Arc<dyn Tap>,
    ) -> io::Result<()> {
        let admission =
            digest(&SHA256, BASE64_STANDARD.encode(format!("shim:{}", listener.token)).as_bytes());
        let proxy = Arc::new(Self {
            hosts,
            authority,
            dialer: Dialer::new(upstream),
            pool: Pool::default(),
            tap,
            admission,
        });
        let listener = TcpListener::from_std(listener.listener)?;
        tokio::spawn(async move {
            loop {
                let Ok((socket, _)) = listener.accept().await else {
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let _ = socket.set_nodelay(true);
                let proxy = proxy.clone();
                tokio::spawn(serve(socket, move |request| proxy.clone().admit(request)));
            }
        });
        Ok(())
    }

    async fn admit(self: Arc<Self>, mut request: Request<Incoming>) -> Outcome {
        if !self.has_token(&request) {
            // git tries without credentials first, and sends them only when challenged.
            let mut challenge = refusal(
                StatusCode::PROXY_AUTHENTICATION_REQUIRED,
                "this proxy serves only the command that shim started",
            );
            challenge
                .headers_mut()
                .insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"shim\""));
            return Ok(challenge);
        }
        let Some(target) = Target::of(request.uri()) else {
            return Ok(refusal(StatusCode::BAD_REQUEST, "the request names no host"));
        };
        if request.method() != Method::CONNECT {
            return self.forward(target, forward::without_proxy_headers(request)).await;
        }
        let client = hyper::upgrade::on(&mut request);
        if self.hosts.measures(&target.host, target.port) {
            tokio::spawn(self.intercept(target, client));
        } else {
            match self.dialer.tunnel(&target).await {
                Ok(server) => {
                    drop(tokio::spawn(tapped::tunnel(client, server, self.tap.tunnel(&target.host))))
                }
                Err(error) => return Ok(refusal(StatusCode::BAD_GATEWAY, &error.message)),
            }
        }
        Ok(Response::new(Body::default()))
    }

    fn has_token(&self, request: &Request<Incoming>) -> bool {
        let offered =
            request.headers().get(PROXY_AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        offered.is_some_and(|(scheme, credentials)| {
            scheme.eq_ignore_ascii_case("basic")
                && digest(&SHA256, credentials.trim().as_bytes()).as_ref() == self.admission.as_ref()
        })
    }

    /// Serves the inside of a CONNECT. Every request in it goes to the host that the CONNECT named,
    /// whatever its `Host` says, so a credential reaches only the host that the client chose.
    async fn intercept(self: Arc<Self>, mut target: Target, client: OnUpgrade) -> Option<()> {
        let mut client = BufReader::with_capacity(READ_BUFFER, TokioIo::new(client.await.ok()?));
        // Node's undici tunnels plain HTTP through CONNECT too.
        target.tls = *client.fill_buf().await.ok()?.first()? == TLS_HANDSHAKE;
        let client: Box<dyn Io> =
            if target.tls { Box::new(self.secure(client, &target.host).await?) } else { Box::new(client) };
        serve(client, move |request| self.clone().forward(target.clone(), request)).await;
        Some(())
    }

    /// Accepts TLS as `host`, and waits for the first byte inside it.
    async fn secure<T: Io>(&self, client: T, host: &str) -> Option<TlsStream<T>> {
        let acceptor = TlsAcceptor::from(self.authority.server(host).ok()?);
        let opened = async {
            let mut stream = acceptor.accept(client).await?;
            if stream.fill_buf().await?.is_empty() {
                Err(io::ErrorKind::UnexpectedEof.into())
            } else {
                Ok(stream)
            }
        };
        let refusal = |error: &io::Error| {
            if error.kind() == io::ErrorKind::InvalidData { Refusal::Stated } else { Refusal::Silent }
        };
        opened.await.inspect_err(|error| self.tap.certificate_refused(host, refusal(error))).ok()
    }
}

/// Speaks HTTP/1.1 to a client, adding nothing to what `handle` answers.
async fn serve<F: Future<Output = Outcome> + Send>(client: impl Io, handle: impl Fn(Request<Incoming>) -> F) {
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder
        .preserve_header_case(true)
        .auto_date_header(false)
        .max_headers(MAX_HEADERS)
        .header_read_timeout(None);
    // A connection that fails has already ended its taps, and the client has seen it fail.
    let _ = builder.serve_connection(TokioIo::new(client), service_fn(handle)).with_upgrades().await;
}
