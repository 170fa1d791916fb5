//! One request on its way to the upstream, and its reply on the way back.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode, Uri, Version};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;

use super::batched::BatchedBody;
use super::dial::{DialError, Dialer, Form, Link, Target};
use super::downstream::{BufferedIo, Downstream};
use super::screen;
use super::socket::Reset;
use super::tapped::{self, Content, Direction, TappedBody};
use super::upstream::{Connection, HalfClose};
use super::{Metering, Proxy, Refused};
use crate::log;
use crate::meter::tap::{Exchange, Fault, Obstacle};

pub(super) type Body = http_body_util::combinators::UnsyncBoxBody<Bytes, hyper::Error>;
/// An error drops the client's connection, which is how an upstream's abort reaches it.
pub(super) type Forwarded = Result<Response<Body>, Box<dyn std::error::Error + Send + Sync>>;

enum SendError {
    Dial(DialError),
    Dropped(hyper::Error),
}

/// Forwards the requests of one client's connection.
pub(super) struct Forwarder {
    pub proxy: Arc<Proxy>,
    pub reset: Reset,
    downstream: Downstream,
    half_close: Arc<HalfClose>,
    /// What came of dialling before the first request.
    dialled: Mutex<Option<Result<Link, DialError>>>,
    upstream: Mutex<Option<Connection>>,
}

impl Forwarder {
    pub fn new(
        proxy: Arc<Proxy>,
        client: impl BufferedIo,
        reset: Reset,
        dialled: Option<Result<Link, DialError>>,
    ) -> Arc<Self> {
        Arc::new(Self {
            proxy,
            reset,
            downstream: Downstream::new(client),
            half_close: Arc::default(),
            dialled: Mutex::new(dialled),
            upstream: Mutex::default(),
        })
    }

    /// Gives `handle` each request of the connection, until it closes.
    pub async fn serve<F: Future<Output = Forwarded> + Send>(
        self: Arc<Self>,
        handle: impl Fn(Arc<Self>, Request<Incoming>) -> F,
    ) {
        self.downstream.clone().serve(&self.half_close, |request| handle(self.clone(), request)).await;
    }

    /// A client whose connection fails drops this future, and with it the upstream request.
    pub async fn forward(self: Arc<Self>, target: Target, mut request: Request<Incoming>) -> Forwarded {
        let Metering { hosts, tap, screen, gate, .. } = &self.proxy.metering;
        self.half_close.request_begins();
        let client_upgrade = hyper::upgrade::on(&mut request);
        let (head, body) = request.into_parts();
        let is_measured = hosts.measures(&target.host, target.port);
        let screen = screen.clone().filter(|_| is_measured);
        let body = match screen.clone() {
            None => Content::Arriving(body),
            Some(screen) => {
                match screen::hold(screen, self.proxy.room.clone(), &target.host, &head, body).await? {
                    Ok(held) => Content::Held(held),
                    Err(refused) => return Ok(refused.response()),
                }
            }
        };
        let uri = head.uri.clone();
        if let (true, Some(gate)) = (is_measured, gate)
            && let Err(stop) = gate.admit(&head).await
        {
            log::line(format_args!("a gate refused a request to {target}"));
            body.discard();
            return Ok(stop.response());
        }
        let Exchange { body: flow, answer } =
            if is_measured { tap.request(&target.host, &head) } else { tap.unmeasured(&target.host) };
        let mut request = Request::from_parts(
            head,
            TappedBody::new(body, flow, Direction::Upload, self.half_close.clone()),
        );
        self.pass_on_interim_replies(&mut request);
        let mut response = match self.send(&target, is_measured, request).await {
            Ok(response) => response,
            Err(SendError::Dial(error)) if is_measured => {
                log::line(format_args!("{}", error.message()));
                answer.fail(error.fault);
                return Ok(refusal(StatusCode::BAD_GATEWAY, &error.message()));
            }
            // A dead port must not look like a server that answers, to a script that waits for one.
            Err(SendError::Dial(error)) => {
                self.proxy.note_closed_port(&target, &error);
                self.reset.set();
                return Err(error.message().into());
            }
            Err(SendError::Dropped(error)) => {
                // A user error is the client's own upload breaking off.
                if !error.is_user() && !self.half_close.client_has_closed() {
                    answer.fail(Fault::Dropped);
                }
                return Err(error.into());
            }
        };
        let server_upgrade = hyper::upgrade::on(&mut response);
        let (head, body) = response.into_parts();
        if head.status != StatusCode::SWITCHING_PROTOCOLS {
            let body = TappedBody::new(
                Content::Arriving(body),
                answer.reply(&head),
                Direction::Download,
                self.half_close.clone(),
            );
            return Ok(Response::from_parts(head, Body::new(BatchedBody::new(body))));
        }
        let screen = match screen.map(|screen| screen.upgrade(&target.host, uri.path(), &head)).transpose() {
            Ok(screen) => screen,
            Err(refused) => return Ok(refused.response()),
        };
        let duplex = answer.upgrade(&head);
        let server = TokioIo::new(server_upgrade.await?);
        tokio::spawn(async move {
            match (client_upgrade.await.map(TokioIo::new), screen) {
                (Ok(client), Some(screen)) => screen::relay(client, server, screen, duplex).await,
                (Ok(client), None) => tapped::tunnel(client, server, duplex).await,
                (Err(_), _) => {}
            }
        });
        Ok(Response::from_parts(head, Body::default()))
    }

    /// Answers a request that could have gone on only through a blind tunnel, which the screen does not allow.
    pub async fn refuse(
        self: Arc<Self>,
        target: Target,
        obstacle: Obstacle,
        request: Request<Incoming>,
    ) -> Forwarded {
        tapped::discard(request.into_body());
        let screen = self.proxy.metering.screen.as_ref().ok_or("there is no screen")?;
        Ok(screen.obstacle(&target.host, obstacle).response())
    }

    /// hyper answers `Expect` with a 100 of its own, and HTTP/1.0 has no interim replies.
    fn pass_on_interim_replies(&self, request: &mut Request<TappedBody>) {
        if request.version() == Version::HTTP_11 {
            let send = self.downstream.interim_sender();
            hyper::ext::on_informational(request, move |reply| {
                if reply.status() != StatusCode::CONTINUE {
                    send(reply.status(), reply.headers());
                }
            });
        }
    }

    /// A request is tried again only if a connection that was waiting closed before taking any of it.
    async fn send(
        &self,
        target: &Target,
        is_measured: bool,
        mut request: Request<TappedBody>,
    ) -> Result<Response<Incoming>, SendError> {
        loop {
            let waiting = self.waiting_connection(target).await?;
            let was_waiting = waiting.is_some();
            let mut connection = match waiting {
                Some(connection) => connection,
                None => {
                    let dialer =
                        Dialer { network: &self.proxy.network, target, reset: &self.reset, is_measured };
                    self.connect(dialer.link().await, target).await?
                }
            };
            address(&mut request, target, &connection.form);
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    *self.upstream.lock() = Some(connection);
                    return Ok(response);
                }
                Err(mut error) => match error.take_message() {
                    Some(unsent) if was_waiting => request = unsent,
                    _ => return Err(SendError::Dropped(error.into_error())),
                },
            }
        }
    }

    /// The connection that served the last request or was dialled for the first, if it is still open.
    async fn waiting_connection(&self, target: &Target) -> Result<Option<Connection>, SendError> {
        let (dialled, last) = (self.dialled.lock().take(), self.upstream.lock().take());
        let mut connection = match (dialled, last) {
            (Some(dialled), _) => self.connect(dialled, target).await?,
            (None, Some(last)) if last.target == *target => last,
            _ => return Ok(None),
        };
        Ok(connection.sender.ready().await.is_ok().then_some(connection))
    }

    async fn connect(&self, link: Result<Link, DialError>, target: &Target) -> Result<Connection, SendError> {
        let link = link.map_err(SendError::Dial)?;
        Connection::over(link, target.clone(), self.half_close.clone()).await.map_err(SendError::Dropped)
    }
}

impl Proxy {
    /// A proxy has accepted the connection before it knows where it leads, so it cannot refuse it in turn.
    pub(super) fn note_closed_port(&self, target: &Target, error: &DialError) {
        log::line(format_args!("{}", error.message()));
        if error.is_closed_port {
            self.metering.tap.obstacle(&target.to_string(), Obstacle::ClosedPort);
        }
    }
}

fn address(request: &mut Request<TappedBody>, target: &Target, form: &Form) {
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    let uri: Result<Uri, _> = match form {
        Form::Origin => path.parse(),
        Form::Absolute(_) if request.uri().scheme().is_some() => Ok(request.uri().clone()),
        Form::Absolute(_) => format!("http://{target}{path}").parse(),
    };
    if let Ok(uri) = uri {
        *request.uri_mut() = uri;
    }
    if let Form::Absolute(Some(credentials)) = form {
        request.headers_mut().insert(PROXY_AUTHORIZATION, credentials.clone());
    }
}

/// Drops the headers that were meant for us. The map is rebuilt, since `remove` would reorder it.
pub(super) fn without_proxy_headers(mut request: Request<Incoming>) -> Request<Incoming> {
    let kept = request
        .headers()
        .iter()
        .filter(|(name, _)| !matches!(name.as_str(), "proxy-authorization" | "proxy-connection"));
    *request.headers_mut() = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    request
}

impl Refused {
    pub(super) fn response(&self) -> Response<Body> {
        refusal(self.status, &self.message)
    }

    /// The same as a message on a WebSocket, where the status has no other place.
    pub fn as_message(&self) -> String {
        format!(
            r#"{{"type":"error","status":{},"error":{}}}"#,
            self.status.as_u16(),
            error(self.status, &self.message)
        )
    }
}

fn error(status: StatusCode, message: &str) -> String {
    let message = format!("shim: {message}.").replace(['"', '\\'], "'").replace(char::is_control, " ");
    let kind = if status == StatusCode::BAD_REQUEST { "invalid_request_error" } else { "api_error" };
    format!(r#"{{"type":"{kind}","message":"{message}"}}"#)
}

/// An answer of our own, in the shape from which every provider's SDK shows the message.
pub(super) fn refusal(status: StatusCode, message: &str) -> Response<Body> {
    let body = format!(r#"{{"type":"error","error":{}}}"#, error(status, message));
    let mut response = Response::new(Body::new(Full::from(body).map_err(|never| match never {})));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
