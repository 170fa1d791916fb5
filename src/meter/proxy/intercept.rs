//! The inside of a CONNECT to a measured host. We read it if both ends will bear that, and otherwise
//! tunnel it blind and say so: a call that works unmeasured is better than one that breaks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Cursor};
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::server::{Acceptor, ClientHello};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::dial::{DialError, Dialer, Io, Link, READ_BUFFER, Secured, Target};
use super::forward::Forwarder;
use super::socket::Reset;
use super::trust::{HTTP_1, HTTP_2};
use super::{Proxy, tapped};
use crate::log;
use crate::meter::hosts::{is_provider, needs_client_certificate};
use crate::meter::tap::{Fault, Obstacle, Refusal, SavedByInnerRun};

/// The first byte of a TLS handshake record.
const TLS_HANDSHAKE: u8 = 0x16;
/// Enough to tell a method of HTTP/1.1 from the preface of HTTP/2 and from other protocols.
const OPENING_BYTES: usize = 8;
/// One connection closed unused may be a spare. The providers' SDKs try three times.
const SILENT_REFUSALS: u8 = 2;
/// Regional patterns match endless names, so the table of refusals starts over at this size.
const MAX_REMEMBERED: usize = 1024;

/// What a client's first bytes show.
enum Opening {
    /// Node's undici sends plain HTTP through CONNECT too.
    PlainHttp,
    Tls {
        client: ClientKind,
        offers_http_2: bool,
    },
    OtherProtocol,
}

/// A hash of what a TLS library offers, which tells one kind of program from another.
type ClientKind = u64;

/// What each kind of client has made of our certificate, and we of each server's.
#[derive(Default)]
pub(super) struct TrustHistory(Mutex<HashMap<(Target, ClientKind), Trust>>);

#[derive(Clone, Copy)]
enum Trust {
    Given,
    Doubted(u8),
    Failed(Obstacle),
}

impl TrustHistory {
    fn get(&self, target: &Target, client: ClientKind) -> Option<Trust> {
        self.0.lock().get(&(target.clone(), client)).copied()
    }

    fn set(&self, target: &Target, client: ClientKind, trust: Trust) {
        let mut table = self.0.lock();
        if table.len() == MAX_REMEMBERED {
            table.clear();
        }
        table.insert((target.clone(), client), trust);
    }

    fn note_refusal(&self, target: &Target, client: ClientKind, refusal: Refusal) {
        let trust = match (refusal, self.get(target, client)) {
            (Refusal::Silent, Some(Trust::Given | Trust::Failed(_))) => return,
            (Refusal::Silent, None) => Trust::Doubted(1),
            (Refusal::Silent, Some(Trust::Doubted(times))) if times + 1 < SILENT_REFUSALS => {
                Trust::Doubted(times + 1)
            }
            _ => Trust::Failed(Obstacle::DistrustsUs),
        };
        self.set(target, client, trust);
    }
}

pub(super) struct Interception {
    pub proxy: Arc<Proxy>,
    pub target: Target,
    pub reset: Reset,
    pub inner_run: Option<SavedByInnerRun>,
}

impl Interception {
    /// Every request goes to the host that the CONNECT named, whatever its `Host` says, so a credential
    /// reaches only the host that the client chose.
    pub async fn run(mut self, mut client: impl Io) -> Option<()> {
        let mut first_bytes = Vec::new();
        let opening = read_opening(&mut client, &mut first_bytes).await?;
        let (reader, writer) = tokio::io::split(client);
        let client = tokio::io::join(Cursor::new(first_bytes).chain(reader), writer);
        let client = BufReader::with_capacity(READ_BUFFER, client);
        let forwarder = match opening {
            Opening::OtherProtocol => return self.tunnel(client, Obstacle::OtherProtocol).await,
            Opening::PlainHttp => {
                self.target.tls = false;
                Forwarder::new(self.proxy, client, self.reset, None)
            }
            Opening::Tls { client: kind, offers_http_2 } => {
                let dialled = match self.dial(kind, offers_http_2).await {
                    Ok(dialled) => dialled,
                    Err(obstacle) if self.proxy.metering.screen.is_some() => {
                        return self.refuse(client, kind, obstacle).await;
                    }
                    Err(obstacle) => return self.tunnel(client, obstacle).await,
                };
                let client = self.accept(client, kind).await?;
                if dialled.as_ref().is_err_and(|error| error.fault == Fault::Untrusted) {
                    // This connection gets a 502 that says why. On the next the client judges for itself.
                    self.proxy.trust.set(&self.target, kind, Trust::Failed(Obstacle::UntrustedServer));
                }
                Forwarder::new(self.proxy, client, self.reset, Some(dialled))
            }
        };
        log::line(format_args!("reading a connection to {}", self.target));
        let serving = forwarder.serve(|forwarder, mut request| {
            if let Some(mark) = self.inner_run {
                request.extensions_mut().insert(mark);
            }
            forwarder.forward(self.target.clone(), request)
        });
        serving.await;
        Some(())
    }

    fn dialer(&self, is_measured: bool) -> Dialer<'_> {
        Dialer { network: &self.proxy.network, target: &self.target, reset: &self.reset, is_measured }
    }

    /// Meets the server before we answer the client, while a tunnel is still possible.
    async fn dial(
        &self,
        client: ClientKind,
        offers_http_2: bool,
    ) -> Result<Result<Link, DialError>, Obstacle> {
        if needs_client_certificate(&self.target.host) {
            return Err(Obstacle::ClientCertificate);
        }
        // Where no tunnel is allowed, a client that may have left for another reason gets another try.
        if let Some(Trust::Failed(obstacle)) = self.proxy.trust.get(&self.target, client)
            && (self.proxy.metering.screen.is_none() || obstacle != Obstacle::DistrustsUs)
        {
            return Err(obstacle);
        }
        let dialer = self.dialer(true);
        let mut secured = dialer.secured(&[HTTP_1]).await;
        // A server that chose no protocol either knows no such choice, or speaks only HTTP/2.
        if offers_http_2 && secured.as_ref().is_ok_and(|secured| secured.protocol.is_none()) {
            drop(secured);
            secured = dialer.secured(&[HTTP_2, HTTP_1]).await;
        }
        match secured {
            Ok(Secured { protocol: Some(chosen), .. }) if chosen == HTTP_2 => Err(Obstacle::OtherProtocol),
            // A provider's own hosts take a key, even where they would also take a certificate.
            Ok(Secured { wants_certificate: true, .. }) if !is_provider(&self.target.host) => {
                Err(Obstacle::ClientCertificate)
            }
            Err(DialError { obstacle: Some(obstacle), .. }) => Err(obstacle),
            secured => Ok(secured.map(|secured| secured.link)),
        }
    }

    /// Accepts TLS as the target, and waits for the first byte inside it.
    async fn accept<T: Io>(&self, client: T, kind: ClientKind) -> Option<TlsStream<T>> {
        let Self { proxy, target, .. } = self;
        let acceptor = TlsAcceptor::from(proxy.metering.authority.server(&target.host).ok()?);
        let opened = async {
            let mut stream = acceptor.accept(client).await?;
            if stream.fill_buf().await?.is_empty() {
                return Err(io::Error::from(io::ErrorKind::UnexpectedEof));
            }
            Ok(stream)
        };
        match opened.await {
            Ok(stream) => {
                proxy.trust.set(target, kind, Trust::Given);
                Some(stream)
            }
            Err(error) => {
                let refusal = if error.kind() == io::ErrorKind::InvalidData {
                    Refusal::Stated
                } else {
                    Refusal::Silent
                };
                log::line(format_args!("a client left {target} after our certificate ({refusal:?})"));
                proxy.trust.note_refusal(target, kind, refusal);
                proxy.metering.tap.certificate_refused(&target.host, refusal);
                if let (Some(screen), Some(Trust::Failed(obstacle))) =
                    (&proxy.metering.screen, proxy.trust.get(target, kind))
                {
                    screen.obstacle(&target.host, obstacle);
                }
                None
            }
        }
    }

    /// Answers each request with why the screen lets none through.
    async fn refuse(self, client: impl Io, kind: ClientKind, obstacle: Obstacle) -> Option<()> {
        let client = self.accept(client, kind).await?;
        let forwarder = Forwarder::new(self.proxy, client, self.reset, None);
        forwarder.serve(|forwarder, request| forwarder.refuse(self.target.clone(), obstacle, request)).await;
        Some(())
    }

    async fn tunnel(self, client: impl Io, obstacle: Obstacle) -> Option<()> {
        if let Some(screen) = &self.proxy.metering.screen {
            screen.obstacle(&self.target.host, obstacle);
            return None;
        }
        log::line(format_args!("tunnelling a connection to {} ({obstacle:?})", self.target));
        let server = self.dialer(false).tunnel().await.inspect_err(|_| self.reset.set()).ok()?;
        self.proxy.metering.tap.obstacle(&self.target.host, obstacle);
        tapped::tunnel(client, server, self.proxy.metering.tap.tunnel(&self.target.host)).await;
        Some(())
    }
}

/// Reads into `bytes` until they show what the client speaks. `None` if it leaves first.
async fn read_opening(client: &mut impl Io, bytes: &mut Vec<u8>) -> Option<Opening> {
    let mut acceptor = Acceptor::default();
    let mut given = 0;
    loop {
        bytes.reserve(4 << 10);
        if client.read_buf(bytes).await.ok()? == 0 {
            return None;
        }
        if bytes[0] != TLS_HANDSHAKE {
            match bytes.iter().position(|byte| !byte.is_ascii_uppercase()) {
                None if bytes.len() < OPENING_BYTES => continue,
                Some(end) if bytes[end] == b' ' && !bytes.starts_with(b"PRI ") => {
                    return Some(Opening::PlainHttp);
                }
                _ => return Some(Opening::OtherProtocol),
            }
        }
        // rustls refuses a hello of over 64 KB, which bounds `bytes`.
        while given < bytes.len() {
            let Ok(taken) = acceptor.read_tls(&mut &bytes[given..]) else {
                return Some(Opening::OtherProtocol);
            };
            given += taken;
            match acceptor.accept() {
                Ok(Some(accepted)) => return Some(opening_of(&accepted.client_hello())),
                Ok(None) => {}
                Err(_) => return Some(Opening::OtherProtocol),
            }
        }
    }
}

fn opening_of(hello: &ClientHello<'_>) -> Opening {
    let protocols: Vec<_> = hello.alpn().into_iter().flatten().collect();
    if !protocols.is_empty() && !protocols.contains(&HTTP_1) {
        return Opening::OtherProtocol;
    }
    let suites = hello.cipher_suites().iter().map(|&suite| u16::from(suite));
    let schemes = hello.signature_schemes().iter().map(|&scheme| u16::from(scheme));
    // RFC 8701 has clients add random values of the form 0x?a?a.
    let offered: Vec<_> = suites.chain(schemes).filter(|code| code & 0x0f0f != 0x0a0a).collect();
    let mut hasher = DefaultHasher::new();
    (offered, &protocols).hash(&mut hasher);
    Opening::Tls { client: hasher.finish(), offers_http_2: protocols.contains(&HTTP_2) }
}
