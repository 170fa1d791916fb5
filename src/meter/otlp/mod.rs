//! Sends spans to an OpenTelemetry receiver, as protobuf over HTTP, and retries as OTLP's specification says.

mod variables;

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER, USER_AGENT};
use hyper::{Response, StatusCode};
use jiff::Timestamp;

pub use variables::Receiver;

use crate::analysis::export::protobuf::{self, PartialSuccess};
use crate::analysis::export::{self, Attributes, Span};
use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::meter::proxy::{Client, NoAnswer};
use crate::meter::watch::own_upstream;
use crate::terminal::clipped;
use variables::Variables;

/// The batch of OpenTelemetry's SDKs. It comes to about 1 MB, where receivers take 4 MB or more.
pub const MAX_SPANS: usize = 512;
const PROTOBUF: &str = "application/x-protobuf";
const ATTEMPTS: u32 = 5;
/// It doubles each time, so the attempts take up to 7.5 seconds.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// A receiver that asks for a longer pause is left for the next export.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const MAX_MESSAGE_COLUMNS: usize = 200;

pub struct Sender {
    client: Client,
    name: String,
    headers: HeaderMap,
    /// What a receiver's message must not repeat: each word of the user's headers and of the URL's query.
    private_words: Vec<String>,
    timeout: Duration,
    wants_gzip: bool,
    pub resource: Attributes,
}

pub struct Undelivered {
    pub failure: Failure,
    /// The receiver refused these spans, and may well take others.
    pub is_about_the_spans: bool,
}

impl Sender {
    pub fn new(receiver: &Receiver, environment: &Environment) -> Result<Self> {
        let variables = Variables(environment);
        let mut upstream = own_upstream(environment)?;
        upstream.roots = variables.roots()?.unwrap_or(upstream.roots);
        let client = Client::new(receiver.0.clone(), upstream, variables.identity()?).map_err(|cause| {
            Failure::new(Code::ExportFailed, format!("Could not begin to send: {cause}."), "Try again.")
        })?;
        let (mut headers, wants_gzip) = (variables.headers()?, variables.wants_gzip());
        let values = headers.values().map(|value| String::from_utf8_lossy(value.as_bytes()));
        let private = Vec::from_iter(values.chain(receiver.0.query().map(Into::into))).join(" ");
        let mut private_words: Vec<_> =
            private.split([' ', '&', '=', ',']).filter(|word| !word.is_empty()).map(String::from).collect();
        private_words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(PROTOBUF));
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!("shim/", env!("CARGO_PKG_VERSION"))));
        if wants_gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let (timeout, resource) = (variables.timeout()?, export::resource(variables.resource()?));
        Ok(Self { client, name: receiver.name(), headers, private_words, timeout, wants_gzip, resource })
    }

    pub fn header_names(&self) -> Vec<&str> {
        self.headers.keys().map(|name| name.as_str()).collect()
    }

    /// Spans that a receiver took and rejected must not be sent again.
    pub fn send(&mut self, spans: &[Span]) -> Result<PartialSuccess, Undelivered> {
        let body = protobuf::request(&self.resource, spans);
        let body = Bytes::from(if self.wants_gzip { gzip(&body) } else { body });
        let mut attempt = 1;
        loop {
            let outcome = self.client.post(&self.headers, body.clone(), self.timeout);
            let backoff = (FIRST_PAUSE * (1 << (attempt - 1))).mul_f64(0.5 + fastrand::f64() / 2.0);
            let pause = match &outcome {
                Ok(response) if matches!(response.status().as_u16(), 429 | 502 | 503 | 504) => {
                    Some(retry_after(response.headers()).unwrap_or_default().max(backoff))
                }
                Ok(_) | Err(NoAnswer::Untrusted) => None,
                Err(NoAnswer::TimedOut | NoAnswer::Unreachable(_)) => Some(backoff),
            };
            match pause.filter(|&pause| attempt < ATTEMPTS && pause <= LONGEST_PAUSE) {
                Some(pause) => std::thread::sleep(pause),
                None => {
                    return outcome
                        .map_err(|cause| self.unanswered(cause))
                        .and_then(|answer| self.read(&answer));
                }
            }
            attempt += 1;
        }
    }

    fn read(&self, response: &Response<Bytes>) -> Result<PartialSuccess, Undelivered> {
        let kind =
            response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        let (status, body) =
            (response.status(), if kind.starts_with(PROTOBUF) { &response.body()[..] } else { &[] });
        // A receiver's own web page, or one for signing in, answers 200 to anything.
        if status.is_success() && !kind.starts_with("text/html") {
            let partial = protobuf::partial_success(body);
            return Ok(PartialSuccess { message: self.safe_to_show(&partial.message), ..partial });
        }
        let fix = match status.as_u16() {
            401 | 403 => "Check the credentials in OTEL_EXPORTER_OTLP_HEADERS.",
            400 | 413 => "See the receiver's log for the reason.",
            429 | 500.. => "Export again later.",
            _ => "Check that the URL is where it takes OTLP over HTTP, usually on port 4318.",
        };
        let detail = match self.safe_to_show(&protobuf::status_message(body)) {
            _ if status.is_success() => " with a web page".to_owned(),
            message if message.is_empty() => message,
            message => format!(" ({message})"),
        };
        Err(Undelivered {
            failure: Failure::new(
                Code::ExportFailed,
                format!("{} answered {status}{detail}.", self.name),
                fix,
            ),
            is_about_the_spans: matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE),
        })
    }

    fn unanswered(&self, cause: NoAnswer) -> Undelivered {
        let (cause, fix) = match &cause {
            NoAnswer::Untrusted => {
                ("its certificate is not trusted", "Name its CA's file in OTEL_EXPORTER_OTLP_CERTIFICATE.")
            }
            NoAnswer::TimedOut => {
                ("it did not answer in time", "Export again later, or raise OTEL_EXPORTER_OTLP_TIMEOUT.")
            }
            NoAnswer::Unreachable(cause) => {
                (cause.as_str(), "Check that it is up and takes OTLP over HTTP, and export again.")
            }
        };
        let failure =
            Failure::new(Code::ExportFailed, format!("Could not send to {}: {cause}.", self.name), fix);
        Undelivered { failure, is_about_the_spans: false }
    }

    fn safe_to_show(&self, message: &str) -> String {
        let masked = self.private_words.iter().fold(message.to_owned(), |text, word| text.replace(word, "…"));
        clipped(&masked, MAX_MESSAGE_COLUMNS)
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes every write")
}

/// The header gives either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        date.duration_since(Timestamp::now()).try_into().ok()
    })
}
