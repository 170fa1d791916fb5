//! What the clients' headers say about a call: whose it is, what it is for and how it is paid.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName};
use hyper::http::request;

use crate::providers::{self, Access};
use crate::record::{Basis, Call};

const KEY_HEADERS: [&str; 3] = ["x-api-key", "x-goog-api-key", "api-key"];

/// What one agent says in its request headers.
pub struct Headers {
    /// The header that holds its id for the conversation, which its hooks are given too.
    pub conversation: Option<&'static str>,
    /// Fills in what its other headers say: the subagent, and the call's purpose.
    pub describe: fn(&HeaderMap, &mut Call<String>),
}

impl Headers {
    pub const NONE: Self = Self { conversation: None, describe: |_, _| {} };
}

pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub fn of(host: &str, head: &request::Parts) -> Call<String> {
    let conversation = super::all().find_map(|agent| header(&head.headers, agent.headers.conversation?));
    let mut call = Call {
        host: host.into(),
        basis: basis(host, &head.headers),
        conversation: conversation.map(Into::into),
        ..Call::default()
    };
    super::all().for_each(|agent| (agent.headers.describe)(&head.headers, &mut call));
    call
}

fn basis(host: &str, headers: &HeaderMap) -> Basis {
    let bearer =
        header(headers, AUTHORIZATION).and_then(|value| value.split_once(' ')).map_or("", |(_, token)| token);
    let access = providers::of(host).map(|provider| provider.access);
    if bearer.starts_with("sk-ant-oat") || access == Some(Access::Plan) {
        Basis::Subscription
    } else if KEY_HEADERS.iter().any(|name| headers.contains_key(*name))
        || bearer.starts_with("sk-")
        || access == Some(Access::Tokens)
    {
        Basis::ApiKey
    } else {
        Basis::Unknown
    }
}

/// Every value of a header that may be sent more than once, as one list.
pub fn all_of(headers: &HeaderMap, name: hyper::header::HeaderName) -> String {
    Vec::from_iter(headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes())))
        .join(",")
}
