//! Connections to the outside: direct, or through the user's own HTTP, HTTPS or SOCKS proxy.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode, Uri};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV4, SocksV5};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio_rustls::TlsConnector;
use tower_service::Service;

use super::{Upstream, trust};
use crate::meter::hosts::{bare, is_loopback};
use crate::meter::tap::Fault;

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

/// The proxies that the user had set before shim took their place.
pub struct Chain(Matcher);

impl Chain {
    /// An empty string is no proxy. `None` if either is not a proxy's URL.
    pub fn new(https: &str, http: &str, no_proxy: &str) -> Option<Self> {
        // `*.corp.example` and `host:443` are common, and hyper-util reads neither.
        fn plain(entry: &str) -> &str {
            let entry = entry.strip_prefix("*.").unwrap_or(entry);
            entry
                .split_once(':')
                .filter(|(_, port)| port.parse::<u16>().is_ok())
                .map_or(entry, |(host, _)| host)
        }
        let no_proxy = no_proxy.split([',', ' ']).map(plain).collect::<Vec<_>>().join(",");
        Matcher::builder().https(https.trim()).http(http.trim()).no(no_proxy).build_strict().ok().map(Self)
    }
}

pub(super) struct DialError {
    pub fault: Fault,
    /// The cause and the fix, for the client's 502.
    pub message: String,
}

impl DialError {
    fn unreachable(target: &Target, cause: &(dyn Error + 'static)) -> Self {
        let root = std::iter::successors(Some(cause), |error| (*error).source()).last().unwrap_or(cause);
        let message = format!("could not connect to {target}: {root}. Check the network and HTTPS_PROXY");
        Self { fault: Fault::Unreachable, message }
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

pub(super) struct Dialer {
    chain: Matcher,
    tcp: HttpConnector,
    tls: TlsConnector,
}

impl Dialer {
    pub fn new(upstream: Upstream) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_mins(1)));
        Self { chain: upstream.chain.0, tcp, tls: trust::client_config(upstream.roots).into() }
    }

    /// Raw bytes to `target`.
    pub async fn tunnel(&self, target: &Target) -> Result<Box<dyn Io>, DialError> {
        in_time(target, self.reach(target)).await
    }

    /// HTTP to `target`, over verified TLS if the client used TLS.
    pub async fn link(&self, target: &Target) -> Result<Link, DialError> {
        in_time(target, async {
            if target.tls {
                return Ok(Link {
                    io: self.secure(target, self.reach(target).await?).await?,
                    form: Form::Origin,
                });
            }
            match self.proxy_for(target)?.filter(|proxy| !is_socks(proxy)) {
                Some(proxy) => Ok(Link {
                    io: self.reach_proxy(&proxy).await?,
                    form: Form::Absolute(proxy.basic_auth().cloned()),
                }),
                None => Ok(Link { io: self.reach(target).await?, form: Form::Origin }),
            }
        })
        .await
    }

    /// Loopback is never chained: to another machine's proxy it would mean another machine.
    fn proxy_for(&self, target: &Target) -> Result<Option<Intercept>, DialError> {
        Ok(self.chain.intercept(&target.uri()?).filter(|_| !is_loopback(&target.host)))
    }

    async fn reach(&self, target: &Target) -> Result<Box<dyn Io>, DialError> {
        match self.proxy_for(target)? {
            None => self.direct(target).await,
            Some(proxy) if is_socks(&proxy) => self.socks(&proxy, target).await,
            Some(proxy) => connect_through(self.reach_proxy(&proxy).await?, &proxy, target).await,
        }
    }

    async fn direct(&self, target: &Target) -> Result<Box<dyn Io>, DialError> {
        let socket = self
            .tcp
            .clone()
            .call(target.uri()?)
            .await
            .map_err(|cause| DialError::unreachable(target, &cause))?;
        Ok(Box::new(socket.into_inner()))
    }

    async fn reach_proxy(&self, proxy: &Intercept) -> Result<Box<dyn Io>, DialError> {
        let hop = Target::of(proxy.uri()).expect("a proxy's URL was checked to have a host");
        let io = self.direct(&hop).await?;
        if hop.tls { self.secure(&hop, io).await } else { Ok(io) }
    }

    async fn socks(&self, proxy: &Intercept, target: &Target) -> Result<Box<dyn Io>, DialError> {
        let (hop, tcp, uri) = (proxy.uri().clone(), self.tcp.clone(), target.uri()?);
        let resolves_here = matches!(hop.scheme_str(), Some("socks4" | "socks5"));
        let socket = if matches!(hop.scheme_str(), Some("socks4" | "socks4a")) {
            SocksV4::new(hop, tcp).local_dns(resolves_here).call(uri).await
        } else {
            let mut socks = SocksV5::new(hop, tcp).local_dns(resolves_here);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            socks.call(uri).await
        };
        Ok(Box::new(socket.map_err(|cause| DialError::unreachable(target, &cause))?.into_inner()))
    }

    async fn secure(&self, target: &Target, io: Box<dyn Io>) -> Result<Box<dyn Io>, DialError> {
        let name = ServerName::try_from(target.host.clone())
            .map_err(|cause| DialError::unreachable(target, &cause))?;
        match self.tls.connect(name, BufReader::with_capacity(READ_BUFFER, io)).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(cause) => Err(match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(reason)) => DialError {
                    fault: Fault::Untrusted,
                    message: format!(
                        "the certificate of {target} is not trusted ({reason}). If your network has its own CA, name its file in NODE_EXTRA_CA_CERTS or SSL_CERT_FILE"
                    ),
                },
                _ => DialError::unreachable(target, &cause),
            }),
        }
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
    proxy: &Intercept,
    target: &Target,
) -> Result<Box<dyn Io>, DialError> {
    let mut request = Request::connect(target.to_string()).header(HOST, target.to_string());
    if let Some(credentials) = proxy.basic_auth() {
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
        let check = if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            "the credentials in HTTPS_PROXY"
        } else {
            "that it allows this host"
        };
        let message = format!("your proxy answered {status} when asked for {target}. Check {check}");
        return Err(DialError { fault: Fault::ProxyRefused, message });
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(answer).await.map_err(broke)?)))
}
