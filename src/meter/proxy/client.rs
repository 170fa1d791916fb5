//! A blocking HTTP client for shim's own requests to one URL. It goes out by the same proxies, and trusts the
//! same roots, as the traffic that shim carries.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{HeaderMap, Request, Response, Uri};
use hyper_util::rt::TokioIo;
use rustls::sign::CertifiedKey;
use tokio::runtime::Runtime;

use super::dial::{Dialer, Form, Network, Target};
use super::socket::Reset;
use super::{Upstream, trust};
use crate::meter::tap::Fault;

/// An answer says how a request went, in a sentence or so. A longer body is dropped.
const MAX_BODY_BYTES: usize = 64 << 10;

pub struct Client {
    runtime: Runtime,
    network: Network,
    url: Uri,
    idle: Option<Connection>,
}

type Connection = (SendRequest<Full<Bytes>>, Form);

pub enum NoAnswer {
    Untrusted,
    TimedOut,
    /// With the cause, which quotes nothing that was sent.
    Unreachable(String),
}

/// A client's certificates and their key, from PEM files.
pub fn read_identity(certificates: &Path, key: &Path) -> io::Result<CertifiedKey> {
    // The parser's own error may quote a line of the key.
    let key = rustls_pemfile::private_key(&mut &std::fs::read(key)?[..]).ok().flatten();
    let key = key.ok_or_else(|| io::Error::other("there is no unencrypted PEM key"))?;
    let certificates = trust::read_certificates(certificates).map_err(|cause| cause.kind())?;
    CertifiedKey::from_der(certificates, key, &trust::provider()).map_err(io::Error::other)
}

impl Client {
    pub fn new(url: Uri, upstream: Upstream, identity: Option<CertifiedKey>) -> io::Result<Self> {
        let mut network = Network::new(upstream);
        network.identity = identity.map(Arc::new);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, network, url, idle: None })
    }

    /// One attempt, on the last request's connection if that ended well.
    pub fn post(
        &mut self,
        headers: &HeaderMap,
        body: Bytes,
        timeout: Duration,
    ) -> Result<Response<Bytes>, NoAnswer> {
        let idle = self.idle.take();
        let attempt = async { tokio::time::timeout(timeout, self.exchange(idle, headers, body)).await };
        let (response, connection) = self.runtime.block_on(attempt).map_err(|_| NoAnswer::TimedOut)??;
        self.idle = Some(connection);
        Ok(response)
    }

    async fn exchange(
        &self,
        mut idle: Option<Connection>,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<(Response<Bytes>, Connection), NoAnswer> {
        if let Some((sender, _)) = &mut idle
            && sender.ready().await.is_err()
        {
            idle = None;
        }
        let (mut sender, form) = match idle {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let authority = self.url.authority().map_or("", |authority| authority.as_str());
        let request = match &form {
            Form::Origin => Request::post(self.url.path_and_query().map_or("/", |path| path.as_str())),
            Form::Absolute(None) => Request::post(&self.url),
            Form::Absolute(Some(credentials)) => {
                Request::post(&self.url).header(PROXY_AUTHORIZATION, credentials)
            }
        };
        let mut request = request.header(HOST, authority).body(Full::new(body)).map_err(broke)?;
        request.headers_mut().extend(headers.clone());
        let (head, body) = sender.send_request(request).await.map_err(broke)?.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map(|body| body.to_bytes());
        Ok((Response::from_parts(head, body.unwrap_or_default()), (sender, form)))
    }

    async fn connect(&self) -> Result<Connection, NoAnswer> {
        let target =
            Target::of(&self.url).ok_or_else(|| NoAnswer::Unreachable("it names no host".to_owned()))?;
        let dialer =
            Dialer { network: &self.network, target: &target, reset: &Reset::default(), is_measured: false };
        let link = dialer.link().await.map_err(|error| match error.fault {
            Fault::Untrusted => NoAnswer::Untrusted,
            _ => NoAnswer::Unreachable(error.cause),
        })?;
        let (sender, connection) = http1::handshake(TokioIo::new(link.io)).await.map_err(broke)?;
        tokio::spawn(connection);
        Ok((sender, link.form))
    }
}

fn broke(cause: impl std::error::Error) -> NoAnswer {
    NoAnswer::Unreachable(cause.source().map_or_else(|| cause.to_string(), ToString::to_string))
}
