//! One request on its way to the upstream, and its reply on the way back.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;

use super::Proxy;
use super::dial::{DialError, Form, Target};
use super::pool::Connection;
use super::tapped::{self, TappedBody};
use crate::meter::tap::{Exchange, Fault};

pub(super) type Body = http_body_util::combinators::UnsyncBoxBody<Bytes, hyper::Error>;
/// An error drops the client's connection, which is how an upstream's abort reaches it.
pub(super) type Outcome = Result<Response<Body>, Box<dyn std::error::Error + Send + Sync>>;

enum SendError {
    Dial(DialError),
    Dropped(hyper::Error),
}

impl Proxy {
    /// A client that hangs up drops this future, and with it the upstream request.
    pub(super) async fn forward(self: Arc<Self>, target: Target, mut request: Request<Incoming>) -> Outcome {
        let client_upgrade = hyper::upgrade::on(&mut request);
        let (head, body) = request.into_parts();
        let is_measured = self.hosts.measures(&target.host, target.port);
        let exchange = if is_measured {
            self.tap.request(&target.host, &head)
        } else {
            Some(self.tap.unmeasured(&target.host))
        };
        let Some(Exchange { body: flow, answer }) = exchange else {
            tapped::discard(body);
            return Ok(refusal(StatusCode::PAYMENT_REQUIRED, "the limit set by --max-spend has been passed"));
        };
        let mut response =
            match self.send(target, Request::from_parts(head, TappedBody::upload(body, flow))).await {
                Ok(response) => response,
                // A dead port must not look like a server that answers, to a script that waits for one.
                Err(SendError::Dial(error)) if !is_measured => return Err(error.message.into()),
                Err(SendError::Dial(error)) => {
                    answer.fail(error.fault);

                    return Ok(refusal(StatusCode::BAD_GATEWAY, &error.message));
                }
                Err(SendError::Dropped(error)) => {
                    // A user error is the client's own upload breaking off.
                    if !error.is_user() {
                        answer.fail(Fault::Dropped);
                    }
                    return Err(error.into());
                }
            };
        let server_upgrade = hyper::upgrade::on(&mut response);
        let (head, body) = response.into_parts();
        if head.status != StatusCode::SWITCHING_PROTOCOLS {
            let flow = answer.reply(&head);
            return Ok(Response::from_parts(head, Body::new(TappedBody::download(body, flow))));
        }
        let duplex = answer.upgrade(&head);
        let server = TokioIo::new(server_upgrade.await?);
        tokio::spawn(tapped::tunnel(client_upgrade, server, duplex));
        Ok(Response::from_parts(head, Body::default()))
    }

    /// A request is tried again only if a pooled connection closed before taking any of it.
    async fn send(
        &self,
        target: Target,
        mut request: Request<TappedBody>,
    ) -> Result<Response<Incoming>, SendError> {
        loop {
            let pooled = self.pool.take(&target);
            let was_pooled = pooled.is_some();
            let mut connection = match pooled {
                Some(connection) => connection,
                None => {
                    let link = self.dialer.link(&target).await.map_err(SendError::Dial)?;
                    Connection::over(link).await.map_err(SendError::Dropped)?
                }
            };
            address(&mut request, &target, &connection.form);
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    self.pool.give_back(target, connection);
                    return Ok(response);
                }
                Err(mut error) => match error.take_message().filter(|_| was_pooled) {
                    Some(unsent) => request = unsent,
                    None => return Err(SendError::Dropped(error.into_error())),
                },
            }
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

/// An answer of our own, in the shape from which every provider's SDK shows the message.
pub(super) fn refusal(status: StatusCode, message: &str) -> Response<Body> {
    let message = format!("shim: {message}.").replace(['"', '\\'], "'").replace(char::is_control, " ");
    let body = format!(r#"{{"type":"error","error":{{"type":"api_error","message":"{message}"}}}}"#);
    let mut response = Response::new(Body::new(Full::from(body).map_err(|never| match never {})));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
