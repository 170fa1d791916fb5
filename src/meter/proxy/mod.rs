//! The loopback proxy: it admits the child, opens the measured hosts' TLS and tunnels the rest.
//! It moves bytes and shows them to a [`Tap`]; it knows no JSON and no provider's API.

mod authority;
mod batched;
mod chain;
mod client;
mod dial;
mod downstream;
mod forward;
mod intercept;
mod listener;
mod screen;
mod socket;
mod tapped;
mod trust;
mod upstream;

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONNECTION, HeaderValue, PROXY_AUTHENTICATE};
use hyper::http::request;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::BufReader;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

pub use authority::Authority;
pub use chain::Chain;
pub use client::{Client, NoAnswer, read_identity};
use dial::{Dialer, Network, Target};
use forward::{Body, Forwarded, Forwarder, refusal};
use intercept::{Interception, TrustHistory};
pub use listener::Listener;
pub use screen::{MAX_HELD, Release, Screen, SocketScreen};
use socket::{Reset, Socket};
pub use trust::{Certificates, client_config, read_certificates, to_pem};

use crate::log;
use crate::meter::hosts::Hosts;
use crate::meter::tap::{SavedByInnerRun, Tap};

/// How long to wait for descriptors to come free when `accept` fails.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// hyper's own limit of 100 is below what some gateways send.
const MAX_HEADERS: usize = 256;

/// Where traffic goes after us.
pub struct Upstream {
    pub chain: Chain,
    /// Every certificate that a server's may descend from.
    pub roots: Certificates,
}

/// A stage before the tap, which the user asked for. Unlike the tap, it may hold a request or refuse it.
pub trait Gate: Send + Sync {
    /// The tap is shown the request as soon as this returns, before any other is admitted.
    fn admit<'a>(&'a self, head: &request::Parts) -> Admission<'a>;
}

pub type Admission<'a> = Pin<Box<dyn Future<Output = Result<(), Refused>> + Send + 'a>>;

/// What the client is answered in the provider's place.
pub struct Refused {
    pub status: StatusCode,
    pub message: String,
}

/// What a proxy does with traffic, beyond moving it.
pub struct Metering {
    pub hosts: Hosts,
    pub authority: Authority,
    pub tap: Arc<dyn Tap>,
    pub screen: Option<Arc<dyn Screen>>,
    pub gate: Option<Arc<dyn Gate>>,
    /// The user name under which a run inside this one sends what it saves to the same store.
    pub inner_user: Option<String>,
}

pub struct Proxy {
    metering: Metering,
    token: String,
    network: Network,
    trust: TrustHistory,
    /// In bytes, for the bodies that wait for the screen.
    room: Arc<Semaphore>,
}

impl Proxy {
    /// Serves until the runtime that it is called in shuts down.
    pub fn start(listener: &mut Listener, upstream: Upstream, metering: Metering) -> io::Result<()> {
        let (token, network) = (listener.token().to_owned(), Network::new(upstream));
        let room = Arc::new(Semaphore::new(screen::ROOM));
        let proxy = Arc::new(Self { metering, token, network, trust: TrustHistory::default(), room });
        let serve = move |stream: TcpStream| {
            let _ = stream.set_nodelay(true);
            let reset = Reset::default();
            let client = BufReader::new(Socket::new(stream, reset.clone()));
            tokio::spawn(Forwarder::new(proxy.clone(), client, reset, None).serve(admit));
        };
        listener.early_client.take().into_iter().for_each(&serve);
        let listener = TcpListener::from_std(listener.socket()?)?;
        tokio::spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => serve(stream),
                    Err(cause) => {
                        log::line(format_args!("could not accept a connection: {cause}"));
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
        });
        Ok(())
    }
}

/// Answers a request that is addressed to the proxy itself: a CONNECT, or a URL in absolute form.
async fn admit(forwarder: Arc<Forwarder>, mut request: Request<Incoming>) -> Forwarded {
    let (proxy, reset) = (forwarder.proxy.clone(), forwarder.reset.clone());
    let Some(user) = listener::admitted_user(request.headers(), &proxy.token) else {
        log::line(format_args!("challenged a client that did not give this run's token"));
        return Ok(challenge());
    };
    let Some(target) = Target::of(request.uri()) else {
        return Ok(refusal(StatusCode::BAD_REQUEST, "the request names no host"));
    };
    let inner_run = (proxy.metering.inner_user == Some(user)).then_some(SavedByInnerRun);
    if request.method() != Method::CONNECT {
        log::line(format_args!("forwarding a plain request to {target}"));
        if let Some(mark) = inner_run {
            request.extensions_mut().insert(mark);
        }
        return forwarder.forward(target, forward::without_proxy_headers(request)).await;
    }
    let upgrade = hyper::upgrade::on(&mut request);
    let client = async { upgrade.await.ok().map(TokioIo::new) };
    if proxy.metering.hosts.measures(&target.host, target.port) {
        let interception = Interception { proxy, target, reset, inner_run };
        tokio::spawn(async { interception.run(client.await?).await });
        return Ok(Response::new(Body::default()));
    }
    log::line(format_args!("tunnelling a connection to {target}"));
    match (Dialer { network: &proxy.network, target: &target, reset: &reset, is_measured: false })
        .tunnel()
        .await
    {
        Ok(server) => {
            let duplex = proxy.metering.tap.tunnel(&target.host);
            tokio::spawn(async {
                if let Some(client) = client.await {
                    tapped::tunnel(client, server, duplex).await;
                }
            });
            Ok(Response::new(Body::default()))
        }
        Err(error) => {
            proxy.note_closed_port(&target, &error);
            // Node 24 leaves the socket open after a failed CONNECT, and would never exit.
            let mut response = refusal(StatusCode::BAD_GATEWAY, &error.message());
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            Ok(response)
        }
    }
}

/// git tries without credentials first, and sends them only when challenged.
fn challenge() -> Response<Body> {
    let mut response = refusal(
        StatusCode::PROXY_AUTHENTICATION_REQUIRED,
        "this proxy serves only the command that shim started",
    );
    response.headers_mut().insert(PROXY_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"shim\""));
    response
}
