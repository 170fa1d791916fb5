//! Connections to the outside: direct, or through the user's own HTTP, HTTPS or SOCKS proxy.

use std::error::Error;
use std::fmt;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;
use rustls::{AlertDescription, ClientConfig, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::socket::{Reset, Socket};
use super::{Chain, Upstream, trust};
use crate::meter::hosts::bare;
use crate::meter::tap::{Fault, Obstacle};

/// rustls asks a socket for 4 KB at a time. This makes that one system call in sixteen.
pub(super) const READ_BUFFER: usize = 64 << 10;
/// Bounds connecting only. A reply may be silent for as long as the client will wait.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) trait Io: AsyncRead + AsyncWrite + Send + Unpin + 'static {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Io for T {}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target {
    pub host: String,
    pub port: u16,
    pub tls: bool,
}

impl Target {
    /// Where a CONNECT, or a URL in absolute form, leads.
    pub fn of(uri: &Uri) -> Option<Self> {
        let tls = !matches!(uri.scheme_str(), Some("http" | "ws"));
        Some(Self {
            host: bare(uri.host()?),
            port: uri.port_u16().unwrap_or(if tls { 443 } else { 80 }),
            tls,
        })
    }

    fn uri(&self) -> Result<Uri, DialError> {
        let scheme = if self.tls { "https" } else { "http" };
        format!("{scheme}://{self}").parse().map_err(|cause| DialError::unreachable(self, &cause))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

pub(super) struct DialError {
    pub fault: Fault,
    pub cause: String,
    /// What the user of a watched client can do about it.
    fix: &'static str,
    /// Set if the client might succeed where we failed.
    pub obstacle: Option<Obstacle>,
    pub is_closed_port: bool,
}

impl DialError {
    fn new(fault: Fault, cause: String, fix: &'static str) -> Self {
        Self { fault, cause, fix, obstacle: None, is_closed_port: false }
    }

    /// The cause and the fix, for the client's 502.
    pub fn message(&self) -> String {
        format!("{}. {}", self.cause, self.fix)
    }

    fn unreachable(target: &Target, cause: &(dyn Error + 'static)) -> Self {
        let root = std::iter::successors(Some(cause), |error| (*error).source()).last().unwrap_or(cause);
        let cause = format!("could not connect to {target}: {root}");
        let is_closed_port =
            root.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::ConnectionRefused);
        Self { is_closed_port, ..Self::new(Fault::Unreachable, cause, "Check the network and HTTPS_PROXY") }
    }

    fn of_handshake(target: &Target, cause: &io::Error, wants_certificate: bool) -> Self {
        let obstacle = match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(reason)) => {
                return Self::new(
                    Fault::Untrusted,
                    format!("the certificate of {target} is not trusted ({reason})"),
                    "If your network has its own CA, name its file in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE",
                );
            }
            _ if wants_certificate => Some(Obstacle::ClientCertificate),
            // The server shares no protocol, or no version or cipher of TLS, with us.
            Some(
                rustls::Error::PeerIncompatible(_)
                | rustls::Error::AlertReceived(
                    AlertDescription::NoApplicationProtocol
                    | AlertDescription::ProtocolVersion
                    | AlertDescription::HandshakeFailure,
                ),
            ) => Some(Obstacle::OtherProtocol),
            _ => None,
        };
        Self { obstacle, ..Self::unreachable(target, cause) }
    }
}

/// A connection that is ready for HTTP.
pub(super) struct Link {
    pub io: Box<dyn Io>,
    pub form: Form,
}

/// How requests on a [`Link`] name their target.
#[derive(Clone)]
pub(super) enum Form {
    Origin,
    /// Plain HTTP through the user's proxy, with its credentials if it has any.
    Absolute(Option<HeaderValue>),
}

/// A TLS connection, and what the server showed of itself in the handshake.
pub(super) struct Secured {
    pub link: Link,
    pub protocol: Option<Vec<u8>>,
    pub wants_certificate: bool,
}

/// What every connection to the outside is made with.
pub(super) struct Network {
    chain: Chain,
    tcp: HttpConnector,
    tls: Arc<ClientConfig>,
    /// For a server that asks who we are. The proxy has none, since it cannot stand in for its client.
    pub identity: Option<Arc<CertifiedKey>>,
}

impl Network {
    pub fn new(upstream: Upstream) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_mins(1)));
        Self { chain: upstream.chain, tcp, tls: trust::client_config(upstream.roots), identity: None }
    }
}

/// Connects to one target, for one client's connection.
pub(super) struct Dialer<'a> {
    pub network: &'a Network,
    pub target: &'a Target,
    pub reset: &'a Reset,
    /// Whether we will record what passes.
    pub is_measured: bool,
}

impl Dialer<'_> {
    /// Raw bytes.
    pub async fn tunnel(&self) -> Result<Box<dyn Io>, DialError> {
        in_time(self.target, self.reach()).await
    }

    /// HTTP/1.1, over verified TLS if the client used TLS.
    pub async fn link(&self) -> Result<Link, DialError> {
        if self.target.tls {
            return Ok(self.secured(&[trust::HTTP_1]).await?.link);
        }
        in_time(self.target, async {
            match self.proxy()?.filter(|proxy| !is_socks(proxy)) {
                Some(proxy) => Ok(Link {
                    io: self.reach_proxy(&proxy).await?,
                    form: Form::Absolute(self.network.chain.credentials(&proxy, self.is_measured)),
                }),
                None => Ok(Link { io: self.reach().await?, form: Form::Origin }),
            }
        })
        .await
    }

    /// Verified TLS, in whose handshake we offer `protocols`.
    pub async fn secured(&self, protocols: &[&[u8]]) -> Result<Secured, DialError> {
        in_time(self.target, async { self.handshake(self.target, self.reach().await?, protocols).await })
            .await
    }

    fn proxy(&self) -> Result<Option<Intercept>, DialError> {
        Ok(self.network.chain.proxy_for(&self.target.uri()?))
    }

    async fn reach(&self) -> Result<Box<dyn Io>, DialError> {
        match self.proxy()? {
            None => self.direct(self.target).await,
            Some(proxy) if is_socks(&proxy) => self.socks(&proxy).await,
            Some(proxy) => {
                let credentials = self.network.chain.credentials(&proxy, self.is_measured);
                connect_through(self.reach_proxy(&proxy).await?, credentials, self.target).await
            }
        }
    }

    async fn direct(&self, target: &Target) -> Result<Box<dyn Io>, DialError> {
        let connected = self.network.tcp.clone().call(target.uri()?).await;
        let stream = connected.map_err(|cause| DialError::unreachable(target, &cause))?;
        Ok(Box::new(Socket::new(stream.into_inner(), self.reset.renewed())))
    }

    async fn reach_proxy(&self, proxy: &Intercept) -> Result<Box<dyn Io>, DialError> {
        let hop = Target::of(proxy.uri()).expect("a proxy's URL was checked to have a host");
        let io = self.direct(&hop).await?;
        if hop.tls { Ok(self.handshake(&hop, io, &[trust::HTTP_1]).await?.link.io) } else { Ok(io) }
    }

    async fn socks(&self, proxy: &Intercept) -> Result<Box<dyn Io>, DialError> {
        let (hop, tcp, uri) = (proxy.uri().clone(), self.network.tcp.clone(), self.target.uri()?);
        let resolves_here = matches!(hop.scheme_str(), Some("socks4" | "socks5"));
        let connected = if matches!(hop.scheme_str(), Some("socks4" | "socks4a")) {
            SocksV4::new(hop, tcp).local_dns(resolves_here).call(uri).await
        } else {
            let mut socks = SocksV5::new(hop, tcp).local_dns(resolves_here);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.call(uri).await
        };
        let stream = connected.map_err(|cause| DialError::unreachable(self.target, &cause))?;
        Ok(Box::new(Socket::new(stream.into_inner(), self.reset.renewed())))
    }

    async fn handshake(
        &self,
        target: &Target,
        io: Box<dyn Io>,
        protocols: &[&[u8]],
    ) -> Result<Secured, DialError> {
        let name = ServerName::try_from(target.host.clone())
            .map_err(|cause| DialError::unreachable(target, &cause))?;
        let request =
            Arc::new(CertificateRequest { was_made: false.into(), identity: self.network.identity.clone() });
        let mut config = ClientConfig::clone(&self.network.tls);
        config.alpn_protocols = protocols.iter().map(|name| name.to_vec()).collect();
        config.client_auth_cert_resolver = request.clone();
        let connector = TlsConnector::from(Arc::new(config));
        match connector.connect(name, BufReader::with_capacity(READ_BUFFER, io)).await {
            Ok(stream) => Ok(Secured {
                protocol: stream.get_ref().1.alpn_protocol().map(<[u8]>::to_vec),
                wants_certificate: request.was_made(),
                link: Link { io: Box::new(stream), form: Form::Origin },
            }),
            Err(cause) => Err(DialError::of_handshake(target, &cause, request.was_made())),
        }
    }
}

/// Notes that a server asked for a client's certificate, and gives it ours if we have one.
#[derive(Debug)]
struct CertificateRequest {
    was_made: AtomicBool,
    identity: Option<Arc<CertifiedKey>>,
}

impl CertificateRequest {
    fn was_made(&self) -> bool {
        self.was_made.load(Relaxed)
    }
}

impl ResolvesClientCert for CertificateRequest {
    fn resolve(&self, _issuers: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_made.store(true, Relaxed);
        self.identity.clone()
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}

fn is_socks(proxy: &Intercept) -> bool {
    proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
}

async fn in_time<T>(
    target: &Target,
    work: impl Future<Output = Result<T, DialError>>,
) -> Result<T, DialError> {
    tokio::time::timeout(CONNECT_TIMEOUT, work)
        .await
        .map_err(|cause| DialError::unreachable(target, &cause))?
}

async fn connect_through(
    io: Box<dyn Io>,
    credentials: Option<HeaderValue>,
    target: &Target,
) -> Result<Box<dyn Io>, DialError> {
    let mut request = Request::connect(target.to_string()).header(HOST, target.to_string());
    if let Some(credentials) = credentials {
        request = request.header(PROXY_AUTHORIZATION, credentials);
    }
    let request = request.body(String::new()).map_err(|cause| DialError::unreachable(target, &cause))?;
    let broke = |cause: hyper::Error| DialError::unreachable(target, &cause);
    let handshake =
        hyper::client::conn::http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(io));
    let (mut sender, connection) = handshake.await.map_err(broke)?;
    tokio::spawn(connection.with_upgrades());
    let answer = sender.send_request(request).await.map_err(broke)?;
    let status = answer.status();
    if !status.is_success() {
        let fix = if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            "Check the credentials in HTTPS_PROXY"
        } else {
            "Check that it allows this host"
        };
        let cause = format!("your proxy answered {status} when asked for {target}");
        return Err(DialError::new(Fault::ProxyRefused, cause, fix));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(answer).await.map_err(broke)?)))
}
